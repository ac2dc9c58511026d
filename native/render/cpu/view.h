#pragma once

// The viewpoints from which a scene is drawn: the camera, its image in the mirror, and each shadow's light.

#include <optional>

#include "render/cpu/frame.h"
#include "render/cpu/matrix.h"
#include "render/scene.h"

namespace mjgym::render::cpu {

struct View {
  Matrix to_eye;   // from the world
  Matrix to_clip;  // from the world, as Item::clip
  Vector position;
  Row eye;         // homogeneous: the centre of projection
  double winding;  // -1 in a mirror, where front faces turn clockwise
  std::optional<Row> clip_plane;
  Viewport viewport;
};

// In pixels. Small images get small tiles, to have enough for the threads. The bytes depend on this choice
// (through rounding), so it must not follow the number of threads.
inline int get_tile_side(int width, int height) {
  return width * height <= 160 * 160 ? kTileSide / 2 : kTileSide;
}

View make_camera_view(const Camera& camera, int width, int height);
View make_mirrored_view(const View& direct, const Mirror& mirror);
View make_light_view(const Light& light, const Scene& scene);

// Fills in all of `map` but its casters.
void set_shadow_projection(const View& light, const View& direct, const Camera& camera, ShadowMap& map);

// Sets the item's transform, clip plane and culling state. Returns false if the transform is not finite.
bool set_item_transform(const View& view, const Draw& draw, Cull cull, Item& item);

}  // namespace mjgym::render::cpu
