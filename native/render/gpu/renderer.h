#pragma once

#include <array>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "render/egl/device.h"
#include "render/gpu/encoder.h"
#include "render/gpu/pipeline.h"
#include "render/parallel.h"

namespace mjgym::render::gpu {

// Draws scenes with compute shaders. Each submission takes every frame that is queued, whatever its scene,
// camera or size, and the device draws one submission while the previous one is copied out.
class Renderer {
 public:
  // Called once, on another thread, with the pixels or an error. It must not throw.
  using Callback = std::function<void(std::span<const std::byte> pixels, const std::exception_ptr& error)>;

  // `parallel` runs the callbacks, and must outlive this. Throws std::runtime_error if the device cannot run
  // the shaders.
  Renderer(std::shared_ptr<egl::Device> device, const Parallel& parallel);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  // Every callback must have been called.
  ~Renderer();

  // Queues an encoded frame and returns at once. Any thread may call it.
  void enqueue(std::unique_ptr<EncodedFrame> frame, Callback callback);

  [[nodiscard]] Statistics get_statistics() const;

 private:
  struct Request {
    std::unique_ptr<EncodedFrame> frame;
    Callback callback;
    std::exception_ptr error;
  };

  struct Submission {
    Transfer transfer;
    std::vector<Request> requests;  // empty unless it is in flight
  };

  // What belongs to the device's thread.
  struct DeviceState {
    Pipeline pipeline;
    std::array<Submission, 2> submissions;
    std::size_t oldest = 0;
    std::deque<Request> ready;
  };

  void process_queue();
  void submit_ready(Submission& submission);
  void check_results(Submission& submission);
  void deliver_results(Submission& submission);

  std::shared_ptr<egl::Device> device_;
  const Parallel& parallel_;
  std::unique_ptr<DeviceState> state_;

  std::mutex mutex_;
  std::vector<Request> queued_;
  bool is_scheduled_ = false;  // whether a process_queue() call is posted or running
};

}  // namespace mjgym::render::gpu
