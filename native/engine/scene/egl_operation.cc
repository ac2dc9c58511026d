#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "engine/scene/gl_model.h"
#include "engine/scene/labels.h"
#include "engine/scene/render_operation.h"
#include "engine/trap.h"

namespace mjgym::scene {
namespace {

using render::egl::Device;

using Rgba = std::array<std::uint8_t, 4>;
using Rgb = std::array<std::uint8_t, 3>;
using Writer = std::function<void(const void* pixels)>;

struct EglState {
  GeomList geoms;
  Key key;
  std::shared_ptr<GlModel> gl_model;
};

// Converts OpenGL's pixels, whose bottom row comes first, into the view's orientation.
template <class From, class To, class Convert>
Writer make_converter(const View& view, std::byte* output, Convert convert) {
  return [&view, output, convert = std::move(convert)](const void* pixels) {
    const std::ptrdiff_t width = view.width;
    for (int row = 0; row < view.height; ++row) {
      const From* from =
          static_cast<const From*>(pixels) + (view.flip_y ? row : view.height - 1 - row) * width;
      To* to = reinterpret_cast<To*>(output) + row * width;
      for (std::ptrdiff_t x = 0; x < width; ++x) to[x] = convert(from[view.flip_x ? width - 1 - x : x]);
    }
  };
}

// The writer runs after `source` has been updated for another frame, so it copies what it reads.
Writer make_writer(const View& view, const mjvScene& source, std::byte* output) {
  if (view.mode == Mode::kRgb) {
    return make_converter<Rgba, Rgb>(view, output,
                                     [](const Rgba& color) { return Rgb{color[0], color[1], color[2]}; });
  }
  if (view.mode == Mode::kDepth) {
    // The depth buffer is 1 at the near plane and 0 at the far plane.
    return make_converter<float, float>(view, output, [camera = source.camera[0]](double depth) {
      const double znear = camera.frustum_near;
      const double zfar = camera.frustum_far;
      const double shift = depth * (zfar - znear);
      return static_cast<float>(camera.orthographic != 0 ? zfar - shift : znear * zfar / (znear + shift));
    });
  }

  // Each color encodes the geom index + 1.
  return make_converter<Rgba, Label>(view, output, [labels = LabelTable(source)](const Rgba& color) {
    return labels[color[0] + 256 * (color[1] + 256 * color[2]) - 1];
  });
}

class EglOperation final : public RenderOperation<EglState> {
 public:
  EglOperation(CompiledModel compiled, const View& view, std::shared_ptr<Device> device)
      : RenderOperation(std::move(compiled), view), device_(std::move(device)) {}

 private:
  [[nodiscard]] std::unique_ptr<EglState> make_state(const CompiledModel& /*compiled*/) const override {
    return std::make_unique<EglState>();
  }

  // Returns once the read-back has started.
  void draw(EglState& state, Simulation& simulation, const OperationCall& call) override {
    static SharedCache<GlModel> contexts;
    const Model& model = simulation.model();
    mjvScene& source = state.geoms.update(*model.raw(), *simulation.raw(), view());
    if (Key key = GlModel::key(*device_, model); key != state.key) {
      state.gl_model =
          contexts.get(key, [&] { return std::make_shared<GlModel>(device_, model.compiled()); });
      state.key = std::move(key);
    }

    std::vector<std::string> warnings;
    device_->call([&] {
      submit(state.gl_model->bind(model, view().width, view().height), source, call);
      warnings = std::exchange(get_pending_warnings(), {});
    });
    for (const std::string& warning : warnings) warn(warning.c_str());
  }

  void submit(const mjrContext& context, mjvScene& source, const OperationCall& call) {
    const mjrRect viewport{0, 0, view().width, view().height};
    trap([&] { mjr_render(viewport, &source, &context); });
    const auto read = [&](void* destination) {
      auto* colors = view().mode == Mode::kDepth ? nullptr : static_cast<std::uint8_t*>(destination);
      auto* depths = view().mode == Mode::kDepth ? static_cast<float*>(destination) : nullptr;
      trap([&] { mjr_readPixels(colors, depths, viewport, &context); });
    };
    const std::uint64_t serial = device_->readback().start(
        view().pixels() * sizeof(Rgba), read,
        [deferred = call.defer(),
         write = make_writer(view(), source, call.output.data())](const void* pixels) {
          if (pixels != nullptr) {
            write(pixels);
          } else {
            deferred->fail(
                {"GPU_ERROR", "OpenGL could not read a frame back; the device may be out of memory."});
          }
        });
    device_->post([&readback = device_->readback(), serial] { readback.flush(serial); });
  }

  std::shared_ptr<Device> device_;
};

}  // namespace

std::shared_ptr<Operation> make_egl_operation(CompiledModel compiled, const View& view,
                                              std::shared_ptr<Device> device) {
  if (view.width > device->max_side() || view.height > device->max_side()) {
    throw make_argument_error(device->name() + " draws at most " + std::to_string(device->max_side()) +
                              " pixels a side; choose a smaller width and height.");
  }
  return std::make_shared<EglOperation>(std::move(compiled), view, std::move(device));
}

}  // namespace mjgym::scene
