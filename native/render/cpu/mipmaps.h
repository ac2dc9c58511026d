#pragma once

#include "render/cpu/frame.h"
#include "render/scene.h"

namespace mjgym::render::cpu {

// Returns the texture's sampler, cached in the texture. Its levels are filled when first read (see
// load_levels), so a texture that is never visible costs nothing. Throws std::invalid_argument if its sizes
// are inconsistent.
const Sampler& get_sampler(const Texture& texture);

}  // namespace mjgym::render::cpu
