#include "engine/shared_pages.h"

#ifdef __linux__
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace mjgym {

struct SharedPages::Chunk {
  size_t hash;
  off_t offset;  // byte offset in the store's file
  size_t size;
};

namespace {

using Chunk = SharedPages::Chunk;

// A chunk ends after a page with probability 1/kMeanChunkPages. Smaller chunks lose less sharing at the
// ends of an asset, but need more mappings, which vm.max_map_count limits.
constexpr size_t kMeanChunkPages = 16;
constexpr size_t kMaxChunkPages = 256;

size_t get_page_size() {
  static const auto page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return page_size;
}

size_t round_up_to_page(size_t bytes) {
  return (bytes + get_page_size() - 1) / get_page_size() * get_page_size();
}

// The size and hash of the first chunk of `bytes`.
Chunk find_first_chunk(std::span<const std::byte> bytes) {
  constexpr size_t kHashMultiplier = 0x9e3779b97f4a7c15;
  Chunk chunk{};
  std::array<size_t, kMaxChunkPages> page_hashes;
  for (size_t page = 0; page < kMaxChunkPages && chunk.size < bytes.size(); ++page) {
    const size_t size = std::min(get_page_size(), bytes.size() - chunk.size);
    const std::string_view content(reinterpret_cast<const char*>(bytes.data() + chunk.size), size);
    const size_t hash = page_hashes[page] = std::hash<std::string_view>()(content);
    chunk.hash = chunk.hash * kHashMultiplier + hash;
    chunk.size += size;
    // Periodic content, such as a constant index, would otherwise become one mapping every few pages.
    const bool is_repeat = std::find(&page_hashes[0], &page_hashes[page], hash) != &page_hashes[page];
    if (hash % kMeanChunkPages == 0 && page >= kMeanChunkPages / 2 && !is_repeat) break;
  }
  return chunk;
}

class ChunkStore {
 public:
  // Never destroyed: models may be freed after the static destructors have run.
  static ChunkStore& get_instance() {
    static auto* const store = new ChunkStore;
    return *store;
  }

  [[nodiscard]] int file() const { return file_; }

  // The stored chunk with these bytes, added if it is new. Null on failure.
  std::shared_ptr<const Chunk> intern(std::span<const std::byte> bytes, size_t hash) {
    std::shared_ptr<const Chunk> chunk;  // outlives `lock`, because its deleter locks the same mutex
    std::unique_lock lock(mutex_);
    chunk = chunks_[hash].lock();
    if (chunk) {
      lock.unlock();
      return has_content(*chunk, bytes) ? chunk : nullptr;
    }
    if (std::cmp_not_equal(pwrite(file_, bytes.data(), bytes.size(), file_size_), bytes.size()))
      return nullptr;
    chunk.reset(new Chunk{hash, file_size_, bytes.size()}, [this](const Chunk* unused) { erase(unused); });
    file_size_ += static_cast<off_t>(round_up_to_page(bytes.size()));
    chunks_[hash] = chunk;
    return chunk;
  }

 private:
  [[nodiscard]] bool has_content(const Chunk& chunk, std::span<const std::byte> bytes) const {
    if (chunk.size != bytes.size()) return false;
    const auto stored = std::make_unique_for_overwrite<std::byte[]>(chunk.size);
    return std::cmp_equal(pread(file_, stored.get(), chunk.size, chunk.offset), chunk.size) &&
           std::memcmp(stored.get(), bytes.data(), chunk.size) == 0;
  }

  void erase(const Chunk* unused) {
    const std::unique_ptr<const Chunk> chunk(unused);
    fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, chunk->offset,
              static_cast<off_t>(round_up_to_page(chunk->size)));
    const std::scoped_lock lock(mutex_);
    // Another thread may have stored the same content again.
    const auto entry = chunks_.find(chunk->hash);
    if (entry != chunks_.end() && entry->second.expired()) chunks_.erase(entry);
  }

  int file_ = memfd_create("mjgym-assets", MFD_CLOEXEC);
  std::mutex mutex_;
  off_t file_size_ = 0;  // only grows; freed chunks become holes
  std::unordered_map<size_t, std::weak_ptr<const Chunk>> chunks_;
};

}  // namespace

std::unique_ptr<SharedPages> SharedPages::create(std::span<const std::byte> source) {
  std::unique_ptr<SharedPages> pages(new SharedPages);
  while (!source.empty()) {
    const Chunk next = find_first_chunk(source);
    auto chunk = ChunkStore::get_instance().intern(source.first(next.size), next.hash);
    if (!chunk) return nullptr;
    pages->chunks_.push_back(std::move(chunk));
    source = source.subspan(next.size);
  }
  return pages->map_chunks() ? std::move(pages) : nullptr;
}

SharedPages::~SharedPages() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
}

bool SharedPages::map_chunks() {
  size_t total_size = 0;
  for (const auto& chunk : chunks_) total_size += round_up_to_page(chunk->size);
  // The extra page is for the engine's SIMD loads, which may read a little past the end of an array.
  total_size += get_page_size();
  void* start = mmap(nullptr, total_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return false;
  mapping_ = {static_cast<std::byte*>(start), total_size};

  // The kernel merges the mappings of chunks that are adjacent in the file. They are copy-on-write, so a
  // stray write cannot reach another model.
  std::byte* address = mapping_.data();
  for (const auto& chunk : chunks_) {
    if (mmap(address, chunk->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
             ChunkStore::get_instance().file(), chunk->offset) == MAP_FAILED) {
      return false;
    }
    address += round_up_to_page(chunk->size);
  }
  return true;
}

void discard_pages(std::span<const std::byte> range) {
  void* start = const_cast<std::byte*>(range.data());
  size_t size = range.size();
  if (std::align(get_page_size(), get_page_size(), start, size) == nullptr) return;
  // Unlike MADV_DONTNEED, this also releases the pages' share of the commit limit.
  // If it fails, the pages stay resident.
  [[maybe_unused]] const void* mapping =
      mmap(start, size / get_page_size() * get_page_size(), PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
}

}  // namespace mjgym

#else

namespace mjgym {

std::unique_ptr<SharedPages> SharedPages::create(std::span<const std::byte> /*source*/) { return nullptr; }
SharedPages::~SharedPages() = default;
void discard_pages(std::span<const std::byte> /*range*/) {}

}  // namespace mjgym

#endif
