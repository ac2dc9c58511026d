#pragma once

// Triangle set-up: fixed-point edge functions, depth planes and sample-coverage culling.
//
// As in llvmpipe, vertices snap to a fixed-point grid and edges are exact integer functions, so neighbours
// neither overlap nor leave gaps. Samples lie on a lattice of eighths of a pixel.

#include "render/cpu/kernel/project.h"

namespace mjgym::render::cpu {
namespace {

// One tile of one frame.
struct Tile {
  const Frame& frame;
  Scratch& scratch;
  int index;
  int x, y;  // its first pixel
};

// A fragment's position: x and y in the tile, and its sample mask.
constexpr int kPositionYShift = 6;
constexpr int kSampleMaskShift = 12;

MJGYM_INLINE std::uint32_t pack_position(int x, int y, int pixel, unsigned samples) {
  return (2 * x + pixel % 2) | (2 * y + pixel / 2) << kPositionYShift | samples << kSampleMaskShift;
}

constexpr int kQuadVectors = 16 / kLanes;

// The samples of a quad in eighths of a pixel: [multisample][axis][sample].
alignas(64) constexpr std::uint32_t kSampleLattice[2][2][16] = {
    {{4, 4, 4, 4, 12, 12, 12, 12, 4, 4, 4, 4, 12, 12, 12, 12},
     {4, 4, 4, 4, 4, 4, 4, 4, 12, 12, 12, 12, 12, 12, 12, 12}},
    {{3, 7, 1, 5, 11, 15, 9, 13, 3, 7, 1, 5, 11, 15, 9, 13},
     {1, 3, 5, 7, 1, 3, 5, 7, 9, 11, 13, 15, 9, 11, 13, 15}}};

// Where each quad of a row starts, in eighths.
struct QuadOrigins {
  float values[kTileSide / 2];
};
constexpr QuadOrigins kQuadOrigins = [] {
  QuadOrigins corners{};
  for (int quad = 0; quad < kTileSide / 2; ++quad) corners.values[quad] = static_cast<float>(16 * quad);
  return corners;
}();

// The blocks that an inclusive box of the tile's pixels touches.
MJGYM_INLINE BlockMask get_block_mask(int left, int bottom, int right, int top) {
  const BlockMask columns = (2U << (right / kBlockSide)) - (1U << (left / kBlockSide));
  const BlockMask rows = (~BlockMask{0} << (bottom & ~7)) & (~BlockMask{0} >> (56 - (top & ~7)));
  return columns * 0x0101010101010101U & rows;
}

// A vector of triangles, set up for traversal one at a time. Positions are in eighths from the tile's corner.
struct alignas(64) Setup {
  std::uint32_t edge_x[3][kLanes], edge_y[3][kLanes], edge[3][kLanes];  // inside where none is negative
  float depth_x[kLanes], depth_y[kLanes], depth[kLanes];
  std::int32_t left[kLanes], bottom[kLanes], right[kLanes], top[kLanes];  // in quads
};

// Vertices in subpixels from the tile's corner.
struct SnappedTriangles {
  I x[3], y[3];

  [[nodiscard]] MJGYM_INLINE F compute_area() const {
    return to_float(x[1] - x[0]) * to_float(y[2] - y[0]) - to_float(x[2] - x[0]) * to_float(y[1] - y[0]);
  }
};

MJGYM_INLINE I snap_coordinate(const Tile& tile, F pixels, int origin) {
  const int subpixel = tile.frame.subpixel_bits;
  return round_to_int(pixels * static_cast<float>(1 << subpixel)) - (origin << subpixel);
}

// Inclusive, in quarters of a pixel from the tile's corner. Multisamples lie at odd eighths: one in each
// quarter along either axis.
struct SampleBox {
  I left, bottom, right, top;
};

MJGYM_INLINE SampleBox to_sample_box(const Tile& tile, const Viewport& viewport) {
  return {splat(4 * (viewport.left - tile.x)), splat(4 * (viewport.bottom - tile.y)),
          splat(4 * (viewport.right - tile.x) + 3), splat(4 * (viewport.top - tile.y) + 3)};
}

MJGYM_INLINE SampleBox compute_sample_box(const Frame& frame, const SnappedTriangles& triangles) {
  const auto& [x, y] = triangles;
  const int quarter = frame.subpixel_bits - 2;
  const int round_down = frame.multisample ? 1 << (quarter - 1) : 0;
  const int round_up = frame.multisample ? round_down - 1 : 0;
  return {(min(min(x[0], x[1]), x[2]) + round_up) >> quarter,
          (min(min(y[0], y[1]), y[2]) + round_up) >> quarter,
          (max(max(x[0], x[1]), x[2]) - round_down) >> quarter,
          (max(max(y[0], y[1]), y[2]) - round_down) >> quarter};
}

MJGYM_INLINE SampleBox intersect_boxes(const SampleBox& a, const SampleBox& b) {
  return {max(a.left, b.left), max(a.bottom, b.bottom), min(a.right, b.right), min(a.top, b.top)};
}

// Returns the triangles that pass back-face culling and whose bounds hold a lattice point within `scissor`.
MJGYM_INLINE Mask cull_triangles(const Frame& frame, const SampleBox& scissor, float facing,
                                 const SnappedTriangles& triangles) {
  const F area = triangles.compute_area();
  const SampleBox box = intersect_boxes(compute_sample_box(frame, triangles), scissor);
  return less(F{}, facing == 0 ? abs(area) : area * facing) &
         less_equal(I{}, (box.right - box.left) | (box.top - box.bottom));
}

// Returns the triangles that cover none of the 16 multisamples in the 2 x 2 pixels from their box's corner.
// Most triangles of a detailed mesh are that small and fall between the samples.
MJGYM_INLINE Mask misses_nearby_samples(const Setup& setup, const SampleBox& box) {
  I outside = splat(-1);
  MJGYM_UNROLL
  for (int sample = 0; sample < 4; ++sample) {
    const auto locate = [&](I start, int axis) MJGYM_LAMBDA {
      const auto eighths = static_cast<int>(kSampleLattice[1][axis][sample]);
      return as<U>(((start + (3 - eighths / 2)) & ~3) * 2 + eighths);
    };
    const U x = locate(box.left, 0);
    const U y = locate(box.bottom, 1);
    U pixels[4]{};
    MJGYM_UNROLL
    for (int edge = 0; edge < 3; ++edge) {
      const U a = load<U>(setup.edge_x[edge]);
      const U b = load<U>(setup.edge_y[edge]);
      const U value = load<U>(setup.edge[edge]) + a * x + b * y;
      pixels[0] |= value;
      pixels[1] |= value + 8 * a;
      pixels[2] |= value + 8 * b;
      pixels[3] |= value + 8 * a + 8 * b;
    }
    outside &= as<I>(pixels[0] & pixels[1] & pixels[2] & pixels[3]);
  }
  return less(outside, I{});
}

// Returns those of the active triangles that may cover a sample. They must have passed cull_triangles.
MJGYM_INLINE Mask set_up_triangles(const Tile& tile, const SampleBox& scissor, const ScreenTriangles& t,
                                   const SnappedTriangles& snapped, Setup& setup) {
  const auto& [x, y] = snapped;
  const int eighth = tile.frame.subpixel_bits - 3;
  const F area = snapped.compute_area();
  const SampleBox box = compute_sample_box(tile.frame, snapped);
  const auto [left, bottom, right, top] = intersect_boxes(box, scissor);
  store(setup.left, left >> 3);
  store(setup.bottom, bottom >> 3);
  store(setup.right, right >> 3);
  store(setup.top, top >> 3);

  const Mask clockwise = less(area, F{});
  MJGYM_UNROLL
  for (int edge = 0; edge < 3; ++edge) {
    const int next = (edge + 1) % 3;
    const I a = select(clockwise, y[next] - y[edge], y[edge] - y[next]);
    const I b = select(clockwise, x[edge] - x[next], x[next] - x[edge]);
    // A sample exactly on an edge belongs to the triangle on its right, or above it if it is horizontal.
    const I tie = select(less(I{}, select(equal(as<U>(a), U{}), b, a)), I{}, splat(1));
    const int fraction = (1 << eighth) - 1;
    const I remainder = (-a * (x[edge] & fraction) - b * (y[edge] & fraction) - tie) >> eighth;
    const I coarse_x = x[edge] >> eighth;
    const I coarse_y = y[edge] >> eighth;
    const U wrapped = as<U>(remainder) - as<U>(a) * as<U>(coarse_x) - as<U>(b) * as<U>(coarse_y);
    // The value may overflow only where the edge is too far away to change sign within the tile.
    const F estimate =
        to_float(remainder) - to_float(a) * to_float(coarse_x) - to_float(b) * to_float(coarse_y);
    constexpr float kLimit = 1 << 30;
    const U limited = as<U>(truncate(clamp(estimate, -kLimit, kLimit)));
    store(setup.edge[edge], select(less(abs(estimate), splat(kLimit)), wrapped, limited));
    store(setup.edge_x[edge], a);
    store(setup.edge_y[edge], b);
  }

  const Slopes slopes = compute_depth_slopes(t);
  store(setup.depth, t.z[0] + slopes.x * (static_cast<float>(tile.x) - t.x[0]) +
                         slopes.y * (static_cast<float>(tile.y) - t.y[0]));
  store(setup.depth_x, slopes.x * 0.125F);
  store(setup.depth_y, slopes.y * 0.125F);
  const Mask small = less((box.right - box.left) | (box.top - box.bottom), splat(8)) & t.active;
  if (!tile.frame.multisample || !any(small)) return t.active;
  return t.active & ~(small & misses_nearby_samples(setup, box));
}

// The blocks that are not wholly outside one of the triangle's edges.
MJGYM_INLINE BlockMask find_overlapped_blocks(const Setup& setup, int lane) {
  BlockMask touched = 0;
  MJGYM_UNROLL
  for (int first = 0; first < 64; first += kLanes) {
    const U block = as<U>(get_lane_indices() + first);
    U outside{};
    MJGYM_UNROLL
    for (int edge = 0; edge < 3; ++edge) {
      const std::uint32_t a = setup.edge_x[edge][lane];
      const std::uint32_t b = setup.edge_y[edge][lane];
      const std::uint32_t max_value =
          setup.edge[edge][lane] + a * (a >> 31 != 0 ? 1 : 63) + b * (b >> 31 != 0 ? 1 : 63);
      outside |= max_value + a * ((block & 7) << 6) + b * ((block >> 3) << 6);
    }
    touched |= BlockMask{to_bits(less_equal(I{}, as<I>(outside)))} << first;
  }
  return touched;
}

}  // namespace
}  // namespace mjgym::render::cpu
