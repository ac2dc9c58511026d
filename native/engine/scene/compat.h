#pragma once

// Differences between the engines' classic renderers.

#include <mujoco/mujoco.h>

#include "engine/version.h"

namespace mjgym::scene {

// Earlier engines project 2-D textures along z, and do not repeat them on meshes with their own coordinates.
inline constexpr bool kPrimitivesHaveTexcoords = MJGYM_ENGINE_SINCE(3, 12, 0);

// Earlier engines draw a plain white sky in a model that has no material.
inline constexpr bool kSkyNeedsMaterial = !MJGYM_ENGINE_SINCE(3, 3, 6);

// Earlier engines draw the vertices and edges of a flex without faces only if their own flags are set.
inline constexpr bool kFlexSkinDrawsSkeleton = MJGYM_ENGINE_SINCE(4, 2, 0);

enum class LightKind { kDirectional, kSpot, kIgnored };

#if MJGYM_ENGINE_SINCE(3, 3, 3)
inline LightKind get_light_kind(const mjvLight& light) {
  if (light.type == mjLIGHT_DIRECTIONAL) return LightKind::kDirectional;
  return light.type == mjLIGHT_SPOT ? LightKind::kSpot : LightKind::kIgnored;
}

inline bool is_srgb(const mjModel& model, int texture) {
  return model.tex_colorspace[texture] == mjCOLORSPACE_SRGB;
}
#else
inline LightKind get_light_kind(const mjvLight& light) {
  return light.directional != 0 ? LightKind::kDirectional : LightKind::kSpot;
}

inline bool is_srgb(const mjModel& /*model*/, int /*texture*/) { return false; }
#endif

#if MJGYM_ENGINE_SINCE(4, 0, 0)
inline bool may_cast_shadow(const mjvGeom& geom) { return geom.castshadow != 0; }

// A flex of several materials is one geom for each run of its faces.
inline bool is_flex_slice(const mjvGeom& geom) { return geom.dataid >= 0; }
#else
inline bool may_cast_shadow(const mjvGeom& /*geom*/) { return true; }

inline bool is_flex_slice(const mjvGeom& /*geom*/) { return false; }
#endif

#if MJGYM_ENGINE_SINCE(4, 1, 0)
inline constexpr int kGeomDisc = mjGEOM_DISC;
#else
inline constexpr int kGeomDisc = -1;
#endif

// Decodes a texture that the model holds by reference (tex_adr is -1). Returns 0 on success.
#if MJGYM_ENGINE_SINCE(3, 17, 0)
inline int load_texture(const mjModel& model, int id, mjtByte** pixels, int* width, int* height, bool* srgb,
                        char* error, int error_size) {
  int colorspace = 0;
  const int status = mj_loadTexture(&model, id, pixels, width, height, &colorspace, error, error_size);
  *srgb = colorspace == mjCOLORSPACE_SRGB;
  return status;
}
#else
template <class... Arguments>
int load_texture(const mjModel& /*model*/, Arguments... /*arguments*/) {
  return -1;
}
#endif

}  // namespace mjgym::scene
