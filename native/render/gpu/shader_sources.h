#pragma once

// The GLSL of the three dispatches, assembled from the files in shaders/.

#include <string>

namespace mjgym::render::gpu {

std::string get_setup_source();
std::string get_draw_source();
std::string get_pack_source();

}  // namespace mjgym::render::gpu
