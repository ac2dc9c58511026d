#pragma once

#include <mujoco/mujoco.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/shared_pages.h"
#include "engine/texture_store.h"

namespace mjgym {

// The compiler's output, with its meshes and textures deduplicated against those of other models.
// Physics never reads textures, so `tex_data` is valid only while a TextureDataLease exists.
class ImmutableModel final : public mjModel {
 public:
  // Takes ownership of `original`.
  explicit ImmutableModel(mjModel* original);

  // A hash of a mesh's vertices, normals, texture coordinates and faces.
  [[nodiscard]] size_t get_mesh_hash(int id) const { return mesh_hashes_.at(id); }

  // Empty for a texture that the model stores by reference.
  [[nodiscard]] const std::shared_ptr<const StoredTexture>& get_texture(int id) const {
    return textures_.at(id);
  }

 private:
  friend class TextureDataLease;

  struct Deleter {
    void operator()(mjModel* model) const;
  };

  std::unique_ptr<mjModel, Deleter> original_;
  std::vector<std::unique_ptr<SharedPages>> shared_arrays_;
  std::vector<size_t> mesh_hashes_;
  std::vector<std::shared_ptr<const StoredTexture>> textures_;
  mutable std::mutex lease_mutex_;
  mutable int lease_count_ = 0;
};

// Shared by all clones of a Model.
using CompiledModel = std::shared_ptr<const ImmutableModel>;

// Keeps `tex_data` filled, for code that reads it as one array: saving, copying, uploading to OpenGL.
class TextureDataLease {
 public:
  explicit TextureDataLease(const ImmutableModel& model);
  TextureDataLease(const TextureDataLease&) = delete;
  TextureDataLease& operator=(const TextureDataLease&) = delete;
  ~TextureDataLease();

 private:
  const ImmutableModel& model_;
};

}  // namespace mjgym
