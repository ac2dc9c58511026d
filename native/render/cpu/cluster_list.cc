#include "render/cpu/cluster_list.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <stdexcept>
#include <string>

namespace mjgym::render::cpu {
namespace {

constexpr std::size_t kMaxCasterInstances = 1 << 24;  // the shadow tracer's indices have 24 bits
constexpr std::size_t kSpareEntries = 32768;
constexpr std::size_t kEntriesPerInstance = 8;

template <class T>
void ensure_size(std::vector<T>& values, std::size_t count) {
  if (values.size() < count) values.resize(count);
}

template <class Visit>
void for_each_cell(const ClusterInstance& instance, int shift, int columns, Visit visit) {
  const std::size_t left = (instance.low & 0xffff) >> shift;
  const std::size_t right = (instance.high & 0xffff) >> shift;
  const std::size_t top = instance.high >> (16 + shift);
  for (std::size_t row = instance.low >> (16 + shift); row <= top; ++row) {
    for (std::size_t column = left; column <= right; ++column) visit(row * columns + column);
  }
}

std::size_t count_entries(std::span<const ClusterInstance> instances, int shift) {
  std::size_t count = 0;
  for (const ClusterInstance& instance : instances) {
    const std::size_t columns = ((instance.high & 0xffff) >> shift) - ((instance.low & 0xffff) >> shift) + 1;
    count += columns * ((instance.high >> (16 + shift)) - (instance.low >> (16 + shift)) + 1);
  }
  return count;
}

}  // namespace

void ClusterList::clear() {
  items_.clear();
  instance_count_ = 0;
}

std::span<const ClusterInstance> ClusterList::add(const Kernels& kernels, const View& view,
                                                  const PreparedDraw& prepared, const RasterState& state) {
  Item& item = items_.emplace_back();
  item.line_width = state.line_width;
  item.writes_depth = state.writes_depth;
  item.draw = prepared.index;
  item.geometry = prepared.geometry;
  item.surface = &prepared.surface;
  last_start_ = instance_count_;
  if (!set_item_transform(view, *prepared.draw, state.cull, item)) return {};

  ensure_size(instances_, instance_count_ + prepared.geometry->cluster_count);
  instance_count_ += kernels.cull(item, static_cast<std::uint32_t>(items_.size() - 1), view.viewport,
                                  instances_.data() + instance_count_);
  return {instances_.data() + last_start_, instance_count_ - last_start_};
}

void ClusterList::remove_last() {
  items_.pop_back();
  instance_count_ = last_start_;
}

void ClusterList::sort_by_depth(int mirror_draw) {
  // 7 exponent bits and 9 mantissa bits of a depth from 0 to 1.
  const auto get_key = [&](const ClusterInstance& instance) -> std::uint32_t {
    const int draw = items_[instance.item].draw;
    if (draw < 0) return 0xffff;
    if (draw == mirror_draw) return 0xfffe;
    return 0xfffd - (std::bit_cast<std::uint32_t>(std::max(instance.nearest, 1e-30F)) >> 14);
  };

  // A radix sort in two passes.
  std::array<std::array<std::uint32_t, 256>, 2> starts{};
  for (const ClusterInstance& instance : std::span(instances_.data(), instance_count_)) {
    const std::uint32_t key = get_key(instance);
    ++starts[0][key & 255];
    ++starts[1][key >> 8 & 255];
  }
  ensure_size(sort_buffer_, instance_count_);
  for (int digit = 0; digit < 2; ++digit) {
    std::exclusive_scan(starts[digit].begin(), starts[digit].end(), starts[digit].begin(), 0U);
    for (const ClusterInstance& instance : std::span(instances_.data(), instance_count_))
      sort_buffer_[starts[digit][get_key(instance) >> 8 * digit & 255]++] = instance;
    std::swap(instances_, sort_buffer_);
  }
}

Bins ClusterList::bin(int shift, int columns, int rows) {
  const std::span<const ClusterInstance> instances(instances_.data(), instance_count_);

  // A counting sort. Counts are stored at cell + 2, so that filling leaves each start offset at its cell's
  // index.
  start_.assign(static_cast<std::size_t>(columns) * rows + 2, 0);
  for (const ClusterInstance& instance : instances)
    for_each_cell(instance, shift, columns, [&](std::size_t cell) { ++start_[cell + 2]; });
  std::partial_sum(start_.begin(), start_.end(), start_.begin());

  ensure_size(entries_, start_.back() + kMaxLanes);
  for (std::uint32_t index = 0; index < instances.size(); ++index) {
    for_each_cell(instances[index], shift, columns,
                  [&](std::size_t cell) { entries_[start_[cell + 1]++] = index; });
  }
  return {items_.data(),
          instances_.data(),
          start_.data(),
          entries_.data(),
          static_cast<int>(items_.size()),
          static_cast<int>(instance_count_),
          shift,
          columns};
}

void ClusterList::bin_casters(int size, int finest_shift, ShadowMap& map) {
  if (instance_count_ > kMaxCasterInstances) {
    throw std::invalid_argument("a light has " + std::to_string(instance_count_) +
                                " shadow-casting clusters; the limit is " +
                                std::to_string(kMaxCasterInstances) + ". Set flags.shadow to false.");
  }
  int shift = finest_shift;
  while (count_entries({instances_.data(), instance_count_}, shift) >
         kSpareEntries + kEntriesPerInstance * instance_count_)
    ++shift;
  const int cells = ((size - 1) >> shift) + 1;
  map.casters = bin(shift, cells, cells);
  const std::size_t count = start_.back();
  for (auto* points : {&low_, &high_, &diagonal_low_, &diagonal_high_, &cell_origin_})
    ensure_size(*points, count + kMaxLanes);
  ensure_size(nearest_, count + kMaxLanes);
  std::uint32_t entry = 0;
  for (int row = 0; row < cells; ++row) {
    for (int column = 0; column < cells; ++column) {
      for (const std::uint32_t end = start_[row * cells + column + 1]; entry < end; ++entry) {
        const ClusterInstance& instance = instances_[entries_[entry]];
        low_[entry] = instance.low;
        high_[entry] = instance.high;
        diagonal_low_[entry] = instance.diagonal_low;
        diagonal_high_[entry] = instance.diagonal_high;
        nearest_[entry] = instance.nearest;
        cell_origin_[entry] = (column | row << 16) << shift | (instance.faces_away ? 0x80000000U : 0);
      }
    }
  }
  map.low = low_.data();
  map.high = high_.data();
  map.diagonal_low = diagonal_low_.data();
  map.diagonal_high = diagonal_high_.data();
  map.nearest = nearest_.data();
  map.cell_origin = cell_origin_.data();
}

}  // namespace mjgym::render::cpu
