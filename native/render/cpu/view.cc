#include "render/cpu/view.h"

#include <algorithm>
#include <numbers>

namespace mjgym::render::cpu {
namespace {

constexpr int kMinShadowSize = 3;  // one texel within its border
constexpr int kMaxShadowSize = 16384;

// glFrustum or glOrtho onto a viewport, with depth reversed: 1 at the near plane and 0 at the far one.
View make_view(const Camera& camera, const Viewport& viewport) {
  const Vector position = to_vector(camera.position);
  const Vector forward = normalize(to_vector(camera.forward));
  const Vector right = normalize(cross(forward, to_vector(camera.up)));
  const Matrix to_eye{make_plane(position, right), make_plane(position, cross(right, forward)),
                      make_plane(position, forward * -1), Row{0, 0, 0, 1}};

  const double near = camera.znear;
  const double far = camera.zfar;
  const double range = far - near;
  const double scale_x = (viewport.right + 1 - viewport.left) / (double{camera.right} - camera.left);
  const double scale_y = (viewport.top + 1 - viewport.bottom) / (double{camera.top} - camera.bottom);
  const double shift_x = viewport.left - camera.left * scale_x;
  const double shift_y = viewport.bottom - camera.bottom * scale_y;
  const Matrix projection =
      camera.orthographic ? Matrix{Row{scale_x, 0, 0, shift_x}, Row{0, scale_y, 0, shift_y},
                                   Row{0, 0, 1 / range, far / range + viewport.far_z}, Row{0, 0, 0, 1}}
                          : Matrix{Row{scale_x * near, 0, -shift_x, 0}, Row{0, scale_y * near, -shift_y, 0},
                                   Row{0, 0, near / range, near * far / range}, Row{0, 0, -1, 0}};

  const double handedness = scale_x * scale_y < 0 ? -1 : 1;
  const Vector eye = (camera.orthographic ? forward * -1 : position) * handedness;
  return {
      to_eye, projection * to_eye, position, {eye[0], eye[1], eye[2], camera.orthographic ? 0 : handedness},
      1,      std::nullopt,        viewport};
}

}  // namespace

View make_camera_view(const Camera& camera, int width, int height) {
  return make_view(camera, {0, 0, width - 1, height - 1, 1, 0, false});
}

View make_mirrored_view(const View& direct, const Mirror& mirror) {
  const Row plane = make_plane(to_vector(mirror.point), normalize(to_vector(mirror.normal)));
  Matrix reflection = to_matrix(kIdentity);
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column) reflection[row][column] -= 2 * plane[row] * plane[column];
  }
  const Row position = reflection * Row{direct.position[0], direct.position[1], direct.position[2], 1};
  return {direct.to_eye * reflection,
          direct.to_clip * reflection,
          {position[0], position[1], position[2]},
          reflection * direct.eye,
          -1,
          plane,
          direct.viewport};
}

View make_light_view(const Light& light, const Scene& scene) {
  // MuJoCo's choice of "up", which orients the grid of texels.
  const Vec3& d = light.direction;
  const Vec3 up = d[1] * d[1] + d[2] * d[2] > 0.01 ? Vec3{0, -d[2], d[1]} : Vec3{-d[2], 0, d[0]};

  const double degrees = std::min(2.0 * light.cutoff * scene.shadows.scale, 160.0);
  const float half =
      light.directional ? scene.shadows.clip
                        : static_cast<float>(std::tan(degrees * std::numbers::pi / 360) * scene.camera.znear);
  const Camera camera{
      light.position,   d, up, -half, half, -half, half, scene.camera.znear, scene.camera.zfar,
      light.directional};

  // An orthographic map's depths run from 0 down, where floats are finer than the bias.
  const int last = std::clamp(scene.shadows.size, kMinShadowSize, kMaxShadowSize) - 2;
  const float near_z = light.directional ? 0 : 1;
  return make_view(camera, {1, 1, last, last, near_z, near_z - 1, true});
}

void set_shadow_projection(const View& light, const View& direct, const Camera& camera, ShadowMap& map) {
  map.viewport = light.viewport;
  map.perspective = light.eye[3] != 0;

  // MuJoCo draws the map within a border of one texel, but looks it up as if it had none.
  Matrix lookup = light.to_clip;
  const double border_scale = (light.viewport.right + 2.0) / light.viewport.right;
  for (int row = 0; row < 2; ++row) {
    for (int column = 0; column < 4; ++column)
      lookup[row][column] = (lookup[row][column] - lookup[3][column]) * border_scale;
  }

  Matrix from_eye = to_matrix(kIdentity);
  for (int row = 0; row < 3; ++row) {
    from_eye[row] = {direct.to_eye[0][row], direct.to_eye[1][row], direct.to_eye[2][row],
                     direct.position[row]};
  }
  const double near = camera.orthographic ? 1 : camera.znear;
  const double per_column = (double{camera.right} - camera.left) / (direct.viewport.right + 1);
  const double per_row = (double{camera.top} - camera.bottom) / (direct.viewport.top + 1);
  for (int row = 0; row < 4; ++row) {
    const Row m = lookup[row] * from_eye;
    store_floats(std::array{m[0] * per_column / near, m[1] * per_row / near,
                            (m[0] * camera.left + m[1] * camera.bottom) / near, -m[2], m[3]},
                 map.from_pixel[row]);
  }
}

bool set_item_transform(const View& view, const Draw& draw, Cull cull, Item& item) {
  const Matrix world = to_matrix(draw.transform);
  float total = 0;
  for (int row = 0; row < 4; ++row) {
    store_floats(view.to_clip[row] * world, item.clip[row]);
    for (const float value : item.clip[row]) total += std::abs(value);
  }
  item.orthographic = view.to_clip[3] == Row{0, 0, 0, 1};
  item.has_clip_plane = view.clip_plane.has_value();
  if (view.clip_plane) store_floats(*view.clip_plane * world, item.plane);

  if (cull != Cull::kNone || view.viewport.shadow) {
    const double side = cull == Cull::kFront ? -1 : 1;
    item.facing = cull == Cull::kNone ? 0 : static_cast<float>(side * view.winding);

    // The eye in the mesh's space, times the determinant: its sign reverses the winding of a mirrored mesh.
    const Cofactors inverse = compute_cofactors(draw.transform);
    Row eye{0, 0, 0, inverse.determinant * view.eye[3]};
    for (int row = 0; row < 3; ++row) {
      const double offset = view.eye[row] - world[row][3] * view.eye[3];
      for (int axis = 0; axis < 3; ++axis) eye[axis] += inverse.rows[row][axis] * offset;
    }
    const double size =
        std::max({std::abs(eye[0]), std::abs(eye[1]), std::abs(eye[2]), std::abs(eye[3]), 1e-300});
    for (double& value : eye) value *= side / size;
    store_floats(eye, item.eye);
  }
  return std::isfinite(total);
}

}  // namespace mjgym::render::cpu
