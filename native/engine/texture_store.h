#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace mjgym {

// Immutable pixels, stored once per process and shared by all models.
struct StoredTexture {
  size_t hash;
  std::unique_ptr<std::byte[]> pixels;
  size_t size;
};

// The stored texture with these pixels, added if it is new. Thread-safe.
std::shared_ptr<const StoredTexture> intern_texture(std::span<const std::byte> pixels);

}  // namespace mjgym
