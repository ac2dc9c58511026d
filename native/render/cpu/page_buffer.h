#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "common/huge_pages.h"

namespace mjgym::render::cpu {

// Uninitialised memory for a large array that is read at random.
class PageBuffer {
 public:
  PageBuffer() = default;

  explicit PageBuffer(std::size_t size) {
    const std::size_t alignment = size < kHugePage ? 64 : kHugePage;
    std::size_t capacity = size + alignment;
    block_ = {allocate(capacity), Deleter{capacity}};
    data_ = block_.get();
    std::align(alignment, size, data_, capacity);
    prefer_huge_pages(data_, size);
  }

  template <class T>
  [[nodiscard]] T* get_data() const {
    return block_ ? static_cast<T*>(data_) : nullptr;
  }

 private:
  // glibc retains memory that a pool thread frees, so large blocks use mmap directly.
// AddressSanitizer checks only heap blocks.
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
  static constexpr std::size_t kMmapThreshold = std::size_t{256} << 10U;

  static void* allocate(std::size_t size) {
    if (size < kMmapThreshold) return ::operator new(size);
    void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    return block;
  }

  static void release(void* block, std::size_t size) {
    if (size < kMmapThreshold) return ::operator delete(block);
    munmap(block, size);
  }
#else
  static void* allocate(std::size_t size) { return ::operator new(size); }
  static void release(void* block, std::size_t /*size*/) { ::operator delete(block); }
#endif

  struct Deleter {
    std::size_t size;
    void operator()(void* block) const { release(block, size); }
  };

  std::unique_ptr<void, Deleter> block_;
  void* data_ = nullptr;
};

}  // namespace mjgym::render::cpu
