#pragma once

// Owners of OpenGL objects. Create, use and destroy them on their device's thread.

#include <cstddef>
#include <span>
#include <string>

#include "render/egl/api.h"

namespace mjgym::render::gpu {

inline constexpr egl::Enum kCopyReadBuffer = 0x8F36;
inline constexpr egl::Enum kCopyWriteBuffer = 0x8F37;

// Throws std::runtime_error if OpenGL has reported an error since the last call. `action` completes
// "The gpu renderer failed while".
void check_gl_errors(const std::string& action);

[[noreturn]] void throw_device_lost();

std::string format_mebibytes(std::size_t byte_count);

class Buffer {
 public:
  // Host buffers stay mapped.
  enum class Usage : std::uint8_t { kDevice, kHostWrite, kHostRead };

  explicit Buffer(Usage usage = Usage::kDevice) : usage_(usage) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  // Grows to at least `size` bytes, which discards the contents. Spare capacity stays within `max_size`.
  void reserve(std::size_t size, std::size_t max_size);
  void release();

  void bind(egl::Enum target) const;
  void copy_from(const Buffer& source, std::size_t source_offset, std::size_t offset, std::size_t size) const;
  void write(std::size_t offset, std::span<const std::byte> bytes) const;
  // Zeroes the first `size` bytes.
  void clear(std::size_t size) const;

  [[nodiscard]] egl::Enum name() const { return name_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  Usage usage_;
  egl::Enum name_ = 0;
  std::size_t size_ = 0;
  std::byte* data_ = nullptr;
};

class ComputeProgram {
 public:
  // Throws std::runtime_error with the driver's log if `source` does not compile.
  explicit ComputeProgram(const std::string& source);
  ComputeProgram(const ComputeProgram&) = delete;
  ComputeProgram& operator=(const ComputeProgram&) = delete;
  ~ComputeProgram();

  void use() const;

 private:
  egl::Enum name_;
};

// Marks the point in the command stream at which it is created.
class Fence {
 public:
  Fence();
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence();

  // Throws std::runtime_error if the device does not get there.
  void wait() const;

 private:
  egl::Handle sync_;
};

}  // namespace mjgym::render::gpu
