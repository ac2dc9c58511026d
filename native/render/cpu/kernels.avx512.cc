#define MJGYM_LANES 16

#include "render/cpu/kernels.h"

#include "render/cpu/kernel/cull.h"
#include "render/cpu/kernel/tile.h"

namespace mjgym::render::cpu {

const Kernels kAvx512Kernels{cull, draw_tile};

}  // namespace mjgym::render::cpu
