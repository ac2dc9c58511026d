#include "addon/handles.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/heap.h"

namespace mjgym {
namespace {

// A sweep visits every entry, so the allocation threshold between sweeps grows with the entry count.
constexpr size_t kMinBytesPerSweep = size_t{4} << 20;
constexpr size_t kMinBytesPerEntry = size_t{16} << 10;

}  // namespace

int Handles::add(std::shared_ptr<Resource> resource, const Napi::Object& owner, size_t bytes) {
  bytes = std::max(bytes, kMinBytesPerEntry);
  bytes_since_sweep_ += bytes;
  if (bytes_since_sweep_ > std::max(kMinBytesPerSweep, entries_.size() * kMinBytesPerEntry)) sweep();

  do {
    last_handle_ = last_handle_ % std::numeric_limits<int>::max() + 1;
  } while (entries_.contains(last_handle_));
  const auto size = static_cast<std::int64_t>(bytes);
  entries_.emplace(last_handle_, Entry{std::move(resource), Napi::Weak(owner), size});
  Napi::MemoryManagement::AdjustExternalMemory(env_, size);
  return last_handle_;
}

const std::shared_ptr<Resource>& Handles::find(int handle) const {
  const auto found = entries_.find(handle);
  if (found == entries_.end()) throw Error("DISPOSED", "This object has been disposed of. Create a new one.");
  return found->second.resource;
}

void Handles::release(int handle) {
  const auto entry = entries_.extract(handle);
  if (entry) Napi::MemoryManagement::AdjustExternalMemory(env_, -entry.mapped().bytes);
}

void Handles::sweep() {
  bytes_since_sweep_ = 0;
  std::int64_t freed_bytes = 0;
  std::erase_if(entries_, [&](const auto& item) {
    const Napi::HandleScope scope(env_);
    const bool is_collected = item.second.owner.Value().IsEmpty();
    if (is_collected) freed_bytes += item.second.bytes;
    return is_collected;
  });
  Napi::MemoryManagement::AdjustExternalMemory(env_, -freed_bytes);
  trim_heap(freed_bytes);
}

}  // namespace mjgym
