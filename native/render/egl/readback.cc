#include "render/egl/readback.h"

#include <utility>

namespace mjgym::render::egl {
namespace {

constexpr Enum kPixelPackBuffer = 0x88EB;
constexpr Enum kStreamRead = 0x88E1;
constexpr Enum kReadOnly = 0x88B8;

// With a buffer bound, the destination is an offset into it. mjr_readPixels would take 0 for "skip".
constexpr std::size_t kOffset = 256;

}  // namespace

std::uint64_t Readback::start(std::size_t byte_count, const Read& read, Callback callback) {
  Slot& slot = slots_[started_count_ % slots_.size()];
  retire(slot);
  if (slot.buffer == 0) gl().gen_buffers(1, &slot.buffer);
  gl().bind_buffer(kPixelPackBuffer, slot.buffer);
  if (slot.capacity < byte_count) {
    gl().buffer_data(kPixelPackBuffer, static_cast<std::ptrdiff_t>(kOffset + byte_count), nullptr,
                     kStreamRead);
    slot.capacity = byte_count;
  }
  read(reinterpret_cast<void*>(kOffset));  // NOLINT(performance-no-int-to-ptr)
  gl().flush();
  slot.callback = std::move(callback);
  return ++started_count_;
}

void Readback::flush(std::uint64_t serial) {
  if (serial != started_count_) return;
  for (std::size_t age = 0; age < slots_.size(); ++age)
    retire(slots_[(started_count_ + age) % slots_.size()]);
}

void Readback::retire(Slot& slot) {
  if (!slot.callback) return;
  const Callback callback = std::exchange(slot.callback, nullptr);
  gl().bind_buffer(kPixelPackBuffer, slot.buffer);
  const void* mapped = gl().map_buffer(kPixelPackBuffer, kReadOnly);
  if (mapped == nullptr) {
    slot.capacity = 0;
    callback(nullptr);
    return;
  }
  callback(static_cast<const std::byte*>(mapped) + kOffset);
  gl().unmap_buffer(kPixelPackBuffer);
}

}  // namespace mjgym::render::egl
