#include "engine/scene/geom_draws.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>

#include "engine/scene/compat.h"
#include "engine/scene/model_meshes.h"

namespace mjgym::scene {
namespace {

constexpr float kArrowheadWidth = 1.75F;  // in shaft radii
constexpr float kLineBoxWidth = 1.5F;     // in the model's line widths

class DrawAppender {
 public:
  DrawAppender(const render::Draw& prototype, const Primitives& unit, std::vector<render::Draw>& draws)
      : prototype_(prototype), unit_(unit), draws_(draws) {}

  render::Draw& add(const MeshPtr& mesh, const Affine& transform) {
    render::Draw& draw = draws_.emplace_back(prototype_);
    draw.mesh = mesh;
    draw.transform = transform;
    return draw;
  }

  render::Draw& add_scaled(const MeshPtr& mesh, const Vec3& size) {
    return add(mesh, scale_axes(prototype_.transform, size));
  }

  void add_lines(const MeshPtr& mesh, const Vec3& size, float width) {
    render::Draw& draw = add_scaled(mesh, size);
    draw.material.lit = false;
    draw.line_width *= width;
  }

  void add_capsule(const Vec3& size) {
    const float radius = (size[0] + size[1]) / 2;
    const Vec3 cap{size[0], size[1], radius};
    add_scaled(unit_.open_cylinder, size);
    add(unit_.upper_hemisphere, scale_axes(translate_z(prototype_.transform, size[2] - radius), cap));
    add(unit_.lower_hemisphere, scale_axes(translate_z(prototype_.transform, radius - size[2]), cap));
  }

  void add_arrow(const Vec3& size, float head_width) {
    const Affine shaft = translate_z(scale_axes(prototype_.transform, {size[0], size[1], size[2] / 6}), 1);
    add(unit_.cylinder, shaft);
    add(unit_.cone, scale_axes(translate_z(shaft, 1), {head_width, head_width, 1}));
  }

  void add_double_arrow(const Vec3& size) {
    const Affine shaft = scale_axes(prototype_.transform, {size[0], size[1], size[2] / 3});
    add(unit_.open_cylinder, shaft);
    add(unit_.cone, scale_axes(translate_z(shaft, -1), {kArrowheadWidth, -kArrowheadWidth, -0.5F}));
    add(unit_.cone, scale_axes(translate_z(shaft, 1), {kArrowheadWidth, kArrowheadWidth, 0.5F}));
  }

  // Spheres at a flex's vertices and cylinders along its edges, which are never textured.
  void add_flex_skeleton(const mjvScene& source, int id, float radius) {
    const auto get_vertex = [&](int index) {
      return to_vec3(source.flexvert + 3 * (std::ptrdiff_t{source.flexvertadr[id]} + index));
    };
    const bool as_skin = kFlexSkinDrawsSkeleton && source.flexskinopt != 0;
    for (int i = 0; (as_skin || source.flexvertopt != 0) && i < source.flexvertnum[id]; ++i) {
      const std::array<float, 9> scale{radius, 0, 0, 0, radius, 0, 0, 0, radius};
      add(unit_.sphere, make_pose(get_vertex(i), scale.data())).texture = nullptr;
    }
    for (int i = 0; (as_skin || source.flexedgeopt != 0) && i < source.flexedgenum[id]; ++i) {
      const int* endpoints = source.flexedge + 2 * (std::ptrdiff_t{source.flexedgeadr[id]} + i);
      add(unit_.open_cylinder, get_edge_transform(get_vertex(endpoints[0]), get_vertex(endpoints[1]), radius))
          .texture = nullptr;
    }
  }

 private:
  static Affine get_edge_transform(const Vec3& from, const Vec3& to, float radius) {
    const Vec3 direction = subtract(to, from);
    const std::array<mjtNum, 3> axis{direction[0], direction[1], direction[2]};
    std::array<mjtNum, 4> quat{};
    std::array<mjtNum, 9> rotation{};
    mju_quatZ2Vec(quat.data(), axis.data());
    mju_quat2Mat(rotation.data(), quat.data());
    return translate_z(scale_axes(make_pose(from, rotation.data()), {radius, radius, length(direction) / 2}),
                       1);
  }

  const render::Draw& prototype_;
  const Primitives& unit_;
  std::vector<render::Draw>& draws_;
};

void add_flex(const mjModel& model, const mjvScene& source, const mjvGeom& geom, DrawAppender& out) {
  const int id = geom.objid;
  const int faces = source.flexfaceused[id];
  const bool skinned = source.flexskinopt != 0 && faces > 0;
  if (geom.size[0] > 0 && !skinned && geom.dataid <= 0) out.add_flex_skeleton(source, id, geom.size[0]);

  const int first = is_flex_slice(geom) ? static_cast<int>(geom.size[1]) : 0;
  const int count = is_flex_slice(geom) ? std::min(static_cast<int>(geom.size[2]), faces - first) : faces;
  if (count > 0) out.add(convert_flex_faces(model, source, id, first, count), render::kIdentity);
}

}  // namespace

void add_geom_draws(const mjModel& model, const mjvScene& source, const mjvGeom& geom,
                    const render::Draw& prototype, AssetLibrary& library, std::vector<render::Draw>& draws) {
  const Primitives& unit = library.get_primitives();
  const Vec3 size = to_vec3(geom.size);
  DrawAppender out(prototype, unit, draws);
  switch (geom.type) {
    case mjGEOM_PLANE:
      if (geom.dataid >= 0) {
        out.add(library.get_plane(geom.objid), prototype.transform);
      } else {
        out.add_scaled(unit.square, {size[0], size[1], 1});
      }
      break;
    case mjGEOM_HFIELD:
      if (geom.dataid >= 0) out.add(library.get_height_field(geom.dataid), prototype.transform);
      break;
    case mjGEOM_MESH:
    case mjGEOM_SDF:
      if (geom.dataid >= 0)
        out.add(library.get_mesh(geom.dataid / 2, geom.dataid % 2 == 1), prototype.transform);
      break;
    case mjGEOM_SPHERE:
    case mjGEOM_ELLIPSOID:
      out.add_scaled(unit.sphere, size);
      break;
    case mjGEOM_CAPSULE:
      out.add_capsule(size);
      break;
    case mjGEOM_CYLINDER:
      out.add_scaled(unit.cylinder, size);
      break;
    case mjGEOM_BOX:
      out.add_scaled(unit.box, size);
      break;
    case mjGEOM_ARROW:
      out.add_arrow(size, kArrowheadWidth);
      break;
    case mjGEOM_ARROW1:
      out.add_arrow(size, 1);
      break;
    case mjGEOM_ARROW2:
      out.add_double_arrow(size);
      break;
    case mjGEOM_LINE:
      out.add_lines(unit.line, {1, 1, size[2]}, size[0]);
      break;
    case mjGEOM_LINEBOX:
      out.add_lines(unit.line_box, size, kLineBoxWidth);
      break;
    case mjGEOM_TRIANGLE:
      out.add_scaled(unit.triangle, {size[0], size[1], 1}).cull = render::Cull::kNone;
      break;
    case kGeomDisc:
      out.add_scaled(make_annulus(size[1] / size[0]), {size[0], size[0], 1}).cull = render::Cull::kBack;
      break;
    case mjGEOM_FLEX:
      add_flex(model, source, geom, out);
      break;
    case mjGEOM_SKIN:
      out.add(convert_skin(model, source, geom.objid), render::kIdentity);
      break;
    case mjGEOM_NONE:
    case mjGEOM_LABEL:  // only its text would be drawn, and views cannot turn labels on
      break;
    default:
      throw std::runtime_error("The cpu renderer cannot draw geoms of type " + std::to_string(geom.type) +
                               "; use the egl renderer.");
  }
}

}  // namespace mjgym::scene
