#pragma once

#include <cstddef>
#include <memory>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace mjgym {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

// Advisory only. Huge pages need 1/512 of the page faults and TLB entries of normal pages.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t length) {
#if defined(__linux__)
  if (std::align(kHugePage, kHugePage, start, length) != nullptr)
    madvise(start, length / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace mjgym
