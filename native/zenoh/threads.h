// Calls from Zenoh's threads to the JavaScript thread, and blocking calls from it.
#pragma once

#include <napi.h>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace mjgym::zenoh {

// Runs invocations on the JavaScript thread, in order. It keeps the event loop alive while it exists.
class CallbackQueue {
 public:
  using Invocation = std::function<void(Napi::Env, Napi::Function)>;

  explicit CallbackQueue(const Napi::Function& callback) : state_(std::make_shared<State>()) {
    // Node frees the thread-safe function when its environment ends, regardless of its reference count.
    auto on_finalize = [state = state_](Napi::Env, void*, void*) {
      const std::scoped_lock lock(state->mutex);
      state->open = false;
    };
    function_ = Function::New(callback.Env(), callback, "mjgym.zenoh", 0, 1, static_cast<void*>(nullptr),
                              on_finalize, static_cast<void*>(nullptr));
  }

  ~CallbackQueue() {
    const std::scoped_lock lock(state_->mutex);
    if (state_->open) function_.Release();
  }

  CallbackQueue(const CallbackQueue&) = delete;
  CallbackQueue& operator=(const CallbackQueue&) = delete;

  void post(Invocation invocation) {
    const std::scoped_lock lock(state_->mutex);
    if (!state_->open) return;
    auto* queued = new Invocation(std::move(invocation));  // deliver() deletes it
    state_->open = function_.NonBlockingCall(queued) == napi_ok;
    if (!state_->open) delete queued;
  }

 private:
  struct State {
    std::mutex mutex;
    bool open = true;
  };

  static void deliver(Napi::Env env, Napi::Function callback, void* /*context*/, Invocation* invocation) {
    const std::unique_ptr<Invocation> owned(invocation);
    if (env != nullptr) (*owned)(env, callback);
  }

  using Function = Napi::TypedThreadSafeFunction<void, Invocation, deliver>;

  std::shared_ptr<State> state_;
  Function function_;
};

// Runs a blocking task on libuv's thread pool, and holds a reference to `pinned` until it finishes.
class BackgroundTask : public Napi::AsyncWorker {
 public:
  static Napi::Promise run(const Napi::Object& pinned, std::function<void()> task) {
    auto* worker = new BackgroundTask(pinned, std::move(task));  // an AsyncWorker deletes itself
    worker->Queue();
    return worker->deferred_.Promise();
  }

 private:
  BackgroundTask(const Napi::Object& pinned, std::function<void()> task)
      : AsyncWorker(pinned.Env(), "mjgym.zenoh"),
        deferred_(pinned.Env()),
        pinned_(Napi::Persistent(pinned)),
        task_(std::move(task)) {}

  void Execute() override { std::exchange(task_, nullptr)(); }
  void OnOK() override { deferred_.Resolve(Env().Undefined()); }
  void OnError(const Napi::Error& error) override { deferred_.Reject(error.Value()); }

  Napi::Promise::Deferred deferred_;
  Napi::ObjectReference pinned_;
  std::function<void()> task_;
};

}  // namespace mjgym::zenoh
