#include "engine/program.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace mjgym {
namespace {

constexpr PipelineStage kPipelineStages[] = {
#define X(name) {#name, mj_##name, get_precondition("mj_" #name)},
#include "generated/pipeline.inc"
#undef X
};

void run_instruction(Program& program, const Instruction& instruction, const Parallel& parallel) {
  Simulation& simulation = *program.simulation;
  simulation.throw_if_cancelled();
  switch (instruction.kind) {
    case Instruction::Kind::kStep:
      simulation.step(instruction.argument);
      break;
    case Instruction::Kind::kPipelineStage:
      run_pipeline_stage(simulation, instruction.argument);
      break;
    case Instruction::Kind::kOperation:
      simulation.run([&](const mjModel*, mjData*) {
        instruction.operation->run(simulation,
                                   {instruction.argument, instruction.output, parallel, program.deferred});
      });
      break;
  }
}

}  // namespace

std::span<const PipelineStage> get_pipeline_stages() { return kPipelineStages; }

void run_pipeline_stage(Simulation& simulation, int index) {
  if (index < 0 || std::cmp_greater_equal(index, std::size(kPipelineStages)))
    throw make_argument_error("The pipeline stage index is out of range.");
  if (kPipelineStages[index].function == mj_resetData) {
    simulation.reset();
  } else {
    simulation.check_precondition(kPipelineStages[index].precondition);
    simulation.run(kPipelineStages[index].function);
  }
}

void Program::run(const Parallel& parallel) noexcept {
  if (error) return;
  poll_interrupt();  // the interrupt check cancels every program
  const auto start_time = std::chrono::steady_clock::now();
  error = catch_error([&] {
    for (const Instruction& instruction : instructions) run_instruction(*this, instruction, parallel);
  });
  seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count();
  if (!get_pending_warnings().empty()) warnings = std::exchange(get_pending_warnings(), {});
}

bool Program::has_output() const {
  return std::ranges::any_of(instructions,
                             [](const Instruction& instruction) { return !instruction.output.empty(); });
}

void Program::clear() {
  seconds = 0;
  simulation.reset();
  instructions.clear();
  error.reset();
  warnings.clear();
}

}  // namespace mjgym
