// A queue of programs. One thread, the owner, adds programs and takes the finished ones; pool threads run
// them.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/program.h"
#include "engine/thread_pool.h"

namespace mjgym {

class WorkQueue {
 public:
  using Clock = std::chrono::steady_clock;

  // `on_ready` is called on any thread; see take_or_notify(). Drain the pool before destroying the queue.
  WorkQueue(ThreadPool& pool, std::function<void()> on_ready) : pool_(pool), on_ready_(std::move(on_ready)) {}

  // The caller must not access `programs` or their simulations until it takes them back. The owner counts
  // toward `thread_count` except between an empty take_or_notify() and the next take(). `thread_count`
  // must stay constant while any program is queued or running.
  void add(std::span<Program* const> programs, int thread_count);

  // Runs programs on this thread until at least `min_count` have finished. Returns all finished programs.
  std::span<Program* const> take(int min_count);

  // Returns the finished programs if there are at least `min_count`; otherwise returns none and calls
  // `on_ready` once there are. If `min_count` is 0, the threshold is clamp(queued programs, 1, 64).
  std::span<Program* const> take_or_notify(int min_count);

  // Runs all queued programs on this thread.
  void run_queued();

  // Total time during which at least one program was queued or running.
  [[nodiscard]] Clock::duration get_busy_time();

 private:
  // A per-thread deque with work stealing. A program's id selects its shard and a thread prefers the same
  // shard each time, so a simulation stays in one core's cache across steps. Idle threads steal from the
  // back.
  struct Shard {
    std::deque<Program*> queued;
    bool is_claimed = false;
  };

  void run_worker();
  void await_outputs(Program& program);
  // These functions require `mutex_` to be held.
  void start_workers(std::unique_lock<std::mutex>& lock);  // releases `lock`
  Program& pop_next(size_t shard_index);
  void run_next(size_t shard_index, std::unique_lock<std::mutex>& lock);
  void finish(Program& program);
  [[nodiscard]] bool has_finished(int min_count) const;
  std::span<Program* const> take_finished();

  ThreadPool& pool_;
  std::function<void()> on_ready_;
  std::vector<Program*> taken_;  // accessed only by the owner

  std::mutex mutex_;
  std::vector<Shard> shards_;  // one per thread
  bool owner_has_shard_ = false;
  int worker_count_ = 0;  // submitted pool tasks, including those not yet started
  int queued_count_ = 0;
  int running_count_ = 0;
  std::vector<Program*> finished_;
  std::atomic<int> finished_count_{0};
  std::optional<int> notify_threshold_;
  Clock::time_point busy_since_;
  Clock::duration busy_time_{};
};

}  // namespace mjgym
