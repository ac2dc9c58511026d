#pragma once

#include <mujoco/mujoco.h>

#include <memory>

namespace mjgym {

struct DataDeleter {
  bool has_mapped_arena = false;

  void operator()(mjData* data) const;
};

using DataPtr = std::unique_ptr<mjData, DataDeleter>;

// Like mj_makeData, but on Linux the arena does not count toward the commit limit. An arena is about 14 MB,
// of which a step touches little; from malloc, a few thousand of them make fork() fail with ENOMEM.
DataPtr allocate_data(const mjModel* m);

}  // namespace mjgym
