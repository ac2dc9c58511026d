#include "render/cpu/damage.h"

#include <algorithm>

namespace mjgym::render::cpu {
namespace {

// Calls visit(word's index, its bits) over a box of pixels, until that returns true.
template <class Visit>
bool find_word(PackedPoint low, PackedPoint high, int shift, int words_per_row, Visit visit) {
  const std::size_t left = (low & 0xffff) >> shift;
  const std::size_t right = (high & 0xffff) >> shift;
  const std::size_t top = high >> (16 + shift);
  for (std::size_t word = left / 64; word <= right / 64; ++word) {
    const std::uint64_t first_mask = word == left / 64 ? ~std::uint64_t{0} << left % 64 : ~std::uint64_t{0};
    const std::uint64_t last_mask =
        word == right / 64 ? ~std::uint64_t{0} >> (63 - right % 64) : ~std::uint64_t{0};
    for (std::size_t row = low >> (16 + shift); row <= top; ++row) {
      if (visit(row * words_per_row + word, first_mask & last_mask)) return true;
    }
  }
  return false;
}

}  // namespace

void DamageGrid::reset(int width, int height, int shift) {
  shift_ = shift;
  words_per_row_ = ((width - 1) >> shift) / 64 + 1;
  rows_ = ((height - 1) >> shift) + 1;
  words_.assign(static_cast<std::size_t>(words_per_row_) * rows_, 0);
}

void DamageGrid::add(std::span<const ClusterInstance> instances) {
  for (const ClusterInstance& instance : instances) {
    find_word(instance.low, instance.high, shift_, words_per_row_, [&](std::size_t word, std::uint64_t bits) {
      words_[word] |= bits;
      return false;
    });
  }
}

void DamageGrid::merge(const DamageGrid& other) {
  for (std::size_t index = 0; index < words_.size(); ++index) words_[index] |= other.words_[index];
}

bool DamageGrid::intersects(const Footprint& footprint) const {
  return footprint.low <= footprint.high &&
         find_word(footprint.low, footprint.high, shift_, words_per_row_,
                   [&](std::size_t word, std::uint64_t bits) { return (words_[word] & bits) != 0; });
}

BlockMask DamageGrid::get_square(int column, int row, int side) const {
  BlockMask mask = 0;
  for (int line = 0; line < std::min(side, rows_ - row); ++line) {
    const std::uint64_t word = words_[static_cast<std::size_t>(row + line) * words_per_row_ + column / 64];
    mask |= (word >> column % 64 & ((1U << side) - 1)) << 8 * line;
  }
  return mask;
}

}  // namespace mjgym::render::cpu
