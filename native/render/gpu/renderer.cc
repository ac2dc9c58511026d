#include "render/gpu/renderer.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace mjgym::render::gpu {

Renderer::Renderer(std::shared_ptr<egl::Device> device, const Parallel& parallel)
    : device_(std::move(device)), parallel_(parallel) {
  device_->call([this] { state_ = std::make_unique<DeviceState>(); });
}

Renderer::~Renderer() {
  device_->call([this] { state_.reset(); });
}

void Renderer::enqueue(std::unique_ptr<EncodedFrame> frame, Callback callback) {
  const std::scoped_lock lock(mutex_);
  queued_.push_back({std::move(frame), std::move(callback), nullptr});
  if (!std::exchange(is_scheduled_, true)) device_->post([this] { process_queue(); });
}

// Retires one submission per call, so that other users of the context get their turn in between.
void Renderer::process_queue() {
  Submission& oldest = state_->submissions[state_->oldest];
  Submission& next = state_->submissions[state_->oldest ^= 1U];
  submit_ready(oldest);
  submit_ready(next);
  check_results(oldest);
  submit_ready(next);  // keeps the device busy during the copy
  deliver_results(oldest);

  const std::scoped_lock lock(mutex_);
  is_scheduled_ = !queued_.empty() || !state_->ready.empty() || !next.requests.empty();
  if (is_scheduled_) device_->post([this] { process_queue(); });
}

void Renderer::submit_ready(Submission& submission) {
  if (!submission.requests.empty()) return;
  std::deque<Request>& ready = state_->ready;
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(queued_, std::back_inserter(ready));
    queued_.clear();
  }
  if (ready.empty()) return;

  std::vector<EncodedFrame*> frames(std::min(ready.size(), kMaxFrameCount));
  for (std::size_t index = 0; index < frames.size(); ++index) frames[index] = ready[index].frame.get();
  std::size_t count = 1;
  try {
    count = state_->pipeline.submit(frames, submission.transfer);
  } catch (...) {
    ready.front().error = std::current_exception();
  }
  std::move(ready.begin(), ready.begin() + static_cast<std::ptrdiff_t>(count),
            std::back_inserter(submission.requests));
  ready.erase(ready.begin(), ready.begin() + static_cast<std::ptrdiff_t>(count));
}

// Waits for the submission. Frames that must be drawn again go back to the queue.
void Renderer::check_results(Submission& submission) {
  if (submission.requests.empty() || submission.requests.front().error) return;
  try {
    submission.transfer.fence->wait();
  } catch (...) {
    for (Request& request : submission.requests) request.error = std::current_exception();
    return;
  }
  for (Request& request : submission.requests) {
    try {
      if (!state_->pipeline.check_frame(*request.frame, submission.transfer))
        state_->ready.push_front(std::exchange(request, {}));
    } catch (...) {
      request.error = std::current_exception();
    }
  }
}

void Renderer::deliver_results(Submission& submission) {
  parallel_.for_each(static_cast<int>(submission.requests.size()), [&](int index) {
    Request request = std::exchange(submission.requests[index], {});
    if (!request.frame) return;
    const auto pixels = request.error ? std::span<const std::byte>()
                                      : Pipeline::get_output(*request.frame, submission.transfer);
    request.frame.reset();  // before the callback, after which its assets' owner may be gone
    request.callback(pixels, request.error);
  });
  submission.requests.clear();
}

Statistics Renderer::get_statistics() const {
  Statistics statistics;
  device_->call([&] {
    statistics = state_->pipeline.get_statistics();
    for (const Submission& submission : state_->submissions)
      statistics.host_memory += submission.transfer.upload.size() + submission.transfer.readback.size();
  });
  return statistics;
}

}  // namespace mjgym::render::gpu
