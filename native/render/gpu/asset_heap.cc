#include "render/gpu/asset_heap.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "render/cpu/clusters.h"
#include "render/cpu/mipmaps.h"

namespace mjgym::render::gpu {
using namespace cpu;
namespace {

using egl::gl;
using Words = std::array<uint, 4>;

constexpr egl::Enum kTextureBuffer = 0x8C2A;
constexpr egl::Enum kRgba32ui = 0x8D70;
constexpr egl::Enum kFirstTextureUnit = 0x84C0;
constexpr egl::Enum kHeapTextureUnit = 7;

constexpr std::size_t kEntrySize = sizeof(Words);
constexpr std::size_t kInitialSize = std::size_t{64} << 20U;

// Larger mipmap levels are uploaded once a frame reads them, and most are never read.
constexpr int kMaxEagerTexelCount = 1024 * 1024;

std::size_t round_up_to_entries(std::size_t size) {
  return (size + kEntrySize - 1) / kEntrySize * kEntrySize;
}

template <class Entries, class Asset>
auto& find_entry(Entries& entries, const std::shared_ptr<const Asset>& asset, bool& is_new) {
  auto& entry = entries[asset.get()];
  is_new = entry.asset.expired();
  if (is_new) entry = {asset};
  return entry;
}

}  // namespace

AssetHeap::AssetHeap(std::size_t max_size) : max_size_(max_size) { gl().gen_textures(1, &texture_name_); }

AssetHeap::~AssetHeap() { gl().delete_textures(1, &texture_name_); }

bool AssetHeap::resolve_addresses(std::span<EncodedFrame* const> frames) {
  for (bool is_evicted = false; !try_resolve(frames); is_evicted = true) {
    if (is_evicted && buffer_.size() >= max_size_) return false;
    // Keeping half of the heap free makes evictions rare.
    const std::size_t live_size = evict_all() + rejected_size_;
    buffer_.reserve(std::min(std::max(2 * live_size, kInitialSize), max_size_), max_size_);
  }
  return true;
}

bool AssetHeap::try_resolve(std::span<EncodedFrame* const> frames) {
  if (buffer_.size() == 0) return false;
  for (EncodedFrame* frame : frames) {
    for (std::size_t index = 0; index < frame->draws.size(); ++index) {
      const Draw& source = *frame->sources[index];
      bool is_new = false;
      MeshEntry& mesh = find_entry(meshes_, source.mesh, is_new);
      if (mesh.size == 0 && !upload_mesh(*source.mesh, mesh)) return false;
      frame->draws[index].mesh = mesh.address;
      if (!source.texture) continue;
      TextureEntry& texture = get_texture_entry(source.texture);
      if (texture.size == 0 && !upload_texture(*source.texture, texture)) return false;
      frame->draws[index].mipmaps = texture.address;
    }
  }
  return true;
}

AssetHeap::TextureEntry& AssetHeap::get_texture_entry(const std::shared_ptr<const Texture>& texture) {
  bool is_new = false;
  TextureEntry& entry = find_entry(textures_, texture, is_new);
  if (!is_new) return entry;
  const Sampler& sampler = get_sampler(*texture);
  int& level = entry.address.first_level;
  while (sampler.width[level] * sampler.height[level] > kMaxEagerTexelCount) ++level;
  entry.address.last_level = sampler.last_level;
  return entry;
}

void AssetHeap::require_level(const std::shared_ptr<const Texture>& texture, int level) {
  TextureEntry& entry = get_texture_entry(texture);
  if (level >= entry.address.first_level) return;
  entry.address.first_level = level;
  entry.size = 0;
}

bool AssetHeap::upload_mesh(const Mesh& mesh, MeshEntry& entry) {
  const Geometry& geometry = get_geometry(mesh);
  const std::span clusters(geometry.clusters, geometry.cluster_count);
  const std::size_t triangle_count = count_triangles(geometry);
  const std::size_t alpha_count = geometry.alphas != nullptr ? triangle_count : 0;
  const std::span corners(geometry.corners, 3 * triangle_count);
  rejected_size_ =
      (clusters.size() * kClusterVertices + triangle_count + alpha_count) * kEntrySize + corners.size_bytes();
  if (used_size_ + rejected_size_ > buffer_.size()) return false;

  std::vector<Vec4> vertices;
  std::vector<Words> indices;
  for (const Cluster& cluster : clusters) {
    const auto first = static_cast<uint>(used_size_ / kEntrySize + vertices.size());
    for (int vertex = 0; vertex < kClusterVertices; ++vertex)
      vertices.push_back({cluster.x[vertex], cluster.y[vertex], cluster.z[vertex], 1});
    for (int triangle = 0; triangle < cluster.count; ++triangle) {
      indices.push_back({first + cluster.corners[0][triangle], first + cluster.corners[1][triangle],
                         first + cluster.corners[2][triangle], 0});
    }
  }
  std::vector<Vec4> alphas(alpha_count);
  for (std::size_t triangle = 0; triangle < alpha_count; ++triangle)
    std::copy_n(geometry.alphas + 3 * triangle, 3, alphas[triangle].begin());

  append(std::as_bytes(std::span(vertices)));
  entry.address = {append(std::as_bytes(std::span(indices))), append(std::as_bytes(corners)),
                   append(std::as_bytes(std::span(alphas)))};
  entry.size = rejected_size_;
  return true;
}

bool AssetHeap::upload_texture(const Texture& texture, TextureEntry& entry) {
  const Sampler& sampler = get_sampler(texture);
  const int first = entry.address.first_level;
  const int last = sampler.last_level;
  const int last_level_size = 9 + 5 * sampler.face_step[last];  // 1 texel and its border, on 1 or 6 faces
  const std::span texels(sampler.texels + sampler.offset[first],
                         sampler.texels + sampler.offset[last] + last_level_size);
  rejected_size_ = round_up_to_entries(texels.size_bytes()) + (last + 1) * kEntrySize;
  if (used_size_ + rejected_size_ > buffer_.size()) return false;

  load_levels(sampler, first);
  const uint first_texel = 4 * append(std::as_bytes(texels));
  std::vector<Words> levels;
  for (int level = 0; level <= last; ++level) {
    levels.push_back({static_cast<uint>(sampler.width[level]), static_cast<uint>(sampler.height[level]),
                      first_texel + (sampler.offset[level] - sampler.offset[first]),
                      static_cast<uint>(sampler.face_step[level])});
  }
  entry.address.levels = append(std::as_bytes(std::span(levels)));
  entry.size = rejected_size_;
  return true;
}

uint AssetHeap::append(std::span<const std::byte> bytes) {
  const auto address = static_cast<uint>(used_size_ / kEntrySize);
  if (!bytes.empty()) buffer_.write(used_size_, bytes);
  used_size_ += round_up_to_entries(bytes.size());
  uploaded_bytes_ += bytes.size();
  return address;
}

std::size_t AssetHeap::evict_all() {
  std::size_t live_size = 0;
  const auto evict = [&](auto& entries) {
    std::erase_if(entries, [](const auto& entry) { return entry.second.asset.expired(); });
    for (auto& [asset, entry] : entries) live_size += std::exchange(entry.size, 0);
  };
  evict(meshes_);
  evict(textures_);
  used_size_ = 0;
  return live_size;
}

void AssetHeap::bind() const {
  gl().active_texture(kFirstTextureUnit + kHeapTextureUnit);
  gl().bind_texture(kTextureBuffer, texture_name_);
  gl().tex_buffer(kTextureBuffer, kRgba32ui, buffer_.name());
  gl().active_texture(kFirstTextureUnit);
}

}  // namespace mjgym::render::gpu
