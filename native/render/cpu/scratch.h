#pragma once

// The working memory of one tile. It belongs to a thread, not to a renderer. Plain data, as in frame.h.

#include "render/cpu/frame.h"

namespace mjgym::render::cpu {

// Growable storage, aligned for any vector.
struct ByteBuffer {
  ByteBuffer();
  ByteBuffer(const ByteBuffer&) = delete;
  ByteBuffer& operator=(const ByteBuffer&) = delete;
  ~ByteBuffer();

  void grow(std::size_t min_size);  // keeps the contents

  void* data = nullptr;
  std::size_t size = 0;
};

inline constexpr std::uint32_t kNoPrimitive = 0xffffffff;

// 2 x 2 pixels of 4 samples each.
struct alignas(64) Quad {
  float depth[16];
  std::uint32_t primitive[16];
};

// The visibility buffer and its colours. The padding column keeps rows out of each other's cache sets.
struct SampleBuffer {
  Quad quads[kTileSide / 2][kTileSide / 2 + 1];
  alignas(64) std::uint32_t colors[kTileSide * kTileSide][4];
};

// Triangles on screen, produced by clipping or line expansion.
struct ClippedTriangles {
  static constexpr int kCapacity = kClusterTriangles * 8 + kMaxLanes;
  alignas(64) float x[3][kCapacity];
  alignas(64) float y[3][kCapacity];
  alignas(64) float z[3][kCapacity];
  alignas(64) std::uint32_t triangle[kCapacity];
  int count;
};

// Samples that a primitive lost to a later one at exactly its depth.
struct Tie {
  std::uint32_t position;  // of one sample, encoded as a fragment position
  std::uint32_t primitive;
  float depth;
};

// Shadow casters that this thread has projected for the current frame.
struct CasterCache {
  struct Entry {
    std::uint32_t first, count;  // in blocks
    std::uint64_t epoch;
  };
  ByteBuffer entries[kMaxFrameLights];  // by cluster instance
  ByteBuffer blocks;
  ByteBuffer deferred_instances;

  std::uint32_t used;
  std::uint64_t epoch;
  std::uint64_t serial;
};

struct Scratch {
  SampleBuffer direct;
  SampleBuffer mirrored;
  ClippedTriangles clipped_triangles;
  CasterCache casters;

  // By primitive: a triangle that reached the rasteriser.
  ByteBuffer primitive_triangle, primitive_item, primitive_record;
  std::uint32_t primitive_count;

  // By fragment: one primitive in one pixel.
  ByteBuffer fragment_position, fragment_primitive, fragment_color;
  ByteBuffer fragment_texel, fragment_depth, fragment_light;  // one row for each shadow
  std::uint32_t fragment_count;
  std::uint32_t block_start[65];

  ByteBuffer ties;
  std::uint32_t tie_count;

  // By visible primitive.
  ByteBuffer visible, sorted_visible, item_starts, records;

  ByteBuffer texture_reads;
};

Scratch& get_thread_scratch();

}  // namespace mjgym::render::cpu
