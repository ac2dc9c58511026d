#pragma once

// Stage 1: frustum and normal-cone culling of a draw's clusters, and their screen bounds.

#include "render/cpu/kernel/project.h"

namespace mjgym::render::cpu {
namespace {

struct Box {
  F3 center, extent;
};

MJGYM_INLINE F3 load3(const float (*rows)[kMaxLanes], int lane) {
  return {load<F>(rows[0] + lane), load<F>(rows[1] + lane), load<F>(rows[2] + lane)};
}

// Whether some of the box is on the plane's positive side.
MJGYM_INLINE Mask intersects_half_space(const float* plane, const Box& box) {
  const float sizes[3] = {__builtin_fabsf(plane[0]), __builtin_fabsf(plane[1]), __builtin_fabsf(plane[2])};
  return less_equal(F{}, apply_affine(plane, box.center) + dot(sizes, box.extent));
}

MJGYM_INLINE F3 get_view_ray(const Item& item, const Box& box) {
  return box.center * splat(item.eye[3]) - splat3(item.eye);
}

MJGYM_INLINE Mask is_back_facing(const Item& item, const ClusterBounds& bounds, int lane, const Box& box) {
  const F3 ray = get_view_ray(item, box);
  const F radius = load<F>(bounds.radius + lane) * __builtin_fabsf(item.eye[3]);
  return less(load<F>(bounds.spread + lane) * sqrt(dot(ray, ray)) + radius,
              dot(ray, load3(bounds.axis, lane)));
}

struct ScreenBox {
  F low[2], high[2];
  F nearest;
};

MJGYM_INLINE ScreenBox project_box(const Item& item, const Box& box) {
  F corners[4][8];
  MJGYM_UNROLL
  for (int row = 0; row < 4; ++row) {
    const float* m = item.clip[row];
    const F steps[3] = {m[0] * box.extent.x, m[1] * box.extent.y, m[2] * box.extent.z};
    corners[row][0] = apply_affine(m, box.center);
    MJGYM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      for (int corner = 0; corner < 1 << axis; ++corner) {
        corners[row][corner + (1 << axis)] = corners[row][corner] + steps[axis];
        corners[row][corner] -= steps[axis];
      }
    }
  }

  const F infinity = splat(kInfinity);
  ScreenBox screen{{infinity, infinity}, {-infinity, -infinity}, -infinity};
  Mask in_front = to_mask(kAllLanes);
  MJGYM_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    const Mask front = less(F{}, corners[3][corner]);
    const F scale =
        select(front, 1.0F / corners[3][corner], splat(__builtin_nanf("")));  // min and max skip NaN
    MJGYM_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      screen.low[axis] = min(corners[axis][corner] * scale, screen.low[axis]);
      screen.high[axis] = max(corners[axis][corner] * scale, screen.high[axis]);
    }
    screen.nearest = max(corners[2][corner] * scale, screen.nearest);
    in_front = in_front & front;
  }
  if (all(in_front)) return screen;

  // A bound holds for a box that crosses the eye plane only if the corners behind the eye are on its inner
  // side too.
  screen.nearest = select(in_front, screen.nearest, infinity);
  for (int axis = 0; axis < 2; ++axis) {
    Mask low_valid = to_mask(kAllLanes);
    Mask high_valid = low_valid;
    for (int corner = 0; corner < 8; ++corner) {
      const F w = corners[3][corner];
      low_valid = low_valid & (less(F{}, w) | less_equal(screen.low[axis] * w, corners[axis][corner]));
      high_valid = high_valid & (less(F{}, w) | less_equal(corners[axis][corner], screen.high[axis] * w));
    }
    screen.low[axis] = select(low_valid, screen.low[axis], -infinity);
    screen.high[axis] = select(high_valid, screen.high[axis], infinity);
  }
  return screen;
}

// Tightens an instance's bounds to the texel centres within its vertices. Returns whether any remains.
MJGYM_INLINE bool tighten_bounds(const Item& item, const Viewport& viewport, ClusterInstance& instance) {
  const Cluster& cluster = item.geometry->clusters[instance.cluster];
  F low[4];
  F high[4];
  F nearest = splat(-kInfinity);
  MJGYM_UNROLL
  for (int first = 0; first < kClusterVertices; first += kLanes) {
    const auto [point, clip_z, w] = project_vertices(item, load_vertices(cluster, first));
    if (!all(less(F{}, w))) return true;
    const F coordinates[4] = {point.x - 0.5F, point.y - 0.5F, point.x + point.y - 1.0F,
                              point.x - point.y + float{kDiagonalOffset}};
    MJGYM_UNROLL
    for (int axis = 0; axis < 4; ++axis) {
      const F value = clamp(coordinates[axis], 0, 2 * kDiagonalOffset - 2);
      low[axis] = first == 0 ? value : min(low[axis], value);
      high[axis] = first == 0 ? value : max(high[axis], value);
    }
    nearest = max(point.z, nearest);
  }
  constexpr float kSnap = 1.0F / 64;  // more than snapping moves a vertex
  const auto pack = [](const F* pair, float shift) MJGYM_LAMBDA {
    return as<U>(truncate(pair[0] + shift) | truncate(pair[1] + shift) << 16);
  };
  const U lower = max_point(reduce_min_point(pack(low, 1 - kSnap)), splat(instance.low));
  const U upper = min_point(reduce_max_point(pack(high, kSnap)), splat(instance.high));
  instance.low = lower[0];
  instance.high = upper[0];
  instance.diagonal_low = reduce_min_point(pack(low + 2, 1 - kSnap))[0];
  instance.diagonal_high = reduce_max_point(pack(high + 2, kSnap))[0];
  instance.nearest = min(-reduce_min(-nearest)[0], viewport.near_z);
  return ((instance.high - instance.low) & 0x80008000U) == 0;
}

inline int cull(const Item& item, std::uint32_t item_index, const Viewport& viewport,
                ClusterInstance* instances) {
  const float margin = item.line_width * 0.5F + 0.0625F;  // pixels; also covers rounding
  const float limits[2][2] = {{static_cast<float>(viewport.left), static_cast<float>(viewport.right)},
                              {static_cast<float>(viewport.bottom), static_cast<float>(viewport.top)}};
  float planes[6][4];
  for (int column = 0; column < 4; ++column) {
    const float w = item.clip[3][column];
    for (int axis = 0; axis < 2; ++axis) {
      planes[2 * axis][column] = item.clip[axis][column] - (limits[axis][0] - margin) * w;
      planes[2 * axis + 1][column] = (limits[axis][1] + 1 + margin) * w - item.clip[axis][column];
    }
    planes[4][column] = viewport.near_z * w - item.clip[2][column];
    planes[5][column] = item.clip[2][column] - viewport.far_z * w;
  }

  int count = 0;
  const Geometry& geometry = *item.geometry;
  for (int first = 0; first < geometry.cluster_count; first += kLanes) {
    const ClusterBounds& bounds = geometry.bounds[first / kMaxLanes];
    const int lane = first % kMaxLanes;
    const Box box{load3(bounds.center, lane), load3(bounds.extent, lane)};
    Mask visible = mask_first_lanes(geometry.cluster_count - first);
    for (const float* plane : planes) visible = visible & intersects_half_space(plane, box);
    if (item.has_clip_plane) visible = visible & intersects_half_space(item.plane, box);
    if (!any(visible)) continue;
    if (item.facing != 0) visible = visible & ~is_back_facing(item, bounds, lane, box);
    if (!any(visible)) continue;

    const ScreenBox screen = project_box(item, box);
    U low{};
    U high{};
    for (int axis = 0; axis < 2; ++axis) {
      const F lower = screen.low[axis] - margin;
      const F upper = screen.high[axis] + margin;
      visible = visible & less(lower, splat(limits[axis][1] + 1)) & less_equal(splat(limits[axis][0]), upper);
      low |= as<U>(truncate(clamp(lower, limits[axis][0], limits[axis][1]))) << (16 * axis);
      high |= as<U>(truncate(clamp(upper, limits[axis][0], limits[axis][1]))) << (16 * axis);
    }
    const F nearest = min(screen.nearest + abs(screen.nearest) * 1e-5F, splat(viewport.near_z));
    const unsigned facing_away =
        viewport.shadow ? to_bits(less(F{}, dot(get_view_ray(item, box), load3(bounds.axis, lane)))) : 0;
    for (unsigned remaining = to_bits(visible); remaining != 0; remaining &= remaining - 1) {
      const int slot = find_lowest_bit(remaining);
      instances[count] = {low[slot],
                          high[slot],
                          0,
                          kMaxPoint,
                          nearest[slot],
                          item_index,
                          static_cast<std::uint32_t>(first + slot),
                          (facing_away >> slot & 1) != 0};
      count +=
          !viewport.shadow || item.line_width > 0 || tighten_bounds(item, viewport, instances[count]) ? 1 : 0;
    }
  }
  return count;
}

}  // namespace
}  // namespace mjgym::render::cpu
