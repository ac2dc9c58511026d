#include "render/cpu/frame_cache.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace mjgym::render::cpu {
namespace {

// The bindings below name every field, so adding a field without listing it here fails to compile.

auto get_key(const Draw& draw) {
  const auto& [mesh, transform, material, texture, texture_input, texture_map, cull, casts_shadow,
               transparent, camera_distance, line_width, segment] = draw;
  using Bits = std::array<std::uint32_t, 12>;  // the sign of a zero can choose a cube's face
  return std::tuple(mesh.get(), std::bit_cast<Bits>(transform), material, texture.get(), texture_input,
                    std::bit_cast<Bits>(texture_map), cull, casts_shadow, transparent, camera_distance,
                    line_width, segment);
}

// The state that every pixel may depend on, except the skybox and haze.
template <class AnyScene>
auto tie_settings(AnyScene& scene) {
  auto& [camera, draws, lights, ambient, shadows, fog, mirror, skybox, haze, multisample, additive,
         wireframe] = scene;
  return std::tie(camera, lights, ambient, shadows, fog, mirror, multisample, additive, wireframe);
}

auto tie_layout(const Target& target) {
  return std::tie(target.width, target.height, target.flip_x, target.flip_y);
}

bool is_same_background(const std::optional<Draw>& a, const std::optional<Draw>& b) {
  return a && b ? is_same_draw(*a, *b) : a.has_value() == b.has_value();
}

}  // namespace

bool is_same_draw(const Draw& a, const Draw& b) { return get_key(a) == get_key(b); }

FrameCache::Mode FrameCache::begin_frame(const Scene& scene, const Target& target) {
  const bool is_first_frame = !target_;
  const bool was_valid = std::exchange(valid_, false);
  if (target_ && tie_layout(*target_) == tie_layout(target) && tie_settings(scene_) == tie_settings(scene) &&
      is_same_background(scene_.skybox, scene.skybox) && is_same_background(scene_.haze, scene.haze)) {
    if (!was_valid) return Mode::kFull;
    valid_ = std::ranges::equal(scene.draws, scene_.draws, is_same_draw);
    return valid_ ? Mode::kUnchanged : Mode::kIncremental;
  }
  target_ = target;
  tie_settings(scene_) = tie_settings(scene);
  scene_.skybox = scene.skybox;
  scene_.haze = scene.haze;
  scene_.draws.clear();
  return is_first_frame ? Mode::kFull : Mode::kNone;
}

void FrameCache::commit_frame(const Scene& scene) {
  scene_.draws = scene.draws;
  valid_ = true;
}

}  // namespace mjgym::render::cpu
