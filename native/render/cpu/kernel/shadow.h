#pragma once

// Shadows without a shadow map. A frame reads a tiny share of a map's 16 million texels, so each texel that
// is read is tested against the triangles that would have been drawn there. The result equals the map's.
//
// A group of nearby texels culls the cluster instances of its cells by their bounds, then their triangles,
// and tests the rest. Each step fills a list for the next over many groups: per group, its latency and its
// mispredicted branches would dominate.

#include "render/cpu/kernel/casters.h"

namespace mjgym::render::cpu {
namespace {

// The lookups of a tile's fragments in one map. All are readable up to a whole vector.
struct ShadowLookups {
  const PackedPoint* texels;  // 0 where there is nothing to look up
  const float* depths;        // infinite there
  std::uint32_t* lights;      // the light's contribution; cleared where it is occluded
  std::uint32_t count;
};

class ShadowTracer {
 public:
  ShadowTracer(const Frame& frame, int shadow, Scratch& scratch)
      : map_(frame.shadows[shadow]), cache_(scratch.casters), clipped_(scratch.clipped_triangles) {
    if (cache_.serial != frame.serial) {
      cache_.serial = frame.serial;
      clear_cache();
    }
    entries_ = reserve<CasterCache::Entry>(cache_.entries[shadow], map_.casters.instance_count);
    blocks_ = reserve<CasterBlock>(cache_.blocks, kCacheBlocks + kMaxBlocksPerInstance);
  }

  void trace(const ShadowLookups& lookups) {
    for (std::uint32_t first = 0; first < lookups.count;) {
      group_count_ = 0;
      for (; first < lookups.count && group_count_ + kSpan <= kMaxGroups; first += kSpan)
        form_groups(lookups, first);
      for (std::uint32_t index = 0; index < group_count_; ++index) compute_bounds(groups_[index]);
      test_deferred_instances(find_instances());
      for (const Group* group = groups_; group != groups_ + group_count_; ++group) {
        MJGYM_UNROLL
        for (int part = 0; part < kSpanVectors; ++part)
          store_masked(group->lights + part * kLanes, to_mask((group->lanes ^ group->lit) >> part * kLanes),
                       U{});
      }
    }
  }

 private:
  static constexpr std::uint32_t kCacheBlocks = (2 << 20) / sizeof(CasterBlock);

  static constexpr std::uint32_t kMaxBlocksPerInstance = ClippedTriangles::kCapacity / kClusterTriangles + 2;

  // A group is the lookups among kSpan consecutive ones that are close together. Where casters are dense, a
  // wide group would meet more triangles than its parts do.
  static constexpr std::uint32_t kSpan = kMaxLanes;
  static constexpr int kSpanVectors = kSpan / kLanes;
  static constexpr std::uint32_t kMaxSparseInstances = 16;  // in one cell
  static constexpr int kDenseRadius = 16;                   // texels

  // Every list entry has its group in the top byte. Below it is an instance's index, or the offset of a block
  // or
  // of a triangle in the cache, in 4-byte words.
  static constexpr int kGroupShift = 24;
  static constexpr std::uint32_t kValueMask = (1U << kGroupShift) - 1;
  static constexpr std::uint32_t kMaxGroups = 64;
  static constexpr std::uint32_t kListSize = 256;

  struct Group {
    Queries queries[kSpanVectors];  // the depth is infinite in lanes of other groups
    unsigned lanes, lit;            // its lookups, and those that nothing has occluded yet
    PackedPoint octagon[4];         // with `depth`, the fields of TexelBounds
    float depth;
    std::uint32_t triangles_end;
    std::uint32_t* lights;
  };

  void clear_cache() {
    ++cache_.epoch;
    cache_.used = 0;
  }

  MJGYM_INLINE void form_groups(const ShadowLookups& lookups, std::uint32_t first) {
    const Bins& bins = map_.casters;
    Queries queries[kSpanVectors];
    unsigned remaining = 0;
    MJGYM_UNROLL
    for (int part = 0; part < kSpanVectors; ++part) {
      const std::uint32_t offset = first + part * kLanes;
      const U texel = load<U>(lookups.texels + offset);
      queries[part] = {texel, to_diagonal(texel), to_float(as<I>(texel & 0xffff)),
                       to_float(as<I>(texel >> 16)), load<F>(lookups.depths + offset)};
      remaining |= to_bits(less(queries[part].depth, splat(kInfinity)) &
                           mask_first_lanes(static_cast<int>(lookups.count - offset)))
                   << part * kLanes;
    }
    while (remaining != 0) {
      const PackedPoint center = lookups.texels[first + find_lowest_bit(remaining)];
      const std::uint32_t x = center & 0xffff;
      const std::uint32_t y = center >> 16;
      const std::uint32_t* start = bins.start + (y >> bins.shift) * bins.columns + (x >> bins.shift);
      const int cell_side = 1 << bins.shift;
      const F radius = to_float(
          splat(start[1] - start[0] <= kMaxSparseInstances ? cell_side : min(kDenseRadius, cell_side)));
      Group& group = groups_[group_count_++];
      group.lights = lookups.lights + first;
      const unsigned unassigned = remaining;
      MJGYM_UNROLL
      for (int part = 0; part < kSpanVectors; ++part) {
        const Queries& q = queries[part];
        const F distance = max(abs(q.x - static_cast<float>(x)), abs(q.y - static_cast<float>(y)));
        const Mask selected = to_mask(remaining >> part * kLanes) & less_equal(distance, radius);
        remaining &= ~(to_bits(selected) << part * kLanes);
        group.queries[part] = {q.texel, q.diagonal, q.x, q.y, select(selected, q.depth, splat(kInfinity))};
      }
      group.lanes = group.lit = unassigned ^ remaining;
    }
  }

  static MJGYM_INLINE void compute_bounds(Group& group) {
    const U max_texel = splat(kMaxPoint);
    U minima[4] = {max_texel, max_texel, max_texel, max_texel};  // upper bounds are complemented
    F depth = splat(kInfinity);
    MJGYM_UNROLL
    for (const Queries& q : group.queries) {
      const U unused = select(less(q.depth, splat(kInfinity)), U{}, max_texel);
      const U values[4] = {q.texel, q.texel ^ max_texel, q.diagonal, q.diagonal ^ max_texel};
      MJGYM_UNROLL
      for (int index = 0; index < 4; ++index)
        minima[index] = min_point(minima[index], values[index] | unused);
      depth = min(depth, q.depth);
    }
    const auto [rows] = transpose(as<F>(minima[0]), as<F>(minima[1]), as<F>(minima[2]), as<F>(minima[3]));
    const U reduced = reduce<kLanes / 2, 4>(
        min_point(min_point(as<U>(rows[0]), as<U>(rows[1])), min_point(as<U>(rows[2]), as<U>(rows[3]))),
        [](U a, U b) MJGYM_LAMBDA { return min_point(a, b); });
    store(group.octagon, load<U4>(&reduced) ^ U4{0, kMaxPoint, 0, kMaxPoint});
    group.depth = reduce_min(depth)[0];
  }

  // Tests each group against its instances that face the light. Lists the others in deferred_instances, and
  // returns their count: a closed mesh's near side already occludes most of what its far side would.
  __attribute__((noinline)) std::uint32_t find_instances() {
    const ShadowMap map = map_;  // a copy, so that its pointers stay in registers
    const Bins& bins = map.casters;
    const U cell_bits = splat((0x7fffU >> bins.shift << bins.shift) * 0x10001);
    std::uint32_t instances[kListSize + kLanes];
    std::uint32_t deferred_count = 0;
    std::uint32_t count = 0;
    for (std::uint32_t group = 0; group < group_count_; ++group) {
      const auto bounds = splat_fields<TexelBounds>(groups_[group].octagon, sizeof(PackedPoint));
      const PackedPoint low = groups_[group].octagon[0];
      const PackedPoint high = groups_[group].octagon[1];
      for (std::uint32_t row = low >> 16 >> bins.shift; row <= high >> 16 >> bins.shift; ++row) {
        const std::uint32_t* starts = bins.start + std::size_t{row} * bins.columns;
        const std::uint32_t end = starts[((high & 0xffff) >> bins.shift) + 1];
        const std::uint32_t begin = starts[(low & 0xffff) >> bins.shift];
        auto* deferred = reserve<std::uint32_t>(cache_.deferred_instances, deferred_count + end - begin);
        for (std::uint32_t first = begin; first < end; first += kLanes) {
          const TexelBounds casters{load<U>(map.low + first), load<U>(map.high + first),
                                    load<U>(map.diagonal_low + first), load<U>(map.diagonal_high + first),
                                    load<F>(map.nearest + first)};
          // An instance in several cells counts in the one where its overlap with the group starts.
          const U cell_origin = load<U>(map.cell_origin + first);
          const U cell_offset = max_point(casters.low, bounds.low) ^ cell_origin;
          const Mask overlapping = mask_first_lanes(static_cast<int>(end - first)) &
                                   may_occlude(casters, bounds) & disjoint(cell_offset, cell_bits);
          const U entries = load<U>(bins.entries + first) | group << kGroupShift;
          const Mask faces_light = is_non_negative(as<I>(cell_origin));
          store_compressed(instances + count, overlapping & faces_light, entries);
          count += count_lanes(overlapping & faces_light);
          store_compressed(deferred + deferred_count, overlapping & ~faces_light, entries);
          deferred_count += count_lanes(overlapping & ~faces_light);
          if (count < kListSize) continue;
          find_blocks(instances, count);
          count = 0;
        }
      }
    }
    find_blocks(instances, count);
    return deferred_count;
  }

  __attribute__((noinline)) void test_deferred_instances(std::uint32_t count) {
    if (count == 0) return;
    for (Group* group = groups_; group != groups_ + group_count_; ++group) {
      if (group->lit == group->lanes || group->lit == 0) continue;
      for (int part = 0; part < kSpanVectors; ++part) {
        F& depth = group->queries[part].depth;
        depth = select(to_mask(group->lit >> part * kLanes), depth, splat(kInfinity));
      }
      compute_bounds(*group);
    }
    auto* instances = get_array<std::uint32_t>(cache_.deferred_instances);
    std::uint32_t remaining = 0;
    for (std::uint32_t index = 0; index < count; ++index) {
      const std::uint32_t entry = instances[index];
      instances[remaining] = entry;
      remaining += groups_[entry >> kGroupShift].lit != 0 ? 1 : 0;
    }
    find_blocks(instances, remaining);
  }

  __attribute__((noinline)) void find_blocks(const std::uint32_t* instances, std::uint32_t instance_count) {
    std::uint32_t blocks[kListSize + kMaxBlocksPerInstance];

    for (std::uint32_t index = 0; index < instance_count;) {
      if (cache_.used > kCacheBlocks) clear_cache();
      const std::uint64_t epoch = cache_.epoch;
      std::uint32_t count = 0;
      for (; index < instance_count && count < kListSize; ++index) {
        const CasterCache::Entry& entry = entries_[instances[index] & kValueMask];
        if (entry.epoch != epoch) {
          if (cache_.used > kCacheBlocks) break;
          cache_instance(instances[index] & kValueMask);
        }
        const std::uint32_t first = (instances[index] & ~kValueMask) | entry.first * kBlockSize;
        blocks[count] = first;
        for (std::uint32_t block = 1; block < entry.count; ++block)
          blocks[count + block] = first + block * kBlockSize;
        count += entry.count;
      }
      find_triangles(blocks, count);
    }
  }

  __attribute__((noinline)) void find_triangles(std::uint32_t* blocks, std::uint32_t block_count) {
    const auto* base = reinterpret_cast<const std::uint32_t*>(blocks_);
    std::uint64_t masks[kListSize + kMaxBlocksPerInstance];
    for (std::uint32_t index = 0; index < block_count; ++index) {
      const auto* block = reinterpret_cast<const CasterBlock*>(base + (blocks[index] & kValueMask));
      masks[index] = block->cull(
          splat_fields<TexelBounds>(groups_[blocks[index] >> kGroupShift].octagon, sizeof(PackedPoint)));
    }
    std::uint32_t count = 0;
    for (std::uint32_t index = 0; index < block_count; ++index) {
      const std::uint64_t mask = masks[index];
      masks[count] = mask;
      blocks[count] = blocks[index];
      count += mask != 0 ? 1 : 0;
    }
    std::uint32_t triangles[(kListSize + kMaxBlocksPerInstance) * kClusterTriangles + kMaxLanes];
    std::uint32_t* end = triangles;
    for (std::uint32_t index = 0; index < count; ++index) {
      end = append_bit_indices(end, masks[index], blocks[index]);
      groups_[blocks[index] >> kGroupShift].triangles_end = static_cast<std::uint32_t>(end - triangles);
    }

    test_triangles(triangles, static_cast<std::uint32_t>(end - triangles));
  }

  MJGYM_INLINE void test_triangles(const std::uint32_t* triangles, std::uint32_t count) {
    const auto* base = reinterpret_cast<const std::uint32_t*>(blocks_);
    for (std::uint32_t index = 0; index < count;) {
      Group& group = groups_[triangles[index] >> kGroupShift];
      const std::uint32_t end = group.triangles_end;
      unsigned lit = group.lit;
      for (; index < end && lit != 0; ++index) {
        const std::uint32_t* fields = base + (triangles[index] & kValueMask);
        const auto caster = splat_fields<Casters>(fields, sizeof(CasterBlock::fields[0]));
        unsigned covered = 0;
        MJGYM_UNROLL
        for (int part = 0; part < kSpanVectors; ++part)
          covered |= to_bits(occludes(caster, group.queries[part])) << part * kLanes;
        if ((covered & lit) == 0) continue;

        // Repeats the culling test for each query, so that its result does not depend on its group.
        const auto bounds = splat_fields<TexelBounds>(fields, sizeof(CasterBlock::fields[0]));
        unsigned within = 0;
        MJGYM_UNROLL
        for (int part = 0; part < kSpanVectors; ++part) {
          const Queries& q = group.queries[part];
          within |= to_bits(may_occlude(bounds, {q.texel, q.texel, q.diagonal, q.diagonal, q.depth}))
                    << part * kLanes;
        }
        lit &= ~(covered & within);
      }
      index = end;
      group.lit = lit;
    }
  }

  __attribute__((noinline)) void cache_instance(std::uint32_t index) {
    const ClusterInstance& instance = map_.casters.instances[index];
    const Item& item = map_.casters.items[instance.item];
    const Cluster& cluster = item.geometry->clusters[instance.cluster];

    const float middle = static_cast<float>(map_.viewport.right) / 2;
    const ClipVolume volume{middle, middle, middle + 2048, map_.viewport.near_z, false};
    const TexelBounds limits{splat(instance.low), splat(instance.high), splat(instance.diagonal_low),
                             splat(instance.diagonal_high), splat(instance.nearest)};
    const std::uint32_t first_block = cache_.used;
    ScreenVertices vertices;
    if (const std::uint64_t unclipped = project_cluster(item, cluster, map_.viewport, volume, vertices,
                                                        clipped_, [](int, F, F) MJGYM_LAMBDA {})) {
      CasterBlock& block = blocks_[cache_.used++];
      block.clear();
      for (int first = 0, count = cluster.count; first < count; first += kLanes) {
        ScreenTriangles triangles = gather_triangles(vertices, [&](int corner, int lane) MJGYM_LAMBDA {
          return cluster.corners[corner][first + lane];
        });
        triangles.active = to_mask(static_cast<unsigned>(unclipped >> first));
        block.store_casters(first, set_up_casters(triangles, limits, true));
      }
    }
    for (int first = 0; first < clipped_.count; first += kLanes) {
      if (first % kClusterTriangles == 0) blocks_[cache_.used++].clear();
      blocks_[cache_.used - 1].store_casters(
          first % kClusterTriangles,
          set_up_casters(load_clipped_triangles(clipped_, first), limits, item.line_width == 0));
    }
    entries_[index] = {first_block, cache_.used - first_block, cache_.epoch};
  }

  static constexpr std::uint32_t kBlockSize = sizeof(CasterBlock) / sizeof(std::uint32_t);

  Group groups_[kMaxGroups];
  std::uint32_t group_count_ = 0;
  const ShadowMap& map_;
  CasterCache& cache_;
  ClippedTriangles& clipped_;
  CasterCache::Entry* entries_;
  CasterBlock* blocks_;
};

}  // namespace
}  // namespace mjgym::render::cpu
