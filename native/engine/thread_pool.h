#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "render/parallel.h"

namespace mjgym {

// Spins before blocking, for a mutex that is held for nanoseconds: blocking would put the thread to sleep.
std::unique_lock<std::mutex> lock_with_spin(std::mutex& mutex);

// The threads that may run a parallel loop, including the caller.
struct ThreadBudget {
  int thread_count;
  // How many of `thread_count` to wake. The others join only if they are already polling for work.
  int wake_count = thread_count;
};

// Threads that start on demand and are shared by all parallel loops and background tasks.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // Finishes the submitted tasks first.
  ~ThreadPool();

  // Runs body(0) to body(count - 1) on the calling thread and the pool threads in `budget`.
  void for_each(int count, ThreadBudget budget, const std::function<void(int)>& body);

  // Runs `task` on a pool thread, growing the pool to at least `worker_count`. `task` must not throw.
  void submit(int worker_count, std::function<void()> task);

  // Marks the start and end of work on other threads that help_until() and drain() treat as a submitted task.
  void begin_external_task();
  void end_external_task();

  // Wakes a worker if a task is unclaimed: the caller may have preempted the polling worker.
  void wake_idle_worker();

  // Joins parallel loops until `is_done()`, which a submitted task must make true before it ends.
  void help_until(const std::function<bool()>& is_done);

  // Blocks until every submitted task has finished.
  void drain();

  // Returns 0 on a thread outside the pool.
  static size_t get_thread_index();

 private:
  struct Loop;

  void run_worker();
  // These functions require `mutex_` to be held.
  void ensure_workers(int worker_count);
  void join_loop(Loop& loop, std::unique_lock<std::mutex>& lock);
  void run_task(std::unique_lock<std::mutex>& lock);
  void update_work_flags();
  void wait_for_progress(std::unique_lock<std::mutex>& lock, const std::function<bool()>& predicate);

  std::mutex mutex_;
  std::condition_variable work_available_;  // awaited by workers
  std::condition_variable progress_;  // awaited by callers: a loop started, or a participant or task finished
  std::vector<Loop*> loops_;          // loops with a free slot
  std::deque<std::function<void()>> tasks_;
  // These two atomics let idle threads poll without the mutex.
  std::atomic<bool> has_loop_{false};
  std::atomic<bool> has_work_{false};
  int polling_workers_ = 0;
  int unfinished_tasks_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

class PoolParallel final : public Parallel {
 public:
  PoolParallel(ThreadPool& pool, ThreadBudget budget) : pool_(pool), budget_(budget) {}

  void for_each(int count, const std::function<void(int)>& body) const override {
    pool_.for_each(count, budget_, body);
  }

 private:
  ThreadPool& pool_;
  ThreadBudget budget_;
};

}  // namespace mjgym
