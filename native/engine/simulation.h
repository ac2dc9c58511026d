#pragma once

#include <mujoco/mujoco.h>

#include <atomic>
#include <memory>
#include <span>

#include "engine/data_allocation.h"
#include "engine/error.h"
#include "engine/interrupt.h"
#include "engine/model.h"
#include "engine/preconditions.h"
#include "engine/resource.h"
#include "engine/trap.h"

namespace mjgym {

// An mjData and its model. The arrays that JavaScript may write are in `live`, which the caller owns and must
// keep valid while the simulation is used.
class Simulation final : public Resource {
 public:
  static size_t get_live_size(const mjModel* m);

  Simulation(std::shared_ptr<Model> model, std::span<std::byte> live);

  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] mjData* raw() const { return raw_.get(); }
  [[nodiscard]] std::span<std::byte> live() const { return live_buffer_; }

  // Also clears a previous cancellation.
  void prepare() override {
    model_->prepare();
    is_cancelled_.store(false, std::memory_order_relaxed);
  }

  // Runs `body(m, d)` in a trap. Throws Error("DIVERGED") if the engine detected a non-finite or huge state.
  template <typename Body>
  void run(Body&& body) {
    try {
      trap([&] { body(model_->raw(), raw()); });
    } catch (...) {
      clear_partial_results();
      throw;
    }
    if (has_diverged()) throw_divergence();
  }

  // Call before an engine function. Throws if its inputs are missing, non-finite, or laid out for other
  // solver options: the engine assumes that the pipeline stages run in order.
  void check_precondition(Precondition precondition);

  void step(int count);

  // Resets to `keyframe`, or to the model's defaults if it is -1.
  void reset(int keyframe = -1);

  void copy_from(const Simulation& source);

  // Calls `substep()` up to `count` times, from a body of run(). Stops at a divergence or a cancellation.
  template <typename Substep>
  void repeat(int count, Substep substep) {
    for (int index = 0; index < count && !has_diverged(); ++index) {
      if (index > 0 && poll_interrupt()) cancel();
      throw_if_cancelled();
      substep();
    }
  }

  // Makes the running or queued work fail before its next substep or instruction. Thread-safe.
  void cancel() { is_cancelled_.store(true, std::memory_order_relaxed); }

  void throw_if_cancelled() const {
    if (is_cancelled_.load(std::memory_order_relaxed)) throw make_cancelled_error();
  }

 private:
  [[nodiscard]] bool has_diverged() const {
    const mjWarningStat* warning = raw_->warning;
    return (warning[mjWARN_BADQPOS].number | warning[mjWARN_BADQVEL].number |
            warning[mjWARN_BADQACC].number) != 0;
  }

  void move_arrays_to_live_buffer();
  void clear_partial_results();
  [[noreturn]] void throw_divergence();

  std::shared_ptr<Model> model_;
  DataPtr raw_;
  std::span<std::byte> live_buffer_;
  int constraint_layout_ = 0;  // the solver options when the constraints were last built
  std::atomic<bool> is_cancelled_{false};
};

}  // namespace mjgym
