#include "render/cpu/renderer.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "render/cpu/frame_cache.h"
#include "render/cpu/plan.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace mjgym::render::cpu {
namespace {

#if defined(__x86_64__)

Simd detect_simd() {
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  const auto has_bits = [](unsigned flags, unsigned required) { return (flags & required) == required; };
  if (__get_cpuid(1, &a, &b, &c, &d) == 0 || !has_bits(c, bit_OSXSAVE | bit_AVX | bit_FMA))
    return Simd::kBaseline;
  unsigned saved_state = 0;  // the registers that the operating system saves on a context switch
  asm("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0 || !has_bits(saved_state, 0x06) ||
      !has_bits(b, bit_AVX2 | bit_BMI | bit_BMI2)) {
    return Simd::kBaseline;
  }
  return has_bits(saved_state, 0xe6) && has_bits(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)
             ? Simd::kAvx512
             : Simd::kAvx2;
}

const Kernels& select_kernels(Simd simd) {
  if (simd == Simd::kAvx512) return kAvx512Kernels;
  return simd == Simd::kAvx2 ? kAvx2Kernels : kBaselineKernels;
}

#else

Simd detect_simd() { return Simd::kBaseline; }
const Kernels& select_kernels(Simd /*simd*/) { return kBaselineKernels; }

#endif

// Leases one of this thread's planners. Frames nest: a thread that waits for its tiles may start another.
class PlannerLease {
 public:
  PlannerLease() {
    if (depth == planners.size()) planners.push_back(std::make_unique<FramePlanner>());
    planner_ = planners[depth++].get();
  }
  PlannerLease(const PlannerLease&) = delete;
  PlannerLease& operator=(const PlannerLease&) = delete;
  ~PlannerLease() { --depth; }

  FramePlanner* operator->() const { return planner_; }

 private:
  static inline thread_local std::vector<std::unique_ptr<FramePlanner>> planners;
  static inline thread_local std::size_t depth = 0;
  FramePlanner* planner_;
};

void bind_output(Frame& frame, const Target& target, void* pixels, std::ptrdiff_t pixel_size) {
  const std::ptrdiff_t row_size = pixel_size * target.width;
  frame.step_x = target.flip_x ? -pixel_size : pixel_size;
  frame.step_y = target.flip_y ? row_size : -row_size;
  frame.origin = static_cast<std::byte*>(pixels) + (target.flip_x ? row_size - pixel_size : 0) +
                 (target.flip_y ? 0 : row_size * (target.height - 1));
}

// In row-major order, so that a thread's next tile finds the last one's shadow casters in its cache.
void draw_tiles(const Kernels& kernels, const Frame& frame, int tile_count, const Parallel& parallel) {
  std::vector<int> order;
  for (int tile = 0; tile < tile_count; ++tile) {
    if (frame.tiles[tile].dirty != 0) order.push_back(tile);
  }
  parallel.for_each(static_cast<int>(order.size()),
                    [&](int index) { kernels.draw_tile(frame, order[index], get_thread_scratch()); });
}

}  // namespace

Simd get_widest_simd() {
  static const Simd widest = detect_simd();
  return widest;
}

struct Renderer::State {
  const Kernels& kernels;
  FrameCache cache;

  void draw_uncached(const Scene& scene, const Target& target, OutputKind output_kind, void* pixels,
                     std::ptrdiff_t pixel_size, const Parallel& parallel) const {
    const PlannerLease planner;
    Frame& frame =
        planner->plan_frame(kernels, scene, nullptr, output_kind, target.width, target.height, parallel);
    std::vector<TileState> tiles(planner->get_tile_count());
    for (int tile = 0; tile < planner->get_tile_count(); ++tile)
      tiles[tile].dirty = planner->get_all_blocks(tile);
    frame.tiles = tiles.data();
    bind_output(frame, target, pixels, pixel_size);
    draw_tiles(kernels, frame, planner->get_tile_count(), parallel);
  }

  void draw_colors(const Scene& scene, const Target& target, const Parallel& parallel) {
    const FrameCache::Mode mode = cache.begin_frame(scene, target);
    if (mode == FrameCache::Mode::kNone) {
      draw_uncached(scene, target, OutputKind::kColor, target.rgb, 3, parallel);
      return;
    }

    if (mode == FrameCache::Mode::kUnchanged) {
      std::ranges::copy(cache.rgb, target.rgb);
      return;
    }

    const bool incremental = mode == FrameCache::Mode::kIncremental;
    const PreviousFrame previous{cache.get_draws(), cache.coverage};
    const PlannerLease planner;
    Frame& frame = planner->plan_frame(kernels, scene, incremental ? &previous : nullptr, OutputKind::kColor,
                                       target.width, target.height, parallel);
    planner->update_coverage(cache.coverage);
    cache.rgb.resize(std::size_t{3} * target.width * target.height);
    cache.tiles.resize(planner->get_tile_count());
    cache.footprints.resize(std::size_t{64} * planner->get_tile_count() * frame.direct.shadow_count);
    frame.tiles = cache.tiles.data();
    frame.footprints = cache.footprints.data();
    for (int tile = 0; tile < planner->get_tile_count(); ++tile) {
      frame.tiles[tile].dirty =
          incremental ? planner->get_damaged_blocks(tile) : planner->get_all_blocks(tile);
    }
    bind_output(frame, target, cache.rgb.data(), 3);
    draw_tiles(kernels, frame, planner->get_tile_count(), parallel);
    cache.commit_frame(scene);
    std::ranges::copy(cache.rgb, target.rgb);
  }
};

Renderer::Renderer(Simd simd) {
  if (simd > get_widest_simd())
    throw std::invalid_argument("this processor does not support the instruction set in `simd`");
  state_ = std::make_unique<State>(State{select_kernels(simd), {}});
}

Renderer::Renderer(Renderer&&) noexcept = default;
Renderer& Renderer::operator=(Renderer&&) noexcept = default;
Renderer::~Renderer() = default;

void Renderer::render(const Scene& scene, const Target& target, const Parallel& parallel) {
  if (std::min(target.width, target.height) < 1 || std::max(target.width, target.height) > kMaxImageSide) {
    throw std::invalid_argument("width and height must be from 1 to " + std::to_string(kMaxImageSide) +
                                " pixels; got " + std::to_string(target.width) + " x " +
                                std::to_string(target.height));
  }
  if (target.rgb != nullptr) state_->draw_colors(scene, target, parallel);
  if (target.depth != nullptr)
    state_->draw_uncached(scene, target, OutputKind::kDepth, target.depth, sizeof(float), parallel);
  if (target.segmentation != nullptr) {
    state_->draw_uncached(scene, target, OutputKind::kSegmentation, target.segmentation, sizeof(std::int32_t),
                          parallel);
  }
}

}  // namespace mjgym::render::cpu
