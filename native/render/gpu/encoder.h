#pragma once

// Turns a scene into the shaders' records. It makes no OpenGL call, so any thread may run it.

#include <cstddef>
#include <vector>

#include "render/gpu/records.h"
#include "render/scene.h"

namespace mjgym::render::gpu {

// Rows run from the top unless flipped.
struct OutputFormat {
  int width = 0;
  int height = 0;
  uint kind = kOutputColor;  // per pixel: 3 bytes, a float distance, or an int32 Draw::segment
  bool flip_x = false;
  bool flip_y = false;
};

// All but the addresses and offsets that depend on the submission.
struct EncodedFrame {
  EncodedFrame() = default;
  EncodedFrame(const EncodedFrame&) = delete;  // `sources` points into `scene`
  EncodedFrame& operator=(const EncodedFrame&) = delete;

  [[nodiscard]] std::size_t get_pixel_count() const {
    return static_cast<std::size_t>(record.width) * record.height;
  }

  Scene scene;
  FrameRecord record{};
  std::vector<ItemRecord> items;
  std::vector<DrawRecord> draws;     // those that some layer may show
  std::vector<const Draw*> sources;  // for each of `draws`
  std::size_t triangle_count = 0;    // summed over the layers
  std::size_t cell_count = 0;
};

// Encodes `frame.scene`. Throws std::invalid_argument, naming the feature, if it has one that the shaders
// lack.
void encode_frame(const OutputFormat& format, EncodedFrame& frame);

}  // namespace mjgym::render::gpu
