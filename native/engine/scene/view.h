#pragma once

// The camera, options and pixel format of a frame, for any backend.

#include <mujoco/mujoco.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace mjgym::scene {

enum class Mode : std::uint8_t {
  kRgb,           // 3 bytes per pixel
  kDepth,         // a float: metres along the view axis
  kSegmentation,  // two int32: the object's id and type, or -1 and -1
};

// A model camera or a free camera. Unset fields default to those of the model's free camera.
struct CameraChoice {
  int fixed = -1;
  int tracked_body = -1;
  std::optional<std::array<double, 3>> lookat;
  std::optional<double> distance;
  std::optional<double> azimuth;
  std::optional<double> elevation;
  std::optional<bool> orthographic;
};

struct View {
  // MuJoCo's default options and flags.
  View();

  [[nodiscard]] std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] float aspect() const { return static_cast<float>(width) / static_cast<float>(height); }

  int width = 0;
  int height = 0;
  Mode mode = Mode::kRgb;
  bool flip_x = false;
  bool flip_y = false;  // if false, the top row comes first
  CameraChoice camera;
  mjvOption option{};
  std::array<mjtByte, mjNRNDFLAG> render_flags{};
};

// An mjvScene that owns its memory and grows on demand.
class GeomList {
 public:
  GeomList() = default;
  GeomList(const GeomList&) = delete;
  GeomList& operator=(const GeomList&) = delete;
  ~GeomList() { mjv_freeScene(&scene_); }

  // Always pass the same model or its clones. Only the scratch memory of `data` is modified.
  mjvScene& update(const mjModel& model, mjData& data, const View& view);

 private:
  mjvScene scene_{};
};

}  // namespace mjgym::scene
