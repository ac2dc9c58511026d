#include "render/gpu/gl_objects.h"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

namespace mjgym::render::gpu {
namespace {

using egl::Enum;
using egl::gl;

constexpr Enum kOutOfMemory = 0x0505;
constexpr Enum kContextLost = 0x0507;
constexpr Enum kMapRead = 0x0001;
constexpr Enum kMapWrite = 0x0002;
constexpr Enum kMapPersistentCoherent = 0x00C0;
constexpr Enum kDynamicStorage = 0x0100;
constexpr Enum kClientStorage = 0x0200;
constexpr Enum kR32ui = 0x8236;
constexpr Enum kRedInteger = 0x8D94;
constexpr Enum kUnsignedInt = 0x1405;
constexpr Enum kComputeShader = 0x91B9;
constexpr Enum kLinkStatus = 0x8B82;
constexpr Enum kCommandsComplete = 0x9117;
constexpr Enum kAlreadySignaled = 0x911A;
constexpr Enum kConditionSatisfied = 0x911C;

constexpr std::uint64_t kFenceTimeoutNs = 60'000'000'000;
constexpr std::size_t kMinBufferSize = 4096;

std::ptrdiff_t to_signed(std::size_t size) { return static_cast<std::ptrdiff_t>(size); }

}  // namespace

void check_gl_errors(const std::string& action) {
  const Enum error = gl().get_error();
  if (error == 0) return;
  if (error == kContextLost) throw_device_lost();
  egl::clear_gl_errors();
  throw std::runtime_error(
      "The gpu renderer failed while " + action + ": " +
      (error == kOutOfMemory
           ? "the device is out of memory. Free some of its memory, or use the cpu renderer."
           : "OpenGL error " + std::to_string(error) + "."));
}

void throw_device_lost() {
  throw std::runtime_error(
      "The gpu renderer lost its device, which did not finish drawing. Check the driver's log, and restart "
      "the "
      "process or use the cpu renderer.");
}

std::string format_mebibytes(std::size_t byte_count) {
  return std::to_string((byte_count + 0xfffff) >> 20U) + " MiB";
}

void Buffer::reserve(std::size_t size, std::size_t max_size) {
  if (name_ != 0 && size <= size_) return;
  release();
  const std::size_t capacity = std::max({size, std::min(std::bit_ceil(size), max_size), kMinBufferSize});
  const Enum access = (usage_ == Usage::kHostRead ? kMapRead : kMapWrite) | kMapPersistentCoherent;
  gl().gen_buffers(1, &name_);
  bind(kCopyWriteBuffer);
  gl().buffer_storage(kCopyWriteBuffer, to_signed(capacity), nullptr,
                      usage_ == Usage::kDevice ? kDynamicStorage : access | kClientStorage);
  if (usage_ != Usage::kDevice)
    data_ = static_cast<std::byte*>(gl().map_buffer_range(kCopyWriteBuffer, 0, to_signed(capacity), access));
  check_gl_errors("allocating " + format_mebibytes(capacity));
  if (usage_ != Usage::kDevice && data_ == nullptr) throw_device_lost();
  size_ = capacity;
}

void Buffer::release() {
  if (name_ != 0) gl().delete_buffers(1, &name_);
  name_ = 0;
  size_ = 0;
  data_ = nullptr;
}

void Buffer::bind(Enum target) const { gl().bind_buffer(target, name_); }

void Buffer::copy_from(const Buffer& source, std::size_t source_offset, std::size_t offset,
                       std::size_t size) const {
  source.bind(kCopyReadBuffer);
  bind(kCopyWriteBuffer);
  gl().copy_buffer(kCopyReadBuffer, kCopyWriteBuffer, to_signed(source_offset), to_signed(offset),
                   to_signed(size));
}

void Buffer::write(std::size_t offset, std::span<const std::byte> bytes) const {
  bind(kCopyWriteBuffer);
  gl().buffer_sub_data(kCopyWriteBuffer, to_signed(offset), to_signed(bytes.size()), bytes.data());
}

void Buffer::clear(std::size_t size) const {
  bind(kCopyWriteBuffer);
  gl().clear_buffer(kCopyWriteBuffer, kR32ui, 0, to_signed(size), kRedInteger, kUnsignedInt, nullptr);
}

ComputeProgram::ComputeProgram(const std::string& source) {
  const char* text = source.c_str();
  name_ = gl().create_shader_program(kComputeShader, 1, &text);
  egl::Int is_linked = 0;
  gl().get_program_integer(name_, kLinkStatus, &is_linked);
  if (is_linked != 0) return;
  std::array<char, 2048> log{};
  gl().get_program_log(name_, log.size(), nullptr, log.data());
  gl().delete_program(name_);
  throw std::runtime_error(std::string("The driver did not compile the gpu renderer's shaders: ") +
                           log.data());
}

ComputeProgram::~ComputeProgram() { gl().delete_program(name_); }

void ComputeProgram::use() const { gl().use_program(name_); }

Fence::Fence() : sync_(gl().fence_sync(kCommandsComplete, 0)) { gl().flush(); }

Fence::~Fence() { gl().delete_sync(sync_); }

void Fence::wait() const {
  const Enum status = gl().client_wait_sync(sync_, 0, kFenceTimeoutNs);
  if (status != kAlreadySignaled && status != kConditionSatisfied) throw_device_lost();
}

}  // namespace mjgym::render::gpu
