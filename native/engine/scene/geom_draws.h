#pragma once

#include <mujoco/mujoco.h>

#include <vector>

#include "engine/scene/library.h"
#include "render/scene.h"

namespace mjgym::scene {

// Appends the meshes that make up `geom`. Each is a copy of `prototype`, whose transform is the geom's pose.
void add_geom_draws(const mjModel& model, const mjvScene& source, const mjvGeom& geom,
                    const render::Draw& prototype, AssetLibrary& library, std::vector<render::Draw>& draws);

}  // namespace mjgym::scene
