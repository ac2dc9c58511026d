#pragma once

// Stage 2: projects a cluster's vertices, and clips the triangles that need it.

#include "render/cpu/clip.h"
#include "render/cpu/kernel/simd.h"

namespace mjgym::render::cpu {
namespace {

struct ScreenTriangles {
  F x[3], y[3], z[3];
  Mask active;
};

// A cluster's vertices in pixels: x, y, z and padding.
struct alignas(64) ScreenVertices {
  float records[kClusterVertices][4];
};

// get_index(corner, lane) returns a vertex's index. Leaves `active` unset.
template <class GetIndex>
MJGYM_INLINE ScreenTriangles gather_triangles(const ScreenVertices& vertices, GetIndex get_index) {
  ScreenTriangles triangles;
  MJGYM_UNROLL
  for (int corner = 0; corner < 3; ++corner) {
    const auto [fields] = read_fields(
        [&](int lane) MJGYM_LAMBDA { return load<F4>(vertices.records[get_index(corner, lane)]); });
    triangles.x[corner] = fields[0];
    triangles.y[corner] = fields[1];
    triangles.z[corner] = fields[2];
  }
  return triangles;
}

MJGYM_INLINE ScreenTriangles load_clipped_triangles(const ClippedTriangles& clipped, int first) {
  ScreenTriangles triangles;
  triangles.active = mask_first_lanes(clipped.count - first);
  MJGYM_UNROLL
  for (int corner = 0; corner < 3; ++corner) {
    triangles.x[corner] = select(triangles.active, load<F>(clipped.x[corner] + first), F{});
    triangles.y[corner] = select(triangles.active, load<F>(clipped.y[corner] + first), F{});
    triangles.z[corner] = load<F>(clipped.z[corner] + first);
  }
  return triangles;
}

MJGYM_INLINE const Cluster& get_cluster(const Bins& bins, const ClusterInstance& instance) {
  return bins.items[instance.item].geometry->clusters[instance.cluster];
}

MJGYM_INLINE void prefetch_cluster(const Cluster& cluster) {
  MJGYM_UNROLL
  for (std::size_t offset = 0; offset < sizeof cluster; offset += 64)
    __builtin_prefetch(reinterpret_cast<const std::byte*>(&cluster) + offset);
}

MJGYM_INLINE F3 load_vertices(const Cluster& cluster, int first) {
  return {load<F>(cluster.x + first), load<F>(cluster.y + first), load<F>(cluster.z + first)};
}

MJGYM_INLINE std::uint64_t get_triangle_mask(int count) { return (std::uint64_t{1} << count) - 1; }

struct Projection {
  F3 point;  // divided by w
  F clip_z, w;
};

MJGYM_INLINE Projection project_vertices(const Item& item, const F3& position) {
  const F3 clip{apply_affine(item.clip[0], position), apply_affine(item.clip[1], position),
                apply_affine(item.clip[2], position)};
  if (item.orthographic) return {clip, clip.z, splat(1.0F)};
  const F w = apply_affine(item.clip[3], position);
  return {clip * (1.0F / w), clip.z, w};
}

// The slow path of project_cluster. `inside_vertices` has a bit for each vertex that needs no clipping.
__attribute__((noinline)) inline std::uint64_t clip_triangles(const Item& item, const Cluster& cluster,
                                                              const Viewport& viewport,
                                                              const ClipVolume& volume,
                                                              std::uint64_t inside_vertices,
                                                              ClippedTriangles& clipped) {
  ClipVertices clip;
  alignas(64) std::int16_t outcodes[kClusterVertices];
  alignas(64) std::int16_t inside_flags[kClusterVertices];
  const float margin = item.line_width * 0.5F + 1;
  for (int first = 0; first < kClusterVertices; first += kLanes) {
    const F3 position = load_vertices(cluster, first);
    const F x = apply_affine(item.clip[0], position);
    const F y = apply_affine(item.clip[1], position);
    const F z = apply_affine(item.clip[2], position);
    const F w = apply_affine(item.clip[3], position);
    store(clip.x + first, x);
    store(clip.y + first, y);
    store(clip.z + first, z);
    store(clip.w + first, w);
    const auto select_bit = [](Mask mask, int bit) MJGYM_LAMBDA { return select(mask, splat(bit), I{}); };
    I code = select_bit(less(x, w * (static_cast<float>(viewport.left) - margin)), 1) |
             select_bit(less(w * (static_cast<float>(viewport.right + 1) + margin), x), 2) |
             select_bit(less(y, w * (static_cast<float>(viewport.bottom) - margin)), 4) |
             select_bit(less(w * (static_cast<float>(viewport.top + 1) + margin), y), 8) |
             select_bit(less(w * volume.near_z, z), 16);
    if (item.has_clip_plane) code |= select_bit(less(apply_affine(item.plane, position), F{}), 32);
    store_shorts(outcodes + first, code);
    store_shorts(inside_flags + first,
                 select_bit(to_mask(static_cast<unsigned>(inside_vertices >> first)), 1));
  }
  const std::uint64_t remaining =
      find_unrejected_triangles(outcodes, cluster.corners) & get_triangle_mask(cluster.count);
  const std::uint64_t crossing = remaining & find_unrejected_triangles(inside_flags, cluster.corners);
  if (crossing != 0) clip_cluster(item, cluster, clip, crossing, volume, clipped);
  return remaining & ~crossing;
}

// Returns a bit for each triangle that can be drawn from `vertices`, and puts the others in `clipped`.
// The vertices of both kinds are finite and within the volume, up to a line's width.
// Calls visit(first, x, y) for each vector of vertices.
template <class Visit>
MJGYM_INLINE std::uint64_t project_cluster(const Item& item, const Cluster& cluster, const Viewport& viewport,
                                           const ClipVolume& volume, ScreenVertices& vertices,
                                           ClippedTriangles& clipped, Visit visit) {
  std::uint64_t inside_vertices = 0;
  MJGYM_UNROLL
  for (int first = 0; first < kClusterVertices; first += kLanes) {
    const F3 position = load_vertices(cluster, first);
    const auto [point, clip_z, w] = project_vertices(item, position);
    Mask inside = less_equal(clip_z, w * volume.near_z) & less(F{}, w) &
                  less_equal(abs(point.x - volume.center_x), splat(volume.guard)) &
                  less_equal(abs(point.y - volume.center_y), splat(volume.guard));
    if (item.has_clip_plane) inside = inside & less_equal(F{}, apply_affine(item.plane, position));
    inside_vertices |= std::uint64_t{to_bits(inside)} << first;
    const F x = select(inside, point.x, F{});
    const F y = select(inside, point.y, F{});
    write_fields(vertices.records[first], 4, x, y, point.z, point.z);
    visit(first, x, y);
  }
  clipped.count = 0;
  if (item.line_width > 0) inside_vertices = 0;
  if (inside_vertices == (std::uint64_t{1} << kClusterVertices) - 1) return get_triangle_mask(cluster.count);
  return clip_triangles(item, cluster, viewport, volume, inside_vertices, clipped);
}

struct Slopes {
  F x, y;
};

// How depth changes per pixel; flat where the triangle has no area.
MJGYM_INLINE Slopes compute_depth_slopes(const ScreenTriangles& t) {
  const F3 normal = cross({t.x[1] - t.x[0], t.y[1] - t.y[0], t.z[1] - t.z[0]},
                          {t.x[2] - t.x[0], t.y[2] - t.y[0], t.z[2] - t.z[0]});
  const F scale = select(less(F{}, abs(normal.z)), -1.0F / normal.z, F{});
  return {normal.x * scale, normal.y * scale};
}

}  // namespace
}  // namespace mjgym::render::cpu
