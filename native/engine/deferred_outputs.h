#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "engine/error.h"

namespace mjgym {

// The outputs of one program with pending device writes. Each writer holds a shared pointer, and the outputs
// are complete when the last pointer is released, on any thread.
class DeferredOutputs {
 public:
  using Callback = std::function<void(const std::optional<Error>&)>;

  DeferredOutputs() = default;
  DeferredOutputs(const DeferredOutputs&) = delete;
  DeferredOutputs& operator=(const DeferredOutputs&) = delete;
  ~DeferredOutputs() {
    if (on_complete_) on_complete_(error_);
  }

  void set_on_complete(Callback callback) { on_complete_ = std::move(callback); }

  // The first error is kept.
  void fail(const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
  }

 private:
  Callback on_complete_;
  std::mutex mutex_;
  std::optional<Error> error_;
};

}  // namespace mjgym
