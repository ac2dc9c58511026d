#include "engine/compiled_model.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "engine/arrays.h"
#include "engine/heap.h"

namespace mjgym {
namespace {

// Below this size, the memory saved does not justify a mapping.
constexpr size_t kMinSharedBytes = size_t{256} << 10;

template <typename Element>
size_t hash_rows(const Element* array, std::ptrdiff_t first_row, size_t row_count, int columns) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(array + first_row * columns), row_count * columns * sizeof(Element)});
}

size_t hash_mesh(const mjModel& m, int id) {
  const bool has_texcoords = m.mesh_texcoordadr[id] >= 0;
  const auto hash_faces = [&](const int* array) {
    return hash_rows(array, m.mesh_faceadr[id], m.mesh_facenum[id], 3);
  };
  const std::array hashes{
      hash_rows(m.mesh_vert, m.mesh_vertadr[id], m.mesh_vertnum[id], 3),
      hash_rows(m.mesh_normal, m.mesh_normaladr[id], m.mesh_normalnum[id], 3),
      hash_faces(m.mesh_face),
      hash_faces(m.mesh_facenormal),
      has_texcoords ? hash_rows(m.mesh_texcoord, m.mesh_texcoordadr[id], m.mesh_texcoordnum[id], 2) : 0,
      has_texcoords ? hash_faces(m.mesh_facetexcoord) : 0,
  };
  return hash_rows(hashes.data(), 0, hashes.size(), 1);
}

std::span<std::byte> get_pixels(const mjModel& m, int id) {
  if (m.tex_adr[id] < 0) return {};
  const size_t size = static_cast<size_t>(m.tex_width[id]) * m.tex_height[id] * m.tex_nchannel[id];
  return std::as_writable_bytes(std::span(m.tex_data + m.tex_adr[id], size));
}

}  // namespace

void ImmutableModel::Deleter::operator()(mjModel* model) const {
  const size_t bytes = model->nbuffer;
  mj_deleteModel(model);
  trim_heap(bytes);
}

ImmutableModel::ImmutableModel(mjModel* original) : mjModel(*original), original_(original) {
  // Hashing later, through the shared mappings, would add each model's pages to the process's RSS.
  for (int id = 0; id < nmesh; ++id) mesh_hashes_.push_back(hash_mesh(*this, id));
  for (int id = 0; id < ntex; ++id) {
    textures_.push_back(intern_texture(get_pixels(*this, id)));
    discard_pages(get_pixels(*this, id));
  }

  mjModel* raw = this;
  for (const ArrayField& field : get_model_arrays()) {
    const std::span<const std::byte> array(field.get_address(raw), field.get_byte_size(raw));
    if (is_texture_data(field) || field.access != Access::kShared || array.size() < kMinSharedBytes) continue;
    auto pages = SharedPages::create(array);
    if (!pages) continue;
    field.set_pointer(raw, pages->data());
    shared_arrays_.push_back(std::move(pages));
    discard_pages(array);
  }
}

TextureDataLease::TextureDataLease(const ImmutableModel& model) : model_(model) {
  const std::scoped_lock lock(model.lease_mutex_);
  if (model.lease_count_++ > 0) return;
  for (int id = 0; id < model.ntex; ++id) {
    const StoredTexture& texture = *model.get_texture(id);
    std::copy_n(texture.pixels.get(), texture.size, get_pixels(model, id).data());
  }
}

TextureDataLease::~TextureDataLease() {
  const std::scoped_lock lock(model_.lease_mutex_);
  if (--model_.lease_count_ > 0) return;
  for (int id = 0; id < model_.ntex; ++id) discard_pages(get_pixels(model_, id));
}

}  // namespace mjgym
