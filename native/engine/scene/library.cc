#include "engine/scene/library.h"

#include <array>
#include <string>

#include "engine/error.h"
#include "engine/scene/compat.h"
#include "engine/scene/model_meshes.h"
#include "engine/trap.h"

namespace mjgym::scene {
namespace {

using MeshCache = SharedCache<const render::Mesh>;

// Shared by all models: shapes that depend on no assets, and assets keyed by their content.
struct ShapeCaches {
  SharedCache<const Primitives> primitives;
  MeshCache hazes;
  MeshCache planes;
  MeshCache meshes;
  SharedCache<const render::Texture> textures;
};

ShapeCaches& get_shape_caches() {
  static ShapeCaches shared;
  return shared;
}

// Loads a texture that the model stores by reference.
void load_pixels(const mjModel& model, int id, render::Texture& texture) {
  mjtByte* pixels = nullptr;
  std::array<char, 500> error_message{};
  int status = 0;
  trap([&] {
    status = load_texture(model, id, &pixels, &texture.width, &texture.height, &texture.srgb,
                          error_message.data(), error_message.size());
  });
  if (status != 0)
    throw Error("ENGINE_ERROR", "Texture " + std::to_string(id) + " cannot be read: " + error_message.data());
  texture.owner = std::shared_ptr<mjtByte>(pixels, mju_free);
}

TexturePtr convert_texture(const Model& model, int id) {
  const mjModel& raw = *model.raw();
  if (raw.tex_nchannel[id] != 3 && raw.tex_nchannel[id] != 4) return nullptr;

  auto texture = std::make_shared<render::Texture>();
  texture->cube = raw.tex_type[id] != mjTEXTURE_2D;
  texture->srgb = is_srgb(raw, id);
  texture->width = raw.tex_width[id];
  texture->height = raw.tex_height[id];
  texture->channels = texture->cube ? 3 : raw.tex_nchannel[id];
  const auto get_byte_count = [&] {
    return static_cast<size_t>(texture->width) * texture->height * texture->channels;
  };

  if (raw.tex_adr[id] < 0) {
    load_pixels(raw, id, *texture);
  } else if (model.get_revision(mjOBJ_TEXTURE, id) == 0) {
    const auto& stored = model.compiled()->get_texture(id);
    texture->owner = {stored, stored->pixels.get()};
  } else {
    // Copies modified pixels, because the model that owns them may overwrite them again.
    const mjtByte* first = raw.tex_data + raw.tex_adr[id];
    const auto copy = std::make_shared<std::vector<mjtByte>>(first, first + get_byte_count());
    texture->owner = {copy, copy->data()};
  }
  texture->pixels = {static_cast<const mjtByte*>(texture->owner.get()), get_byte_count()};
  texture->srgb = texture->srgb && !texture->cube;  // the classic renderer decodes 2-D textures only
  return texture;
}

}  // namespace

struct AssetLibrary::Converted {
  explicit Converted(CompiledModel source) : compiled(std::move(source)) {}

  CompiledModel compiled;  // retained so that its address, the cache key, is not reused
  MeshCache height_fields;
  MeshCache hulls;
  SharedCache<const render::Texture> referenced_textures;
};

AssetLibrary::AssetLibrary(const CompiledModel& compiled)
    : height_fields_(compiled->nhfield),
      meshes_(2 * static_cast<size_t>(compiled->nmesh)),
      textures_(compiled->ntex) {
  static SharedCache<Converted> by_assets;
  converted_ = by_assets.get(make_key(compiled.get()), [&] { return std::make_shared<Converted>(compiled); });
}

const Primitives& AssetLibrary::get_primitives() {
  const Tessellation tessellation(get_raw_model());
  return *primitives_.get(get_shape_caches().primitives, make_key(tessellation),
                          [&] { return std::make_shared<Primitives>(tessellation); });
}

const MeshPtr& AssetLibrary::get_haze() {
  const int slices = get_raw_model().vis.quality.numslices;
  const float width = get_raw_model().vis.map.haze;
  return haze_.get(get_shape_caches().hazes, make_key(slices, width),
                   [&] { return make_haze(slices, width); });
}

const MeshPtr& AssetLibrary::get_plane(int geom) {
  const PlaneShape shape(get_raw_model(), geom);
  return planes_[geom].get(get_shape_caches().planes, make_key(shape), [&] { return make_plane(shape); });
}

const MeshPtr& AssetLibrary::get_height_field(int id) {
  const mjtNum* size = get_raw_model().hfield_size + std::ptrdiff_t{4} * id;
  const Key key = make_key(id, model_->get_revision(mjOBJ_HFIELD, id), size[0], size[1], size[2], size[3],
                           get_raw_model().vis.quality.numquads);
  return height_fields_.at(id).get(converted_->height_fields, key,
                                   [&] { return convert_height_field(get_raw_model(), id); });
}

const MeshPtr& AssetLibrary::get_mesh(int id, bool convex_hull) {
  const size_t slot = 2 * id + (convex_hull ? 1 : 0);
  const std::uint64_t revision = model_->get_revision(mjOBJ_MESH, id);
  if (convex_hull) {
    return meshes_.at(slot).get(converted_->hulls, make_key(id, revision),
                                [&] { return convert_hull(get_raw_model(), id); });
  }
  const size_t content = revision == 0 ? model_->compiled()->get_mesh_hash(id) : revision;
  return meshes_.at(slot).get(get_shape_caches().meshes, make_key(content, revision == 0),
                              [&] { return convert_mesh(get_raw_model(), id); });
}

const TexturePtr& AssetLibrary::get_texture(int id) {
  const mjModel& raw = get_raw_model();
  const std::uint64_t revision = model_->get_revision(mjOBJ_TEXTURE, id);
  const auto convert = [&] { return convert_texture(*model_, id); };
  if (raw.tex_adr[id] < 0)
    return textures_.at(id).get(converted_->referenced_textures, make_key(id), convert);
  // The hash covers the size in bytes. This key fits a string's inline buffer, so no frame allocates one.
  const size_t content = revision == 0 ? model_->compiled()->get_texture(id)->hash : revision;
  const auto format =
      static_cast<std::uint8_t>(raw.tex_nchannel[id] << 3 | raw.tex_type[id] << 1 | int{is_srgb(raw, id)});
  const Key key = make_key(content, static_cast<int>(raw.tex_width[id]), format, revision == 0);
  return textures_.at(id).get(get_shape_caches().textures, key, convert);
}

}  // namespace mjgym::scene
