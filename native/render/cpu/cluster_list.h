#pragma once

#include <span>
#include <vector>

#include "render/cpu/kernels.h"
#include "render/cpu/view.h"

namespace mjgym::render::cpu {

// A draw with its geometry and shading state resolved.
struct PreparedDraw {
  const Draw* draw;
  const Geometry* geometry;
  Surface surface;
  int index;     // in Scene::draws, or -1
  bool changed;  // since the cached frame
};

struct RasterState {
  Cull cull = Cull::kNone;
  float line_width = 0;
  bool writes_depth = true;
};

// The clusters that one view draws in one pass. Reused from frame to frame for its memory.
class ClusterList {
 public:
  void clear();

  // Culls a draw. Returns the remaining cluster instances, which stay valid until the next call.
  std::span<const ClusterInstance> add(const Kernels& kernels, const View& view, const PreparedDraw& prepared,
                                       const RasterState& state);

  // Removes the last draw.
  void remove_last();

  // Orders the instances front to back, then those of `mirror_draw` (or -1), then the skybox's.
  void sort_by_depth(int mirror_draw);

  // Sorts the instances into a grid of cells of 2^shift pixels. The result is valid until the next change.
  Bins bin(int shift, int columns, int rows);

  // Bins the instances as the casters of a map of `size` texels, in coarser cells if they would fill too
  // many.
  void bin_casters(int size, int finest_shift, ShadowMap& map);

 private:
  std::vector<Item> items_;
  std::vector<ClusterInstance> instances_, sort_buffer_;
  std::size_t instance_count_ = 0;
  std::size_t last_start_ = 0;

  std::vector<std::uint32_t> start_, entries_;
  std::vector<PackedPoint> low_, high_, diagonal_low_, diagonal_high_, cell_origin_;
  std::vector<float> nearest_;
};

}  // namespace mjgym::render::cpu
