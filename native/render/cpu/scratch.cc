#include "render/cpu/scratch.h"

#include <cstring>
#include <memory>
#include <new>

namespace mjgym::render::cpu {
namespace {

constexpr std::align_val_t kAlignment{64};

}  // namespace

ByteBuffer::ByteBuffer() = default;

ByteBuffer::~ByteBuffer() { ::operator delete(data, kAlignment); }

void ByteBuffer::grow(std::size_t min_size) {
  const std::size_t new_size = min_size + min_size / 2;
  auto* new_data = static_cast<std::byte*>(::operator new(new_size, kAlignment));
  if (size > 0) std::memcpy(new_data, data, size);
  std::memset(new_data + size, 0, new_size - size);
  ::operator delete(data, kAlignment);
  data = new_data;
  size = new_size;
}

Scratch& get_thread_scratch() {
  thread_local const auto scratch = std::make_unique<Scratch>();
  return *scratch;
}

}  // namespace mjgym::render::cpu
