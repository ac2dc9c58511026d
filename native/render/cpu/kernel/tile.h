#pragma once

// One tile from start to finish, with the result of mjr_render's passes.

#include "render/cpu/kernel/samples.h"
#include "render/cpu/kernel/shade.h"

namespace mjgym::render::cpu {
namespace {

MJGYM_INLINE bool has_instances(const Tile& tile, const Bins& bins) {
  return bins.instance_count > 0 && bins.start[tile.index] != bins.start[tile.index + 1];
}

inline WrittenBlocks rasterize_opaque(const Tile& tile, const Pass& pass, SampleBuffer& buffer,
                                      BlockMask blocks) {
  tile.scratch.primitive_count = 0;
  tile.scratch.tie_count = 0;
  if (!has_instances(tile, pass.opaque)) return {};
  return Rasterizer<false>(tile, buffer, blocks, pass.shadow_count > 0).draw(pass.opaque);
}

inline void shade_opaque(const Tile& tile, const Pass& pass, SampleBuffer& buffer, BlockMask blocks) {
  Scratch& scratch = tile.scratch;

  list_fragments(buffer, blocks, scratch);
  if (scratch.fragment_count == 0) return;
  Shader(tile, pass, pass.opaque, Lights::kShadowed).shade();
  write_samples(buffer, scratch, 0, scratch.fragment_count,
                [](U4, std::uint32_t color) MJGYM_LAMBDA { return U4{} + color; });
}

// Transparent draws are blended near to far and then far to near, or once if additive. The haze, which comes
// first and alone writes depth, is blended once.
inline void draw_blended(const Tile& tile, const Pass& pass, SampleBuffer& buffer, BlockMask blocks) {
  if (!has_instances(tile, pass.blended)) return;
  Scratch& scratch = tile.scratch;
  scratch.primitive_count = 0;
  scratch.fragment_count = 0;
  Rasterizer<true>(tile, buffer, blocks).draw(pass.blended);
  const std::uint32_t count = scratch.fragment_count;
  if (count == 0 || tile.frame.output_kind != OutputKind::kColor) return;
  Shader(tile, pass, pass.blended, Lights::kAll).shade();

  const auto get_item = [&](std::uint32_t fragment) MJGYM_LAMBDA {
    return get_array<std::uint32_t>(
        scratch.primitive_item)[get_array<std::uint32_t>(scratch.fragment_primitive)[fragment]];
  };
  const auto blend_range = [&](std::uint32_t begin, std::uint32_t end, bool additive) {
    write_samples(buffer, scratch, begin, end, [&](U4 destination, std::uint32_t color) MJGYM_LAMBDA {
      return blend(destination, color, additive);
    });
  };
  std::uint32_t haze_end = 0;
  while (haze_end < count && pass.blended.items[get_item(haze_end)].writes_depth) ++haze_end;
  blend_range(0, haze_end, false);
  blend_range(haze_end, count, tile.frame.additive);
  if (tile.frame.additive) return;
  for (std::uint32_t end = count, begin = count; end > haze_end; end = begin) {
    while (begin > haze_end && get_item(begin - 1) == get_item(end - 1)) --begin;
    blend_range(begin, end, false);
  }
}

MJGYM_INLINE Footprint* get_footprints(const Tile& tile, int shadow) {
  return tile.frame.footprints + std::size_t{64} * (tile.index * tile.frame.direct.shadow_count + shadow);
}

// Records which shadow texels each block read.
inline void record_footprints(const Tile& tile, BlockMask blocks) {
  const Scratch& scratch = tile.scratch;
  const int shadow_count = tile.frame.direct.shadow_count;
  for (int shadow = 0; shadow < shadow_count; ++shadow) {
    Footprint* footprints = get_footprints(tile, shadow);
    for (BlockMask remaining = blocks; remaining != 0; remaining &= remaining - 1) {
      const int block = find_lowest_bit(remaining);
      const std::uint32_t end = scratch.block_start[block + 1];
      U low = splat(kMaxPoint);
      U high{};
      for (std::uint32_t first = scratch.block_start[block]; first < end; first += kLanes) {
        const U texels = load<U>(get_array<PackedPoint>(scratch.fragment_texel) +
                                 shadow * get_shadow_stride(scratch) + first);
        const Mask read = mask_first_lanes(static_cast<int>(end - first)) & ~equal(texels, U{});
        low = select(read, min_point(low, texels), low);
        high = select(read, max_point(high, texels), high);
      }
      footprints[block] = {reduce_min_point(low)[0], reduce_max_point(high)[0]};
    }
  }
}

// Each shadow's pass adds its light once for every surface at the winning depth: twice on a geom that is
// drawn twice.
inline void add_tied_lights(const Tile& tile, SampleBuffer& buffer) {
  Scratch& scratch = tile.scratch;
  if (scratch.tie_count == 0) return;
  constexpr int kMaxLayers = 7;  // the light has nearly saturated by then; n coincident copies would cost n^2
  std::uint8_t layers[kTileSide * kTileSide][4]{};
  auto* positions = reserve<std::uint32_t>(scratch.fragment_position, scratch.tie_count);
  auto* primitives = reserve<std::uint32_t>(scratch.fragment_primitive, scratch.tie_count);
  std::uint32_t count = 0;
  for (std::uint32_t index = 0; index < scratch.tie_count; ++index) {
    const Tie& tie = get_array<Tie>(scratch.ties)[index];
    const std::uint32_t x = tie.position % kTileSide;
    const std::uint32_t y = (tie.position >> kPositionYShift) % kTileSide;
    const int sample = find_lowest_bit(tie.position >> kSampleMaskShift);
    std::uint8_t& layer = layers[y * kTileSide + x][sample];
    if (buffer.quads[y / 2][x / 2].depth[y % 2 * 8 + x % 2 * 4 + sample] != tie.depth || layer == kMaxLayers)
      continue;
    ++layer;
    if (count > 0 && primitives[count - 1] == tie.primitive &&
        (positions[count - 1] ^ tie.position) % (1U << kSampleMaskShift) == 0) {
      positions[count - 1] |= tie.position;
    } else {
      positions[count] = tie.position;
      primitives[count++] = tie.primitive;
    }
  }
  if (count == 0) return;

  scratch.fragment_count = count;
  const Pass& pass = tile.frame.direct;
  Shader(tile, pass, pass.opaque, Lights::kShadowedOnly).shade();
  write_samples(buffer, scratch, 0, count, [](U4 destination, std::uint32_t color) MJGYM_LAMBDA {
    return add_saturated(destination, U4{} + color);
  });
  for (int shadow = 0; tile.frame.footprints != nullptr && shadow < pass.shadow_count; ++shadow) {
    for (std::uint32_t index = 0; index < count; ++index) {
      const PackedPoint texel =
          get_array<PackedPoint>(scratch.fragment_texel)[shadow * get_shadow_stride(scratch) + index];
      if (texel == 0) continue;
      Footprint& footprint = get_footprints(
          tile,
          shadow)[(positions[index] >> kPositionYShift & 56) + positions[index] % kTileSide / kBlockSide];
      footprint = {min_point(splat(footprint.low), splat(texel))[0],
                   max_point(splat(footprint.high), splat(texel))[0]};
    }
  }
}

// Whether a primitive of the mirror's draw is on the reflecting surface, rather than on a box's side.
inline bool is_reflective(const Tile& tile, const Item& item, std::uint32_t primitive) {
  const std::uint32_t triangle =
      get_array<std::uint32_t>(tile.scratch.primitive_triangle)[primitive] % (1U << kEdgeShift);
  const float* normal = item.geometry->corners[std::size_t{3} * triangle].normal;
  float cosine = 0;
  float squared = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const float* row = item.surface->normal[axis];
    const float component = row[0] * normal[0] + row[1] * normal[1] + row[2] * normal[2];
    cosine += component * tile.frame.mirror_normal[axis];
    squared += component * component;
  }
  return cosine > 0 && 2 * cosine * cosine > squared;
}

// The stencil: enables the mirrored buffer's samples where the mirror is visible. Returns the blocks that
// have any.
inline BlockMask write_stencil(const Tile& tile, BlockMask blocks) {
  Scratch& scratch = tile.scratch;
  const Item* items = tile.frame.direct.opaque.items;
  const auto* item_indices = get_array<std::uint32_t>(scratch.primitive_item);

  // The mirror is rasterised last but for the skybox, so its primitives have consecutive indices.
  std::uint32_t end = scratch.primitive_count;
  while (end > 0 && items[item_indices[end - 1]].draw < 0) --end;
  auto* reflecting = reserve<std::uint32_t>(scratch.visible, scratch.primitive_count);
  std::uint32_t begin = end;
  bool has_sides = false;
  for (; begin > 0 && items[item_indices[begin - 1]].draw == tile.frame.mirror_draw; --begin) {
    reflecting[begin - 1] = is_reflective(tile, items[item_indices[begin - 1]], begin - 1) ? 1 : 0;
    has_sides = has_sides || reflecting[begin - 1] == 0;
  }
  if (begin == end) return 0;

  BlockMask stencil_blocks = 0;
  for_each_block(blocks, [&](int x, int y) MJGYM_LAMBDA {
    unsigned enabled_lanes = 0;
    for_each_vector(x, y, [&](int row, int column, int first) MJGYM_LAMBDA {
      const std::uint32_t* primitives = scratch.direct.quads[row][column].primitive + first;
      const I ids = load<I>(primitives);
      unsigned lanes =
          to_bits(less_equal(splat(static_cast<int>(begin)), ids) & less(ids, splat(static_cast<int>(end))));
      for (unsigned remaining = has_sides ? lanes : 0; remaining != 0; remaining &= remaining - 1) {
        lanes ^= (reflecting[primitives[find_lowest_bit(remaining)]] ^ 1) << find_lowest_bit(remaining);
      }
      Quad& quad = scratch.mirrored.quads[row][column];
      store(quad.depth + first, select(to_mask(lanes), F{}, splat(kInfinity)));
      store(quad.primitive + first, splat(kNoPrimitive));
      enabled_lanes |= lanes;
    });
    stencil_blocks |= static_cast<BlockMask>(enabled_lanes != 0) << (y + x / kBlockSide);
  });
  return stencil_blocks;
}

inline void add_reflection(const Tile& tile, BlockMask blocks) {
  Scratch& scratch = tile.scratch;
  const Pass& pass = tile.frame.mirrored;
  const BlockMask written_blocks = rasterize_opaque(tile, pass, scratch.mirrored, blocks).all;
  if (!has_instances(tile, pass.blended)) blocks = written_blocks;
  if (blocks == 0) return;
  shade_opaque(tile, pass, scratch.mirrored, blocks);
  draw_blended(tile, pass, scratch.mirrored, blocks);
  for_each_block(blocks, [&](int x, int y) MJGYM_LAMBDA {
    for (int i = 0; i < kBlockSide * kBlockSide; i += kLanes / 4) {
      const int pixel = (y + i / kBlockSide) * kTileSide + x + i % kBlockSide;
      void* samples = scratch.direct.colors + pixel;
      store(samples, add_saturated(load<U>(samples), load<U>(scratch.mirrored.colors + pixel)));
    }
  });
}

inline void draw_colors(const Tile& tile, TileState& state, BlockMask mirror_blocks) {
  const Frame& frame = tile.frame;
  SampleBuffer& buffer = tile.scratch.direct;
  shade_opaque(tile, frame.direct, buffer, state.dirty);
  if (frame.footprints != nullptr) record_footprints(tile, state.dirty);
  add_tied_lights(tile, buffer);
  if (frame.mirror_draw >= 0) {
    const bool reflects =
        has_instances(tile, frame.mirrored.opaque) || has_instances(tile, frame.mirrored.blended);
    if (reflects) mirror_blocks = write_stencil(tile, mirror_blocks);
    state.mirror = (state.mirror & ~state.dirty) | mirror_blocks;
    if (reflects && mirror_blocks != 0) add_reflection(tile, mirror_blocks);
  }
  draw_blended(tile, frame.direct, buffer, state.dirty);
  resolve_colors(tile, buffer, state.dirty);
}

inline void draw_tile(const Frame& frame, int index, Scratch& scratch) {
  const Tile tile{frame, scratch, index, index % frame.tile_columns * frame.tile_side,
                  index / frame.tile_columns * frame.tile_side};
  TileState& state = frame.tiles[index];
  clear_samples(scratch.direct, state.dirty);
  const WrittenBlocks written = rasterize_opaque(tile, frame.direct, scratch.direct, state.dirty);
  switch (frame.output_kind) {
    case OutputKind::kColor:
      draw_colors(tile, state, written.mirror);
      break;
    case OutputKind::kDepth:
      draw_blended(tile, frame.direct, scratch.direct, state.dirty);
      resolve_first_samples(tile, scratch.direct, [&](float z, std::uint32_t) {
        const float range = frame.zfar - frame.znear;
        if (z == 0) return frame.zfar;
        return frame.orthographic ? frame.zfar - z * range
                                  : frame.znear * frame.zfar / (frame.znear + z * range);
      });
      break;
    case OutputKind::kSegmentation:
      resolve_first_samples(tile, scratch.direct, [&](float, std::uint32_t primitive) -> std::int32_t {
        if (primitive == kNoPrimitive) return -1;
        return frame.direct.opaque.items[get_array<std::uint32_t>(scratch.primitive_item)[primitive]]
            .surface->segment;
      });
      break;
  }
}

}  // namespace
}  // namespace mjgym::render::cpu
