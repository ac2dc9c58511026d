#pragma once

#include <mujoco/mujoco.h>

#include <map>
#include <memory>
#include <vector>

#include "engine/model.h"
#include "engine/scene/primitives.h"
#include "engine/scene/shared_cache.h"

namespace mjgym::scene {

using TexturePtr = std::shared_ptr<const render::Texture>;

// A model's meshes and textures in the renderer's format. Each is converted on first use, shared with every
// model that has equal content, and replaced when the model modifies it. Not thread-safe.
class AssetLibrary {
 public:
  explicit AssetLibrary(const CompiledModel& compiled);

  // Call before each frame, with a model that has these assets and outlives the frame.
  void set_model(const Model& model) { model_ = &model; }

  const Primitives& get_primitives();
  const MeshPtr& get_haze();
  const MeshPtr& get_plane(int geom);
  const MeshPtr& get_height_field(int id);
  const MeshPtr& get_mesh(int id, bool convex_hull);

  // Null for a texture that the classic renderer skips.
  const TexturePtr& get_texture(int id);

 private:
  // Caches the last value used, so that most frames take no lock.
  template <class Value>
  struct CachedValue {
    Key key;
    std::shared_ptr<Value> value;

    template <class Factory>
    const std::shared_ptr<Value>& get(SharedCache<Value>& cache, const Key& requested_key, Factory&& create) {
      if (key != requested_key) {
        value = cache.get(requested_key, create);
        key = requested_key;
      }
      return value;
    }
  };

  struct Converted;

  [[nodiscard]] const mjModel& get_raw_model() const { return *model_->raw(); }

  const Model* model_ = nullptr;
  std::shared_ptr<Converted> converted_;
  CachedValue<const Primitives> primitives_;
  CachedValue<const render::Mesh> haze_;
  std::map<int, CachedValue<const render::Mesh>> planes_;
  std::vector<CachedValue<const render::Mesh>> height_fields_;
  std::vector<CachedValue<const render::Mesh>> meshes_;  // each mesh is followed by its convex hull
  std::vector<CachedValue<const render::Texture>> textures_;
};

}  // namespace mjgym::scene
