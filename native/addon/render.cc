// Creates the native operations and devices for lib/mujoco/render.
#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "addon/addon.h"
#include "engine/scene/render_operation.h"
#include "engine/scene/shared_cache.h"

namespace mjgym {
namespace {

using render::egl::Device;

// Estimates an operation's memory, excluding shared assets: its geom list and its cached frame.
size_t estimate_operation_bytes(const scene::View& view) { return (size_t{512} << 10U) + view.pixels() * 4; }

// A GPU renderer, with the threads that copy its frames out. One core copies about 5 GB/s.
struct GpuContext {
  static constexpr int kMaxCopyThreads = 8;

  GpuContext(std::shared_ptr<Device> device, int thread_count)
      : parallel(pool, {std::clamp(thread_count / 2, 1, kMaxCopyThreads)}),
        renderer(std::move(device), parallel) {}

  ThreadPool pool;
  PoolParallel parallel;
  render::gpu::Renderer renderer;
};

struct DeviceHandle final : Resource {
  explicit DeviceHandle(int index) : device(Device::open(index)) {}

  std::shared_ptr<Device> device;
  std::shared_ptr<GpuContext> gpu;  // null for the egl renderer
};

int read_integer(const Napi::Object& object, const char* name) {
  return object.Get(name).As<Napi::Number>().Int32Value();
}

std::optional<double> read_optional_number(const Napi::Object& object, const char* name) {
  const Napi::Value value = object.Get(name);
  return value.IsUndefined() ? std::nullopt : std::optional(value.ToNumber().DoubleValue());
}

// `overrides` is a sparse array: a missing element keeps MuJoCo's default.
void override_flags(std::span<mjtByte> flags, const Napi::Value& overrides) {
  for (uint32_t index = 0; !overrides.IsUndefined() && index < flags.size(); ++index) {
    const Napi::Value value = overrides.As<Napi::Array>().Get(index);
    if (!value.IsUndefined()) flags[index] = value.ToBoolean() ? 1 : 0;
  }
}

scene::CameraChoice read_camera(const Napi::Object& camera) {
  scene::CameraChoice choice;
  choice.fixed = read_integer(camera, "fixed");
  choice.tracked_body = read_integer(camera, "trackedBody");
  choice.distance = read_optional_number(camera, "distance");
  choice.azimuth = read_optional_number(camera, "azimuth");
  choice.elevation = read_optional_number(camera, "elevation");
  if (const auto orthographic = read_optional_number(camera, "orthographic"))
    choice.orthographic = *orthographic != 0;
  if (const Napi::Value lookat = camera.Get("lookat"); !lookat.IsUndefined()) {
    const auto read_axis = [&](uint32_t index) {
      return lookat.As<Napi::Array>().Get(index).ToNumber().DoubleValue();
    };
    choice.lookat = {read_axis(0), read_axis(1), read_axis(2)};
  }
  return choice;
}

// A ViewSettings of lib/mujoco/render/settings.ts.
scene::View read_view(const Napi::Value& value) {
  const auto settings = value.As<Napi::Object>();
  scene::View view;
  view.width = read_integer(settings, "width");
  view.height = read_integer(settings, "height");
  view.mode = static_cast<scene::Mode>(read_integer(settings, "mode"));
  view.flip_x = settings.Get("flipX").ToBoolean();
  view.flip_y = settings.Get("flipY").ToBoolean();
  view.camera = read_camera(settings.Get("camera").As<Napi::Object>());
  override_flags(view.render_flags, settings.Get("renderFlags"));
  override_flags(view.option.flags, settings.Get("visualFlags"));
  override_flags(view.option.geomgroup, settings.Get("geomGroups"));
  override_flags(view.option.sitegroup, settings.Get("siteGroups"));
  override_flags(view.option.jointgroup, settings.Get("jointGroups"));
  override_flags(view.option.tendongroup, settings.Get("tendonGroups"));
  override_flags(view.option.actuatorgroup, settings.Get("actuatorGroups"));
  override_flags(view.option.flexgroup, settings.Get("flexGroups"));
  override_flags(view.option.skingroup, settings.Get("skinGroups"));
  return view;
}

template <class Body>
Napi::Value translate_egl_errors(Body body) {
  try {
    return body();
  } catch (const std::runtime_error& error) {
    throw Error("EGL_UNAVAILABLE", error.what());
  }
}

// (owner, model, settings, instruction set) -> operation
Napi::Value make_cpu_view(const Call& call) {
  const scene::View view = read_view(call[2]);
  const auto simd = static_cast<render::cpu::Simd>(call.get_int(3));
  return call.add_handle(scene::make_cpu_operation(call.get_resource<Model>(1)->compiled(), view, simd), 0,
                         estimate_operation_bytes(view));
}

// (owner, model, settings, device) -> operation
Napi::Value make_egl_view(const Call& call) {
  const scene::View view = read_view(call[2]);
  return call.add_handle(scene::make_egl_operation(call.get_resource<Model>(1)->compiled(), view,
                                                   call.get_resource<DeviceHandle>(3)->device),
                         0, estimate_operation_bytes(view));
}

// (owner, model, settings, device) -> operation
Napi::Value make_gpu_view(const Call& call) {
  const scene::View view = read_view(call[2]);
  const std::shared_ptr<GpuContext> gpu = call.get_resource<DeviceHandle>(3)->gpu;
  return call.add_handle(
      scene::make_gpu_operation(call.get_resource<Model>(1)->compiled(), view, {gpu, &gpu->renderer}), 0,
      estimate_operation_bytes(view));
}

Napi::Value get_widest_simd(const Call& call) {
  return call.to_js(static_cast<int>(render::cpu::get_widest_simd()));
}

// () -> for each EGL device, whether it is a software renderer
Napi::Value list_egl_devices(const Call& call) {
  return translate_egl_errors([&] {
    auto list = Napi::Array::New(call.env());
    for (const bool is_software : render::egl::list_software_flags()) list.Set(list.Length(), is_software);
    return list;
  });
}

// (owner, index) -> device
Napi::Value open_egl_device(const Call& call) {
  return translate_egl_errors(
      [&] { return call.add_handle(std::make_shared<DeviceHandle>(call.get_int(1)), 0, 0); });
}

// (owner, index, core count) -> device, with the gpu renderer's shaders compiled
Napi::Value open_gpu_device(const Call& call) {
  return translate_egl_errors([&] {
    static scene::SharedCache<GpuContext> contexts;
    auto handle = std::make_shared<DeviceHandle>(call.get_int(1));
    handle->gpu = contexts.get(scene::make_key(handle->device.get()),
                               [&] { return std::make_shared<GpuContext>(handle->device, call.get_int(2)); });
    return call.add_handle(std::move(handle), 0, 0);
  });
}

// (device) -> GpuStatistics of lib/mujoco/render/native.ts
Napi::Value get_gpu_statistics(const Call& call) {
  const render::gpu::Statistics statistics =
      call.get_resource<DeviceHandle>(0)->gpu->renderer.get_statistics();
  auto result = Napi::Object::New(call.env());
  for (const auto& [name, value] : {std::pair{"frameCount", statistics.frame_count},
                                    {"submissionCount", statistics.submission_count},
                                    {"dispatchCount", statistics.dispatch_count},
                                    {"recordBytes", statistics.record_bytes},
                                    {"assetBytes", statistics.asset_bytes},
                                    {"readbackBytes", statistics.readback_bytes},
                                    {"deviceMemory", statistics.device_memory},
                                    {"hostMemory", statistics.host_memory}}) {
    result.Set(name, static_cast<double>(value));
  }
  return result;
}

// (device) -> device name
Napi::Value get_egl_device_name(const Call& call) {
  return call.to_js(call.get_resource<DeviceHandle>(0)->device->name());
}

const Exports kExports{{"makeCpuView", make_cpu_view},          {"makeEglView", make_egl_view},
                       {"widestSimd", get_widest_simd},         {"listEglDevices", list_egl_devices},
                       {"openEglDevice", open_egl_device},      {"getEglDeviceName", get_egl_device_name},
                       {"makeGpuView", make_gpu_view},          {"openGpuDevice", open_gpu_device},
                       {"getGpuStatistics", get_gpu_statistics}};

}  // namespace
}  // namespace mjgym
