#include "addon/addon.h"

#ifndef _WIN32
#include <dlfcn.h>
#endif

#include <cstring>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/interrupt.h"
#include "engine/trap.h"

namespace mjgym {
namespace {

std::vector<Exports::Function>& get_registered_functions() {
  static std::vector<Exports::Function> functions;
  return functions;
}

// Throws only Napi::Error.
Napi::Value run_and_translate_errors(const Napi::CallbackInfo& info, Addon& addon,
                                     Napi::Value (*body)(const Call&)) {
  const auto report_warnings = [&] {
    if (!get_pending_warnings().empty()) addon.emit_warnings(std::exchange(get_pending_warnings(), {}));
  };
  try {
    const Napi::Value result = body(Call(info, addon));
    report_warnings();
    return result;
  } catch (const Napi::Error&) {
    throw;
  } catch (const Error& error) {
    report_warnings();
    throw Napi::Error(info.Env(), addon.to_js_error(error));
  } catch (const std::exception& error) {
    throw Napi::Error(info.Env(), addon.to_js_error(Error("NATIVE_ERROR", error.what())));
  }
}

// A terminating worker keeps running briefly, but cannot receive exceptions. Without `is_stopping` it would
// treat a failed call as successful: wait for work that was never queued, or free memory that threads still
// write.
Napi::Value invoke(const Napi::CallbackInfo& info, Addon& addon, Napi::Value (*body)(const Call&)) {
  if (addon.is_stopping) return {};
  try {
    return run_and_translate_errors(info, addon, body);
  } catch (const Napi::Error& error) {
    error.ThrowAsJavaScriptException();
    addon.is_stopping = !info.Env().IsExceptionPending();
    if (addon.is_stopping) addon.shut_down();
    return {};
  }
}

// N-API has no query for this, but every function that may run JavaScript fails in a terminating worker.
bool is_terminating(napi_env env) {
  napi_value undefined = nullptr;
  bool is_equal = false;
  napi_get_undefined(env, &undefined);
  return napi_strict_equals(env, undefined, undefined, &is_equal) != napi_ok;
}

// (makeError, onWarning, onQueueReady, pluginDirectory) -> version of the loaded library
Napi::Value initialize(const Call& call) {
  Addon& addon = call.addon();
  addon.make_error = Napi::Persistent(call[0].As<Napi::Function>());
  addon.on_warning = Napi::Persistent(call[1].As<Napi::Function>());
  addon.on_queue_ready =
      Napi::ThreadSafeFunction::New(call.env(), call[2].As<Napi::Function>(), "mjgym", 0, 1);
  addon.on_queue_ready.Unref(call.env());

  set_interrupt_check([&addon, env = call.env()] {
    if (!is_terminating(env)) return false;
    for (Addon::QueueEntry& entry : addon.queues) entry.cancel();
    return true;
  });

  // Hooks run in reverse order, so a terminated worker drains its queues while `on_queue_ready` is valid.
  call.env().AddCleanupHook([&addon] {
    set_interrupt_check({});
    addon.shut_down();
    addon.queues.clear();
    addon.handles.clear();
  });

  static std::once_flag once;
  const std::string plugin_directory = call.get_string(3);
  std::call_once(once, [&] { trap([&] { mj_loadAllPluginLibraries(plugin_directory.c_str(), nullptr); }); });
  return call.to_js(mj_versionString());
}

Napi::Value release_handle(const Call& call) {
  call.addon().handles.release(call.get_int(0));
  return {};
}

// (buffer) undoes the part of markAsUntransferable() that, since Node 24, prevents every detach. N-API has no
// equivalent, so this calls v8::ArrayBuffer::SetDetachKey(undefined) if the runtime exports it.
Napi::Value clear_detach_key([[maybe_unused]] const Call& call) {
#ifndef _WIN32
  // A napi_value has the representation of a v8::Local, which is also passed as `this`.
  static const auto set_detach_key = reinterpret_cast<void (*)(napi_value, napi_value)>(
      dlsym(RTLD_DEFAULT, "_ZN2v811ArrayBuffer12SetDetachKeyENS_5LocalINS_5ValueEEE"));
  if (set_detach_key != nullptr) set_detach_key(call[0], call.env().Undefined());
#endif
  return {};
}

Napi::Value detach_buffer(const Call& call) {
  call[0].As<Napi::ArrayBuffer>().Detach();
  return {};
}

const Exports kExports{{"initialize", initialize},
                       {"release", release_handle},
                       {"clearDetachKey", clear_detach_key},
                       {"detach", detach_buffer}};

Napi::Object load_addon(Napi::Env env, Napi::Object exports) {
  install_trap();
  auto instance = std::make_unique<Addon>(env);
  Addon& addon = *instance;
  env.SetInstanceData(instance.release());
  for (const auto& [name, body] : get_registered_functions()) {
    const auto function = [&addon, body = body](const Napi::CallbackInfo& info) {
      return invoke(info, addon, body);
    };
    exports.Set(name, Napi::Function::New(env, function, name));
  }
  return exports;
}

}  // namespace

Exports::Exports(std::initializer_list<Function> functions) {
  get_registered_functions().insert(get_registered_functions().end(), functions);
}

void Addon::drain() {
  for (QueueEntry& entry : queues) entry.queue.run_queued();
  pool.drain();
}

void Addon::QueueEntry::cancel() {
  for (const Program& program : programs) {
    if (program.simulation) program.simulation->cancel();
  }
}

void Addon::shut_down() {
  exit_gate->is_closed = true;
  for (QueueEntry& entry : queues) entry.cancel();
  drain();
  const std::scoped_lock lock(exit_gate->mutex);
}

Napi::Value Addon::to_js_error(const Error& error) const {
  const Napi::Env env = make_error.Env();
  return make_error.Call({Napi::String::New(env, error.code()), Napi::String::New(env, error.what())});
}

void Addon::emit_warnings(std::span<const std::string> warnings) const {
  for (const std::string& warning : warnings) on_warning.Call({Napi::String::New(on_warning.Env(), warning)});
}

std::span<std::byte> get_bytes(const Napi::Value& value) {
  if (!value.IsTypedArray()) {
    auto buffer = value.As<Napi::ArrayBuffer>();
    return {static_cast<std::byte*>(buffer.Data()), buffer.ByteLength()};
  }
  // Querying the data pointer directly also works on a SharedArrayBuffer.
  void* data = nullptr;
  napi_get_typedarray_info(value.Env(), value, nullptr, nullptr, &data, nullptr, nullptr);
  return {static_cast<std::byte*>(data), value.As<Napi::TypedArray>().ByteLength()};
}

Napi::ArrayBuffer copy_to_js(Napi::Env env, std::span<const std::byte> bytes) {
  auto buffer = Napi::ArrayBuffer::New(env, bytes.size());
  if (!bytes.empty()) std::memcpy(buffer.Data(), bytes.data(), bytes.size());
  return buffer;
}

NODE_API_MODULE(mjgym, load_addon)

}  // namespace mjgym
