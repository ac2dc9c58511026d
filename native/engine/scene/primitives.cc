#include "engine/scene/primitives.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <numbers>
#include <vector>

namespace mjgym::scene {
namespace {

constexpr float kPi = std::numbers::pi_v<float>;

float to_fraction(int part, int whole) { return static_cast<float>(part) / static_cast<float>(whole); }

// A circle around the z axis. A radius of 0 is a pole.
struct Ring {
  float radius;
  float z;
  float normal_radial;
  float normal_z;
  float v;
};

// Rings in the order that puts the outside on the right, seen with z up and the radius to the right.
struct Profile {
  std::vector<Ring> rings;
  bool flat = false;  // textured by x and y, not by angle and v
};

Vertex make_ring_vertex(const Ring& ring, float revolutions, bool flat) {
  // A full revolution maps exactly to the first vertex, so that the seam is closed.
  const float angle = revolutions < 1 ? 2 * kPi * revolutions : 0;
  const float x = std::cos(angle);
  const float y = std::sin(angle);
  const Vec3 position{x * ring.radius, y * ring.radius, ring.z};
  return {position,
          {x * ring.normal_radial, y * ring.normal_radial, ring.normal_z},
          flat ? Vec2{(1 + position[0]) / 2, (1 + position[1]) / 2} : Vec2{revolutions, ring.v}};
}

void add_band(MeshBuilder& builder, int slices, const Ring& lower, const Ring& upper, bool flat) {
  if (lower.radius > 0 && upper.radius > 0) {
    builder.add_grid(slices, 1, [&](int slice, int row) {
      return make_ring_vertex(row == 0 ? lower : upper, to_fraction(slice, slices), flat);
    });
    return;
  }

  // Around a pole, each triangle has its own apex, offset by half a slice.
  const bool is_top_pole = upper.radius == 0;
  for (int slice = 0; slice < slices; ++slice) {
    const Ring& base_ring = is_top_pole ? lower : upper;
    const auto start = builder.add_vertex(make_ring_vertex(base_ring, to_fraction(slice, slices), flat));
    const auto end = builder.add_vertex(make_ring_vertex(base_ring, to_fraction(slice + 1, slices), flat));
    const auto apex = builder.add_vertex(
        make_ring_vertex(is_top_pole ? upper : lower, to_fraction(2 * slice + 1, 2 * slices), flat));
    builder.add_triangle(is_top_pole ? start : end, is_top_pole ? end : start, apex);
  }
}

MeshBuilder revolve(int slices, std::initializer_list<Profile> profiles) {
  MeshBuilder builder;
  for (const auto& [rings, flat] : profiles) {
    for (std::size_t i = 1; i < rings.size(); ++i) add_band(builder, slices, rings[i - 1], rings[i], flat);
  }
  return builder;
}

// `side` is 1 for the upper half and -1 for the lower. v changes by `v_step` per ring from the equator's.
Profile make_hemisphere_profile(int stacks, float side, float centre, float equator_v, float v_step) {
  Profile profile;
  for (int i = 0; i < stacks; ++i) {
    const float elevation = side * kPi / 2 * to_fraction(i, stacks);
    const float radial = std::cos(elevation);
    const float up = std::sin(elevation);
    profile.rings.push_back(
        {radial, centre + up, radial, up, equator_v - side * v_step * static_cast<float>(i)});
  }
  profile.rings.push_back({0, centre + side, 0, side, side > 0 ? 0.0F : 1.0F});
  if (side < 0) std::ranges::reverse(profile.rings);
  return profile;
}

// `side` is 1 to face up and -1 to face down.
Profile make_disk_profile(int stacks, float side, float z) {
  Profile profile{.rings = {}, .flat = true};
  for (int i = 0; i <= stacks; ++i)
    profile.rings.push_back({to_fraction(side > 0 ? stacks - i : i, stacks), z, 0, side, 0});
  return profile;
}

Profile make_cylinder_profile(int stacks) {
  Profile profile;
  for (int i = 0; i <= stacks; ++i)
    profile.rings.push_back({1, 2 * to_fraction(i, stacks) - 1, 1, 0, 1 - to_fraction(i, stacks)});
  return profile;
}

Profile make_cone_profile(const Tessellation& tessellation) {
  Profile profile;
  for (int i = tessellation.stacks; i >= 0; --i) {
    const float radius = to_fraction(i, tessellation.stacks);
    // The tip's normal is the mean of its two neighbours'.
    const float radial = i > 0 ? 1 : std::cos(kPi / static_cast<float>(tessellation.slices));
    profile.rings.push_back({radius, 1 - radius, radial, 1, radius});
  }
  return profile;
}

// One side of the unit box at `offset` along `axis`, textured by the other two axes in order.
void add_side(MeshBuilder& builder, int quads, int axis, float side, float offset) {
  const int u_axis = axis == 0 ? 1 : 0;
  const int v_axis = axis == 2 ? 1 : 2;
  const bool mirrored = (axis == 1) == (side > 0);
  builder.add_grid(quads, quads, [&](int column, int row) {
    const float u = to_fraction(column, quads);
    const float v = to_fraction(mirrored ? quads - row : row, quads);
    Vertex vertex{.position = {}, .normal = {}, .texcoord = {u, 1 - v}};
    vertex.position[axis] = offset;
    vertex.position[u_axis] = 2 * u - 1;
    vertex.position[v_axis] = 2 * v - 1;
    vertex.normal[axis] = side;
    return vertex;
  });
}

MeshPtr make_box(int quads) {
  MeshBuilder builder;
  for (const int axis : {2, 0, 1}) {
    for (const float side : {1.0F, -1.0F}) add_side(builder, quads, axis, side, side);
  }
  return builder.finish();
}

MeshPtr make_square(int quads) {
  MeshBuilder builder;
  add_side(builder, quads, 2, 1, 0);
  return builder.finish();
}

MeshPtr make_triangle() {
  MeshBuilder builder;
  builder.add_flat_triangle({0, 0, 0}, {1, 0, 0}, {0, 1, 0});
  builder.get_mesh().texcoords = {{0, 1}, {1, 1}, {0, 0}};
  return builder.finish();
}

MeshPtr make_lines(std::vector<Vec3> positions, std::vector<std::uint32_t> indices) {
  auto mesh = std::make_shared<render::Mesh>();
  mesh->topology = render::Topology::kLines;
  mesh->positions = std::move(positions);
  mesh->indices = std::move(indices);
  return mesh;
}

// Returns the coordinates of a plane's grid lines along one axis.
std::vector<double> compute_grid_lines(double half_size, double spacing) {
  std::vector<double> lines;
  if (!(half_size > 0)) {
    for (int i = -mjMAXPLANEGRID / 2; i <= mjMAXPLANEGRID / 2; ++i) lines.push_back(spacing * i);
    return lines;
  }

  // An even number of whole cells in the middle, and the remainder at either end.
  const double half_cell = std::max({mjMINVAL, spacing, half_size / (mjMAXPLANEGRID - 2)});
  const double cell_ratio = half_size / half_cell;
  const int cells = std::isfinite(cell_ratio) ? static_cast<int>(cell_ratio) / 2 * 2 : 0;
  lines.push_back(-half_size);
  for (int i = 0; i <= cells; ++i) lines.push_back(half_cell * (2 * i - cells));
  lines.push_back(half_size);
  return lines;
}

}  // namespace

Primitives::Primitives(const Tessellation& tessellation)
    : box(make_box(tessellation.quads)),
      square(make_square(tessellation.quads)),
      triangle(make_triangle()),
      line(make_lines({{0, 0, 0}, {0, 0, 1}}, {0, 1})),
      line_box(make_lines({{-1, -1, -1},
                           {1, -1, -1},
                           {1, 1, -1},
                           {-1, 1, -1},
                           {-1, -1, 1},
                           {1, -1, 1},
                           {1, 1, 1},
                           {-1, 1, 1}},
                          {0, 1, 1, 2, 2, 3, 3, 0, 4, 5, 5, 6, 6, 7, 7, 4, 0, 4, 1, 5, 2, 6, 3, 7})) {
  const auto [slices, stacks, quads] = tessellation;
  const int half = std::max(1, stacks / 2);
  const float v_step = to_fraction(1, stacks);
  sphere = revolve(slices, {make_hemisphere_profile(half, -1, 0, 0.5F, v_step),
                            make_hemisphere_profile(half, 1, 0, 0.5F, v_step)})
               .finish();
  upper_hemisphere = revolve(slices, {make_hemisphere_profile(half, 1, 1, 1, to_fraction(1, half))}).finish();
  lower_hemisphere =
      revolve(slices, {make_hemisphere_profile(half, -1, -1, 0, to_fraction(1, half))}).finish();
  open_cylinder = revolve(slices, {make_cylinder_profile(stacks)}).finish();
  cylinder = revolve(slices, {make_disk_profile(half, -1, -1), make_cylinder_profile(stacks),
                              make_disk_profile(half, 1, 1)})
                 .finish();
  cone = revolve(slices, {make_cone_profile(tessellation), make_disk_profile(stacks, -1, 0)}).finish();
}

PlaneShape::PlaneShape(const mjModel& model, int geom) {
  const mjtNum* size = model.geom_size + std::ptrdiff_t{3} * geom;
  const int material = model.geom_matid[geom];
  for (int axis = 0; axis < 2; ++axis) {
    half_size[axis] = size[axis];
    spacing[axis] = size[2];
    if (size[axis] > 0) continue;

    // Wider than the sky, plus a margin of `step`: the plane follows the camera in whole texture tiles.
    const double width = 2.1 * model.vis.map.zfar * model.stat.extent;
    const float repeat = material >= 0 ? model.mat_texrepeat[2 * material + axis] : 0;
    const double step = repeat > 0 ? 2 / repeat : width / (mjMAXPLANEGRID - 2);
    spacing[axis] = (width + 2 * step) / mjMAXPLANEGRID;
  }
}

MeshPtr make_plane(const PlaneShape& shape) {
  const std::vector<double> xs = compute_grid_lines(shape.half_size[0], shape.spacing[0]);
  const std::vector<double> ys = compute_grid_lines(shape.half_size[1], shape.spacing[1]);
  MeshBuilder builder;
  builder.add_grid(static_cast<int>(xs.size()) - 1, static_cast<int>(ys.size()) - 1,
                   [&](int column, int row) {
                     const double x = xs[column];
                     const double y = ys[row];
                     const double u = shape.half_size[0] > 0 ? (1 + x / shape.half_size[0]) / 2 : x / 2;
                     const double v = shape.half_size[1] > 0 ? (1 - y / shape.half_size[1]) / 2 : -y / 2;
                     return Vertex{.position = {static_cast<float>(x), static_cast<float>(y), 0},
                                   .texcoord = {static_cast<float>(u), static_cast<float>(v)}};
                   });
  return builder.finish();
}

MeshPtr make_haze(int slices, float width) {
  // A cone's side, transparent at both ends and opaque where it crosses the line of sight at 45 degrees.
  const float slope_angle = std::atan2(1.0F, width);
  const float opaque_z =
      std::sqrt(0.5F) * width * std::sin(slope_angle) / std::sin(0.75F * kPi - slope_angle);
  const auto make_ring = [width](float z, float opacity) {
    return Ring{1 - width * (1 - z), z, 0, 1, opacity};
  };
  MeshBuilder builder = revolve(slices, {{{make_ring(0, 0), make_ring(opaque_z, 1), make_ring(1, 0)}}});
  for (const Vec2& texcoord : builder.get_mesh().texcoords) builder.get_mesh().alphas.push_back(texcoord[1]);
  return builder.finish();
}

MeshPtr make_annulus(float inner_radius) {
  constexpr int kSlices = 64;
  const Profile top{{{1, 0, 0, 1, 0}, {inner_radius, 0, 0, 1, 0}}, true};
  const Profile bottom{{{inner_radius, 0, 0, -1, 0}, {1, 0, 0, -1, 0}}, true};
  return revolve(kSlices, {top, bottom}).finish();
}

}  // namespace mjgym::scene
