#pragma once

#include "render/cpu/frame.h"
#include "render/scene.h"

namespace mjgym::render::cpu {

// Returns the mesh partitioned into clusters, which are built on first use and cached in the mesh.
// Throws std::invalid_argument if the mesh's array sizes are inconsistent.
const Geometry& get_geometry(const Mesh& mesh);

inline std::size_t count_triangles(const Geometry& geometry) {
  if (geometry.cluster_count == 0) return 0;
  const Cluster& last = geometry.clusters[geometry.cluster_count - 1];
  return last.first + last.count;
}

}  // namespace mjgym::render::cpu
