#pragma once

// Per-draw linear algebra, in doubles so that only the final matrix is rounded.

#include <array>
#include <cmath>

#include "render/scene.h"

namespace mjgym::render::cpu {

using Vector = std::array<double, 3>;
using Row = std::array<double, 4>;
using Matrix = std::array<Row, 4>;

inline Vector to_vector(const Vec3& v) { return {v[0], v[1], v[2]}; }
inline Vector operator-(const Vector& a, const Vector& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline Vector operator*(const Vector& v, double scale) { return {v[0] * scale, v[1] * scale, v[2] * scale}; }
inline double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline Vector normalize(const Vector& v) { return v * (1 / std::sqrt(dot(v, v))); }

inline Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

// Distance along `normal` from the plane through `point`.
inline Row make_plane(const Vector& point, const Vector& normal) {
  return {normal[0], normal[1], normal[2], -dot(normal, point)};
}

inline Matrix to_matrix(const Affine& m) {
  Matrix matrix{};
  for (int row = 0; row < 3; ++row) matrix[row] = {m[row][0], m[row][1], m[row][2], m[row][3]};
  matrix[3][3] = 1;
  return matrix;
}

inline Row operator*(const Row& row, const Matrix& m) {
  Row product{};
  for (int column = 0; column < 4; ++column) {
    product[column] =
        row[0] * m[0][column] + row[1] * m[1][column] + row[2] * m[2][column] + row[3] * m[3][column];
  }
  return product;
}

inline Matrix operator*(const Matrix& a, const Matrix& b) { return {a[0] * b, a[1] * b, a[2] * b, a[3] * b}; }

inline Row operator*(const Matrix& m, const Row& column) {
  Row product{};
  for (int row = 0; row < 4; ++row) {
    product[row] =
        m[row][0] * column[0] + m[row][1] * column[1] + m[row][2] * column[2] + m[row][3] * column[3];
  }
  return product;
}

// The transposed inverse of an affine map's linear part, times its determinant. It is defined for singular
// maps too.
struct Cofactors {
  std::array<Vector, 3> rows;
  double determinant;
};

inline Cofactors compute_cofactors(const Affine& m) {
  const auto row = [&](int index) { return Vector{m[index][0], m[index][1], m[index][2]}; };
  const Vector first = cross(row(1), row(2));
  return {{first, cross(row(2), row(0)), cross(row(0), row(1))}, dot(first, row(0))};
}

template <std::size_t Count>
void store_floats(const std::array<double, Count>& values, float* out) {
  for (std::size_t index = 0; index < Count; ++index) out[index] = static_cast<float>(values[index]);
}

}  // namespace mjgym::render::cpu
