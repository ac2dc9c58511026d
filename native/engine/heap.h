#pragma once

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace mjgym {

// Returns free heap memory to the OS if `freed_bytes` is large. glibc keeps freed blocks resident, so loading
// models in sequence, or garbage-collecting simulations, would take several times the memory in use.
inline void trim_heap([[maybe_unused]] size_t freed_bytes) {
#ifdef __GLIBC__
  constexpr size_t kTrimThresholdBytes = size_t{4} << 20;
  if (freed_bytes >= kTrimThresholdBytes) malloc_trim(0);
#endif
}

}  // namespace mjgym
