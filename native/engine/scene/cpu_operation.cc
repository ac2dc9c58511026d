#include <cstdint>
#include <span>

#include "engine/scene/extractor.h"
#include "engine/scene/labels.h"
#include "engine/scene/render_operation.h"

namespace mjgym::scene {
namespace {

struct CpuState {
  CpuState(const CompiledModel& compiled, render::cpu::Simd simd) : library(compiled), renderer(simd) {}

  GeomList geoms;
  AssetLibrary library;
  render::cpu::Renderer renderer;
};

class CpuOperation final : public RenderOperation<CpuState> {
 public:
  CpuOperation(CompiledModel compiled, const View& view, render::cpu::Simd simd)
      : RenderOperation(std::move(compiled), view), simd_(simd) {}

 private:
  [[nodiscard]] std::unique_ptr<CpuState> make_state(const CompiledModel& compiled) const override {
    return std::make_unique<CpuState>(compiled, simd_);
  }

  void draw(CpuState& state, Simulation& simulation, const OperationCall& call) override {
    const mjModel& model = *simulation.model().raw();
    const mjvScene& source = state.geoms.update(model, *simulation.raw(), view());
    state.library.set_model(simulation.model());
    const render::Scene scene = extract_scene(model, source, view().aspect(), state.library);

    render::cpu::Target target{view().width, view().height, view().flip_x, view().flip_y};
    auto* labels = reinterpret_cast<std::int32_t*>(call.output.data());
    if (view().mode == Mode::kRgb) target.rgb = reinterpret_cast<std::uint8_t*>(call.output.data());
    if (view().mode == Mode::kDepth) target.depth = reinterpret_cast<float*>(call.output.data());
    if (view().mode == Mode::kSegmentation) target.segmentation = labels + view().pixels();
    state.renderer.render(scene, target, call.parallel);
    if (view().mode == Mode::kSegmentation)
      LabelTable(source).write({target.segmentation, view().pixels()}, call.output.data());
  }

  render::cpu::Simd simd_;
};

}  // namespace

std::shared_ptr<Operation> make_cpu_operation(CompiledModel compiled, const View& view,
                                              render::cpu::Simd simd) {
  return std::make_shared<CpuOperation>(std::move(compiled), view, simd);
}

}  // namespace mjgym::scene
