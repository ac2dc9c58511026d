#pragma once

#include <mujoco/mujoco.h>

#include "engine/scene/library.h"
#include "render/scene.h"

namespace mjgym::scene {

// Converts an mjvScene to the draws that mjr_render would issue. Each draw's segment is its geom's
// index.
render::Scene extract_scene(const mjModel& model, const mjvScene& source, float aspect,
                            AssetLibrary& library);

}  // namespace mjgym::scene
