#pragma once

// Stage 4: OpenGL's fixed-function lighting, at the vertices of visible triangles only. Each such triangle
// gets a record from which any of its pixels can be shaded.

#include "render/cpu/kernel/raster.h"

namespace mjgym::render::cpu {
namespace {

// A record is a row of groups. A group holds four attributes, each divided by w and so linear on screen:
// first their four slopes in x, then in y, then their values at the tile's corner.
constexpr int kGroupFloats = 12;
constexpr int kColorGroup = 0;    // red, green, blue, 1
constexpr int kTextureGroup = 1;  // s, t, r, alpha
constexpr int kShadowGroup = 2;   // for each shadow: the red, green and blue that its light adds, and depth

MJGYM_INLINE int count_extra_groups(const Frame& frame, int shadow_count) {
  return max(shadow_count, frame.fog && frame.orthographic ? 1 : 0);
}

// Runs a step for a triangle's three corners. Interleaving short steps hides the latency of each corner's
// dependency chain.
template <class Step>
MJGYM_INLINE void for_each_corner(Step step) {
  step(0);
  step(1);
  step(2);
}

// Raises three bases from 0 to 1 to a power, within about 1e-4 for an exponent up to 64.
MJGYM_INLINE void compute_power(F* values, float exponent) {
  for_each_corner([&](int corner) MJGYM_LAMBDA {
    const U raw = as<U>(max(values[corner], splat(1e-30F)));
    const I binary_exponent = as<I>(raw - 0x3f3504f3U) >> 23;  // leaves a mantissa from sqrt(1/2) to sqrt(2)
    const F m = as<F>(raw - (as<U>(binary_exponent) << 23)) - 1.0F;
    const F m2 = m * m;
    const F series = (1.4427016F - 0.7212084F * m) + m2 * (0.4797938F - 0.3664132F * m) +
                     m2 * m2 * (0.3184071F - 0.2068589F * m);
    values[corner] = clamp((to_float(binary_exponent) + m * series) * exponent, -40, 1);
  });
  for_each_corner([&](int corner) MJGYM_LAMBDA {
    const F part = values[corner] - round(values[corner]);
    const F exp2 = (1.0F + 0.6932829F * part) + part * part * (0.2422110F + 0.0550089F * part);
    values[corner] = as<F>(as<U>(exp2) + (as<U>(round_to_int(values[corner])) << 23));
  });
}

MJGYM_INLINE F3 normalize(const F3& v) { return v * (1.0F / sqrt(max(dot(v, v), splat(1e-36F)))); }

// One light's colours, times the material's.
struct LightTerms {
  float ambient[3], diffuse[3], specular[3];
  bool has_specular;
};

// In world space.
struct Corners {
  F3 position[3], normal[3], to_eye[3];
};

// A spot's direction from each corner, and its attenuation.
MJGYM_INLINE void evaluate_spot(const LightParams& light, const Corners& corners, F3* to_light,
                                F* attenuation) {
  for_each_corner([&](int corner) MJGYM_LAMBDA {
    const F3 offset = splat3(light.position) - corners.position[corner];
    const F distance = sqrt(dot(offset, offset));
    to_light[corner] = offset * (1.0F / distance);
    attenuation[corner] =
        1.0F / (light.attenuation[0] + distance * (light.attenuation[1] + distance * light.attenuation[2]));
  });
  if (!light.cone) return;
  F cosine[3];
  for_each_corner([&](int corner) MJGYM_LAMBDA {
    cosine[corner] = dot(light.direction, to_light[corner]);
    attenuation[corner] = select(less(splat(light.cos_cutoff), cosine[corner]), attenuation[corner], F{});
  });
  compute_power(cosine, light.exponent);
  for_each_corner([&](int corner) MJGYM_LAMBDA { attenuation[corner] *= cosine[corner]; });
}

MJGYM_INLINE void evaluate_light(const LightParams& light, const LightTerms& terms, float shininess,
                                 const Corners& corners, F3* colors) {
  F3 to_light[3] = {splat3(light.direction), splat3(light.direction), splat3(light.direction)};
  F attenuation[3]{};
  if (!light.directional) evaluate_spot(light, corners, to_light, attenuation);
  F n_dot_l[3];
  for_each_corner([&](int corner) MJGYM_LAMBDA {
    n_dot_l[corner] = dot(corners.normal[corner], to_light[corner]);
    colors[corner] = splat3(terms.ambient) + splat3(terms.diffuse) * max(n_dot_l[corner], F{});
  });

  if (terms.has_specular) {
    // Squared cosines avoid a square root. Under the threshold a highlight is below 1/2000, and counts as
    // none.
    const float threshold = 1 - 15.3F / max(shininess, 1.0F);
    F specular[3];
    Mask has_highlight[3];
    for_each_corner([&](int corner) MJGYM_LAMBDA {
      const F3 half = to_light[corner] + corners.to_eye[corner];
      const F n_dot_h = max(dot(corners.normal[corner], half), F{});
      const F length = dot(half, half);
      specular[corner] = n_dot_h * n_dot_h / length;
      has_highlight[corner] = less(F{}, n_dot_l[corner]) & less(length * threshold, n_dot_h * n_dot_h);
    });
    if (any(has_highlight[0] | has_highlight[1] | has_highlight[2])) {
      compute_power(specular, shininess / 2);
      for_each_corner([&](int corner) MJGYM_LAMBDA {
        const F3 sum = colors[corner] + splat3(terms.specular) * specular[corner];
        colors[corner] = {select(has_highlight[corner], sum.x, colors[corner].x),
                          select(has_highlight[corner], sum.y, colors[corner].y),
                          select(has_highlight[corner], sum.z, colors[corner].z)};
      });
    }
  }
  if (!light.directional)
    for_each_corner([&](int corner) MJGYM_LAMBDA { colors[corner] = colors[corner] * attenuation[corner]; });
}

// Writes the records of one item's triangles.
class RecordWriter {
 public:
  RecordWriter(const Tile& tile, const Pass& pass, const Item& item, int shadow_count, bool blended)
      : frame_(tile.frame),
        pass_(pass),
        item_(item),
        surface_(*item.surface),
        shadow_count_(shadow_count),
        extra_group_count_(count_extra_groups(tile.frame, shadow_count)),
        has_texture_group_(blended || item.surface->sampler != nullptr) {
    for (int column = 0; column < 4; ++column) {
      const float w = item.clip[3][column];
      to_tile_[0][column] = item.clip[0][column] - static_cast<float>(tile.x) * w;
      to_tile_[1][column] = item.clip[1][column] - static_cast<float>(tile.y) * w;
      to_tile_[2][column] = w;
    }
    for (int channel = 0; channel < 3; ++channel) {
      const float color = surface_.rgba[channel] * pass.tint;
      emissive_[channel] = surface_.lit ? color * (surface_.emission + frame_.ambient) : color;
      for (int index = 0; index < frame_.light_count; ++index) {
        const LightParams& light = frame_.lights[index];
        terms_[index].ambient[channel] = light.ambient[channel] * color;
        terms_[index].diffuse[channel] = light.diffuse[channel] * color;
        terms_[index].specular[channel] = light.specular[channel] * surface_.specular;
      }
    }
    for (int index = 0; index < frame_.light_count; ++index) {
      const float* specular = terms_[index].specular;
      terms_[index].has_specular = specular[0] != 0 || specular[1] != 0 || specular[2] != 0;
    }
  }

  // Writes kLanes records, `stride` floats apart.
  void write(const std::uint32_t* triangles, float* records, std::size_t stride) const {
    F values[kShadowGroup + kMaxFrameLights][3][4];  // group, corner, attribute
    F3 positions[3];
    F3 normals[3];
    const Geometry& geometry = *item_.geometry;
    for (int corner = 0; corner < 3; ++corner) {
      // Corner indices within the mesh. A line has the two ends of its edge.
      const U id = load<U>(triangles);
      const U corner_index = (id >> kEdgeShift) + static_cast<std::uint32_t>(corner);
      std::uint32_t indices[kLanes];
      store(indices, 3 * (id % (1U << kEdgeShift)) + min(corner_index, corner_index - 3));
      force_to_memory(indices);
      const auto get_corner = [&](int lane) MJGYM_LAMBDA { return geometry.corners + indices[lane]; };
      const Fields first = read_fields([&](int lane) MJGYM_LAMBDA { return load<F4>(get_corner(lane)); });
      const Fields second = read_fields(
          [&](int lane) MJGYM_LAMBDA { return load<F4>(reinterpret_cast<const F4*>(get_corner(lane)) + 1); });
      positions[corner] = {first.values[0], first.values[1], first.values[2]};
      normals[corner] = {second.values[0], second.values[1], second.values[2]};
      if (!has_texture_group_) continue;

      F* attributes = values[kTextureGroup][corner];
      const F3 input =
          surface_.maps_position ? positions[corner] : F3{first.values[3], second.values[3], F{}};
      for (int row = 0; row < 3; ++row) attributes[row] = apply_affine(surface_.texture_map[row], input);
      attributes[3] = splat(surface_.rgba[3]);
      if (geometry.alphas != nullptr) {
        for (int lane = 0; lane < kLanes; ++lane) attributes[3][lane] *= geometry.alphas[indices[lane]];
      }
    }

    light_vertices(positions, normals, values);
    const Weights weights = compute_weights(positions);
    for (int group = 0; group < kShadowGroup + extra_group_count_; ++group) {
      if (group == kTextureGroup && !has_texture_group_) continue;
      F3 planes[4];
      MJGYM_UNROLL
      for (int attribute = 0; attribute < 4; ++attribute) {
        const F base = values[group][0][attribute];
        planes[attribute] = weights.inverse_w * base + weights.second * (values[group][1][attribute] - base) +
                            weights.third * (values[group][2][attribute] - base);
      }
      float* out = records + group * kGroupFloats;
      write_fields(out, stride, planes[0].x, planes[1].x, planes[2].x, planes[3].x);
      write_fields(out + 4, stride, planes[0].y, planes[1].y, planes[2].y, planes[3].y);
      write_fields(out + 8, stride, planes[0].z, planes[1].z, planes[2].z, planes[3].z);
    }
  }

 private:
  // Planes of 1 / w, and of the second and third corners' barycentric weights over w.
  struct Weights {
    F3 inverse_w, second, third;
  };

  // Works in homogeneous coordinates, so a clipped triangle needs no special case.
  MJGYM_INLINE Weights compute_weights(const F3* positions) const {
    const auto to_tile_space = [&](const F3& v) MJGYM_LAMBDA {
      return F3{dot(to_tile_[0], v), dot(to_tile_[1], v), dot(to_tile_[2], v)};
    };
    const F3 origin =
        to_tile_space(positions[0]) + F3{splat(to_tile_[0][3]), splat(to_tile_[1][3]), splat(to_tile_[2][3])};
    const F3 edge1 = to_tile_space(positions[1] - positions[0]);
    F3 edge2 = to_tile_space(positions[2] - positions[0]);
    if (item_.line_width > 0) {
      // Nothing changes across a line: its third corner is the first, moved sideways, and has no weight.
      edge2 = {origin.y * edge1.z - edge1.y * origin.z, edge1.x * origin.z - origin.x * edge1.z, F{}};
    }
    const F3 normal = cross(edge1, edge2);
    const F determinant = dot(origin, normal);
    const Mask has_area = less(F{}, abs(determinant));
    const F scale = select(has_area, 1.0F / determinant, F{});
    F3 inverse_w = normal * scale;
    inverse_w.z = select(has_area, inverse_w.z, 1.0F / origin.z);
    return {inverse_w, cross(edge2, origin) * scale,
            item_.line_width > 0 ? F3{} : cross(origin, edge1) * scale};
  }

  MJGYM_INLINE void light_vertices(const F3* positions, const F3* normals, F (*values)[3][4]) const {
    const auto store_colors = [&](int group, const F3* colors) MJGYM_LAMBDA {
      for_each_corner([&](int corner) MJGYM_LAMBDA {
        F* out = values[group][corner];
        out[0] = clamp(colors[corner].x, 0, 1);
        out[1] = clamp(colors[corner].y, 0, 1);
        out[2] = clamp(colors[corner].z, 0, 1);
      });
    };
    Corners corners;
    F3 colors[3];
    for_each_corner([&](int corner) MJGYM_LAMBDA {
      const F3& p = positions[corner];
      corners.position[corner] = {apply_affine(surface_.world[0], p), apply_affine(surface_.world[1], p),
                                  apply_affine(surface_.world[2], p)};
      colors[corner] = splat3(emissive_);
      values[kColorGroup][corner][3] = splat(1.0F);
      for (int group = 0; group < extra_group_count_; ++group) {
        values[kShadowGroup + group][corner][3] = apply_affine(pass_.depth_row, corners.position[corner]);
      }
    });

    // Every shadow's pass draws an unlit line again, in its full colour.
    static constexpr F3 kBlack[3]{};
    for (int group = 0; group < extra_group_count_; ++group)
      store_colors(kShadowGroup + group, surface_.receives_shadow ? colors : kBlack);
    if (surface_.lit) {
      for_each_corner([&](int corner) MJGYM_LAMBDA {
        const F3& n = normals[corner];
        corners.normal[corner] =
            normalize({dot(surface_.normal[0], n), dot(surface_.normal[1], n), dot(surface_.normal[2], n)});
        corners.to_eye[corner] = normalize(splat3(pass_.eye) - corners.position[corner]);
      });
      for (int index = 0; index < frame_.light_count; ++index) {
        const LightParams& light = frame_.lights[index];
        F3 contribution[3];
        evaluate_light(light, terms_[index], surface_.shininess, corners, contribution);
        if (light.shadow >= 0 && shadow_count_ > 0) {
          store_colors(kShadowGroup + light.shadow, contribution);
        } else {
          for_each_corner([&](int corner)
                              MJGYM_LAMBDA { colors[corner] = colors[corner] + contribution[corner]; });
        }
      }
    }
    store_colors(kColorGroup, colors);
  }

  const Frame& frame_;
  const Pass& pass_;
  const Item& item_;
  const Surface& surface_;
  int shadow_count_;
  int extra_group_count_;
  bool has_texture_group_;  // whether the texture group is read
  float to_tile_[3][4];
  float emissive_[3];
  LightTerms terms_[kMaxFrameLights];
};

}  // namespace
}  // namespace mjgym::render::cpu
