#pragma once

#include <optional>
#include <vector>

#include "render/cpu/damage.h"
#include "render/cpu/frame.h"
#include "render/cpu/renderer.h"
#include "render/scene.h"

namespace mjgym::render::cpu {

bool is_same_draw(const Draw& a, const Draw& b);

// A renderer's last colour frame, and the scene that it shows.
class FrameCache {
 public:
  enum class Mode : std::uint8_t {
    kNone,         // the view is moving, so the next frame could not use this one
    kFull,         // draw everything, and cache it
    kIncremental,  // the cached frame differs only under the draws that changed
    kUnchanged,    // the cached frame is the result, and stays valid
  };

  // The cache is invalid between begin_frame() and commit_frame(), in case drawing fails.
  Mode begin_frame(const Scene& scene, const Target& target);
  void commit_frame(const Scene& scene);

  [[nodiscard]] const std::vector<Draw>& get_draws() const { return scene_.draws; }

  std::vector<std::uint8_t> rgb;
  std::vector<TileState> tiles;
  std::vector<Footprint> footprints;
  DrawCoverage coverage;

 private:
  Scene scene_;
  std::optional<Target> target_;
  bool valid_ = false;
};

}  // namespace mjgym::render::cpu
