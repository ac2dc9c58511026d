#pragma once

// Stage 3: which samples of a tile each triangle covers, and at what depth.

#include "render/cpu/kernel/triangle_setup.h"

namespace mjgym::render::cpu {
namespace {

// The blocks that a pass may have written: with any draw, and with the mirror.
struct WrittenBlocks {
  BlockMask all, mirror;
};

// Opaque triangles fill the visibility buffer. Their clusters arrive front to back, so that most hidden ones
// are culled against its depths. Blended triangles arrive in drawing order and go straight into the fragment
// list.
template <bool Blended>
class Rasterizer {
 public:
  Rasterizer(const Tile& tile, SampleBuffer& buffer, BlockMask blocks, bool records_ties = false)
      : tile_(tile), buffer_(buffer), blocks_(blocks), records_ties_(records_ties) {
    const auto& lattice = kSampleLattice[tile.frame.multisample ? 1 : 0];
    for (int part = 0; part < kQuadVectors; ++part) {
      sample_x_[part] = load<U>(lattice[0] + part * kLanes);
      sample_y_[part] = load<U>(lattice[1] + part * kLanes);
    }
  }

  WrittenBlocks draw(const Bins& bins) {
    BlockMask mirror_blocks = 0;
    const int last = tile_.frame.tile_side - 1;

    const std::uint32_t* entries = bins.entries + bins.start[tile_.index];
    const std::uint32_t entry_count = bins.start[tile_.index + 1] - bins.start[tile_.index];
    for (std::uint32_t entry = 0; entry < entry_count; ++entry) {
      const ClusterInstance& instance = bins.instances[entries[entry]];
      if (entry + 8 < entry_count) __builtin_prefetch(bins.instances + entries[entry + 8]);
      if (entry + 2 < entry_count) prefetch_cluster(get_cluster(bins, bins.instances[entries[entry + 2]]));
      Viewport viewport{};
      viewport.left = max<int>(instance.low & 0xffff, tile_.x);
      viewport.bottom = max<int>(instance.low >> 16, tile_.y);
      viewport.right = min<int>(instance.high & 0xffff, tile_.x + last);
      viewport.top = min<int>(instance.high >> 16, tile_.y + last);
      nearest_ = splat(instance.nearest);
      active_blocks_ = find_unoccluded_blocks(viewport);
      if (active_blocks_ == 0) continue;
      item_index_ = instance.item;
      const Item& item = bins.items[instance.item];
      const std::uint32_t primitive_count = tile_.scratch.primitive_count;
      draw_cluster(item, item.geometry->clusters[instance.cluster], viewport);
      if (tile_.scratch.primitive_count == primitive_count) continue;
      written_blocks_ |= active_blocks_;
      stale_blocks_ |= active_blocks_;
      if (item.draw == tile_.frame.mirror_draw) mirror_blocks |= active_blocks_;
    }
    return {written_blocks_, mirror_blocks};
  }

 private:
  // The farthest depth in each lane over a block's quads within an inclusive box. Always reads 4 x 4 quads:
  // repeating one costs less than a mispredicted loop.
  [[nodiscard]] MJGYM_INLINE F find_farthest(int block, int left, int bottom, int right, int top) const {
    int columns[4];
    MJGYM_UNROLL
    for (int column = 0; column < 4; ++column)
      columns[column] = min(max(block % 8 * 4 + column, left), right);
    F rows[4];
    MJGYM_UNROLL
    for (int row = 0; row < 4; ++row) {
      const Quad* quads = buffer_.quads[min(max(block / 8 * 4 + row, bottom), top)];
      MJGYM_UNROLL
      for (int part = 0; part < kQuadVectors; ++part) {
        const auto load_depths = [&](int column) MJGYM_LAMBDA {
          return load<F>(quads[columns[column]].depth + part * kLanes);
        };
        const F depths = min(min(load_depths(0), load_depths(1)), min(load_depths(2), load_depths(3)));
        rows[row] = part == 0 ? depths : min(rows[row], depths);
      }
    }
    return min(min(rows[0], rows[1]), min(rows[2], rows[3]));
  }

  // Occlusion culling. Returns the blocks that may have a sample in `viewport` no nearer than nearest_.
  [[nodiscard]] MJGYM_INLINE BlockMask find_unoccluded_blocks(const Viewport& viewport) {
    const int left = viewport.left - tile_.x;
    const int bottom = viewport.bottom - tile_.y;
    const int right = viewport.right - tile_.x;
    const int top = viewport.top - tile_.y;
    BlockMask blocks = blocks_ & get_block_mask(left, bottom, right, top);
    if ((blocks & written_blocks_) == 0) return blocks;

    // A small cluster is tested against the samples themselves, and is drawn whole or not at all.
    constexpr int kMaxSmallArea = 24 * 24;
    if ((right - left + kBlockSide) * (top - bottom + kBlockSide) <= kMaxSmallArea) {
      if ((blocks & ~written_blocks_) != 0) return blocks;
      for (BlockMask remaining = blocks; remaining != 0; remaining &= remaining - 1) {
        const F farthest =
            find_farthest(find_lowest_bit(remaining), left / 2, bottom / 2, right / 2, top / 2);
        if (any(less_equal(farthest, nearest_))) return blocks;
      }
      return 0;
    }

    // Depths only grow, so a stale entry is still a lower bound.
    blocks &= compare_block_depths();
    const BlockMask stale = blocks & stale_blocks_;
    if (stale == 0) return blocks;
    stale_blocks_ &= ~stale;
    for (BlockMask remaining = stale; remaining != 0; remaining &= remaining - 1) {
      const int block = find_lowest_bit(remaining);
      const int x = block % 8 * 4;
      const int y = block / 8 * 4;
      F farthest = splat(kInfinity);
      MJGYM_UNROLL
      for (int row = 0; row < 4; ++row) {
        const Quad* quads = &buffer_.quads[y + row][x];
        F depths = load<F>(quads[0].depth);
        MJGYM_UNROLL
        for (int first = kLanes; first < 64; first += kLanes)
          depths = min(depths, load<F>(quads[first / 16].depth + first % 16));
        farthest = min(farthest, depths);
      }
      const F depth = reduce_min(farthest);
      block_depths_[block] = depth[0];
      blocks ^= static_cast<BlockMask>(depth[0] > nearest_[0]) << block;
    }
    return blocks;
  }

  [[nodiscard]] MJGYM_INLINE BlockMask compare_block_depths() const {
    BlockMask unoccluded = 0;
    MJGYM_UNROLL
    for (int first = 0; first < 64; first += kLanes)
      unoccluded |= BlockMask{to_bits(less_equal(load<F>(block_depths_ + first), nearest_))} << first;
    return unoccluded;
  }

  // Shrinks `viewport` to the bounding box of active_blocks_.
  [[nodiscard]] MJGYM_INLINE Viewport crop_to_active_blocks(Viewport viewport) const {
    BlockMask columns = active_blocks_ | active_blocks_ >> 32;
    columns |= columns >> 16;
    columns = (columns | columns >> 8) & 255;
    viewport.left = max(viewport.left, tile_.x + find_lowest_bit(columns) * kBlockSide);
    viewport.bottom = max(viewport.bottom, tile_.y + (find_lowest_bit(active_blocks_) & ~7));
    viewport.right = min(viewport.right, tile_.x + (63 - __builtin_clzll(columns)) * kBlockSide + 7);
    viewport.top = min(viewport.top, tile_.y + ((63 - __builtin_clzll(active_blocks_)) | 7));
    return viewport;
  }

  __attribute__((noinline)) void draw_cluster(const Item& item, const Cluster& cluster,
                                              const Viewport& viewport) {
    const Frame& frame = tile_.frame;
    const ClipVolume volume{static_cast<float>(frame.width) / 2, static_cast<float>(frame.height) / 2,
                            frame.guard, 1, frame.multisample};
    const SampleBox scissor = to_sample_box(tile_, crop_to_active_blocks(viewport));
    const float facing = item.line_width > 0 ? 0 : item.facing;
    writes_depth_ = item.writes_depth;
    cluster_end_ = cluster.first + cluster.count;

    ScreenVertices vertices;
    alignas(64) float snapped_vertices[kClusterVertices][4];
    ClippedTriangles& clipped = tile_.scratch.clipped_triangles;
    const std::uint64_t unclipped = project_cluster(
        item, cluster, viewport, volume, vertices, clipped, [&](int first, F x, F y) MJGYM_LAMBDA {
          const F snapped_x = as<F>(snap_coordinate(tile_, x, tile_.x));
          const F snapped_y = as<F>(snap_coordinate(tile_, y, tile_.y));
          write_fields(snapped_vertices[first], 4, snapped_x, snapped_y, snapped_x, snapped_y);
        });

    // Culling first leaves full vectors for the set-up.
    std::uint64_t remaining = 0;
    for (int first = 0; first < cluster.count; first += kLanes) {
      SnappedTriangles snapped;
      MJGYM_UNROLL
      for (int corner = 0; corner < 3; ++corner) {
        const std::uint8_t* indices = cluster.corners[corner] + first;
        const auto [fields] =
            read_fields([&](int lane) MJGYM_LAMBDA { return load<F4>(snapped_vertices[indices[lane]]); });
        snapped.x[corner] = as<I>(fields[0]);
        snapped.y[corner] = as<I>(fields[1]);
      }
      remaining |= std::uint64_t{to_bits(cull_triangles(frame, scissor, facing, snapped))} << first;
    }
    std::uint32_t indices[kClusterTriangles + kMaxLanes];
    const auto count = static_cast<int>(append_bit_indices(indices, remaining & unclipped, 0) - indices);
    store(indices + count, U{});

    // One loop handles the unclipped triangles and then the clipped ones, so that its body is inlined once.
    const int clipped_start = (count + kLanes - 1) / kLanes * kLanes;
    for (int first = 0; first < clipped_start + clipped.count; first += kLanes) {
      ScreenTriangles triangles;
      U ids;
      if (first < count) {
        triangles = gather_triangles(vertices, [&](int corner, int lane) MJGYM_LAMBDA {
          return cluster.corners[corner][indices[first + lane]];
        });
        triangles.active = mask_first_lanes(count - first);
        ids = load<U>(indices + first) + cluster.first;
      } else {
        triangles = load_clipped_triangles(clipped, first - clipped_start);
        ids = load<U>(clipped.triangle + first - clipped_start);
      }
      SnappedTriangles snapped;
      MJGYM_UNROLL
      for (int corner = 0; corner < 3; ++corner) {
        snapped.x[corner] = snap_coordinate(tile_, triangles.x[corner], tile_.x);
        snapped.y[corner] = snap_coordinate(tile_, triangles.y[corner], tile_.y);
      }
      if (first >= count)
        triangles.active = triangles.active & cull_triangles(frame, scissor, facing, snapped);
      Setup setup;
      const Mask active = set_up_triangles(tile_, scissor, triangles, snapped, setup);
      traverse_triangles(setup, active, add_primitives(active, ids));
    }
  }

  MJGYM_INLINE std::uint32_t add_primitives(Mask active, U triangles) {
    Scratch& scratch = tile_.scratch;
    const std::uint32_t first = scratch.primitive_count;
    store_compressed(reserve<std::uint32_t>(scratch.primitive_triangle, first) + first, active, triangles);
    store(reserve<std::uint32_t>(scratch.primitive_item, first) + first, splat(item_index_));
    scratch.primitive_count += count_lanes(active);
    return first;
  }

  MJGYM_INLINE void traverse_triangles(const Setup& setup, Mask active, std::uint32_t primitive) {
    constexpr int kMaxSmallTriangleQuads = 6;
    for (unsigned lanes = to_bits(active); lanes != 0; lanes &= lanes - 1, ++primitive) {
      const int lane = find_lowest_bit(lanes);
      const int left = setup.left[lane];
      const int bottom = setup.bottom[lane];
      const int right = setup.right[lane];
      const int top = setup.top[lane];
      if ((right - left + 1) * (top - bottom + 1) <= kMaxSmallTriangleQuads) {
        fill_box(load_equations(setup, lane, primitive), left, bottom, right, top);
      } else {
        fill_large_triangle(setup, lane, primitive);
      }
    }
  }

  // Tests the edges hierarchically: against blocks, then against each block's quads.
  __attribute__((noinline)) void fill_large_triangle(const Setup& setup, int lane, std::uint32_t primitive) {
    const int left = setup.left[lane];
    const int bottom = setup.bottom[lane];
    const int right = setup.right[lane];
    const int top = setup.top[lane];
    BlockMask blocks = active_blocks_ & get_block_mask(2 * left, 2 * bottom, 2 * right, 2 * top);
    if (blocks == 0) return;
    if ((right - left + 4) * (top - bottom + 4) > 8 * 16) blocks &= find_overlapped_blocks(setup, lane);
    const TriangleEquations equations = load_equations(setup, lane, primitive);

    // The maximum of each edge function over each quad of the tile's first block.
    U maxima[3][kQuadVectors];
    MJGYM_UNROLL
    for (int edge = 0; edge < 3; ++edge) {
      const std::uint32_t a = setup.edge_x[edge][lane];
      const std::uint32_t b = setup.edge_y[edge][lane];
      const std::uint32_t first =
          setup.edge[edge][lane] + a * (a >> 31 != 0 ? 1 : 15) + b * (b >> 31 != 0 ? 1 : 15);
      MJGYM_UNROLL
      for (int part = 0; part < kQuadVectors; ++part) {
        const U quad = as<U>(get_lane_indices() + part * kLanes);
        maxima[edge][part] = first + a * ((quad & 3) << 4) + b * ((quad >> 2) << 4);
      }
    }

    // All quads are listed first, so that one loop fills them.
    std::uint32_t quads[kTileSide * kTileSide / 4 + kLanes];
    std::uint32_t count = 0;
    for (; blocks != 0; blocks &= blocks - 1) {
      const int x = find_lowest_bit(blocks) % 8 * 4;
      const int y = find_lowest_bit(blocks) / 8 * 4;
      Mask overlapped[kQuadVectors];
      U positions[kQuadVectors];
      Mask all_overlapped = to_mask(kAllLanes);
      MJGYM_UNROLL
      for (int part = 0; part < kQuadVectors; ++part) {
        const U quad = as<U>(get_lane_indices() + part * kLanes);
        positions[part] = ((quad & 3) | (quad >> 2) << 16) + static_cast<std::uint32_t>(x | y << 16);
        const U gaps = (positions[part] - static_cast<std::uint32_t>(left | bottom << 16)) |
                       (static_cast<std::uint32_t>(right | top << 16) - positions[part]);
        U outside = gaps | gaps << 16;
        MJGYM_UNROLL
        for (int edge = 0; edge < 3; ++edge)
          outside |= maxima[edge][part] + (equations.step_x[edge] * x + equations.step_y[edge] * y);
        overlapped[part] = is_non_negative(as<I>(outside));
        all_overlapped = all_overlapped & overlapped[part];
      }
      if (all(all_overlapped)) {
        fill_block(equations, x, y);
        continue;
      }
      MJGYM_UNROLL
      for (int part = 0; part < kQuadVectors; ++part) {
        store_compressed(quads + count, overlapped[part], positions[part]);
        count += count_lanes(overlapped[part]);
      }
    }
    for (std::uint32_t index = 0; index < count; ++index) {
      const std::uint32_t x = quads[index] & 0xffff;
      const std::uint32_t y = quads[index] >> 16;
      U offsets[3];
      MJGYM_UNROLL
      for (int edge = 0; edge < 3; ++edge)
        offsets[edge] = splat(equations.step_x[edge] * x + equations.step_y[edge] * y);
      fill_quad(equations, offsets, static_cast<int>(x), static_cast<int>(y));
    }
  }

  // One triangle broadcast to all lanes.
  struct TriangleEquations {
    U edges[3][kQuadVectors];            // at the samples of the tile's first quad
    std::uint32_t step_x[3], step_y[3];  // per quad
    F depths[kQuadVectors];
    float depth_x, depth_y;
    U primitive;
  };

  [[nodiscard]] MJGYM_INLINE TriangleEquations load_equations(const Setup& setup, int lane,
                                                              std::uint32_t primitive) const {
    TriangleEquations equations;
    MJGYM_UNROLL
    for (int part = 0; part < kQuadVectors; ++part) {
      MJGYM_UNROLL
      for (int edge = 0; edge < 3; ++edge) {
        equations.edges[edge][part] = setup.edge[edge][lane] + setup.edge_x[edge][lane] * sample_x_[part] +
                                      setup.edge_y[edge][lane] * sample_y_[part];
        equations.step_x[edge] = 16 * setup.edge_x[edge][lane];
        equations.step_y[edge] = 16 * setup.edge_y[edge][lane];
      }
      equations.depths[part] = setup.depth[lane] + (setup.depth_x[lane] * to_float(as<I>(sample_x_[part])) +
                                                    setup.depth_y[lane] * to_float(as<I>(sample_y_[part])));
    }
    equations.depth_x = setup.depth_x[lane];
    equations.depth_y = setup.depth_y[lane];
    equations.primitive = splat(primitive);
    return equations;
  }

  // One loop over a box of quads: a second would cost another mispredicted branch per triangle.
  MJGYM_INLINE void fill_box(const TriangleEquations& equations, int left, int bottom, int right, int top) {
    U offsets[3];
    U steps[2][3];  // to the next quad, and from a row's last to the next row's first
    MJGYM_UNROLL
    for (int edge = 0; edge < 3; ++edge) {
      offsets[edge] = splat(equations.step_x[edge] * left + equations.step_y[edge] * bottom);
      steps[0][edge] = splat(equations.step_x[edge]);
      steps[1][edge] = splat(equations.step_y[edge] - equations.step_x[edge] * (right - left));
    }
    for (int x = left, y = bottom; y <= top;) {
      fill_quad(equations, offsets, x, y);
      const int wraps = static_cast<int>(x == right);
      MJGYM_UNROLL
      for (int edge = 0; edge < 3; ++edge) offsets[edge] += steps[wraps][edge];
      x = wraps != 0 ? left : x + 1;
      y += wraps;
    }
  }

  MJGYM_INLINE void fill_block(const TriangleEquations& equations, int left, int bottom) {
    U starts[3];
    MJGYM_UNROLL
    for (int edge = 0; edge < 3; ++edge)
      starts[edge] = splat(equations.step_x[edge] * left + equations.step_y[edge] * bottom);
    for (int y = bottom; y < bottom + 4; ++y) {
      U offsets[3] = {starts[0], starts[1], starts[2]};
      MJGYM_UNROLL
      for (int x = 0; x < 4; ++x) {
        fill_quad(equations, offsets, left + x, y);
        for (int edge = 0; edge < 3; ++edge) offsets[edge] += equations.step_x[edge];
      }
      for (int edge = 0; edge < 3; ++edge) starts[edge] += equations.step_y[edge];
    }
  }

  MJGYM_INLINE void fill_quad(const TriangleEquations& equations, const U* offsets, int x, int y) {
    Quad& quad = buffer_.quads[y][x];
    const F depth_offset =
        splat(equations.depth_x) * kQuadOrigins.values[x] + splat(equations.depth_y) * kQuadOrigins.values[y];
    F depth[kQuadVectors];
    Mask passed[kQuadVectors];
    Mask ties[kQuadVectors];
    Mask any_ties = to_mask(0);
    MJGYM_UNROLL
    for (int part = 0; part < kQuadVectors; ++part) {
      const U outside = (equations.edges[0][part] + offsets[0]) | (equations.edges[1][part] + offsets[1]) |
                        (equations.edges[2][part] + offsets[2]);
      const F stored = load<F>(quad.depth + part * kLanes);
      depth[part] = min(nearest_, equations.depths[part] + depth_offset);
      passed[part] = is_non_negative(as<I>(outside)) & less_equal(stored, depth[part]);
      ties[part] = passed[part] & less_equal(depth[part], stored);
      any_ties = any_ties | ties[part];
    }
    if (!Blended && any(any_ties)) [[unlikely]] {
      unsigned tied = 0;
      for (int part = 0; part < kQuadVectors; ++part) tied |= to_bits(ties[part]) << (part * kLanes);
      const unsigned lost = resolve_ties(x, y, tied, equations.primitive[0]);
      for (int part = 0; part < kQuadVectors; ++part)
        passed[part] = passed[part] & ~to_mask(lost >> (part * kLanes));
    }
    unsigned covered = 0;
    MJGYM_UNROLL
    for (int part = 0; part < kQuadVectors; ++part) {
      if (!Blended || writes_depth_) store_masked(quad.depth + part * kLanes, passed[part], depth[part]);
      if constexpr (Blended) {
        covered |= to_bits(passed[part]) << (part * kLanes);
      } else {
        store_masked(quad.primitive + part * kLanes, passed[part], equations.primitive);
      }
    }
    if (Blended && covered != 0) add_fragments(x, y, covered, equations.primitive[0]);
  }

  // At equal depth the later primitive in drawing order wins. Returns the samples that `primitive` loses.
  __attribute__((noinline, cold)) unsigned resolve_ties(int x, int y, unsigned samples,
                                                        std::uint32_t primitive) {
    Scratch& scratch = tile_.scratch;
    const Quad& quad = buffer_.quads[y][x];
    if ((blocks_ >> (y / 4 * 8 + x / 4) & 1) == 0) return 0;
    unsigned lost = 0;
    for (; samples != 0; samples &= samples - 1) {
      const int sample = find_lowest_bit(samples);
      const std::uint32_t stored = quad.primitive[sample];
      if (stored == kNoPrimitive) continue;
      const std::uint32_t item = get_array<std::uint32_t>(scratch.primitive_item)[stored];
      const std::uint32_t triangle =
          get_array<std::uint32_t>(scratch.primitive_triangle)[stored] % (1U << kEdgeShift);
      const bool loses = item != item_index_ ? item > item_index_ : triangle >= cluster_end_;
      lost |= static_cast<unsigned>(loses) << sample;
      if (!records_ties_) continue;
      reserve<Tie>(scratch.ties, scratch.tie_count)[scratch.tie_count] = {
          pack_position(x, y, sample / 4, 1U << sample % 4), loses ? primitive : stored, quad.depth[sample]};
      ++scratch.tie_count;
    }
    return lost;
  }

  MJGYM_INLINE void add_fragments(int x, int y, unsigned covered, std::uint32_t primitive) {
    Scratch& scratch = tile_.scratch;
    if ((blocks_ >> (y / 4 * 8 + x / 4) & 1) == 0) return;
    std::uint32_t count = scratch.fragment_count;
    auto* positions = reserve<std::uint32_t>(scratch.fragment_position, count + 4);
    auto* primitives = reserve<std::uint32_t>(scratch.fragment_primitive, count + 4);
    MJGYM_UNROLL
    for (int pixel = 0; pixel < 4; ++pixel) {
      const unsigned samples = covered >> (4 * pixel) & 15;
      positions[count] = pack_position(x, y, pixel, samples);
      primitives[count] = primitive;
      count += static_cast<std::uint32_t>(samples != 0);
    }
    scratch.fragment_count = count;
  }

  U sample_x_[kQuadVectors];
  U sample_y_[kQuadVectors];
  const Tile& tile_;
  SampleBuffer& buffer_;
  BlockMask blocks_;
  bool records_ties_;

  // Hierarchical depth: no sample of a block is farther than its entry.
  alignas(64) float block_depths_[64]{};
  BlockMask written_blocks_ = 0;
  BlockMask stale_blocks_ = 0;  // written since their entry was computed

  // The current cluster instance.
  F nearest_{};
  BlockMask active_blocks_ = 0;
  std::uint32_t item_index_ = 0;
  std::uint32_t cluster_end_ = 0;  // one past its last triangle in the mesh
  bool writes_depth_ = false;
};

}  // namespace
}  // namespace mjgym::render::cpu
