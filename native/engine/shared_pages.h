// Deduplicates large read-only arrays across the process, without changing their layout.
//
// An mjModel concatenates all meshes in one array per field, so equal meshes of two models
// cannot be shared by pointer. Instead an array is cut into chunks of whole pages at content-defined
// boundaries, each distinct chunk is stored once in an in-memory file, and the array is mapped from those.
// Equal meshes share memory if their offsets are congruent modulo the page size. Linux only.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace mjgym {

class SharedPages {
 public:
  struct Chunk;

  // A mapping with the content of `source`, or null if the system cannot provide one.
  static std::unique_ptr<SharedPages> create(std::span<const std::byte> source);

  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  ~SharedPages();

  [[nodiscard]] const std::byte* data() const { return mapping_.data(); }

 private:
  SharedPages() = default;

  bool map_chunks();

  std::vector<std::shared_ptr<const Chunk>> chunks_;
  std::span<std::byte> mapping_;
};

// On Linux, returns the whole pages within `range`, a part of a heap block, to the OS. They then read as
// zero.
void discard_pages(std::span<const std::byte> range);

}  // namespace mjgym
