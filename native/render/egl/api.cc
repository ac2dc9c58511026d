#include "render/egl/api.h"

#include <stdexcept>
#include <string>

#ifdef __linux__
#include <dlfcn.h>
#endif

namespace mjgym::render::egl {
namespace {

using Lookup = void* (*)(const char* name);

[[noreturn]] void fail(const std::string& cause) {
  throw std::runtime_error(
      "EGL, which the egl and gpu renderers use, is not available: " + cause +
      ". It needs Linux with libEGL and a driver: your GPU maker's, or Mesa (apt install "
      "libegl1 libegl-mesa0 libgl1-mesa-dri). The cpu renderer needs neither.");
}

// The library stays loaded: drivers keep threads and exit handlers of their own.
Lookup open_library() {
#ifdef __linux__
  // Global, so that MuJoCo finds the same eglGetProcAddress even where libGLX is loaded too.
  void* library = dlopen("libEGL.so.1", RTLD_NOW | RTLD_GLOBAL);
  void* lookup = library != nullptr ? dlsym(library, "eglGetProcAddress") : nullptr;
  if (lookup == nullptr) fail(dlerror());
  return reinterpret_cast<Lookup>(lookup);
#else
  fail("this system has no headless EGL");
#endif
}

// Converts to whichever function pointer it initialises.
struct Entry {
  const char* name;

  template <class Function>
  operator Function*() const {  // NOLINT(google-explicit-constructor)
    static const Lookup lookup = open_library();
    void* address = lookup(name);
    if (address == nullptr) fail(std::string("no EGL driver offers ") + name);
    return reinterpret_cast<Function*>(address);
  }
};

}  // namespace

const EglApi& egl() {
  static const EglApi api{
      .get_error = Entry{"eglGetError"},
      .query_devices = Entry{"eglQueryDevicesEXT"},
      .query_device_string = Entry{"eglQueryDeviceStringEXT"},
      .get_platform_display = Entry{"eglGetPlatformDisplayEXT"},
      .initialize = Entry{"eglInitialize"},
      .bind_api = Entry{"eglBindAPI"},
      .choose_config = Entry{"eglChooseConfig"},
      .create_context = Entry{"eglCreateContext"},
      .destroy_context = Entry{"eglDestroyContext"},
      .make_current = Entry{"eglMakeCurrent"},
      .release_thread = Entry{"eglReleaseThread"},
  };
  return api;
}

const GlApi& gl() {
  static const GlApi api{
      .get_string = Entry{"glGetString"},
      .get_integer = Entry{"glGetIntegerv"},
      .get_error = Entry{"glGetError"},
      .check_framebuffer = Entry{"glCheckFramebufferStatus"},
      .flush = Entry{"glFlush"},
      .fog = Entry{"glFogfv"},
      .gen_buffers = Entry{"glGenBuffers"},
      .bind_buffer = Entry{"glBindBuffer"},
      .buffer_data = Entry{"glBufferData"},
      .map_buffer = Entry{"glMapBuffer"},
      .unmap_buffer = Entry{"glUnmapBuffer"},
      .get_integer64 = Entry{"glGetInteger64v"},
      .delete_buffers = Entry{"glDeleteBuffers"},
      .bind_buffer_base = Entry{"glBindBufferBase"},
      .buffer_storage = Entry{"glBufferStorage"},
      .buffer_sub_data = Entry{"glBufferSubData"},
      .copy_buffer = Entry{"glCopyBufferSubData"},
      .clear_buffer = Entry{"glClearBufferSubData"},
      .map_buffer_range = Entry{"glMapBufferRange"},
      .gen_textures = Entry{"glGenTextures"},
      .delete_textures = Entry{"glDeleteTextures"},
      .active_texture = Entry{"glActiveTexture"},
      .bind_texture = Entry{"glBindTexture"},
      .tex_buffer = Entry{"glTexBuffer"},
      .create_shader_program = Entry{"glCreateShaderProgramv"},
      .get_program_integer = Entry{"glGetProgramiv"},
      .get_program_log = Entry{"glGetProgramInfoLog"},
      .delete_program = Entry{"glDeleteProgram"},
      .use_program = Entry{"glUseProgram"},
      .uniform_unsigned = Entry{"glUniform1ui"},
      .dispatch_compute = Entry{"glDispatchCompute"},
      .memory_barrier = Entry{"glMemoryBarrier"},
      .fence_sync = Entry{"glFenceSync"},
      .client_wait_sync = Entry{"glClientWaitSync"},
      .delete_sync = Entry{"glDeleteSync"},
  };
  return api;
}

void clear_gl_errors() {
  constexpr int kMaxErrorCount = 16;  // a lost context reports an error on every call
  for (int count = 0; count < kMaxErrorCount && gl().get_error() != 0; ++count) {
  }
}

}  // namespace mjgym::render::egl
