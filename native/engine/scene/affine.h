#pragma once

// Vector and affine-transform helpers for positioning meshes.

#include <cmath>

#include "render/scene.h"

namespace mjgym::scene {

using render::Affine;
using render::Vec2;
using render::Vec3;

template <class Number>
Vec3 to_vec3(const Number* xyz) {
  return {static_cast<float>(xyz[0]), static_cast<float>(xyz[1]), static_cast<float>(xyz[2])};
}

inline Vec3 subtract(const Vec3& a, const Vec3& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

inline float dot(const Vec3& a, const Vec3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

inline float length(const Vec3& v) { return std::sqrt(dot(v, v)); }

// The unit normal of a counter-clockwise triangle; +z if it has no area.
inline Vec3 compute_face_normal(const Vec3& a, const Vec3& b, const Vec3& c) {
  const Vec3 u = subtract(b, a);
  const Vec3 v = subtract(c, a);
  const Vec3 n{u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
  if (length(n) < 1e-10F) return {0, 0, 1};
  const float scale = 1 / length(n);
  return {n[0] * scale, n[1] * scale, n[2] * scale};
}

// `rotation` is 3 x 3, row by row.
template <class Number>
Affine make_pose(const Vec3& position, const Number* rotation) {
  Affine result;
  for (int row = 0; row < 3; ++row, rotation += 3) {
    const Vec3 axes = to_vec3(rotation);
    result[row] = {axes[0], axes[1], axes[2], position[row]};
  }
  return result;
}

// Returns `frame` scaled along its local axes.
inline Affine scale_axes(Affine frame, const Vec3& scale) {
  for (auto& row : frame) {
    for (int axis = 0; axis < 3; ++axis) row[axis] *= scale[axis];
  }
  return frame;
}

// Returns `frame` translated by `distance` along its local z axis.
inline Affine translate_z(Affine frame, float distance) {
  for (auto& row : frame) row[3] += row[2] * distance;
  return frame;
}

inline Vec3 get_origin(const Affine& frame) { return {frame[0][3], frame[1][3], frame[2][3]}; }

inline Vec3 get_z_axis(const Affine& frame) { return {frame[0][2], frame[1][2], frame[2][2]}; }

// Returns the signed distance of `point` from the x-y plane of `frame`.
inline float get_height_above(const Affine& frame, const Vec3& point) {
  return dot(subtract(point, get_origin(frame)), get_z_axis(frame));
}

}  // namespace mjgym::scene
