#include "render/gpu/encoder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <string>

#include "render/cpu/clusters.h"
#include "render/cpu/shading.h"
#include "render/cpu/view.h"

namespace mjgym::render::gpu {
using namespace cpu;
namespace {

static_assert(kLayerCount == kFirstShadowLayer + kMaxLights);

constexpr int kOpaqueCellShift = 1;   // the finest cells have 2 x 2 pixels
constexpr int kBlendedCellShift = 3;  // transparent triangles are few and large
constexpr int kShadowGridBits = 9;    // a shadow map's finest grid has up to 512 x 512 cells
constexpr uint kNoDraw = ~0U;

vec4 to_vec4(const float* xyz, float w = 0) { return {xyz[0], xyz[1], xyz[2], w}; }
vec4 row_to_vec4(const float* row) { return to_vec4(row, row[3]); }
uint select_flag(bool is_set, uint flag) { return is_set ? flag : 0; }

[[noreturn]] void reject_feature(const std::string& feature) {
  throw std::invalid_argument("The gpu renderer does not draw " + feature +
                              ". Use the cpu renderer for this view.");
}

// False if the mesh's bounding box lies outside one of the item's planes.
bool may_be_visible(const Item& item, const Geometry& geometry, const Viewport& viewport) {
  const auto reaches = [&](auto get_coefficient) {
    float distance = get_coefficient(3);
    for (int axis = 0; axis < 3; ++axis) {
      distance += get_coefficient(axis) * geometry.box_center[axis] +
                  std::abs(get_coefficient(axis)) * geometry.box_extent[axis];
    }
    return !(distance < 0);
  };
  const auto overlaps = [&](int row, float low, float high) {
    return reaches([&](int column) { return item.clip[row][column] - low * item.clip[3][column]; }) &&
           reaches([&](int column) { return high * item.clip[3][column] - item.clip[row][column]; });
  };
  return overlaps(0, static_cast<float>(viewport.left - 1), static_cast<float>(viewport.right + 2)) &&
         overlaps(1, static_cast<float>(viewport.bottom - 1), static_cast<float>(viewport.top + 2)) &&
         overlaps(2, viewport.far_z, viewport.near_z) &&
         (!item.has_clip_plane || reaches([&](int column) { return item.plane[column]; }));
}

DrawRecord make_draw_record(const Draw& draw) {
  const Surface surface = make_surface(draw, false);
  DrawRecord record{};
  for (int row = 0; row < 3; ++row) {
    record.world[row] = row_to_vec4(surface.world[row]);
    record.normal[row] = to_vec4(surface.normal[row]);
    record.texture_map[row] = row_to_vec4(surface.texture_map[row]);
  }
  record.rgba = row_to_vec4(surface.rgba);
  record.emission = surface.emission;
  record.specular = surface.specular;
  record.shininess = surface.shininess;
  record.segment = surface.segment;
  record.flags = select_flag(surface.lit, kDrawLit) | select_flag(surface.maps_position, kDrawMapsPosition) |
                 select_flag(draw.texture != nullptr, kDrawTextured) |
                 select_flag(draw.texture && draw.texture->cube, kDrawCube) |
                 select_flag(!draw.mesh->alphas.empty(), kDrawVertexAlpha);
  return record;
}

LightRecord make_light_record(const Light& light) {
  const LightParams params = make_light_params(light);
  return {.position = to_vec4(params.position, params.cos_cutoff),
          .direction = to_vec4(params.direction, params.exponent),
          .ambient = to_vec4(params.ambient),
          .diffuse = to_vec4(params.diffuse),
          .specular = to_vec4(params.specular),
          .attenuation = to_vec4(params.attenuation),
          .shadow_from_pixel = {},
          .flags = select_flag(params.directional, kLightDirectional) | select_flag(params.cone, kLightCone)};
}

class Encoder {
 public:
  Encoder(const OutputFormat& format, EncodedFrame& frame)
      : format_(format),
        frame_(frame),
        scene_(frame.scene),
        record_(frame.record),
        camera_(make_camera_view(scene_.camera, format.width, format.height)),
        is_color_(format.kind == kOutputColor),
        mirror_(is_color_ && scene_.mirror ? &scene_.draws.at(scene_.mirror->draw) : nullptr),
        draw_indices_(scene_.draws.size() + 2, kNoDraw) {}

  void encode() {
    if (scene_.wireframe) reject_feature("wireframes (flags.wireframe)");
    frame_.draws.reserve(draw_indices_.size());
    frame_.items.reserve(2 * draw_indices_.size());
    encode_settings();
    encode_pass(0, camera_, 1);
    if (scene_.mirror && record_.mirror_triangle_count > 0) {
      store_floats(normalize(to_vector(scene_.mirror->normal)), &record_.mirror_normal.x);
      encode_pass(1, make_mirrored_view(camera_, *scene_.mirror), scene_.mirror->reflectance);
    }
    record_.light_count = is_color_ ? std::min<uint>(scene_.lights.size(), kMaxLights) : 0;
    for (uint index = 0; index < record_.light_count; ++index) encode_light(index);
    record_.item_count = frame_.items.size();
    record_.triangle_count = frame_.triangle_count;
  }

 private:
  void encode_settings() {
    record_.flags = select_flag(scene_.multisample && is_color_, kFrameMultisample) |
                    select_flag(scene_.camera.orthographic, kFrameOrthographic) |
                    select_flag(scene_.fog.has_value(), kFrameFog) |
                    select_flag(format_.flip_x, kFrameFlipX) | select_flag(format_.flip_y, kFrameFlipY);
    record_.output_kind = format_.kind;
    record_.width = format_.width;
    record_.height = format_.height;
    record_.cpu_tile_side = get_tile_side(format_.width, format_.height);
    record_.output_word_count = is_color_ ? (3 * frame_.get_pixel_count() + 3) / 4 : frame_.get_pixel_count();
    record_.znear = scene_.camera.znear;
    record_.zfar = scene_.camera.zfar;
    record_.ambient = scene_.ambient;
    if (scene_.fog) {
      record_.fog_end = scene_.fog->end;
      record_.fog_scale = compute_fog_scale(*scene_.fog);
      record_.fog_color = to_vec4(scene_.fog->color.data());
    }
  }

  // Adds the draws in mjr_render's order. `pass` is 0 for the direct view and 1 for the mirror's.
  void encode_pass(int pass, const View& view, float tint) {
    store_floats(view.position, &record_.eye[pass].x);
    record_.eye[pass].w = tint;
    const Row& axis = view.to_eye[2];
    store_floats(Row{-axis[0], -axis[1], -axis[2], -axis[3]}, &record_.depth_row[pass].x);
    const bool has_sky = pass == 0 && is_color_;
    const std::size_t count = scene_.draws.size();

    const uint opaque = pass == 0 ? kDirectOpaque : kMirroredOpaque;
    if (pass == 0 && mirror_ != nullptr) {
      add_item(opaque, view, *mirror_, mirror_ - scene_.draws.data());
      record_.mirror_triangle_count = frame_.triangle_count;
    }
    std::vector<const Draw*> transparent;
    for (const Draw& draw : scene_.draws) {
      if (&draw == mirror_) continue;
      if (is_color_ && draw.transparent) {
        transparent.push_back(&draw);
      } else {
        add_item(opaque, view, draw, &draw - scene_.draws.data());
      }
    }
    if (has_sky && scene_.skybox) add_item(opaque, view, *scene_.skybox, count);
    finish_layer(opaque, format_.width, format_.height, kOpaqueCellShift, view);

    // Transparent draws are blended near to far and then far to near, or once if additive.
    if (has_sky && scene_.haze) add_item(opaque + 1, view, *scene_.haze, count + 1, kItemWritesDepth);
    std::ranges::stable_sort(transparent, {}, [](const Draw* draw) { return get_blend_order(*draw); });
    for (int sweep = 0; sweep < (scene_.additive ? 1 : 2); ++sweep) {
      for (const Draw* draw : transparent)
        add_item(opaque + 1, view, *draw, draw - scene_.draws.data(),
                 select_flag(scene_.additive, kItemAdditive));
      std::ranges::reverse(transparent);
    }
    finish_layer(opaque + 1, format_.width, format_.height, kBlendedCellShift, view);
  }

  void encode_light(uint index) {
    const Light& light = scene_.lights[index];
    LightRecord& record = record_.lights[index] = make_light_record(light);
    if (!light.casts_shadow || scene_.shadows.size <= 0) return;
    record.flags |= kLightShadow;

    const View view = make_light_view(light, scene_);
    ShadowMap map{};
    set_shadow_projection(view, camera_, scene_.camera, map);
    const auto& rows = map.from_pixel;
    for (int column = 0; column < 5; ++column)
      record.shadow_from_pixel[column] = {rows[0][column], rows[1][column], rows[2][column], rows[3][column]};

    for (const Draw& draw : scene_.draws) {
      if (draw.casts_shadow) add_item(kFirstShadowLayer + index, view, draw, &draw - scene_.draws.data());
    }
    const int size = view.viewport.right + 2;
    const int shift =
        std::max(static_cast<int>(std::bit_width(static_cast<uint>(size - 1))) - kShadowGridBits, 1);
    finish_layer(kFirstShadowLayer + index, size, size, shift, view);
  }

  // `source_index` identifies the draw among the scene's draws, skybox and haze.
  void add_item(uint layer, const View& view, const Draw& draw, std::size_t source_index, uint flags = 0) {
    const Geometry& geometry = get_geometry(*draw.mesh);
    if (geometry.lines)
      reject_feature("lines (rangefinder rays, flex edges, bounding boxes or line-shaped decorations)");
    Item item{};
    const Cull cull = layer >= kFirstShadowLayer ? Cull::kNone : draw.cull;
    if (geometry.cluster_count == 0 || !set_item_transform(view, draw, cull, item) ||
        !may_be_visible(item, geometry, view.viewport)) {
      return;
    }

    uint& draw_index = draw_indices_[source_index];
    if (draw_index == kNoDraw) {
      draw_index = frame_.draws.size();
      frame_.draws.push_back(make_draw_record(draw));
      frame_.sources.push_back(&draw);
    }
    frame_.items.push_back({.clip = {row_to_vec4(item.clip[0]), row_to_vec4(item.clip[1]),
                                     row_to_vec4(item.clip[2]), row_to_vec4(item.clip[3])},
                            .clip_plane = row_to_vec4(item.plane),
                            .facing = item.facing,
                            .flags = flags,
                            .layer = layer,
                            .draw = draw_index,
                            .first_triangle = static_cast<uint>(frame_.triangle_count)});
    frame_.triangle_count += count_triangles(geometry);
  }

  // Lays out the grids, up to the first level whose every cell one triangle may take.
  void finish_layer(uint layer, int width, int height, int first_shift, const View& view) {
    LayerRecord& record = record_.layers[layer];
    record = {static_cast<uint>(frame_.cell_count), first_shift, 0, width, height, view.viewport.near_z};
    if (frame_.items.empty() || frame_.items.back().layer != layer) return;
    for (int count = kMaxCellCount + 1; count > kMaxCellCount; ++record.level_count) {
      const int shift = first_shift + record.level_count * kLevelShift;
      count = (((width - 1) >> shift) + 1) * (((height - 1) >> shift) + 1);
      frame_.cell_count += count;
    }
  }

  const OutputFormat& format_;
  EncodedFrame& frame_;
  const Scene& scene_;
  FrameRecord& record_;
  View camera_;
  bool is_color_;
  const Draw* mirror_;
  std::vector<uint> draw_indices_;  // by source index: the index in EncodedFrame::draws
};

}  // namespace

void encode_frame(const OutputFormat& format, EncodedFrame& frame) { Encoder(format, frame).encode(); }

}  // namespace mjgym::render::gpu
