#pragma once

// The shaders' records, as C++ types with the same std430 layout.

#include <cstdint>

namespace mjgym::render::gpu {

using uint = std::uint32_t;  // NOLINT(readability-identifier-naming)

struct alignas(16) vec4 {  // NOLINT(readability-identifier-naming)
  float x, y, z, w;
};

#include "render/gpu/shaders/records.glsl"

}  // namespace mjgym::render::gpu
