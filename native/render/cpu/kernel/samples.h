#pragma once

// The multisample buffer: listing its fragments, writing their colours to the samples, and resolving.

#include "render/cpu/kernel/raster.h"

namespace mjgym::render::cpu {
namespace {

// Calls visit(x, y) with the first pixel of each block.
template <class Visit>
MJGYM_INLINE void for_each_block(BlockMask blocks, Visit visit) {
  for (; blocks != 0; blocks &= blocks - 1) {
    const int block = find_lowest_bit(blocks);
    visit(block % 8 * kBlockSide, block / 8 * kBlockSide);
  }
}

// Calls visit(row, column, first sample) for each vector of a block's samples.
template <class Visit>
MJGYM_INLINE void for_each_vector(int x, int y, Visit visit) {
  for (int row = y / 2; row < (y + kBlockSide) / 2; ++row) {
    MJGYM_UNROLL
    for (int i = 0; i < 4 * 16; i += kLanes) visit(row, x / 2 + i / 16, i % 16);
  }
}

MJGYM_INLINE void clear_samples(SampleBuffer& buffer, BlockMask blocks) {
  for_each_block(blocks, [&](int x, int y) MJGYM_LAMBDA {
    for_each_vector(x, y, [&](int row, int column, int first) MJGYM_LAMBDA {
      store(buffer.quads[row][column].depth + first, F{});
      store(buffer.quads[row][column].primitive + first, splat(kNoPrimitive));
    });
  });
}

// Lists each primitive that is visible in a pixel once, with its sample mask. Clears uncovered samples to
// black.
inline void list_fragments(SampleBuffer& buffer, BlockMask blocks, Scratch& scratch) {
  constexpr std::size_t kMaxFragments = 4 * kTileSide * kTileSide;
  auto* positions = reserve<std::uint32_t>(scratch.fragment_position, kMaxFragments);
  auto* primitives = reserve<std::uint32_t>(scratch.fragment_primitive, kMaxFragments);
  std::uint32_t count = 0;

  const auto add_patch = [&](int x, int y, int first) MJGYM_LAMBDA {
    const Quad* quads = &buffer.quads[y / 2][x / 2];
    const Quad* above = &buffer.quads[y / 2 + 1][x / 2];
    const Fields fields = read_fields([&](int lane) MJGYM_LAMBDA {
      const int pixel = first + lane;
      return load<F4>((pixel < 8 ? quads : above)[pixel / 4 % 2].primitive + pixel % 4 * 4);
    });
    const U pixel = as<U>(get_lane_indices() + first);
    const U position =
        ((pixel & 1) | (pixel >> 1 & 2) | ((pixel >> 1 & 1) | (pixel >> 2 & 2)) << kPositionYShift) +
        static_cast<std::uint32_t>(x | y << kPositionYShift);
    const U ids[4] = {as<U>(fields.values[0]), as<U>(fields.values[1]), as<U>(fields.values[2]),
                      as<U>(fields.values[3])};
    if (any(less(as<I>(ids[0] | ids[1] | ids[2] | ids[3]), I{}))) {
      for (int row = y; row < y + 4; ++row)
        __builtin_memset(buffer.colors[row * kTileSide + x], 0, 4 * sizeof(U4));
    }
    const bool fully_covered = all(equal(ids[0], ids[1]) & equal(ids[0], ids[2]) & equal(ids[0], ids[3]));
    MJGYM_UNROLL
    for (int sample = 0; sample < 4; ++sample) {
      Mask is_first = ~equal(ids[sample], splat(kNoPrimitive));
      U masked_position = position | 1U << (kSampleMaskShift + sample);
      MJGYM_UNROLL
      for (int other = 0; other < 4; ++other) {
        const Mask same = equal(ids[sample], ids[other]);
        if (other < sample) is_first = is_first & ~same;
        if (other > sample)
          masked_position = select(same, masked_position | 1U << (kSampleMaskShift + other), masked_position);
      }
      store_compressed(positions + count, is_first, masked_position);
      store_compressed(primitives + count, is_first, ids[sample]);
      count += count_lanes(is_first);
      if (fully_covered) break;
    }
  };

  for (int block = 0; block < 64; ++block) {
    scratch.block_start[block] = count;
    if ((blocks >> block & 1) == 0) continue;
    for (int patch = 0; patch < 4; ++patch) {
      MJGYM_UNROLL
      for (int first = 0; first < 16; first += kLanes) {
        add_patch(block % 8 * kBlockSide + patch % 2 * 4, block / 8 * kBlockSide + patch / 2 * 4, first);
      }
    }
  }
  scratch.block_start[64] = count;
  scratch.fragment_count = count;
}

struct SampleMasks {
  U4 values[16];
};
constexpr SampleMasks kSampleMasks = [] {
  SampleMasks masks{};
  for (std::uint32_t set = 0; set < 16; ++set)
    masks.values[set] = U4{-(set & 1), -(set >> 1 & 1), -(set >> 2 & 1), -(set >> 3)};
  return masks;
}();

// Replaces the samples of each fragment in a range by combine(their colours, the fragment's colour).
template <class Combine>
MJGYM_INLINE void write_samples(SampleBuffer& buffer, const Scratch& scratch, std::uint32_t begin,
                                std::uint32_t end, Combine combine) {
  const auto* positions = get_array<std::uint32_t>(scratch.fragment_position);
  const auto* colors = get_array<std::uint32_t>(scratch.fragment_color);
  for (std::uint32_t index = begin; index < end; ++index) {
    const std::uint32_t position = positions[index];
    std::uint32_t* samples = buffer.colors[position % (1U << kSampleMaskShift)];
    const U4 old = load<U4>(samples);
    store(samples,
          old ^ ((old ^ combine(old, colors[index])) & kSampleMasks.values[position >> kSampleMaskShift]));
  }
}

MJGYM_INLINE U4 blend(U4 destination, std::uint32_t color, bool additive) {
  using Words = std::uint16_t __attribute__((vector_size(16)));
  const auto multiply = [](Words value, std::uint16_t factor) MJGYM_LAMBDA {
    const Words product = value * factor + 128;
    return (product + (product >> 8)) >> 8;  // divides by 255
  };
  const auto alpha = static_cast<std::uint16_t>(color >> 24);
  const std::uint16_t destination_factor = additive ? 255 : 255 - alpha;
  const auto blend_channels = [&](Words source, Words target) MJGYM_LAMBDA {
    return min(multiply(source, alpha) + multiply(target, destination_factor), Words{} + 255);
  };
  const auto source = as<Words>(U4{} + color);
  const auto target = as<Words>(destination);
  return as<U4>(blend_channels(source & 255, target & 255) | blend_channels(source >> 8, target >> 8) << 8);
}

// Averages the samples of a block's pixels. Packs them in pairs: 6 bytes of RGB in each 8.
template <bool Flipped>
MJGYM_INLINE void average_block(const std::uint32_t (*corner)[4], std::uint64_t* pairs) {
  using Pairs = std::uint64_t __attribute__((vector_size(sizeof(U))));
  MJGYM_UNROLL
  for (int first = 0; first < kBlockSide * kBlockSide; first += kLanes) {
    const Fields samples = read_fields([&](int lane) MJGYM_LAMBDA {
      const int column = (first + lane) % kBlockSide;
      return load<F4>(
          corner[(first + lane) / kBlockSide * kTileSide + (Flipped ? kBlockSide - 1 - column : column)]);
    });
    Halves even = Halves{} + 2;
    Halves odd = even;
    MJGYM_UNROLL
    for (const F sample : samples.values) {
      even += as<Halves>(sample) & 255;
      odd += as<Halves>(sample) >> 8;
    }
    const auto pixels = as<Pairs>(even >> 2 | (odd >> 2) << 8);
    store(pairs + first / 2, (pixels & 0xffffff) | (pixels >> 8 & 0xffffff000000));
  }
}

inline void resolve_colors(const Tile& tile, const SampleBuffer& buffer, BlockMask blocks) {
  const Frame& frame = tile.frame;
  const bool flipped = frame.step_x < 0;
  const std::ptrdiff_t step_y = frame.step_y;
  for_each_block(blocks, [&](int x, int y) MJGYM_LAMBDA {
    std::uint64_t pairs[kBlockSide][kBlockSide / 2];
    const auto* corner = buffer.colors + (y * kTileSide + x);
    flipped ? average_block<true>(corner, pairs[0]) : average_block<false>(corner, pairs[0]);

    const int columns = min(kBlockSide, frame.width - tile.x - x);
    const int rows = min(kBlockSide, frame.height - tile.y - y);
    std::byte* out =
        frame.origin + (tile.y + y) * step_y + (tile.x + x + (flipped ? columns - 1 : 0)) * frame.step_x;
    for (int row = 0; row < rows; ++row) {
      const std::uint64_t* p = pairs[row];
      const std::uint64_t words[3] = {p[0] | p[1] << 48, p[1] >> 16 | p[2] << 32, p[2] >> 32 | p[3] << 16};
      if (columns == kBlockSide) {
        for (int word = 0; word < 3; ++word) store(out + row * step_y + 8 * word, words[word]);
      } else {
        const auto* bytes =
            reinterpret_cast<const std::byte*>(words) + (flipped ? 3 * (kBlockSide - columns) : 0);
        __builtin_memcpy(out + row * step_y, bytes, std::size_t{3} * columns);
      }
    }
  });
}

// Writes value(depth, primitive) of each pixel's first sample into the output, which is what OpenGL resolves
// to.
template <class Value>
MJGYM_INLINE void resolve_first_samples(const Tile& tile, const SampleBuffer& buffer, Value value) {
  const Frame& frame = tile.frame;
  const int columns = min(frame.tile_side, frame.width - tile.x);
  const int rows = min(frame.tile_side, frame.height - tile.y);
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      const Quad& quad = buffer.quads[y / 2][x / 2];
      const int sample = y % 2 * 8 + x % 2 * 4;
      store(frame.origin + (tile.y + y) * frame.step_y + (tile.x + x) * frame.step_x,
            value(quad.depth[sample], quad.primitive[sample]));
    }
  }
}

}  // namespace
}  // namespace mjgym::render::cpu
