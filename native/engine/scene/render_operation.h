#pragma once

// Operations that render one view of a simulation into their output buffer.

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/error.h"
#include "engine/operation.h"
#include "engine/scene/view.h"
#include "render/cpu/renderer.h"
#include "render/egl/device.h"
#include "render/gpu/renderer.h"

namespace mjgym::scene {

std::shared_ptr<Operation> make_cpu_operation(CompiledModel compiled, const View& view,
                                              render::cpu::Simd simd);

std::shared_ptr<Operation> make_egl_operation(CompiledModel compiled, const View& view,
                                              std::shared_ptr<render::egl::Device> device);

std::shared_ptr<Operation> make_gpu_operation(CompiledModel compiled, const View& view,
                                              std::shared_ptr<render::gpu::Renderer> renderer);

// `State` is reused across frames. Each simulation that runs the operation concurrently has its own.
template <class State>
class RenderOperation : public Operation {
 public:
  RenderOperation(CompiledModel compiled, const View& view) : compiled_(std::move(compiled)), view_(view) {}

  void run(Simulation& simulation, const OperationCall& call) final {
    if (simulation.model().compiled() != compiled_) {
      throw make_argument_error(
          "This Data belongs to another model than the renderer's, and not to a clone of it.");
    }
    if (call.output.size() != view_.bytes())
      throw make_argument_error("The output does not have the frame's size.");

    // If draw() throws, the state is discarded.
    std::unique_ptr<State> state = acquire_state();
    draw(*state, simulation, call);
    const std::scoped_lock lock(mutex_);
    idle_states_.push_back(std::move(state));
  }

 protected:
  [[nodiscard]] virtual std::unique_ptr<State> make_state(const CompiledModel& compiled) const = 0;
  virtual void draw(State& state, Simulation& simulation, const OperationCall& call) = 0;

  [[nodiscard]] const View& view() const { return view_; }

 private:
  std::unique_ptr<State> acquire_state() {
    const std::scoped_lock lock(mutex_);
    if (idle_states_.empty()) return make_state(compiled_);
    std::unique_ptr<State> state = std::move(idle_states_.back());
    idle_states_.pop_back();
    return state;
  }

  CompiledModel compiled_;
  View view_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<State>> idle_states_;
};

}  // namespace mjgym::scene
