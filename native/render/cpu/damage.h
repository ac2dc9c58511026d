#pragma once

// Damage tracking: the current and previous bounds of changed draws. Only those regions are redrawn.

#include <array>
#include <span>
#include <vector>

#include "render/cpu/frame.h"

namespace mjgym::render::cpu {

// A grid of bits over an image or a shadow map.
class DamageGrid {
 public:
  // Clears it, for `width` x `height` pixels in cells of 2^shift.
  void reset(int width, int height, int shift);

  void add(std::span<const ClusterInstance> instances);

  // `other` must have the same size.
  void merge(const DamageGrid& other);

  [[nodiscard]] bool intersects(const Footprint& footprint) const;

  // Returns the bits of a square of up to 8 x 8 cells; `column` and `row` are multiples of `side`.
  [[nodiscard]] BlockMask get_square(int column, int row, int side) const;

 private:
  std::vector<std::uint64_t> words_;
  int words_per_row_ = 0;
  int rows_ = 0;
  int shift_ = 0;
};

// Where some of a frame's draws are in each view. The next frame reads it instead of culling them again.
struct DrawCoverage {
  std::vector<bool> is_included;  // by draw
  DamageGrid direct, mirrored;
  std::array<DamageGrid, kMaxFrameLights> shadows;
};

}  // namespace mjgym::render::cpu
