#pragma once

#include <mujoco/mujoco.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/model.h"
#include "engine/scene/shared_cache.h"
#include "render/egl/device.h"

namespace mjgym::scene {

// A model's meshes and textures on an EGL device: one mjrContext for all of its clones.
class GlModel {
 public:
  // Clones share a context if all the model data that mjr_makeContext copies into it is equal.
  static Key key(const render::egl::Device& device, const Model& model);

  GlModel(std::shared_ptr<render::egl::Device> device, CompiledModel compiled);
  GlModel(const GlModel&) = delete;
  GlModel& operator=(const GlModel&) = delete;
  ~GlModel();

  // Updates the context to match `model`, with a buffer of at least `width` x `height`. Call on the device's
  // thread.
  const mjrContext& bind(const Model& model, int width, int height);

 private:
  void upload_all(const Model& model, int width, int height);
  void upload_changes(const Model& model);
  void reserve_framebuffer(int width, int height);
  void copy_settings(const mjModel& model);

  struct Uploaded {
    mjtObj type;
    void (*upload)(const mjModel*, const mjrContext*, int);
    std::vector<std::uint64_t> revisions;
  };

  std::shared_ptr<render::egl::Device> device_;
  CompiledModel compiled_;  // retained so that its address, part of the cache key, is not reused
  mjrContext context_{};
  std::vector<Uploaded> uploaded_;  // empty until the context is created
};

}  // namespace mjgym::scene
