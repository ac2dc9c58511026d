#include "engine/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "engine/interrupt.h"

namespace mjgym {
namespace {

// Waking a sleeping thread takes tens of microseconds, as long as one step of a small batch. So a thread
// polls for about the JavaScript time between two steps before it sleeps.
constexpr std::chrono::microseconds kPollTime{250};
// Under load a thread that yields may be descheduled for milliseconds, so it spins first.
constexpr std::chrono::microseconds kSpinTime{50};

// How long a blocked caller sleeps between calls of poll_interrupt().
constexpr std::chrono::milliseconds kInterruptPollPeriod{10};

thread_local size_t current_thread_index = 0;

template <typename Condition>
void poll(Condition predicate) {
  if (predicate()) return;
  for (const auto start = std::chrono::steady_clock::now(); !predicate();) {
    const auto elapsed = std::chrono::steady_clock::now() - start;
    if (elapsed >= kPollTime) return;
    if (elapsed >= kSpinTime) std::this_thread::yield();
  }
}

}  // namespace

std::unique_lock<std::mutex> lock_with_spin(std::mutex& mutex) {
  for (int attempt = 0; attempt < 200; ++attempt) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
  }
  return std::unique_lock(mutex);
}

// Each thread starts on the same index range in every loop, for cache affinity, and then steals from the
// other ranges.
struct ThreadPool::Loop {
  struct alignas(64) Range {
    std::atomic<int> next{0};
    int end = 0;
  };

  Loop(const std::function<void(int)>& body, int count, int free_slots)
      : body(body), ranges(free_slots + 1), free_slots(free_slots) {
    for (int64_t index = 0; index <= free_slots; ++index) {
      ranges[index].next = static_cast<int>(count * index / (free_slots + 1));
      ranges[index].end = static_cast<int>(count * (index + 1) / (free_slots + 1));
    }
  }

  const std::function<void(int)>& body;
  std::vector<Range> ranges;
  int free_slots;  // how many more threads may join
  std::atomic<int> participant_count{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void run() {
    for (size_t offset = 0; offset < ranges.size(); ++offset) {
      Range& range = ranges[(current_thread_index + offset) % ranges.size()];
      while (range.next < range.end) {
        if (const int index = range.next++; index < range.end) run_iteration(index);
      }
    }
  }

  void run_iteration(int index) {
    try {
      body(index);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

ThreadPool::~ThreadPool() {
  drain();
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    update_work_flags();
  }
  work_available_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

size_t ThreadPool::get_thread_index() { return current_thread_index; }

void ThreadPool::ensure_workers(int worker_count) {
  while (std::cmp_less(workers_.size(), worker_count)) {
    workers_.emplace_back([this, thread_index = workers_.size() + 1] {
      current_thread_index = thread_index;
      run_worker();
    });
  }
}

void ThreadPool::update_work_flags() {
  has_loop_.store(!loops_.empty(), std::memory_order_relaxed);
  has_work_.store(stopping_ || !loops_.empty() || !tasks_.empty(), std::memory_order_relaxed);
}

void ThreadPool::for_each(int count, ThreadBudget budget, const std::function<void(int)>& body) {
  const int free_slots = std::min(count, budget.thread_count) - 1;
  if (free_slots <= 0) {
    Serial().for_each(count, body);
    return;
  }

  Loop loop{body, count, free_slots};
  std::unique_lock lock = lock_with_spin(mutex_);
  const int wake_count = std::min(free_slots, budget.wake_count - 1);
  ensure_workers(wake_count);
  loops_.push_back(&loop);
  update_work_flags();
  lock.unlock();
  progress_.notify_all();
  for (int index = 0; index < wake_count; ++index) work_available_.notify_one();

  loop.run();

  lock = lock_with_spin(mutex_);
  std::erase(loops_, &loop);
  update_work_flags();
  lock.unlock();
  poll([&] { return loop.participant_count == 0; });
  if (loop.participant_count != 0) {
    lock.lock();
    progress_.wait(lock, [&] { return loop.participant_count == 0; });
  }
  if (loop.error) std::rethrow_exception(loop.error);
}

void ThreadPool::submit(int worker_count, std::function<void()> task) {
  std::unique_lock lock = lock_with_spin(mutex_);
  ensure_workers(worker_count);
  tasks_.push_back(std::move(task));
  ++unfinished_tasks_;
  const bool needs_waking = !loops_.empty() || std::cmp_greater(tasks_.size(), polling_workers_);
  update_work_flags();
  lock.unlock();
  if (needs_waking) work_available_.notify_one();
}

void ThreadPool::begin_external_task() {
  const std::unique_lock lock = lock_with_spin(mutex_);
  ++unfinished_tasks_;
}

void ThreadPool::end_external_task() {
  const std::unique_lock lock = lock_with_spin(mutex_);
  --unfinished_tasks_;
  progress_.notify_all();
}

void ThreadPool::wake_idle_worker() {
  if (has_work_ && !has_loop_) work_available_.notify_one();
}

void ThreadPool::help_until(const std::function<bool()>& is_done) {
  while (!is_done()) {
    std::unique_lock lock = lock_with_spin(mutex_);
    if (!loops_.empty()) {
      join_loop(*loops_.back(), lock);
      continue;
    }
    lock.unlock();
    poll([&] { return has_loop_ || is_done(); });
    lock = lock_with_spin(mutex_);
    wait_for_progress(lock, [&] { return !loops_.empty() || is_done(); });
  }
}

void ThreadPool::drain() {
  std::unique_lock lock(mutex_);
  wait_for_progress(lock, [&] { return unfinished_tasks_ == 0; });
}

void ThreadPool::wait_for_progress(std::unique_lock<std::mutex>& lock,
                                   const std::function<bool()>& predicate) {
  while (!progress_.wait_for(lock, kInterruptPollPeriod, predicate)) {
    lock.unlock();
    poll_interrupt();  // the interrupt check cancels the awaited tasks
    lock.lock();
  }
}

void ThreadPool::join_loop(Loop& loop, std::unique_lock<std::mutex>& lock) {
  ++loop.participant_count;
  if (--loop.free_slots == 0) std::erase(loops_, &loop);
  update_work_flags();
  lock.unlock();
  loop.run();
  lock = lock_with_spin(mutex_);
  std::erase(loops_, &loop);  // all iterations are claimed
  update_work_flags();
  --loop.participant_count;  // the caller may now destroy `loop`
  progress_.notify_all();
}

void ThreadPool::run_task(std::unique_lock<std::mutex>& lock) {
  std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  update_work_flags();
  lock.unlock();
  task();
  task = nullptr;
  lock = lock_with_spin(mutex_);
  --unfinished_tasks_;
  progress_.notify_all();
}

void ThreadPool::run_worker() {
  std::unique_lock lock(mutex_);
  bool has_polled = false;
  while (!stopping_) {
    if (!loops_.empty()) {
      join_loop(*loops_.back(), lock);
      has_polled = false;
    } else if (!tasks_.empty()) {
      run_task(lock);
      has_polled = false;
    } else if (has_polled) {
      work_available_.wait(lock);
      has_polled = false;
    } else {
      ++polling_workers_;
      lock.unlock();
      poll([&] { return has_work_.load(); });
      has_polled = !has_work_;
      lock = lock_with_spin(mutex_);
      --polling_workers_;
    }
  }
}

}  // namespace mjgym
