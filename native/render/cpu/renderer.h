#pragma once

#include <cstdint>
#include <memory>

#include "render/parallel.h"
#include "render/scene.h"

namespace mjgym::render::cpu {

inline constexpr int kMaxImageSide = 8192;

// The output buffers of a frame. Any of the three may be null. Rows run from the top unless flipped.
struct Target {
  int width = 0;
  int height = 0;
  bool flip_x = false;
  bool flip_y = false;
  std::uint8_t* rgb = nullptr;  // height x width x 3
  float* depth = nullptr;       // height x width: distance along the view axis; zfar where nothing was drawn
  std::int32_t* segmentation = nullptr;  // height x width: Draw::segment at the pixel's centre, or -1
};

// Instruction sets, narrowest first. All give the same bytes.
enum class Simd : std::uint8_t { kBaseline, kAvx2, kAvx512 };

// Returns the widest instruction set that this processor supports.
Simd get_widest_simd();

// Draws one stream of frames, such as one camera of one env. It caches its last colour frame and redraws only
// the damaged blocks, with identical results. That frame is its only state: scratch memory is per thread. One
// call at a time; different renderers may run at once.
class Renderer {
 public:
  // Throws std::invalid_argument if this processor lacks `simd`.
  explicit Renderer(Simd simd = get_widest_simd());
  Renderer(Renderer&&) noexcept;
  Renderer& operator=(Renderer&&) noexcept;
  ~Renderer();

  // Throws std::invalid_argument on a bad size, or a mesh or texture whose array sizes are inconsistent.
  // Geometry with non-finite coordinates is skipped.
  void render(const Scene& scene, const Target& target, const Parallel& parallel);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mjgym::render::cpu
