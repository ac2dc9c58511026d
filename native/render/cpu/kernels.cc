#define MJGYM_LANES 4

#include "render/cpu/kernels.h"

#include "render/cpu/kernel/cull.h"
#include "render/cpu/kernel/tile.h"

namespace mjgym::render::cpu {

const Kernels kBaselineKernels{cull, draw_tile};

}  // namespace mjgym::render::cpu
