#include "render/cpu/plan.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <stdexcept>
#include <utility>

#include "render/cpu/clusters.h"
#include "render/cpu/frame_cache.h"
#include "render/cpu/shading.h"

namespace mjgym::render::cpu {
namespace {

static_assert(kMaxFrameLights == kMaxLights);

constexpr float kMaxLineWidth = 255;
constexpr int kBlockShift = std::countr_zero(unsigned{kBlockSide});
constexpr int kShadowCellBits = 6;    // casters are binned into up to 64 x 64 cells
constexpr int kShadowDamageBits = 8;  // and their changes marked on 256 x 256

std::atomic<std::uint64_t> next_serial{1};

// log2 of the side of the cells that divide `size` into at most 2^bits.
int compute_cell_shift(int size, int bits) {
  return std::max(static_cast<int>(std::bit_width(static_cast<unsigned>(size - 1))) - bits, 0);
}

PreparedDraw prepare_draw(const Draw& draw, int index, bool changed) {
  if (!draw.mesh) throw std::invalid_argument("Draw::mesh is null");
  return {&draw, &get_geometry(*draw.mesh), make_surface(draw, index >= 0), index, changed};
}

}  // namespace

Frame& FramePlanner::plan_frame(const Kernels& kernels, const Scene& scene, const PreviousFrame* previous,
                                OutputKind output_kind, int width, int height, const Parallel& parallel) {
  kernels_ = &kernels;
  scene_ = &scene;
  frame_ = {};
  frame_.serial = next_serial++;
  frame_.output_kind = output_kind;
  frame_.width = width;
  frame_.height = height;

  frame_.tile_side = get_tile_side(width, height);
  frame_.tile_columns = (width - 1) / frame_.tile_side + 1;
  tile_rows_ = (height - 1) / frame_.tile_side + 1;

  // Edge functions stay within 32 bits if the guard band, with the widest line, spans under 2^20 subpixels.
  const int precision_loss = compute_cell_shift(std::max(width, height), 11);
  frame_.subpixel_bits = 8 - precision_loss;
  frame_.guard = static_cast<float>(1900 << precision_loss);

  frame_.multisample = scene.multisample && output_kind != OutputKind::kSegmentation;
  frame_.additive = scene.additive;
  frame_.orthographic = scene.camera.orthographic;
  frame_.znear = scene.camera.znear;
  frame_.zfar = scene.camera.zfar;
  if (scene.fog) {
    frame_.fog = true;
    frame_.fog_end = scene.fog->end;
    frame_.fog_scale = compute_fog_scale(*scene.fog);
    std::ranges::copy(scene.fog->color, frame_.fog_color);
  }
  frame_.mirror_draw = -1;
  if (scene.mirror && output_kind == OutputKind::kColor) {
    if (scene.mirror->draw < 0 || std::cmp_greater_equal(scene.mirror->draw, scene.draws.size())) {
      throw std::invalid_argument("Mirror::draw is not an index in Scene::draws");
    }
    frame_.mirror_draw = scene.mirror->draw;
    store_floats(normalize(to_vector(scene.mirror->normal)), frame_.mirror_normal);
  }
  if (output_kind == OutputKind::kColor) set_lights();
  prepare_draws(previous, parallel);

  camera_ = make_camera_view(scene.camera, width, height);
  const int shadow_count = frame_.direct.shadow_count;
  parallel.for_each(shadow_count + (frame_.mirror_draw >= 0 ? 2 : 1), [&](int job) {
    if (job < shadow_count) {
      plan_shadow(*shadow_lights_[job], job);
    } else if (job == shadow_count) {
      plan_pass(camera_, false, direct_, frame_.direct);
    } else {
      plan_pass(make_mirrored_view(camera_, *scene.mirror), true, mirrored_, frame_.mirrored);
    }
  });
  return frame_;
}

void FramePlanner::set_lights() {
  frame_.ambient = scene_->ambient;
  frame_.light_count = static_cast<int>(std::min<std::size_t>(scene_->lights.size(), kMaxFrameLights));
  for (int index = 0; index < frame_.light_count; ++index) {
    const Light& light = scene_->lights[index];
    LightParams& params = frame_.lights[index] = make_light_params(light);
    if (!light.casts_shadow || scene_->shadows.size <= 0) continue;
    params.shadow = frame_.direct.shadow_count++;
    shadow_lights_[params.shadow] = &light;
  }
}

void FramePlanner::prepare_draws(const PreviousFrame* previous, const Parallel& parallel) {
  const std::vector<Draw>* previous_draws = previous != nullptr ? &previous->draws : nullptr;
  const std::vector<Draw>& draws = scene_->draws;

  // Building clusters dominates the first frame.
  std::vector<const Mesh*> unbuilt_meshes;
  for (const Draw& draw : draws) {
    if (draw.mesh && !draw.mesh->derived.is_ready()) unbuilt_meshes.push_back(draw.mesh.get());
  }
  std::ranges::sort(unbuilt_meshes, std::greater{},
                    [](const Mesh* mesh) { return std::pair(mesh->indices.size(), mesh); });
  unbuilt_meshes.erase(std::unique(unbuilt_meshes.begin(), unbuilt_meshes.end()), unbuilt_meshes.end());
  if (unbuilt_meshes.size() > 1)
    parallel.for_each(static_cast<int>(unbuilt_meshes.size()),
                      [&](int index) { get_geometry(*unbuilt_meshes[index]); });

  draws_.clear();
  replaced_draws_.clear();
  for (std::size_t index = 0; index < draws.size(); ++index) {
    const bool changed = previous_draws != nullptr && (index >= previous_draws->size() ||
                                                       !is_same_draw(draws[index], (*previous_draws)[index]));
    draws_.push_back(prepare_draw(draws[index], static_cast<int>(index), changed));
  }
  for (std::size_t index = 0; previous_draws != nullptr && index < previous_draws->size(); ++index) {
    if (index < draws.size() && !draws_[index].changed) continue;
    replaced_draws_.push_back(prepare_draw((*previous_draws)[index], static_cast<int>(index), true));
  }

  reuses_coverage_ = previous != nullptr && !replaced_draws_.empty() &&
                     std::ranges::all_of(replaced_draws_, [&](const PreparedDraw& draw) {
                       const std::vector<bool>& is_included = previous->coverage.is_included;
                       return std::cmp_less(draw.index, is_included.size()) && is_included[draw.index];
                     });
  if (reuses_coverage_) replaced_draws_.clear();

  const bool segmented = frame_.output_kind == OutputKind::kSegmentation;
  skybox_ =
      scene_->skybox && !segmented ? std::optional(prepare_draw(*scene_->skybox, -1, false)) : std::nullopt;
  haze_ = scene_->haze && !segmented ? std::optional(prepare_draw(*scene_->haze, -1, false)) : std::nullopt;

  transparent_.clear();
  for (const PreparedDraw& prepared : draws_) {
    const bool blended = prepared.draw->transparent && prepared.index != frame_.mirror_draw;
    if (blended && frame_.output_kind == OutputKind::kColor) transparent_.push_back(&prepared);
  }
  std::ranges::stable_sort(transparent_, {},
                           [](const PreparedDraw* prepared) { return get_blend_order(*prepared->draw); });
}

RasterState FramePlanner::get_raster_state(const PreparedDraw& prepared) const {
  const Draw& draw = *prepared.draw;
  const bool segmented = frame_.output_kind == OutputKind::kSegmentation;
  const bool lines = prepared.geometry->lines;
  RasterState state{lines ? Cull::kNone : draw.cull};
  if (lines || (scene_->wireframe && !segmented && prepared.index >= 0)) {
    const float width = frame_.multisample ? draw.line_width : std::round(draw.line_width);
    state.line_width = width > 1 ? std::min(width, kMaxLineWidth) : 1;
  }
  state.writes_depth = prepared.index < 0 || !draw.transparent || segmented;
  return state;
}

void FramePlanner::plan_pass(const View& view, bool mirrored, PassLists& lists, Pass& pass) {
  lists.opaque.clear();
  lists.blended.clear();
  lists.damage.reset(frame_.width, frame_.height, kBlockShift);
  const auto add = [&](ClusterList& list, const PreparedDraw& prepared) {
    const auto instances = list.add(*kernels_, view, prepared, get_raster_state(prepared));
    if (prepared.changed) lists.damage.add(instances);
  };

  for (const PreparedDraw& prepared : replaced_draws_) {
    add(lists.opaque, prepared);
    lists.opaque.remove_last();
  }
  if (!mirrored && frame_.mirror_draw >= 0) add(lists.opaque, draws_[frame_.mirror_draw]);
  for (const PreparedDraw& prepared : draws_) {
    const bool opaque = frame_.output_kind == OutputKind::kSegmentation ? prepared.draw->segment >= 0
                                                                        : !prepared.draw->transparent;
    if (opaque && prepared.index != frame_.mirror_draw) add(lists.opaque, prepared);
  }
  if (!mirrored && skybox_) add(lists.opaque, *skybox_);
  if (!mirrored && haze_) add(lists.blended, *haze_);
  for (const PreparedDraw* prepared : transparent_) add(lists.blended, *prepared);

  const int shift = std::countr_zero(static_cast<unsigned>(frame_.tile_side));
  lists.opaque.sort_by_depth(frame_.mirror_draw);
  pass.opaque = lists.opaque.bin(shift, frame_.tile_columns, tile_rows_);
  pass.blended = lists.blended.bin(shift, frame_.tile_columns, tile_rows_);
  store_floats(view.position, pass.eye);
  store_floats(view.to_eye[2], pass.depth_row);
  for (float& value : pass.depth_row) value = -value;
  pass.tint = mirrored && scene_->mirror ? scene_->mirror->reflectance : 1;
}

void FramePlanner::plan_shadow(const Light& light, int shadow) {
  const View view = make_light_view(light, *scene_);
  const int size = view.viewport.right + 2;
  ClusterList& list = casters_[shadow];
  DamageGrid& damage = shadow_damage_[shadow];
  list.clear();
  damage.reset(size, size, compute_cell_shift(size, kShadowDamageBits));

  const auto add = [&](const PreparedDraw& prepared) {
    if (!prepared.draw->casts_shadow) return false;
    const auto instances =
        list.add(*kernels_, view, prepared, {Cull::kNone, get_raster_state(prepared).line_width});
    if (prepared.changed) damage.add(instances);
    return true;
  };
  for (const PreparedDraw& prepared : replaced_draws_) {
    if (add(prepared)) list.remove_last();
  }
  for (const PreparedDraw& prepared : draws_) add(prepared);

  ShadowMap& map = frame_.shadows[shadow];
  set_shadow_projection(view, camera_, scene_->camera, map);
  list.bin_casters(size, compute_cell_shift(size, kShadowCellBits), map);
}

void FramePlanner::update_coverage(DrawCoverage& coverage) {
  const auto exchange_grid = [&](DamageGrid& damage, DamageGrid& covered) {
    std::swap(damage, covered);
    if (reuses_coverage_)
      damage.merge(covered);
    else
      damage = covered;
  };
  exchange_grid(direct_.damage, coverage.direct);
  if (frame_.mirror_draw >= 0) exchange_grid(mirrored_.damage, coverage.mirrored);
  for (int shadow = 0; shadow < frame_.direct.shadow_count; ++shadow)
    exchange_grid(shadow_damage_[shadow], coverage.shadows[shadow]);
  coverage.is_included.clear();
  for (const PreparedDraw& draw : draws_) coverage.is_included.push_back(draw.changed);
}

BlockMask FramePlanner::get_all_blocks(int tile) const {
  const int side = frame_.tile_side;
  const int columns = (std::min(side, frame_.width - tile % frame_.tile_columns * side) - 1) / kBlockSide + 1;
  const int rows = (std::min(side, frame_.height - tile / frame_.tile_columns * side) - 1) / kBlockSide + 1;
  return ((BlockMask{1} << columns) - 1) * 0x0101010101010101U >> (64 - 8 * rows);
}

BlockMask FramePlanner::get_damaged_blocks(int tile) const {
  const int side = frame_.tile_side / kBlockSide;
  const int column = tile % frame_.tile_columns * side;
  const int row = tile / frame_.tile_columns * side;
  BlockMask blocks = direct_.damage.get_square(column, row, side);
  if (frame_.mirror_draw >= 0)
    blocks |= mirrored_.damage.get_square(column, row, side) & frame_.tiles[tile].mirror;

  const int shadow_count = frame_.direct.shadow_count;
  for (int shadow = 0; shadow < shadow_count; ++shadow) {
    const Footprint* footprints = frame_.footprints + std::size_t{64} * (tile * shadow_count + shadow);
    for (BlockMask remaining = get_all_blocks(tile) & ~blocks; remaining != 0; remaining &= remaining - 1) {
      const int block = std::countr_zero(remaining);
      if (shadow_damage_[shadow].intersects(footprints[block])) blocks |= BlockMask{1} << block;
    }
  }
  return blocks;
}

}  // namespace mjgym::render::cpu
