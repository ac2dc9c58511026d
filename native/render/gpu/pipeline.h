#pragma once

// The shaders and buffers that draw many frames in one submission. For the device's thread only.

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "render/gpu/asset_heap.h"
#include "render/gpu/encoder.h"
#include "render/gpu/gl_objects.h"

namespace mjgym::render::gpu {

inline constexpr std::size_t kMaxFrameCount = 256;  // per submission

// Totals since the renderer was created, but for the last two.
struct Statistics {
  std::size_t frame_count = 0;  // including those that were drawn again
  std::size_t submission_count = 0;
  std::size_t dispatch_count = 0;
  std::size_t record_bytes = 0;  // uploaded
  std::size_t asset_bytes = 0;   // uploaded
  std::size_t readback_bytes = 0;
  std::size_t device_memory = 0;  // bytes
  std::size_t host_memory = 0;    // bytes that are mapped for transfers
};

// The host's side of one submission. Two alternate, so that one is read while the device fills the other.
struct Transfer {
  Buffer upload{Buffer::Usage::kHostWrite};
  Buffer readback{Buffer::Usage::kHostRead};  // status words, then the frames
  std::unique_ptr<Fence> fence;
  std::size_t frame_count = 0;
  std::size_t triangle_count = 0;
  std::size_t pool_size = 0;
};

class Pipeline {
 public:
  // Throws std::runtime_error if the context lacks what the shaders need.
  Pipeline();

  // Starts drawing as many of the first frames as one submission holds, and returns their number.
  // Throws std::runtime_error if it cannot draw the first.
  std::size_t submit(std::span<EncodedFrame* const> frames, Transfer& transfer);

  // After the transfer's fence: whether the frame is complete. If not, the pipeline has provided what it
  // lacked, and it must be submitted again. Throws std::runtime_error if it cannot be drawn.
  bool check_frame(const EncodedFrame& frame, const Transfer& transfer);

  [[nodiscard]] static std::span<const std::byte> get_output(const EncodedFrame& frame,
                                                             const Transfer& transfer);

  // Without `host_memory`.
  [[nodiscard]] Statistics get_statistics() const;

 private:
  // The order of the bindings in buffers.glsl.
  enum Binding : std::uint8_t { kFrames, kItems, kDraws, kPool, kCells, kPixels, kBindingCount };

  struct Sizes;

  [[nodiscard]] std::size_t count_fitting_frames(std::span<EncodedFrame* const> frames) const;
  void upload_records(std::span<EncodedFrame* const> frames, const Sizes& sizes, Transfer& transfer);
  void dispatch(const ComputeProgram& program, std::size_t x, std::size_t y, std::size_t frame_count);

  std::size_t max_buffer_size_;
  ComputeProgram setup_;
  ComputeProgram draw_;
  ComputeProgram pack_;
  AssetHeap heap_;
  std::array<Buffer, kBindingCount> buffers_;
  std::size_t pool_size_;        // bytes; grows when a submission overflows it
  std::size_t triangle_budget_;  // per submission; shrinks when the largest pool overflows
  Statistics statistics_;
};

}  // namespace mjgym::render::gpu
