#include "render/gpu/shader_sources.h"

#include "render/gpu/records.h"

namespace mjgym::render::gpu {
namespace {

#include "render/gpu/generated/shaders.inc"

// GLSL 4.30 takes only literals as work group sizes.
std::string define_size(const char* name, uint value) {
  return std::string("#define ") + name + " " + std::to_string(value) + "\n";
}

// `bins_access` qualifies the buffers that the setup dispatch fills.
std::string create_prelude(const char* bins_access) {
  return "#version 430\n" + define_size("SETUP_GROUP_SIZE", kSetupGroupSize) +
         define_size("TILE_WIDTH", kTileWidth) + define_size("TILE_HEIGHT", kTileHeight) +
         define_size("PACK_GROUP_SIZE", kPackGroupSize) + "#define BINS_ACCESS " + bins_access + "\n" +
         kRecordsSource + kBuffersSource;
}

}  // namespace

std::string get_setup_source() { return create_prelude("") + kSetupSource; }

std::string get_draw_source() {
  return create_prelude("readonly") + kVisibilitySource + kTextureSource + kShadingSource + kDrawSource;
}

std::string get_pack_source() { return create_prelude("readonly") + kPackSource; }

}  // namespace mjgym::render::gpu
