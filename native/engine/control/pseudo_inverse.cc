#include "engine/control/pseudo_inverse.h"

#include <mujoco/mujoco.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace mjgym::control {
namespace {

using Matrix = std::array<double, static_cast<size_t>(kMaxTaskSize) * kMaxTaskSize>;

// Fractions of the trace. Eigenvalues below kMinEigenvalue are rounding error in singular directions.
// Rounding affects Cholesky pivots more, so they are accepted only above kMinPivot.
constexpr double kMinEigenvalue = 1e-14;
constexpr double kMinPivot = 1e-8;
constexpr int kJacobiSweeps = 10;  // convergence is quadratic: six are enough at this size

void apply_givens_rotation(double& first, double& second, double cosine, double sine) {
  const double rotated = cosine * first - sine * second;
  second = sine * first + cosine * second;
  first = rotated;
}

// Jacobi's method. Leaves the eigenvalues on the diagonal, and returns the eigenvectors as rows.
Matrix diagonalize(Matrix& a, int size) {
  Matrix basis{};
  for (int i = 0; i < size; ++i) basis[i * size + i] = 1;
  for (int sweep = 0; sweep < kJacobiSweeps; ++sweep) {
    for (int p = 0; p < size; ++p) {
      for (int q = p + 1; q < size; ++q) {
        if (a[p * size + q] == 0) continue;
        const double angle = std::atan(2 * a[p * size + q] / (a[q * size + q] - a[p * size + p])) / 2;
        const double cosine = std::cos(angle);
        const double sine = std::sin(angle);
        for (int k = 0; k < size; ++k) apply_givens_rotation(a[k * size + p], a[k * size + q], cosine, sine);
        for (int k = 0; k < size; ++k) {
          apply_givens_rotation(a[p * size + k], a[q * size + k], cosine, sine);
          apply_givens_rotation(basis[p * size + k], basis[q * size + k], cosine, sine);
        }
        a[p * size + q] = a[q * size + p] = 0;
      }
    }
  }
  return basis;
}

}  // namespace

void apply_pseudo_inverse(const double* matrix, double* vector, int size) {
  double trace = 0;
  for (int i = 0; i < size; ++i) trace += matrix[i * size + i];

  Matrix factor;
  std::copy_n(matrix, size * size, factor.begin());
  if (trace > 0 && mju_cholFactor(factor.data(), size, kMinPivot * trace) == size) {
    mju_cholSolve(vector, factor.data(), vector, size);
    return;
  }

  std::copy_n(matrix, size * size, factor.begin());
  const Matrix basis = diagonalize(factor, size);
  std::array<double, kMaxTaskSize> coefficients;
  mju_mulMatVec(coefficients.data(), basis.data(), vector, size, size);
  for (int i = 0; i < size; ++i) {
    const double eigenvalue = factor[i * size + i];
    coefficients[i] = eigenvalue > kMinEigenvalue * trace ? coefficients[i] / eigenvalue : 0;
  }
  mju_mulMatTVec(vector, basis.data(), coefficients.data(), size, size);
}

}  // namespace mjgym::control
