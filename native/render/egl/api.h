#pragma once

// The EGL and OpenGL entry points that mjgym calls. They are resolved at run time, so that building needs no
// headers and the CPU renderer needs no libEGL.

#include <cstddef>
#include <cstdint>

namespace mjgym::render::egl {

using Handle = void*;  // an EGL device, display, config, surface or context
using Int = std::int32_t;
using Enum = std::uint32_t;

struct EglApi {
  Int (*get_error)();
  Enum (*query_devices)(Int capacity, Handle* devices, Int* count);
  const char* (*query_device_string)(Handle device, Int name);
  Handle (*get_platform_display)(Enum platform, Handle device, const Int* attributes);
  Enum (*initialize)(Handle display, Int* major, Int* minor);
  Enum (*bind_api)(Enum api);
  Enum (*choose_config)(Handle display, const Int* attributes, Handle* configs, Int capacity, Int* count);
  Handle (*create_context)(Handle display, Handle config, Handle shared, const Int* attributes);
  Enum (*destroy_context)(Handle display, Handle context);
  Enum (*make_current)(Handle display, Handle draw, Handle read, Handle context);
  Enum (*release_thread)();
};

struct GlApi {
  const char* (*get_string)(Enum name);
  void (*get_integer)(Enum name, Int* value);
  Enum (*get_error)();
  Enum (*check_framebuffer)(Enum target);
  void (*flush)();
  void (*fog)(Enum name, const float* values);
  void (*gen_buffers)(Int count, Enum* buffers);
  void (*bind_buffer)(Enum target, Enum buffer);
  void (*buffer_data)(Enum target, std::ptrdiff_t size, const void* data, Enum usage);
  const void* (*map_buffer)(Enum target, Enum access);
  std::uint8_t (*unmap_buffer)(Enum target);

  // For the gpu renderer. libglvnd resolves any name, so check the context's version before calling these.
  void (*get_integer64)(Enum name, std::int64_t* value);
  void (*delete_buffers)(Int count, const Enum* buffers);
  void (*bind_buffer_base)(Enum target, Enum index, Enum buffer);
  void (*buffer_storage)(Enum target, std::ptrdiff_t size, const void* data, Enum flags);
  void (*buffer_sub_data)(Enum target, std::ptrdiff_t offset, std::ptrdiff_t size, const void* data);
  void (*copy_buffer)(Enum source, Enum target, std::ptrdiff_t source_offset, std::ptrdiff_t offset,
                      std::ptrdiff_t size);
  void (*clear_buffer)(Enum target, Enum internal_format, std::ptrdiff_t offset, std::ptrdiff_t size,
                       Enum format, Enum type, const void* value);
  void* (*map_buffer_range)(Enum target, std::ptrdiff_t offset, std::ptrdiff_t size, Enum access);
  void (*gen_textures)(Int count, Enum* textures);
  void (*delete_textures)(Int count, const Enum* textures);
  void (*active_texture)(Enum unit);
  void (*bind_texture)(Enum target, Enum texture);
  void (*tex_buffer)(Enum target, Enum format, Enum buffer);
  Enum (*create_shader_program)(Enum type, Int count, const char* const* sources);
  void (*get_program_integer)(Enum program, Enum name, Int* value);
  void (*get_program_log)(Enum program, Int capacity, Int* length, char* log);
  void (*delete_program)(Enum program);
  void (*use_program)(Enum program);
  void (*uniform_unsigned)(Int location, Enum value);
  void (*dispatch_compute)(Enum x, Enum y, Enum z);
  void (*memory_barrier)(Enum barriers);
  Handle (*fence_sync)(Enum condition, Enum flags);
  Enum (*client_wait_sync)(Handle sync, Enum flags, std::uint64_t timeout_ns);
  void (*delete_sync)(Handle sync);
};

// Both throw std::runtime_error, naming what to install, if libEGL or an entry point is missing.
const EglApi& egl();
const GlApi& gl();

// Discards the errors of earlier calls, which would be attributed to a later one.
void clear_gl_errors();

}  // namespace mjgym::render::egl
