#include "engine/work_queue.h"

#include <algorithm>
#include <utility>

namespace mjgym {
namespace {

// Bounded so that the owner processes a finished simulation while it is still cached.
constexpr int kMaxNotifyThreshold = 64;

// Returns true for the second of a deferred program's two completions.
bool arrive(Program& program) { return std::exchange(program.is_waiting, !program.is_waiting); }

}  // namespace

void WorkQueue::add(std::span<Program* const> programs, int thread_count) {
  if (programs.empty()) return;
  std::unique_lock lock = lock_with_spin(mutex_);
  if (queued_count_ + running_count_ == 0) {
    shards_.resize(thread_count);
    owner_has_shard_ = shards_[0].is_claimed = true;
    busy_since_ = Clock::now();
  }
  for (Program* program : programs) shards_[program->id % shards_.size()].queued.push_back(program);
  queued_count_ += static_cast<int>(programs.size());
  start_workers(lock);
}

void WorkQueue::start_workers(std::unique_lock<std::mutex>& lock) {
  const int owner_count = owner_has_shard_ ? 1 : 0;
  const int max_workers = static_cast<int>(shards_.size()) - owner_count;
  const int new_worker_count =
      std::max(0, std::min(max_workers, queued_count_ + running_count_ - owner_count) - worker_count_);
  worker_count_ += new_worker_count;
  lock.unlock();
  for (int index = 0; index < new_worker_count; ++index) pool_.submit(max_workers, [this] { run_worker(); });
}

std::span<Program* const> WorkQueue::take(int min_count) {
  std::unique_lock lock = lock_with_spin(mutex_);
  if (!shards_.empty()) owner_has_shard_ = shards_[0].is_claimed = true;
  while (!has_finished(min_count) && queued_count_ > 0) {
    run_next(0, lock);
    pool_.wake_idle_worker();
  }
  if (!has_finished(min_count)) {
    lock.unlock();
    pool_.help_until([this, min_count] { return finished_count_ >= min_count; });
    lock = lock_with_spin(mutex_);
  }
  return take_finished();
}

std::span<Program* const> WorkQueue::take_or_notify(int min_count) {
  std::unique_lock lock = lock_with_spin(mutex_);
  if (has_finished(min_count)) return take_finished();
  notify_threshold_ = min_count;
  if (std::exchange(owner_has_shard_, false)) shards_[0].is_claimed = false;
  start_workers(lock);
  return {};
}

void WorkQueue::run_queued() {
  std::unique_lock lock = lock_with_spin(mutex_);
  while (queued_count_ > 0) run_next(0, lock);
}

WorkQueue::Clock::duration WorkQueue::get_busy_time() {
  const std::scoped_lock lock(mutex_);
  return busy_time_;
}

void WorkQueue::run_worker() {
  std::unique_lock lock = lock_with_spin(mutex_);
  // A pool task submitted for an earlier run may find every shard claimed.
  for (size_t offset = 0; offset < shards_.size(); ++offset) {
    const size_t shard_index = (ThreadPool::get_thread_index() + offset) % shards_.size();
    if (std::exchange(shards_[shard_index].is_claimed, true)) continue;
    // The owner reclaims shard 0 when it blocks again.
    const auto is_reclaimed = [&] { return shard_index == 0 && owner_has_shard_; };
    while (queued_count_ > 0 && !is_reclaimed()) run_next(shard_index, lock);
    shards_[shard_index].is_claimed = is_reclaimed();
    break;
  }
  --worker_count_;
}

Program& WorkQueue::pop_next(size_t shard_index) {
  size_t source_index = shard_index;
  while (shards_[source_index].queued.empty()) source_index = (source_index + 1) % shards_.size();
  std::deque<Program*>& queue = shards_[source_index].queued;
  Program* program = source_index == shard_index ? queue.front() : queue.back();
  source_index == shard_index ? queue.pop_front() : queue.pop_back();
  return *program;
}

void WorkQueue::run_next(size_t shard_index, std::unique_lock<std::mutex>& lock) {
  Program& program = pop_next(shard_index);
  --queued_count_;
  ++running_count_;
  // Threads that are idle, or about to be, join the parallel loops of the running operations.
  const int thread_count = static_cast<int>(shards_.size());
  const int remaining_count = queued_count_ + running_count_;
  const PoolParallel parallel(pool_, {queued_count_ < thread_count ? thread_count : 1,
                                      (thread_count + remaining_count - 1) / remaining_count});
  lock.unlock();
  program.run(parallel);
  const bool is_deferred = program.deferred != nullptr;
  if (is_deferred) await_outputs(program);
  lock = lock_with_spin(mutex_);
  if (!is_deferred || arrive(program)) finish(program);
}

// The program occupies no thread while its outputs are pending. It is finished by this callback or by
// run_next(), whichever runs last.
void WorkQueue::await_outputs(Program& program) {
  pool_.begin_external_task();
  std::exchange(program.deferred, nullptr)
      ->set_on_complete([this, &program](const std::optional<Error>& error) {
        {
          const std::unique_lock lock = lock_with_spin(mutex_);
          if (!program.error) program.error = error;
          if (arrive(program)) finish(program);
        }
        pool_.end_external_task();
      });
}

void WorkQueue::finish(Program& program) {
  finished_.push_back(&program);
  if (--running_count_ + queued_count_ == 0) busy_time_ += Clock::now() - busy_since_;
  finished_count_.store(static_cast<int>(finished_.size()), std::memory_order_release);
  if (notify_threshold_ && has_finished(*notify_threshold_)) {
    notify_threshold_.reset();
    on_ready_();
  }
}

bool WorkQueue::has_finished(int min_count) const {
  return finished_count_ >= (min_count > 0 ? min_count : std::clamp(queued_count_, 1, kMaxNotifyThreshold));
}

std::span<Program* const> WorkQueue::take_finished() {
  taken_.clear();
  taken_.swap(finished_);
  finished_count_.store(0, std::memory_order_relaxed);
  return taken_;
}

}  // namespace mjgym
