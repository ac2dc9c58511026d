#include "engine/scene/texturing.h"

#include <cstddef>

#include "engine/scene/compat.h"

namespace mjgym::scene {
namespace {

int get_texture_id(const mjModel& model, const mjvGeom& geom) {
  return geom.matid < 0 ? -1 : model.mat_texid[geom.matid * mjNTEXROLE + mjTEXROLE_RGB];
}

bool is_2d(const mjModel& model, int texture) {
  return texture >= 0 && model.tex_type[texture] == mjTEXTURE_2D;
}

bool has_explicit_texcoords(int type) {
  switch (type) {
    case mjGEOM_HFIELD:
    case mjGEOM_MESH:
    case mjGEOM_SDF:
    case mjGEOM_LINE:
    case mjGEOM_LINEBOX:
    case mjGEOM_FLEX:
    case mjGEOM_SKIN:
      return false;
    default:
      return kPrimitivesHaveTexcoords;
  }
}

// mjr_render binds a cube texture as a 2-D one on a mesh with texture coordinates. OpenGL rejects that, so
// the mesh uses the 2-D texture that was bound before: an earlier geom's, or else the last one uploaded.
int find_bound_texture(const mjModel& model, const mjvScene& source, int index) {
  for (int distance = 1; distance < source.ngeom; ++distance) {
    const int texture = get_texture_id(model, source.geoms[(index - distance + source.ngeom) % source.ngeom]);
    if (is_2d(model, texture)) return texture;
  }
  auto texture = static_cast<int>(model.ntex) - 1;
  while (texture >= 0 && !is_2d(model, texture)) --texture;
  return texture;
}

// A material's texrepeat and texuniform, applied to one geom.
struct Tiling {
  const float* repeat;
  bool uniform;  // repeats per metre, not per object
  const mjvGeom& geom;

  [[nodiscard]] float get_uniform_scale(int axis) const {
    return uniform && geom.size[axis] > 0 ? geom.size[axis] : 1;
  }

  [[nodiscard]] Affine get_texcoord_map() const {
    if (!kPrimitivesHaveTexcoords) return render::kIdentity;
    const auto get_scale = [&](int axis) {
      return (repeat[axis] > 0 ? repeat[axis] : 1) * get_uniform_scale(axis);
    };
    const bool infinite = geom.type == mjGEOM_PLANE && (geom.size[0] <= 0 || geom.size[1] <= 0);
    const float shift = infinite ? -0.5F : 0;
    return {{{get_scale(0), 0, 0, shift}, {0, get_scale(1), 0, shift}, {0, 0, 1, 0}}};
  }

  [[nodiscard]] Affine get_planar_map() const {
    // Planes, meshes and height fields are in metres; other shapes span -1 to 1.
    const auto get_scale = [&](int axis) {
      const float span = geom.dataid >= 0 && geom.size[axis] > 0 ? geom.size[axis] : 1;
      return repeat[axis] / span * get_uniform_scale(axis) / 2;
    };
    return {{{get_scale(0), 0, 0, -0.5F}, {0, -get_scale(1), 0, -0.5F}, {0, 0, 0, 0}}};
  }

  [[nodiscard]] Affine get_cube_map() const {
    return uniform ? scale_axes(render::kIdentity, to_vec3(geom.size)) : render::kIdentity;
  }
};

}  // namespace

void apply_texture(const mjModel& model, const mjvScene& source, int index, AssetLibrary& library,
                   render::Draw& prototype) {
  const mjvGeom& geom = source.geoms[index];
  int texture = get_texture_id(model, geom);
  if (texture < 0) return;

  const Tiling tiling{model.mat_texrepeat + std::ptrdiff_t{2} * geom.matid,
                      model.mat_texuniform[geom.matid] != 0, geom};
  if (geom.texcoord != 0 || (is_2d(model, texture) && has_explicit_texcoords(geom.type))) {
    if (!is_2d(model, texture)) texture = find_bound_texture(model, source, index);
    prototype.texture_map = tiling.get_texcoord_map();
  } else {
    prototype.texture_input = render::TextureInput::kPosition;
    prototype.texture_map = is_2d(model, texture) ? tiling.get_planar_map() : tiling.get_cube_map();
  }
  if (texture >= 0) prototype.texture = library.get_texture(texture);
}

}  // namespace mjgym::scene
