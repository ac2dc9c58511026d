#pragma once

#include <mujoco/mujoco.h>

#include "engine/scene/library.h"
#include "render/scene.h"

namespace mjgym::scene {

// Sets the texture of source.geoms[index], if it has one, and its mapping in `prototype`.
void apply_texture(const mjModel& model, const mjvScene& source, int index, AssetLibrary& library,
                   render::Draw& prototype);

}  // namespace mjgym::scene
