#include "engine/data_allocation.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <utility>

#include "engine/error.h"
#include "engine/trap.h"

namespace mjgym {

void DataDeleter::operator()(mjData* data) const {
#ifdef __linux__
  if (has_mapped_arena) munmap(std::exchange(data->arena, nullptr), data->narena);
#endif
  mj_deleteData(data);
}

DataPtr allocate_data(const mjModel* m) {
  mjData* d = nullptr;
  trap([&] { d = mj_makeData(m); });
  if (d == nullptr) throw Error("ENGINE_ERROR", "MuJoCo could not allocate the simulation's data.");
  DataPtr data(d);
#ifdef __linux__
  void* arena =
      mmap(nullptr, d->narena, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (arena == MAP_FAILED) return data;
  // Strict overcommit ignores MAP_NORESERVE, and would count the arena again for a child process.
  madvise(arena, d->narena, MADV_DONTFORK);
  // Otherwise a huge page at each end of every arena would be resident.
  madvise(arena, d->narena, MADV_NOHUGEPAGE);
  mju_free(std::exchange(d->arena, arena));
  data.get_deleter().has_mapped_arena = true;
  trap([&] { mj_resetData(m, d); });  // updates the pointers into the arena
#endif
  return data;
}

}  // namespace mjgym
