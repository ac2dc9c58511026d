#pragma once

// Shadow casters in light space: triangle set-up, culling by bounds, and the exact texel test.

#include "render/cpu/kernel/project.h"

namespace mjgym::render::cpu {
namespace {

constexpr float kDepthStep = 1.0F / (1 << 24);  // of a 24-bit map

// An octagon of texels, and a depth: the nearest of casters, or the farthest of queries.
struct TexelBounds {
  U low, high, diagonal_low, diagonal_high;
  F depth;
};

MJGYM_INLINE Mask may_occlude(const TexelBounds& casters, const TexelBounds& queries) {
  const U gaps = (casters.high - queries.low) | (queries.high - casters.low) |
                 (casters.diagonal_high - queries.diagonal_low) |
                 (queries.diagonal_high - casters.diagonal_low);
  return is_non_negative(as<I>(gaps | gaps << 16)) & less(queries.depth, casters.depth);
}

// Triangles in light space, in texels.
struct Casters {
  TexelBounds bounds;
  F x, y;  // the first corner, less half a texel
  F edge1_x, edge1_y, edge2_x, edge2_y, area;
  F depth, depth_x, depth_y;
};

MJGYM_INLINE U to_diagonal(U texel) {
  const U x = texel & 0xffff;
  const U y = texel >> 16;
  return (x + y) | (x - y + kDiagonalOffset) << 16;
}

// Reads a struct of vectors from single values, `stride` bytes apart.
template <class Vectors>
MJGYM_INLINE Vectors splat_fields(const void* first, std::size_t stride) {
  constexpr int kCount = sizeof(Vectors) / sizeof(U);
  struct {
    U values[kCount];
  } fields;
  MJGYM_UNROLL
  for (int index = 0; index < kCount; ++index) {
    fields.values[index] = splat(load<std::uint32_t>(static_cast<const std::byte*>(first) + index * stride));
  }
  return as<Vectors>(fields);
}

struct Queries {
  U texel, diagonal;
  F x, y, depth;
};

// The coverage and depth test of the map's rasterisation, at each query's texel.
MJGYM_INLINE Mask occludes(const Casters& c, const Queries& q) {
  const F dx = q.x - c.x;
  const F dy = q.y - c.y;
  const F second = dx * c.edge2_y - dy * c.edge2_x;
  const F third = dy * c.edge1_x - dx * c.edge1_y;
  const F stored = ((c.depth + dx * c.depth_x + dy * c.depth_y) + 0.75F) - 0.75F;  // rounds to 24 bits
  return less_equal(F{}, min(second, third)) & less_equal(second + third, c.area) & less(q.depth, stored);
}

// Triangles that cover no texel's centre get a depth that occludes nothing.
MJGYM_INLINE Casters set_up_casters(const ScreenTriangles& t, const TexelBounds& limits, bool filled) {
  Casters c;
  F coordinates[4][3];
  F* x = coordinates[0];
  F* y = coordinates[1];
  MJGYM_UNROLL
  for (int corner = 0; corner < 3; ++corner) {
    x[corner] = round(t.x[corner] * 256.0F) * (1.0F / 256) - 0.5F;
    y[corner] = round(t.y[corner] * 256.0F) * (1.0F / 256) - 0.5F;
    coordinates[2][corner] = x[corner] + y[corner];
    coordinates[3][corner] = x[corner] - y[corner] + float{kDiagonalOffset};
  }
  U low[4];
  U high[4];
  MJGYM_UNROLL
  for (int axis = 0; axis < 4; ++axis) {
    const F* v = coordinates[axis];
    low[axis] = as<U>(truncate(clamp(min(min(v[0], v[1]), v[2]) + 255.0F / 256, 0, 0x7fff)));
    high[axis] = as<U>(truncate(clamp(max(max(v[0], v[1]), v[2]), 0, 0x7fff)));
  }
  TexelBounds bounds{max_point(low[0] | low[1] << 16, limits.low),
                     min_point(high[0] | high[1] << 16, limits.high),
                     max_point(low[2] | low[3] << 16, limits.diagonal_low),
                     min_point(high[2] | high[3] << 16, limits.diagonal_high), F{}};
  const F area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0]);
  const Mask active =
      t.active & less(F{}, abs(area)) &
      disjoint((bounds.high - bounds.low) | (bounds.diagonal_high - bounds.diagonal_low), splat(0x80008000U));

  c.x = x[0];
  c.y = y[0];
  const F sign = select(less(area, F{}), splat(-1.0F), splat(1.0F));
  c.edge1_x = (x[1] - x[0]) * sign;
  c.edge1_y = (y[1] - y[0]) * sign;
  c.edge2_x = (x[2] - x[0]) * sign;
  c.edge2_y = (y[2] - y[0]) * sign;
  c.area = abs(area);

  // glPolygonOffset(-1.5, -4) on a 24-bit map, where llvmpipe's unit is two steps. Lines get none.

  const Slopes slopes = compute_depth_slopes(t);
  const F bias = filled ? 1.5F * max(abs(slopes.x), abs(slopes.y)) + 8 * kDepthStep : F{};
  c.depth = t.z[0] + (slopes.x * (x[0] + 0.5F - t.x[0]) + slopes.y * (y[0] + 0.5F - t.y[0]) - bias);
  c.depth_x = slopes.x;
  c.depth_y = slopes.y;
  const F nearest = min(max(max(t.z[0], t.z[1]), t.z[2]) - bias + kDepthStep, limits.depth);
  bounds.depth = select(active, nearest, splat(-kInfinity));
  c.bounds = bounds;
  return c;
}

// The fields of Casters for up to a cluster's worth of triangles.
struct alignas(64) CasterBlock {
  static constexpr int kFieldCount = sizeof(Casters) / sizeof(U);
  static constexpr int kNearestField = 4;
  std::uint32_t fields[kFieldCount][kClusterTriangles];

  MJGYM_INLINE void store_casters(int first, const Casters& casters) {
    struct Vectors {
      U values[kFieldCount];
    };
    const auto vectors = as<Vectors>(casters);
    MJGYM_UNROLL
    for (int field = 0; field < kFieldCount; ++field) store(fields[field] + first, vectors.values[field]);
  }

  MJGYM_INLINE void clear() {
    MJGYM_UNROLL
    for (int first = 0; first < kClusterTriangles; first += kLanes)
      store(fields[kNearestField] + first, splat(-kInfinity));
  }

  // Returns a bit for each triangle that may occlude a query within `queries`.
  [[nodiscard]] MJGYM_INLINE std::uint64_t cull(const TexelBounds& queries) const {
    std::uint64_t overlapping = 0;
    MJGYM_UNROLL
    for (int first = 0; first < kClusterTriangles; first += kLanes) {
      const TexelBounds bounds{load<U>(fields[0] + first), load<U>(fields[1] + first),
                               load<U>(fields[2] + first), load<U>(fields[3] + first),
                               load<F>(fields[kNearestField] + first)};
      overlapping |= std::uint64_t{to_bits(may_occlude(bounds, queries))} << first;
    }
    return overlapping;
  }
};

}  // namespace
}  // namespace mjgym::render::cpu
