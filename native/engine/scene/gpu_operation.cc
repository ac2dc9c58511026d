#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>

#include "engine/scene/extractor.h"
#include "engine/scene/labels.h"
#include "engine/scene/render_operation.h"

namespace mjgym::scene {
namespace {

namespace gpu = render::gpu;

struct GpuState {
  explicit GpuState(const CompiledModel& compiled) : library(compiled) {}

  GeomList geoms;
  AssetLibrary library;
};

gpu::OutputFormat get_output_format(const View& view) {
  const gpu::uint kind = view.mode == Mode::kRgb     ? gpu::kOutputColor
                         : view.mode == Mode::kDepth ? gpu::kOutputDepth
                                                     : gpu::kOutputSegmentation;
  return {view.width, view.height, kind, view.flip_x, view.flip_y};
}

Error to_gpu_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return {"GPU_ERROR", error.what()};
  }
}

class GpuOperation final : public RenderOperation<GpuState> {
 public:
  GpuOperation(CompiledModel compiled, const View& view, std::shared_ptr<gpu::Renderer> renderer)
      : RenderOperation(std::move(compiled), view), renderer_(std::move(renderer)) {}

 private:
  [[nodiscard]] std::unique_ptr<GpuState> make_state(const CompiledModel& compiled) const override {
    return std::make_unique<GpuState>(compiled);
  }

  // Returns once the frame is queued, so that this thread can run other simulations.
  void draw(GpuState& state, Simulation& simulation, const OperationCall& call) override {
    const mjModel& model = *simulation.model().raw();
    const mjvScene& source = state.geoms.update(model, *simulation.raw(), view());
    state.library.set_model(simulation.model());
    auto frame = std::make_unique<gpu::EncodedFrame>();
    frame->scene = extract_scene(model, source, view().aspect(), state.library);
    try {
      gpu::encode_frame(get_output_format(view()), *frame);
    } catch (const std::invalid_argument& error) {
      throw Error("UNSUPPORTED", error.what());
    }

    const bool has_labels = view().mode == Mode::kSegmentation;
    renderer_->enqueue(
        std::move(frame), [deferred = call.defer(), output = call.output.data(), has_labels,
                           labels = has_labels ? LabelTable(source) : LabelTable()](
                              std::span<const std::byte> pixels, const std::exception_ptr& error) {
          if (error) {
            deferred->fail(to_gpu_error(error));
          } else if (has_labels) {
            labels.write(
                {reinterpret_cast<const std::int32_t*>(pixels.data()), pixels.size() / sizeof(std::int32_t)},
                output);
          } else {
            std::ranges::copy(pixels, output);
          }
        });
  }

  std::shared_ptr<gpu::Renderer> renderer_;
};

}  // namespace

std::shared_ptr<Operation> make_gpu_operation(CompiledModel compiled, const View& view,
                                              std::shared_ptr<gpu::Renderer> renderer) {
  return std::make_shared<GpuOperation>(std::move(compiled), view, std::move(renderer));
}

}  // namespace mjgym::scene
