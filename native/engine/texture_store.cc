#include "engine/texture_store.h"

#include <algorithm>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "common/huge_pages.h"

namespace mjgym {

std::shared_ptr<const StoredTexture> intern_texture(std::span<const std::byte> pixels) {
  static std::mutex mutex;
  static std::unordered_multimap<size_t, std::weak_ptr<const StoredTexture>> textures;
  const auto as_string = [](const std::byte* bytes, size_t size) {
    return std::string_view(reinterpret_cast<const char*>(bytes), size);
  };
  const std::string_view content = as_string(pixels.data(), pixels.size());
  const size_t hash = std::hash<std::string_view>()(content);

  const std::scoped_lock lock(mutex);
  for (auto [entry, end] = textures.equal_range(hash); entry != end; ++entry) {
    auto texture = entry->second.lock();
    if (texture && as_string(texture->pixels.get(), texture->size) == content) return texture;
  }
  auto copy = std::make_unique_for_overwrite<std::byte[]>(pixels.size());
  prefer_huge_pages(copy.get(), pixels.size());
  std::ranges::copy(pixels, copy.get());
  auto texture = std::make_shared<const StoredTexture>(StoredTexture{hash, std::move(copy), pixels.size()});
  std::erase_if(textures, [](const auto& entry) { return entry.second.expired(); });
  textures.emplace(hash, texture);
  return texture;
}

}  // namespace mjgym
