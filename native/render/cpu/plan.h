#pragma once

#include <array>
#include <vector>

#include "render/cpu/cluster_list.h"
#include "render/cpu/damage.h"
#include "render/parallel.h"

namespace mjgym::render::cpu {

// A cached frame that differs from the next only in its draws.
struct PreviousFrame {
  const std::vector<Draw>& draws;
  const DrawCoverage& coverage;
};

// Turns a scene into a Frame for the kernels: draw set-up, culling and binning.
// Reused from frame to frame for its memory.
class FramePlanner {
 public:
  // `previous` may be null. The frame
  // points into this planner and the scene; the caller sets its output fields (tiles, footprints, origin and
  // steps).
  Frame& plan_frame(const Kernels& kernels, const Scene& scene, const PreviousFrame* previous,
                    OutputKind output_kind, int width, int height, const Parallel& parallel);

  [[nodiscard]] int get_tile_count() const { return frame_.tile_columns * tile_rows_; }

  // The blocks of a tile that lie in the image.
  [[nodiscard]] BlockMask get_all_blocks(int tile) const;

  // The blocks that may differ from the cached frame, according to its tile states and footprints.
  [[nodiscard]] BlockMask get_damaged_blocks(int tile) const;

  // Call after planning a frame that will be cached. `coverage` must be the previous call's, and is replaced.
  void update_coverage(DrawCoverage& coverage);

 private:
  struct PassLists {
    ClusterList opaque, blended;
    DamageGrid damage;
  };

  void prepare_draws(const PreviousFrame* previous, const Parallel& parallel);
  void set_lights();
  void plan_pass(const View& view, bool mirrored, PassLists& lists, Pass& pass);
  void plan_shadow(const Light& light, int shadow);
  [[nodiscard]] RasterState get_raster_state(const PreparedDraw& prepared) const;

  const Kernels* kernels_ = nullptr;
  const Scene* scene_ = nullptr;
  Frame frame_{};
  View camera_{};
  int tile_rows_ = 0;

  std::vector<PreparedDraw> draws_;
  std::vector<PreparedDraw> replaced_draws_;  // the previous state of the changed draws
  bool reuses_coverage_ = false;              // instead of replaced_draws_
  std::vector<const PreparedDraw*> transparent_;
  std::optional<PreparedDraw> skybox_, haze_;

  PassLists direct_, mirrored_;
  std::array<const Light*, kMaxFrameLights> shadow_lights_{};
  std::array<ClusterList, kMaxFrameLights> casters_;
  std::array<DamageGrid, kMaxFrameLights> shadow_damage_;
};

}  // namespace mjgym::render::cpu
