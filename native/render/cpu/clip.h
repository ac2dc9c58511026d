#pragma once

// Clipping and line expansion, for the rare primitives that need them. Scalar, and compiled once.

#include "render/cpu/frame.h"
#include "render/cpu/scratch.h"

namespace mjgym::render::cpu {

// A cluster's vertices after Item::clip.
struct alignas(64) ClipVertices {
  float x[kClusterVertices];
  float y[kClusterVertices];
  float z[kClusterVertices];
  float w[kClusterVertices];
};

// The guard band (a square around a centre, in pixels) and the near plane.
struct ClipVolume {
  float center_x, center_y, guard, near_z;
  bool multisample;
};

// Fills `clipped_triangles` with the clipped triangles of `selected`, as lines if the item has a line width.
void clip_cluster(const Item& item, const Cluster& cluster, const ClipVertices& vertices,
                  std::uint64_t selected, const ClipVolume& volume, ClippedTriangles& clipped_triangles);

}  // namespace mjgym::render::cpu
