#pragma once

#include "render/cpu/frame.h"
#include "render/cpu/scratch.h"

namespace mjgym::render::cpu {

// The vector code in kernel/, compiled for one instruction set.
struct Kernels {
  // Writes the item's clusters that may be visible in `viewport`, and returns their count.
  int (*cull)(const Item& item, std::uint32_t item_index, const Viewport& viewport,
              ClusterInstance* instances);

  // Draws the tile's dirty blocks into the output.
  void (*draw_tile)(const Frame& frame, int tile, Scratch& scratch);
};

extern const Kernels kBaselineKernels;
extern const Kernels kAvx2Kernels;    // x86-64 only
extern const Kernels kAvx512Kernels;  // x86-64 only

}  // namespace mjgym::render::cpu
