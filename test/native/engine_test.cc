#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <vector>

#include "engine/spec.h"
#include "engine/work_queue.h"

namespace mjgym {
namespace {

constexpr const char* kBoxes = R"(<mujoco>
  <asset><texture type="2d" name="t" builtin="flat" width="2" height="2" rgb1="1 1 1"/></asset>
  <worldbody><geom type="plane" size="1 1 .1"/>
    <body pos="0 0 .06"><freejoint/><geom type="box" size=".1 .1 .05"/></body>
    <body pos=".05 0 .17" euler="0 5 20"><freejoint/><geom type="box" size=".1 .1 .05"/></body>
  </worldbody></mujoco>)";

// A simulation with the memory that JavaScript would own.
struct SimulationFixture {
  explicit SimulationFixture(const CompiledModel& compiled)
      : model_memory(Model::get_live_size(compiled.get())),
        data_memory(Simulation::get_live_size(compiled.get())),
        model(std::make_shared<Model>(compiled, model_memory)),
        simulation(std::make_shared<Simulation>(model, data_memory)) {}

  [[nodiscard]] std::vector<mjtNum> qpos() const {
    return {simulation->raw()->qpos, simulation->raw()->qpos + model->raw()->nq};
  }

  std::vector<std::byte> model_memory;
  std::vector<std::byte> data_memory;
  std::shared_ptr<Model> model;
  std::shared_ptr<Simulation> simulation;
};

CompiledModel compile_boxes() {
  install_trap();
  const VirtualFileSystem files;
  return Spec::from_text(kBoxes, files)->compile(files);
}

TEST(ThreadPool, VisitsEachIndexOnceInNestedLoopsFromSeveralCallers) {
  constexpr int kOuter = 9;
  constexpr int kInner = 13;
  constexpr int kRounds = 100;
  ThreadPool pool;
  std::vector<std::atomic<int>> visits(size_t{kOuter} * kInner);
  const auto run_nested_loops = [&] {
    pool.for_each(kOuter, {4}, [&](int outer) {
      pool.for_each(kInner, {3}, [&](int inner) { ++visits[outer * kInner + inner]; });
    });
  };
  for (int round = 0; round < kRounds; ++round) {
    pool.submit(4, run_nested_loops);
    run_nested_loops();
  }
  pool.drain();
  for (const auto& count : visits) EXPECT_EQ(count, 2 * kRounds);
}

TEST(ThreadPool, RethrowsInTheCaller) {
  ThreadPool pool;
  const auto throw_at_index_17 = [](int index) {
    if (index == 17) throw std::out_of_range("17");
  };
  EXPECT_THROW(pool.for_each(40, {4}, throw_at_index_17), std::out_of_range);
}

TEST(Trap, AnErrorLeavesTheSimulationUsable) {
  const SimulationFixture fixture(compile_boxes());
  const auto overflow = [](const mjModel*, mjData* d) { mj_stackAllocNum(d, size_t{1} << 40); };
  EXPECT_THROW(fixture.simulation->run(overflow), Error);
  fixture.simulation->step(10);
  EXPECT_DOUBLE_EQ(fixture.simulation->raw()->time, 0.02);
}

// Each program is queued again as soon as it finishes, so programs are in different rounds.
void step_in_rounds(WorkQueue& queue, std::span<Program> programs, int rounds, int threads,
                    std::atomic<int>* notification_count) {
  std::vector<int> round_counts(programs.size());
  const auto add = [&](Program* program) { queue.add({&program, 1}, threads); };
  for (Program& program : programs) add(&program);
  for (size_t remaining_count = programs.size(); remaining_count > 0;) {
    const int previous_count = notification_count == nullptr ? 0 : notification_count->load();
    const auto finished = notification_count == nullptr ? queue.take(1) : queue.take_or_notify(0);
    if (finished.empty()) notification_count->wait(previous_count);
    for (Program* program : finished)
      ++round_counts[program->id] < rounds ? add(program) : void(--remaining_count);
  }
}

TEST(WorkQueue, MatchesMjStepAtAnyThreadCount) {
  const CompiledModel compiled = compile_boxes();
  const std::unique_ptr<mjData, void (*)(mjData*)> reference_data(mj_makeData(compiled.get()), mj_deleteData);
  for (int step = 0; step < 60; ++step) mj_step(compiled.get(), reference_data.get());
  const std::vector<mjtNum> expected(reference_data->qpos, reference_data->qpos + compiled->nq);

  ThreadPool pool;
  std::atomic<int> notification_count;
  WorkQueue queue(pool, [&] {
    ++notification_count;
    notification_count.notify_one();
  });
  for (const int threads : {1, 2, 7, 3}) {
    for (const bool is_blocking : {true, false}) {
      std::vector<SimulationFixture> fixtures;
      std::vector<Program> programs(8);
      for (int id = 0; id < 8; ++id) {
        programs[id] = {
            id, fixtures.emplace_back(compiled).simulation, {{Instruction::Kind::kStep, 2, {}, {}}}, {}, {}};
      }
      fixtures[5].simulation->raw()->qvel[0] = 1e300;
      step_in_rounds(queue, programs, 30, threads, is_blocking ? nullptr : &notification_count);
      for (size_t index = 0; index < fixtures.size(); ++index) {
        EXPECT_EQ(programs[index].error.has_value(), index == 5);
        EXPECT_EQ(fixtures[index].qpos() == expected, index != 5);
      }
    }
  }
  pool.drain();
}

// Counts iterations of a nested loop, and publishes the count later, from another thread.
struct DeferredOperation final : Operation {
  void run(Simulation& /*simulation*/, const OperationCall& call) override {
    std::atomic<int> iteration_count = 0;
    call.parallel.for_each(call.argument, [&](int /*index*/) { ++iteration_count; });
    device.submit(
        2, [this, count = iteration_count.load(), deferred = call.defer()] { published_count += count; });
  }

  std::atomic<int> published_count;
  ThreadPool device;
};

TEST(WorkQueue, FinishesDeferredOperationsBeforeReturningPrograms) {
  const CompiledModel compiled = compile_boxes();
  const auto operation = std::make_shared<DeferredOperation>();
  std::vector<SimulationFixture> fixtures;
  std::vector<Program> programs(5);
  for (int id = 0; id < 5; ++id) {
    programs[id] = {id,
                    fixtures.emplace_back(compiled).simulation,
                    {{Instruction::Kind::kOperation, 7, operation, {}}},
                    {},
                    {}};
  }
  ThreadPool pool;
  WorkQueue queue(pool, {});
  step_in_rounds(queue, programs, 200, 4, nullptr);
  EXPECT_EQ(operation->published_count, 5 * 200 * 7);
  pool.drain();
}

TEST(Model, AnEditedTextureOutlivesTheModelThatEditedIt) {
  const auto fields = get_model_arrays();
  const ArrayField& pixels = *std::ranges::find(fields, offsetof(mjModel, tex_data), &ArrayField::offset);
  const std::vector<std::byte> new_pixels(3, std::byte{7});
  const CompiledModel compiled = compile_boxes();
  std::vector<std::byte> memory(Model::get_live_size(compiled.get()));

  auto original = std::make_unique<SimulationFixture>(compiled);
  original->model->write(pixels, 0, new_pixels);
  const Model clone(*original->model, memory);
  EXPECT_THROW(original->model->write(pixels, 10, new_pixels), Error);
  original.reset();
  EXPECT_EQ(clone.raw()->tex_data[0], 7);
  const TextureDataLease lease(*compiled);
  EXPECT_EQ(compiled->tex_data[0], 255);
}

}  // namespace
}  // namespace mjgym
