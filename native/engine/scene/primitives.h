#pragma once

// MuJoCo's built-in shapes, with its vertices: lighting is per vertex, so the tessellation is visible.

#include <mujoco/mujoco.h>

#include <array>

#include "engine/scene/mesh_builder.h"

namespace mjgym::scene {

struct Tessellation {
  explicit Tessellation(const mjModel& model)
      : slices(model.vis.quality.numslices),
        stacks(model.vis.quality.numstacks),
        quads(model.vis.quality.numquads) {}

  int slices;
  int stacks;
  int quads;
};

// Each shape has radius or half-size 1, and is centred on the origin unless noted.
struct Primitives {
  explicit Primitives(const Tessellation& tessellation);

  MeshPtr sphere;
  MeshPtr upper_hemisphere;  // the upper half of a sphere, from z = 1 to 2
  MeshPtr lower_hemisphere;  // the lower half, from z = -2 to -1
  MeshPtr open_cylinder;
  MeshPtr cylinder;
  MeshPtr cone;  // from z = 0 to its tip at 1
  MeshPtr box;
  MeshPtr square;
  MeshPtr triangle;  // (0, 0), (1, 0), (0, 1)
  MeshPtr line;      // from z = 0 to 1
  MeshPtr line_box;
};

// The parameters of a plane's grid. Per axis, a half-size that is not positive means infinite.
struct PlaneShape {
  PlaneShape(const mjModel& model, int geom);

  std::array<double, 2> half_size{};
  std::array<double, 2> spacing{};  // half the cell size; the full cell size for an infinite axis
};

MeshPtr make_plane(const PlaneShape& shape);

// The band that fades an infinite floor into the sky; `width` is mjVisual's map.haze.
MeshPtr make_haze(int slices, float width);

// A flat ring of outer radius 1, seen from both sides.
MeshPtr make_annulus(float inner_radius);

}  // namespace mjgym::scene
