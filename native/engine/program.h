// The instructions that one simulation runs next, and their result.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/error.h"
#include "engine/operation.h"
#include "engine/simulation.h"

namespace mjgym {

struct PipelineStage {
  const char* name;  // without "mj_"
  void (*function)(const mjModel*, mjData*);
  Precondition precondition;
};

std::span<const PipelineStage> get_pipeline_stages();

// `index` is an index into get_pipeline_stages().
void run_pipeline_stage(Simulation& simulation, int index);

struct Instruction {
  // The values must match lib/mujoco/work.ts.
  enum class Kind : std::uint8_t { kStep, kPipelineStage, kOperation };

  Kind kind;
  int argument;  // step count, pipeline stage index, or the Operation's argument
  std::shared_ptr<Operation> operation;
  std::span<std::byte> output;
};

struct Program {
  int id = 0;
  std::shared_ptr<Simulation> simulation;
  std::vector<Instruction> instructions;
  std::optional<Error> error;
  std::vector<std::string> warnings;
  std::shared_ptr<DeferredOutputs> deferred;  // set by run() if a device write is pending
  // Set by WorkQueue while only one of run() and `deferred` is done.
  bool is_waiting = false;
  double seconds = 0;  // the duration of run()

  // Stops at the first failure and stores it in `error`.
  void run(const Parallel& parallel) noexcept;

  // Whether an instruction writes a frame.
  [[nodiscard]] bool has_output() const;

  // Retains the vectors' capacity for reuse.
  void clear();
};

}  // namespace mjgym
