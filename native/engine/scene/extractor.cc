#include "engine/scene/extractor.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "engine/scene/compat.h"
#include "engine/scene/geom_draws.h"
#include "engine/scene/texturing.h"

namespace mjgym::scene {
namespace {

using render::Cull;
using render::Draw;

constexpr double kOpaqueAlpha = 0.995;
constexpr float kBackFacingAlpha = 0.3F;  // alpha factor of a back-facing plane
constexpr float kPlaneDistance = 1e10F;   // planes sort behind everything
constexpr float kMaxShininess = 128;
constexpr float kAmbientWithoutLights = 0.3F;
constexpr float kSkyDistance = 0.7F;  // fraction of zfar; keeps the sky cylinder's rim inside the far plane

render::Camera make_camera(const mjvScene& source, float aspect) {
  const mjvGLCamera eye = mjv_averageCamera(&source.camera[0], &source.camera[1]);
  const float half_width =
      eye.frustum_width != 0 ? eye.frustum_width : aspect * (eye.frustum_top - eye.frustum_bottom) / 2;
  return {.position = to_vec3(eye.pos),
          .forward = to_vec3(eye.forward),
          .up = to_vec3(eye.up),
          .left = eye.frustum_center - half_width,
          .right = eye.frustum_center + half_width,
          .bottom = eye.frustum_bottom,
          .top = eye.frustum_top,
          .znear = eye.frustum_near,
          .zfar = eye.frustum_far,
          .orthographic = eye.orthographic != 0};
}

float get_bounding_radius(const mjvGeom& geom) {
  const auto [x, y, z] = to_vec3(geom.size);
  if (geom.objtype == mjOBJ_GEOM) return geom.modelrbound;
  if (geom.type == mjGEOM_SPHERE) return x;
  if (geom.type == mjGEOM_CAPSULE) return x + z;
  if (geom.type == mjGEOM_CYLINDER) return length({x, 0, z});
  return geom.type == mjGEOM_BOX ? length({x, y, z}) : std::max({x, y, z});
}

Affine get_geom_pose(const mjvGeom& geom) { return make_pose(to_vec3(geom.pos), geom.mat); }

class SceneExtractor {
 public:
  SceneExtractor(const mjModel& model, const mjvScene& source, AssetLibrary& library, render::Scene& scene)
      : model_(model), source_(source), library_(library), scene_(scene), eye_(scene.camera.position) {}

  void add_geoms() {
    for (int index = 0; index < source_.ngeom; ++index) {
      const mjvGeom& geom = source_.geoms[index];
      Draw prototype;
      prototype.transform = get_geom_pose(geom);
      prototype.line_width = model_.vis.global.linewidth;
      prototype.segment = index;
      const bool back_facing = geom.type == mjGEOM_PLANE && get_height_above(prototype.transform, eye_) < 0;
      prototype.cull = get_cull_mode(back_facing);
      if (!has_flag(mjRND_SEGMENT)) {
        set_material(geom, back_facing, prototype);
        apply_texture(model_, source_, index, library_, prototype);
        try_set_mirror(geom, prototype);
      }
      add_geom_draws(model_, source_, geom, prototype, library_, scene_.draws);
    }
  }

  void add_lights() {
    for (const mjvLight& light : std::span(source_.lights, source_.nlight)) {
      if (get_light_kind(light) == LightKind::kIgnored) continue;
      scene_.lights.push_back({.directional = get_light_kind(light) == LightKind::kDirectional,
                               .casts_shadow = light.castshadow != 0,
                               .position = to_vec3(light.pos),
                               .direction = to_vec3(light.dir),
                               .ambient = to_vec3(light.ambient),
                               .diffuse = to_vec3(light.diffuse),
                               .specular = to_vec3(light.specular)});
      if (get_light_kind(light) == LightKind::kSpot) {
        scene_.lights.back().attenuation = to_vec3(light.attenuation);
        scene_.lights.back().cutoff = light.cutoff;
        scene_.lights.back().exponent = light.exponent;
      }
    }
    scene_.ambient = scene_.lights.empty() ? kAmbientWithoutLights : 0;
  }

  void add_effects() {
    const mjVisual& vis = model_.vis;
    const auto to_metres = [&](float extents) { return static_cast<float>(extents * model_.stat.extent); };
    if (has_flag(mjRND_SHADOW))
      scene_.shadows = {vis.quality.shadowsize, to_metres(vis.map.shadowclip), vis.map.shadowscale};
    if (has_flag(mjRND_FOG))
      scene_.fog = {to_metres(vis.map.fogstart), to_metres(vis.map.fogend), to_vec3(vis.rgba.fog)};
    scene_.multisample = vis.quality.offsamples > 0;
    scene_.additive = has_flag(mjRND_ADDITIVE);
    scene_.wireframe = has_flag(mjRND_WIREFRAME);
  }

  void add_sky() {
    const std::span types(model_.tex_type, model_.ntex);
    const auto skybox = std::ranges::find(types, mjTEXTURE_SKYBOX);
    if (!has_flag(mjRND_SKYBOX) || skybox == types.end()) return;

    const float radius = kSkyDistance * scene_.camera.zfar;
    Draw sky;
    sky.mesh = library_.get_primitives().cylinder;
    sky.transform = {{{radius, 0, 0, eye_[0]}, {0, radius, 0, eye_[1]}, {0, 0, radius, eye_[2]}}};
    sky.material.lit = false;
    sky.cull = get_cull_mode(true);
    sky.casts_shadow = false;
    if (has_flag(mjRND_HAZE)) add_haze(sky, radius);

    // A cube's y axis is up.
    if (!kSkyNeedsMaterial || model_.nmat > 0) {
      sky.texture = library_.get_texture(static_cast<int>(skybox - types.begin()));
    }
    sky.texture_input = render::TextureInput::kPosition;
    sky.texture_map = {{{1, 0, 0, 0}, {0, 0, 1, 0}, {0, -1, 0, 0}}};
    scene_.skybox = std::move(sky);
  }

 private:
  [[nodiscard]] bool has_flag(mjtRndFlag flag) const { return source_.flags[flag] != 0; }

  [[nodiscard]] Cull get_cull_mode(bool back_facing) const {
    if (!has_flag(mjRND_CULL_FACE)) return Cull::kNone;
    return back_facing ? Cull::kFront : Cull::kBack;
  }

  void set_material(const mjvGeom& geom, bool back_facing, Draw& prototype) const {
    prototype.material = {.rgba = {geom.rgba[0], geom.rgba[1], geom.rgba[2], geom.rgba[3]},
                          .emission = geom.emission,
                          .specular = geom.specular,
                          .shininess = get_shininess(geom)};
    prototype.casts_shadow =
        geom.type != mjGEOM_LINE && geom.category != mjCAT_DECOR && may_cast_shadow(geom);
    prototype.transparent = geom.rgba[3] < kOpaqueAlpha || back_facing;
    if (back_facing) prototype.material.rgba[3] *= kBackFacingAlpha;
    if (prototype.transparent) {
      prototype.camera_distance = geom.type == mjGEOM_PLANE
                                      ? kPlaneDistance
                                      : length(subtract(to_vec3(geom.pos), eye_)) - get_bounding_radius(geom);
    }
  }

  // OpenGL rejects an exponent outside 0 to 128, so the previous geom's stays in effect.
  [[nodiscard]] float get_shininess(const mjvGeom& geom) const {
    if (geom.shininess >= 0 && geom.shininess <= 1) return geom.shininess * kMaxShininess;
    return scene_.draws.empty() ? 0 : scene_.draws.back().material.shininess;
  }

  // Only the first reflective plane or box is a mirror, even when it is seen from behind.
  void try_set_mirror(const mjvGeom& geom, const Draw& prototype) {
    const bool flat = geom.type == mjGEOM_PLANE || geom.type == mjGEOM_BOX;
    if (has_mirror_ || !flat || prototype.transparent || !(geom.reflectance > 0)) return;
    has_mirror_ = true;
    const Affine surface = translate_z(prototype.transform, geom.type == mjGEOM_BOX ? geom.size[2] : 0);
    if (!has_flag(mjRND_REFLECTION) || get_height_above(surface, eye_) < 0) return;
    scene_.mirror = {static_cast<int>(scene_.draws.size()), get_origin(surface), get_z_axis(surface),
                     geom.reflectance};
  }

  // The haze extends from the first infinite plane up to the camera's height.
  void add_haze(Draw haze, float radius) {
    const std::span geoms(source_.geoms, source_.ngeom);
    const auto floor = std::ranges::find_if(geoms, [](const mjvGeom& geom) {
      return geom.type == mjGEOM_PLANE && geom.size[0] == 0 && geom.size[1] == 0;
    });
    if (floor == geoms.end()) return;
    const float height = get_height_above(get_geom_pose(*floor), eye_);
    if (height < 0) return;

    haze.mesh = library_.get_haze();
    haze.transform = scale_axes(translate_z(make_pose(eye_, floor->mat), -height), {radius, radius, height});
    std::copy_n(model_.vis.rgba.haze, 3, haze.material.rgba.begin());
    scene_.haze = std::move(haze);
  }

  const mjModel& model_;
  const mjvScene& source_;
  AssetLibrary& library_;
  render::Scene& scene_;
  Vec3 eye_;
  bool has_mirror_ = false;
};

}  // namespace

render::Scene extract_scene(const mjModel& model, const mjvScene& source, float aspect,
                            AssetLibrary& library) {
  render::Scene scene;
  scene.camera = make_camera(source, aspect);
  scene.multisample = false;
  scene.draws.reserve(source.ngeom);

  SceneExtractor extractor(model, source, library, scene);
  extractor.add_geoms();
  if (source.flags[mjRND_SEGMENT] == 0) {
    extractor.add_lights();
    extractor.add_effects();
    extractor.add_sky();
  }
  return scene;
}

}  // namespace mjgym::scene
