// Open-loop trajectories, as in Python's mujoco.rollout.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "engine/operation.h"

namespace mjgym {

// Row-major arrays owned by JavaScript, for B trajectories of T steps. An input with one row is broadcast to
// all B.
struct OpenLoopArrays {
  std::span<const mjtNum> initial_state;      // B or 1 x nstate, in mjSTATE_FULLPHYSICS
  std::span<const mjtNum> initial_warmstart;  // B or 1 x nv; empty for zeros
  std::span<const mjtNum> control;            // B or 1 x T x ncontrol; may be empty
  std::span<mjtNum> state;                    // B x T x nstate
  std::span<mjtNum> sensordata;               // B x T x nsensordata
  std::span<std::uint8_t> has_diverged;       // B
};

// Each simulation that runs this operation claims trajectories until none remain.
class OpenLoopBatch final : public Operation {
 public:
  // `control_signature` is the mjtState mask of a row of `control`.
  OpenLoopBatch(const OpenLoopArrays& arrays, int step_count, int control_signature)
      : arrays_(arrays), step_count_(step_count), control_signature_(control_signature) {}

  void run(Simulation& simulation, const OperationCall& call) override;

 private:
  void run_trajectory(Simulation& simulation, size_t index) const;

  OpenLoopArrays arrays_;
  int step_count_;
  int control_signature_;
  std::atomic<size_t> next_index_{0};
};

}  // namespace mjgym
