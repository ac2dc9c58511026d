#include "render/egl/device.h"

#include <array>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace mjgym::render::egl {
namespace {

constexpr Int kExtensions = 0x3055;
constexpr Enum kPlatformDevice = 0x313F;
constexpr Enum kOpenGlApi = 0x30A2;
constexpr Enum kRendererName = 0x1F01;
constexpr Enum kMaxRenderbufferSize = 0x84E8;

// MuJoCo makes its own framebuffers, so any configuration for desktop OpenGL without a window will do.
constexpr std::array<Int, 5> kConfig{/*EGL_SURFACE_TYPE*/ 0x3033, /*EGL_PBUFFER_BIT*/ 0x1,
                                     /*EGL_RENDERABLE_TYPE*/ 0x3040, /*EGL_OPENGL_BIT*/ 0x8,
                                     /*EGL_NONE*/ 0x3038};

std::vector<Handle> list_devices() {
  Int count = 0;
  egl().query_devices(0, nullptr, &count);
  std::vector<Handle> devices(count);
  if (count > 0) egl().query_devices(count, devices.data(), &count);
  devices.resize(count);
  return devices;
}

}  // namespace

std::vector<bool> list_software_flags() {
  std::vector<bool> software;
  for (Handle device : list_devices()) {
    const char* extensions = egl().query_device_string(device, kExtensions);
    software.push_back(extensions != nullptr &&
                       std::string_view(extensions).find("EGL_MESA_device_software") !=
                           std::string_view::npos);
  }
  return software;
}

std::shared_ptr<Device> Device::open(int index) {
  static std::mutex mutex;
  static std::map<int, std::weak_ptr<Device>> devices;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Device> device = devices[index].lock();
  if (!device) devices[index] = device = std::make_shared<Device>(index);
  return device;
}

Device::Device(int index) : thread_([this] { run_tasks(); }) {
  try {
    call([&] { create_context(index); });
  } catch (...) {
    stop();
    throw;
  }
}

Device::~Device() { stop(); }

void Device::call(const std::function<void()>& task) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(std::cref(task));
  std::future<void> result = packaged->get_future();
  post([packaged] { (*packaged)(); });
  result.get();
}

void Device::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  task_queued_.notify_one();
}

void Device::run_tasks() {
  while (!is_stopped_) {
    std::unique_lock lock(mutex_);
    task_queued_.wait(lock, [this] { return !tasks_.empty(); });
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

void Device::create_context(int index) {
  const auto require = [index](bool succeeded, const char* step) {
    if (succeeded) return;
    std::ostringstream message;
    message << "EGL device " << index << " did not start: " << step << " failed (EGL error 0x" << std::hex
            << egl().get_error() << ").";
    throw std::runtime_error(message.str());
  };

  const std::vector<Handle> devices = list_devices();
  require(index >= 0 && index < std::ssize(devices), "eglQueryDevicesEXT");
  display_ = egl().get_platform_display(kPlatformDevice, devices[index], nullptr);
  require(display_ != nullptr, "eglGetPlatformDisplayEXT");
  require(egl().initialize(display_, nullptr, nullptr) != 0, "eglInitialize");
  require(egl().bind_api(kOpenGlApi) != 0, "eglBindAPI");

  Handle config = nullptr;
  Int configs = 0;
  require(egl().choose_config(display_, kConfig.data(), &config, 1, &configs) != 0 && configs > 0,
          "eglChooseConfig");
  context_ = egl().create_context(display_, config, nullptr, nullptr);
  require(context_ != nullptr, "eglCreateContext");
  require(egl().make_current(display_, nullptr, nullptr, context_) != 0, "eglMakeCurrent");

  const char* name = gl().get_string(kRendererName);
  require(name != nullptr, "glGetString");
  name_ = name;
  gl().get_integer(kMaxRenderbufferSize, &max_side_);
}

// The display is never terminated: it is one per process, shared with other engines and libraries.
void Device::stop() {
  call([this] {
    is_stopped_ = true;
    if (context_ == nullptr) return;
    egl().make_current(display_, nullptr, nullptr, nullptr);
    egl().destroy_context(display_, context_);
    egl().release_thread();
  });
  thread_.join();
}

}  // namespace mjgym::render::egl
