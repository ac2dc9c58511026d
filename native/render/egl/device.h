#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "render/egl/api.h"
#include "render/egl/readback.h"

namespace mjgym::render::egl {

// For each EGL device, in EGL's order, whether it draws in software.
std::vector<bool> list_software_flags();

// A headless OpenGL context with a thread of its own. Every frame of a batch is drawn there, so the context
// never changes threads, which would stall the driver.
class Device {
 public:
  // Callers with the same `index` share one Device. Throws std::runtime_error if it does not start.
  static std::shared_ptr<Device> open(int index);

  explicit Device(int index);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  // OpenGL's GL_RENDERER string.
  [[nodiscard]] const std::string& name() const { return name_; }

  // The maximum width and height of the egl renderer's images, in pixels.
  [[nodiscard]] int max_side() const { return max_side_; }

  // Runs `task` with the context current, waits for it, and rethrows its exception.
  void call(const std::function<void()>& task);

  // Queues `task` for the device's thread and returns at once. It must not throw.
  void post(std::function<void()> task);

  // For use within tasks.
  Readback& readback() { return readback_; }

 private:
  void run_tasks();
  void create_context(int index);
  void stop();

  std::string name_;
  Int max_side_ = 0;
  Handle display_ = nullptr;
  Handle context_ = nullptr;
  Readback readback_;

  std::mutex mutex_;
  std::condition_variable task_queued_;
  std::deque<std::function<void()>> tasks_;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace mjgym::render::egl
