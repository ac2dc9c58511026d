// The addon's state and the helpers for its exported functions. Only lib/mujoco calls those functions; it
// validates user arguments and checks that no buffer is detached and no simulation is busy.
#pragma once

#include <napi.h>

#include <atomic>
#include <deque>
#include <initializer_list>
#include <memory>
#include <shared_mutex>
#include <span>
#include <string>

#include "addon/handles.h"
#include "engine/error.h"
#include "engine/thread_pool.h"
#include "engine/work_queue.h"

namespace mjgym {

// One per JavaScript thread that loads the addon.
struct Addon {
  // A work queue and the storage of the programs that it runs.
  struct QueueEntry {
    QueueEntry(ThreadPool& pool, std::function<void()> on_ready) : queue(pool, std::move(on_ready)) {}

    // Makes every queued or running program fail promptly.
    void cancel();

    WorkQueue queue;
    std::deque<Program> programs;  // indexed by program id
    std::vector<Program*> added;
  };

  // Background compilations hold `mutex` shared, and do not start once `is_closed`.
  struct ExitGate {
    std::shared_mutex mutex;
    std::atomic<bool> is_closed{false};
  };

  explicit Addon(Napi::Env env) : handles(env) {}

  // Blocks until no program is queued or running.
  void drain();

  // Cancels all programs, and blocks until no other thread is in the engine.
  void shut_down();

  [[nodiscard]] Napi::Value to_js_error(const Error& error) const;
  void emit_warnings(std::span<const std::string> warnings) const;

  Napi::FunctionReference make_error;  // (code, message) => Error
  Napi::FunctionReference on_warning;  // (message) => void
  Handles handles;
  std::deque<QueueEntry> queues;
  Napi::ThreadSafeFunction on_queue_ready;
  ThreadPool pool;
  std::shared_ptr<ExitGate> exit_gate = std::make_shared<ExitGate>();
  bool is_stopping = false;  // once set, every exported function returns immediately
};

// The bytes of an ArrayBuffer or a typed array.
std::span<std::byte> get_bytes(const Napi::Value& value);

// A new ArrayBuffer with a copy of these bytes.
Napi::ArrayBuffer copy_to_js(Napi::Env env, std::span<const std::byte> bytes);

// Typed access to the arguments of one call from JavaScript.
class Call {
 public:
  Call(const Napi::CallbackInfo& info, Addon& addon) : info_(info), addon_(addon) {}

  [[nodiscard]] Napi::Env env() const { return info_.Env(); }
  [[nodiscard]] Addon& addon() const { return addon_; }
  [[nodiscard]] Napi::Value operator[](size_t index) const { return info_[index]; }

  [[nodiscard]] int get_int(size_t index) const { return info_[index].As<Napi::Number>().Int32Value(); }
  [[nodiscard]] double get_double(size_t index) const {
    return info_[index].As<Napi::Number>().DoubleValue();
  }
  [[nodiscard]] std::string get_string(size_t index) const {
    return info_[index].As<Napi::String>().Utf8Value();
  }
  [[nodiscard]] std::span<std::byte> get_bytes(size_t index) const { return mjgym::get_bytes(info_[index]); }

  // A typed array of `Item`.
  template <typename Item>
  [[nodiscard]] std::span<Item> get_array(size_t index) const {
    const std::span<std::byte> raw = get_bytes(index);
    return {reinterpret_cast<Item*>(raw.data()), raw.size() / sizeof(Item)};
  }

  // The resource whose handle is argument `index`.
  template <typename Type>
  [[nodiscard]] std::shared_ptr<Type> get_resource(size_t index) const {
    return addon_.handles.get<Type>(get_int(index));
  }

  // Calls the JavaScript allocator in argument `index`, which throws on failure instead of aborting.
  [[nodiscard]] std::span<std::byte> allocate(size_t index, size_t bytes) const {
    return mjgym::get_bytes(info_[index].As<Napi::Function>().Call({to_js(bytes)}));
  }

  // Returns a handle that keeps `resource` alive as long as the JavaScript object in argument `owner`.
  [[nodiscard]] Napi::Value add_handle(std::shared_ptr<Resource> resource, size_t owner, size_t bytes) const {
    return to_js(addon_.handles.add(std::move(resource), info_[owner].As<Napi::Object>(), bytes));
  }

  template <typename Value>
  [[nodiscard]] Napi::Value to_js(const Value& value) const {
    return Napi::Value::From(env(), value);
  }

 private:
  const Napi::CallbackInfo& info_;
  Addon& addon_;
};

// Each binding file registers its functions in one constant of this type. A function may return an empty
// value for `undefined`, and may throw any std::exception.
class Exports {
 public:
  struct Function {
    const char* name;
    Napi::Value (*body)(const Call&);
  };

  Exports(std::initializer_list<Function> functions);
};

}  // namespace mjgym
