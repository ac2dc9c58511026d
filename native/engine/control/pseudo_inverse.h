#pragma once

namespace mjgym::control {

constexpr int kMaxTaskSize = 6;

// Replaces `vector` by pinv(matrix) * vector, for a symmetric positive semi-definite `size` x `size` matrix.
void apply_pseudo_inverse(const double* matrix, double* vector, int size);

}  // namespace mjgym::control
