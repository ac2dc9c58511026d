#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "render/egl/api.h"

namespace mjgym::render::egl {

// Asynchronous read-back of the egl renderer's frames. Each is copied into a pixel buffer while later ones
// are drawn. For the context's thread only; the buffers are freed with the context.
class Readback {
 public:
  // Calls glReadPixels with `destination`.
  using Read = std::function<void(void* destination)>;
  // `pixels` is null if the buffer could not be mapped. It must not throw.
  using Callback = std::function<void(const void* pixels)>;

  // Returns the read-back's serial number. `callback` is not called if this throws.
  std::uint64_t start(std::size_t byte_count, const Read& read, Callback callback);

  // Delivers every frame, unless a read-back has started after `serial`: that one's caller will.
  void flush(std::uint64_t serial);

 private:
  struct Slot {
    Enum buffer = 0;
    std::size_t capacity = 0;
    Callback callback;  // empty while the slot is free
  };

  static void retire(Slot& slot);

  std::array<Slot, 3> slots_;
  std::uint64_t started_count_ = 0;
};

}  // namespace mjgym::render::egl
