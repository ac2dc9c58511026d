#pragma once

// Stage 5: a colour for each fragment, at its pixel's centre.

#include "render/cpu/kernel/lighting.h"
#include "render/cpu/kernel/shadow.h"
#include "render/cpu/kernel/texture.h"

namespace mjgym::render::cpu {
namespace {

// Adds RGBA8 colours as blending does: each channel stops at 255.
template <class V>
MJGYM_INLINE V add_saturated(V a, V b) {
  using Wide = std::uint8_t __attribute__((vector_size(sizeof(U))));
  using Narrow = std::uint8_t __attribute__((vector_size(sizeof(U4))));
  const auto add = [](auto x, auto y) MJGYM_LAMBDA { return as<V>(x + min(y, ~x)); };
  if constexpr (sizeof(V) == sizeof(U)) {
    return add(as<Wide>(a), as<Wide>(b));
  } else {
    return add(as<Narrow>(a), as<Narrow>(b));
  }
}

MJGYM_INLINE U to_byte(F value) { return as<U>(round_to_int(clamp(value, 0, 255))); }
MJGYM_INLINE U to_color(const F3& color) {
  return to_byte(color.x) | to_byte(color.y) << 8 | to_byte(color.z) << 16;
}

// A visible primitive's record offset and textured item.
struct RecordEntry {
  std::uint32_t offset;  // in floats
  std::uint32_t item;    // or kNoPrimitive where it has no texture
};

// A counting sort of primitive indices, so that each item's triangles fill whole vectors.
MJGYM_INLINE std::uint32_t* sort_by_item(Scratch& scratch, const std::uint32_t* primitives,
                                         std::uint32_t count, int item_count) {
  const auto* items = get_array<std::uint32_t>(scratch.primitive_item);
  auto* starts = reserve<std::uint32_t>(scratch.item_starts, item_count + 1);
  auto* sorted = reserve<std::uint32_t>(scratch.sorted_visible, count);
  __builtin_memset(starts, 0, (item_count + 1) * sizeof(std::uint32_t));
  for (std::uint32_t index = 0; index < count; ++index) ++starts[items[primitives[index]] + 1];
  for (int item = 0; item < item_count; ++item) starts[item + 1] += starts[item];
  for (std::uint32_t index = 0; index < count; ++index)
    sorted[starts[items[primitives[index]]]++] = primitives[index];
  return sorted;
}

// Lights the primitives that have fragments.
inline void write_records(const Tile& tile, const Pass& pass, const Bins& bins, int shadow_count) {
  Scratch& scratch = tile.scratch;
  const std::uint32_t primitive_count = scratch.primitive_count;
  auto* entries = reserve<RecordEntry>(scratch.primitive_record, primitive_count);
  auto* visible = reserve<std::uint32_t>(scratch.visible, primitive_count + kLanes);

  // Marks them, then compacts their indices in place.
  __builtin_memset(visible, 0, (primitive_count + kLanes) * sizeof(std::uint32_t));
  const auto* fragments = get_array<std::uint32_t>(scratch.fragment_primitive);
  for (std::uint32_t index = 0, count = scratch.fragment_count; index < count; ++index)
    visible[fragments[index]] = 1;
  std::uint32_t count = 0;
  for (std::uint32_t first = 0; first < primitive_count; first += kLanes) {
    const Mask marked = ~equal(load<U>(visible + first), U{});
    store_compressed(visible + count, marked, as<U>(get_lane_indices()) + first);
    count += count_lanes(marked);
  }

  const std::uint32_t stride = kGroupFloats * (kShadowGroup + count_extra_groups(tile.frame, shadow_count));
  auto* records = reserve<float>(scratch.records, std::size_t{count + kLanes} * stride);
  const auto* items = get_array<std::uint32_t>(scratch.primitive_item);
  const auto* triangles = get_array<std::uint32_t>(scratch.primitive_triangle);
  visible = sort_by_item(scratch, visible, count, bins.item_count);
  for (std::uint32_t begin = 0, end = 0; begin < count; begin = end) {
    const std::uint32_t index = items[visible[begin]];
    const Item& item = bins.items[index];
    const std::uint32_t textured = item.surface->sampler != nullptr ? index : kNoPrimitive;
    for (; end < count && items[visible[end]] == index; ++end) {
      entries[visible[end]] = {end * stride, textured};
      visible[end] = triangles[visible[end]];
      const Corner* corners = item.geometry->corners + std::size_t{3} * (visible[end] % (1U << kEdgeShift));
      __builtin_prefetch(corners);
      __builtin_prefetch(corners + 2);
    }
    const RecordWriter writer(tile, pass, item, shadow_count, &bins == &pass.blended);
    for (std::uint32_t first = begin; first < end; first += kLanes) {
      alignas(64) std::uint32_t batch[kLanes];
      store(batch, select(mask_first_lanes(static_cast<int>(end - first)), load<U>(visible + first),
                          splat(visible[first])));
      writer.write(batch, records + std::size_t{first} * stride, stride);
    }
  }
}

// A vector of fragments, with their records.
class Packet {
 public:
  MJGYM_INLINE void find_records(const Scratch& scratch, std::uint32_t first) {
    const U position = load<U>(get_array<std::uint32_t>(scratch.fragment_position) + first);
    x = to_float(as<I>(position % kTileSide)) + 0.5F;
    y = to_float(as<I>((position >> kPositionYShift) % kTileSide)) + 0.5F;

    records_ = get_array<float>(scratch.records);
    const auto* primitives = get_array<std::uint32_t>(scratch.fragment_primitive) + first;
    const auto* entries = get_array<RecordEntry>(scratch.primitive_record);
    uniform_ = all(equal(load<U>(primitives), splat(primitives[0])));
    if (uniform_) {
      offsets_[0] = entries[primitives[0]].offset;
      items = splat(entries[primitives[0]].item);
    } else {
      const Fields fields =
          read_fields([&](int lane) MJGYM_LAMBDA { return load<F4>(entries + primitives[lane]); });
      store(offsets_, fields.values[0]);
      items = as<U>(fields.values[1]);
    }
  }

  struct Group {
    Fields value, ddx, ddy;  // all still divided by w
  };

  [[nodiscard]] MJGYM_INLINE Group interpolate_group(int index) const {
    const float* first = records_ + index * kGroupFloats;
    Fields parts[3];
    if (uniform_) {
      MJGYM_UNROLL
      for (int value = 0; value < kGroupFloats; ++value)
        parts[value / 4].values[value % 4] = splat(first[offsets_[0] + value]);
    } else {
      MJGYM_UNROLL
      for (int part = 0; part < 3; ++part) {
        parts[part] =
            read_fields([&](int lane) MJGYM_LAMBDA { return load<F4>(first + offsets_[lane] + 4 * part); });
      }
    }
    MJGYM_UNROLL
    for (int field = 0; field < 4; ++field)
      parts[2].values[field] += parts[0].values[field] * x + parts[1].values[field] * y;
    return {parts[2], parts[0], parts[1]};
  }

  F x, y, w;
  U items;
  F3 color;  // divided by w
  TexturePoints points;
  U texels;
  F3 scale;  // from a colour divided by w to bytes: texture and fog included

 private:
  std::uint32_t offsets_[kLanes];
  const float* records_;
  bool uniform_;
};

MJGYM_INLINE F3 get_xyz(const Fields& fields) {
  return {fields.values[0], fields.values[1], fields.values[2]};
}
MJGYM_INLINE F get_channel(U colors, int index) { return to_float(as<I>(colors >> (8 * index) & 255)); }

// The length of a shadow's row in Scratch::fragment_texel and the parallel arrays.
MJGYM_INLINE std::size_t get_shadow_stride(const Scratch& scratch) {
  return (scratch.fragment_count | (kMaxLanes - 1)) + 1;
}

enum class Lights : std::uint8_t {
  kAll,       // and alpha, for blending
  kShadowed,  // those with a shadow are added where unoccluded
  kShadowedOnly,
};

// Works in short loops over a few packets. One long dependency chain per packet would stall the processor.
class Shader {
 public:
  Shader(const Tile& tile, const Pass& pass, const Bins& bins, Lights lights)
      : tile_(tile),
        frame_(tile.frame),
        scratch_(tile.scratch),
        pass_(pass),
        bins_(bins),
        lights_(lights),
        shadow_count_(lights == Lights::kAll ? 0 : pass.shadow_count) {}

  // Fills Scratch::fragment_color, and Scratch::fragment_texel for each shadow. There must be a fragment.
  void shade() {
    const std::uint32_t count = scratch_.fragment_count;
    write_records(tile_, pass_, bins_, shadow_count_);

    // The last packet is padded with copies of the last fragment.
    auto* positions = get_array<std::uint32_t>(scratch_.fragment_position);
    auto* primitives = get_array<std::uint32_t>(scratch_.fragment_primitive);
    store(positions + count, splat(positions[count - 1]));
    store(primitives + count, splat(primitives[count - 1]));
    const std::size_t stride = get_shadow_stride(scratch_);
    auto* colors = reserve<std::uint32_t>(scratch_.fragment_color, count);
    auto* texels = reserve<PackedPoint>(scratch_.fragment_texel, stride * shadow_count_);
    auto* depths = reserve<float>(scratch_.fragment_depth, stride * shadow_count_);
    auto* contributions = reserve<std::uint32_t>(scratch_.fragment_light, stride * shadow_count_);

    for (std::uint32_t first = 0; first < count; first += kPackets * kLanes) {
      packet_count_ = min(kPackets, (count - first + kLanes - 1) / kLanes);
      for (std::uint32_t index = 0; index < packet_count_; ++index)
        packets_[index].find_records(scratch_, first + index * kLanes);
      for (std::uint32_t index = 0; index < packet_count_; ++index) interpolate(packets_[index]);
      read_textures();
      for (std::uint32_t index = 0; index < packet_count_; ++index)
        store(colors + first + index * kLanes, compute_base_color(packets_[index]));
      for (int shadow = 0; shadow < shadow_count_; ++shadow) {
        for (std::uint32_t index = 0; index < packet_count_; ++index) {
          const std::size_t offset = shadow * stride + first + index * kLanes;
          compute_shadow_lookup(packets_[index], shadow, texels + offset, depths + offset,
                                contributions + offset);
        }
      }
    }

    for (int shadow = 0; shadow < shadow_count_; ++shadow) {
      const std::size_t row = shadow * stride;
      ShadowTracer(frame_, shadow, scratch_).trace({texels + row, depths + row, contributions + row, count});
      for (std::uint32_t first = 0; first < count; first += kLanes) {
        store(colors + first, add_saturated(load<U>(colors + first), load<U>(contributions + row + first)));
      }
    }
  }

 private:
  static constexpr std::uint32_t kPackets = 8;

  // One texture in one packet.
  struct Read {
    TextureRead taps;
    Mask lanes;
    U* texels;
  };

  static MJGYM_INLINE void interpolate(Packet& packet) {
    const Packet::Group base = packet.interpolate_group(kColorGroup);
    const F w = 1.0F / base.value.values[3];
    packet.w = w;
    packet.color = get_xyz(base.value);
    packet.texels = splat(0xffffffffU);
    if (all(equal(packet.items, splat(kNoPrimitive)))) return;
    const Packet::Group group = packet.interpolate_group(kTextureGroup);
    const F3 uv = get_xyz(group.value) * w;
    packet.points = {uv, (get_xyz(group.ddx) - uv * base.ddx.values[3]) * w,
                     (get_xyz(group.ddy) - uv * base.ddy.values[3]) * w};
  }

  MJGYM_INLINE void read_textures() {
    Read* const reads = reserve<Read>(scratch_.texture_reads, kPackets * kLanes);
    Read* end = reads;
    for (std::uint32_t index = 0; index < packet_count_; ++index) {
      Packet& packet = packets_[index];
      for (unsigned remaining = to_bits(~equal(packet.items, splat(kNoPrimitive))); remaining != 0; ++end) {
        const std::uint32_t item = packet.items[find_lowest_bit(remaining)];
        const Mask same = equal(packet.items, splat(item));
        remaining &= ~to_bits(same);
        end->lanes = same;
        end->texels = &packet.texels;
        compute_taps(*bins_.items[item].surface->sampler, packet.points, same, end->taps);
      }
    }
    for (const Read* read = reads; read != end; ++read) prefetch_texels(read->taps);
    for (const Read* read = reads; read != end; ++read)
      store_masked(read->texels, read->lanes, sample_trilinear(read->taps));
  }

  [[nodiscard]] MJGYM_INLINE U compute_base_color(Packet& packet) const {
    F3 scale =
        F3{get_channel(packet.texels, 0), get_channel(packet.texels, 1), get_channel(packet.texels, 2)} *
        packet.w;
    F3 fog{};
    if (frame_.fog) {
      const F depth = frame_.orthographic ? packet.interpolate_group(kShadowGroup).value.values[3] : packet.w;
      const F fog_factor = clamp((frame_.fog_end - abs(depth)) * frame_.fog_scale, 0, 1);
      scale = scale * fog_factor;
      fog = splat3(frame_.fog_color) * (255.0F - 255.0F * fog_factor);
    }
    packet.scale = scale;
    if (lights_ == Lights::kShadowedOnly) return U{};
    const U color = to_color(packet.color * scale + fog);
    if (lights_ == Lights::kShadowed) return color;
    return color | to_byte(packet.interpolate_group(kTextureGroup).value.values[3] * packet.w *
                           get_channel(packet.texels, 3))
                       << 24;
  }

  // Computes a light's contribution, and the shadow-map texel and depth that gate it.
  MJGYM_INLINE void compute_shadow_lookup(const Packet& packet, int shadow, PackedPoint* texels,
                                          float* depths, std::uint32_t* contributions) const {
    const Fields light = packet.interpolate_group(kShadowGroup + shadow).value;
    const Mask fails_alpha_test = less(as<I>(packet.texels >> 24), splat(253));
    const U color = select(fails_alpha_test, U{}, to_color(get_xyz(light) * packet.scale));
    store(contributions, color);

    const ShadowMap& map = frame_.shadows[shadow];
    const F w = packet.w;
    const F3 pixel{(packet.x + static_cast<float>(tile_.x)) * w, (packet.y + static_cast<float>(tile_.y)) * w,
                   w};
    const F depth = frame_.orthographic ? light.values[3] : w;
    const auto transform_row = [&](int index) MJGYM_LAMBDA {
      const float* m = map.from_pixel[index];
      return dot(m, pixel) + (m[3] * depth + m[4]);
    };
    F3 light_position{transform_row(0), transform_row(1), transform_row(2)};
    if (map.perspective) light_position = light_position * (1.0F / transform_row(3));

    // The map's border is empty, and all that lies outside reads the border.
    const auto end = static_cast<float>(map.viewport.right + 1);
    const F x = clamp(light_position.x, 0, end);
    const F y = clamp(light_position.y, 0, end);
    const Mask active = ~equal(color, U{}) & less_equal(splat(1.0F), min(x, y)) & less(max(x, y), splat(end));
    store(texels, select(active, as<U>(truncate(x) | truncate(y) << 16), U{}));
    store(depths, select(active, max(light_position.z, splat(map.viewport.far_z)), splat(kInfinity)));
  }

  Packet packets_[kPackets];
  std::uint32_t packet_count_ = 0;
  const Tile& tile_;
  const Frame& frame_;
  Scratch& scratch_;
  const Pass& pass_;
  const Bins& bins_;
  Lights lights_;
  int shadow_count_;
};

}  // namespace
}  // namespace mjgym::render::cpu
