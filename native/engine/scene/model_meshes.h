#pragma once

// Converts a model's meshes, height fields, skins and flexes, with the classic renderer's normals.

#include <mujoco/mujoco.h>

#include "engine/scene/mesh_builder.h"

namespace mjgym::scene {

MeshPtr convert_mesh(const mjModel& model, int id);

// The mesh must have a convex hull.
MeshPtr convert_hull(const mjModel& model, int id);

MeshPtr convert_height_field(const mjModel& model, int id);

// Skins and flexes are in world space and are valid for one frame.
MeshPtr convert_skin(const mjModel& model, const mjvScene& scene, int id);

// `first` and `count` are in faces, within the flex.
MeshPtr convert_flex_faces(const mjModel& model, const mjvScene& scene, int id, int first, int count);

}  // namespace mjgym::scene
