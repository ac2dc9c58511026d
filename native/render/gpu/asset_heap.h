#pragma once

// The meshes and textures on the device, each uploaded once. They share one buffer texture of 16-byte
// entries. Allocation is linear: when the heap is full it is emptied, and the assets in use are uploaded
// again.

#include <cstddef>
#include <memory>
#include <span>
#include <unordered_map>

#include "render/gpu/encoder.h"
#include "render/gpu/gl_objects.h"

namespace mjgym::render::gpu {

class AssetHeap {
 public:
  explicit AssetHeap(std::size_t max_size);
  AssetHeap(const AssetHeap&) = delete;
  AssetHeap& operator=(const AssetHeap&) = delete;
  ~AssetHeap();

  // Uploads the assets that are missing, and writes their addresses into the frames' draws.
  // Returns false if they do not fit within `max_size` together.
  bool resolve_addresses(std::span<EncodedFrame* const> frames);

  // From now on, the texture's mipmaps are uploaded from `level`.
  void require_level(const std::shared_ptr<const Texture>& texture, int level);

  // Binds the heap to the texture unit that buffers.glsl names.
  void bind() const;

  [[nodiscard]] std::size_t size() const { return buffer_.size(); }
  [[nodiscard]] std::size_t uploaded_bytes() const { return uploaded_bytes_; }

 private:
  template <class Asset, class Address>
  struct Entry {
    std::weak_ptr<const Asset> asset;  // once it has expired, another asset may have its address
    Address address{};
    std::size_t size = 0;  // bytes in the heap; 0 while it is not uploaded
  };
  using MeshEntry = Entry<Mesh, MeshAddress>;
  using TextureEntry = Entry<Texture, TextureAddress>;

  // These return false if the heap is full.
  bool try_resolve(std::span<EncodedFrame* const> frames);
  bool upload_mesh(const Mesh& mesh, MeshEntry& entry);
  bool upload_texture(const Texture& texture, TextureEntry& entry);

  TextureEntry& get_texture_entry(const std::shared_ptr<const Texture>& texture);
  // Returns the address of `bytes`.
  uint append(std::span<const std::byte> bytes);
  // Returns the bytes that assets which are still alive had in the heap.
  std::size_t evict_all();

  std::size_t max_size_;
  Buffer buffer_;
  egl::Enum texture_name_ = 0;
  std::size_t used_size_ = 0;
  std::size_t rejected_size_ = 0;  // of the last upload that did not fit
  std::size_t uploaded_bytes_ = 0;
  std::unordered_map<const Mesh*, MeshEntry> meshes_;
  std::unordered_map<const Texture*, TextureEntry> textures_;
};

}  // namespace mjgym::render::gpu
