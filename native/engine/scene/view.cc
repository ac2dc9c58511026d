#include "engine/scene/view.h"

#include <algorithm>
#include <string>

#include "engine/error.h"
#include "engine/trap.h"

namespace mjgym::scene {
namespace {

// Capacity for tendons and decorations. Pages that are never written are not resident.
constexpr int kSpareGeoms = 10000;
constexpr int kMaxGeoms = 4'000'000;

constexpr int kMaxTessellation = 1024;
constexpr int kMaxShadowSize = 16384;

void check_range(const char* field, int value, int min, int max) {
  if (value >= min && value <= max) return;
  throw make_argument_error(std::string("To render, the model's vis.quality.") + field + " must be from " +
                            std::to_string(min) + " to " + std::to_string(max) + "; got " +
                            std::to_string(value) + ".");
}

void validate_drawable(const mjModel& model, const mjData& data) {
  check_range("numslices", model.vis.quality.numslices, 1, kMaxTessellation);
  check_range("numstacks", model.vis.quality.numstacks, 2, kMaxTessellation);
  check_range("numquads", model.vis.quality.numquads, 1, kMaxTessellation);
  check_range("shadowsize", model.vis.quality.shadowsize, 0, kMaxShadowSize);

  const double znear = model.vis.map.znear * model.stat.extent;
  const double zfar = model.vis.map.zfar * model.stat.extent;
  if (!(znear >= mjMINVAL && znear < zfar && zfar < mjMAXVAL)) {
    throw make_argument_error(
        "To render, the model's vis.map.znear and zfar, times stat.extent, must be positive and in order; "
        "got " +
        std::to_string(znear) + " and " + std::to_string(zfar) + ".");
  }

  // The world's orientation is the identity once poses have been computed.
  if (data.xmat[0] == 0) {
    throw make_argument_error("This Data is new or was just reset: call data.forward() before rendering it.");
  }
}

mjvCamera make_camera(const mjModel& model, const CameraChoice& choice) {
  mjvCamera camera;
  mjv_defaultFreeCamera(&model, &camera);
  if (choice.fixed >= 0) camera.type = mjCAMERA_FIXED;
  if (choice.tracked_body >= 0) camera.type = mjCAMERA_TRACKING;
  camera.fixedcamid = choice.fixed;
  camera.trackbodyid = choice.tracked_body;
  if (choice.lookat) std::ranges::copy(*choice.lookat, camera.lookat);
  camera.distance = choice.distance.value_or(camera.distance);
  camera.azimuth = choice.azimuth.value_or(camera.azimuth);
  camera.elevation = choice.elevation.value_or(camera.elevation);
  if (choice.orthographic) camera.orthographic = static_cast<int>(*choice.orthographic);
  return camera;
}

}  // namespace

View::View() {
  mjv_defaultOption(&option);
  for (int flag = 0; flag < mjNRNDFLAG; ++flag) render_flags[flag] = mjRNDSTRING[flag][1][0] == '1' ? 1 : 0;
}

std::size_t View::bytes() const {
  if (mode == Mode::kRgb) return pixels() * 3;
  return pixels() * (mode == Mode::kDepth ? sizeof(float) : 2 * sizeof(std::int32_t));
}

mjvScene& GeomList::update(const mjModel& model, mjData& data, const View& view) {
  validate_drawable(model, data);
  mjvCamera camera = make_camera(model, view.camera);

  // Engines before 4 take a free camera's projection from the model, not from the camera.
  std::optional<mjModel> model_copy;
  if (camera.orthographic != model.vis.global.orthographic) {
    model_copy.emplace(model).vis.global.orthographic = camera.orthographic;
  }
  const mjModel* source = model_copy ? &*model_copy : &model;

  int capacity = std::max(scene_.maxgeom, static_cast<int>(model.ngeom + model.nsite) + kSpareGeoms);
  const size_t warning_count = get_pending_warnings().size();
  for (;; capacity *= 4) {
    if (capacity > kMaxGeoms)
      throw make_argument_error("The scene has millions of shapes; turn some flags off.");
    trap([&] {
      if (scene_.maxgeom < capacity) mjv_makeScene(&model, &scene_, capacity);
      // Infinite planes are centred on the scene's camera, which would otherwise be the previous frame's.
      mjv_updateCamera(source, &data, &camera, &scene_);
      mjv_updateScene(source, &data, &view.option, nullptr, &camera, mjCAT_ALL, &scene_);
    });
    if (scene_.ngeom < scene_.maxgeom) break;
    get_pending_warnings().resize(warning_count);  // drops the scene-full warning
  }

  // As in MuJoCo's Python renderer, depth comes from the segmentation pass: every surface is opaque.
  std::ranges::copy(view.render_flags, scene_.flags);
  scene_.flags[mjRND_SEGMENT] = scene_.flags[mjRND_IDCOLOR] = view.mode == Mode::kRgb ? 0 : 1;
  return scene_;
}

}  // namespace mjgym::scene
