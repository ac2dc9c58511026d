// Compatibility layer for the differences between engine versions.
#pragma once

#include <mujoco/mujoco.h>

#include <cstddef>

// Older headers encode 3.3.1 as 331; newer ones encode 3.15.0 as 3015000.
#if mjVERSION_HEADER < 1000
#define MJGYM_ENGINE \
  (mjVERSION_HEADER / 100 * 1000000 + mjVERSION_HEADER / 10 % 10 * 1000 + mjVERSION_HEADER % 10)
#else
#define MJGYM_ENGINE mjVERSION_HEADER
#endif

#define MJGYM_ENGINE_SINCE(major, minor, patch) (MJGYM_ENGINE >= (major) * 1000000 + (minor) * 1000 + (patch))

#if !MJGYM_ENGINE_SINCE(3, 15, 0)
// Exported, but in no public header.
extern "C" void* mj_globalCache();
extern "C" void mj_setCacheSize(void* cache, size_t bytes);
#endif

namespace mjgym::version {

// Whether mj_setConst may refit bvh_aabb, which clones of a model otherwise share.
constexpr bool kSetConstWritesBounds = MJGYM_ENGINE_SINCE(3, 13, 0);

// Whether collision detection reads out of bounds when a geom's pose is NaN.
constexpr bool kCollisionNeedsFinitePoses = MJGYM_ENGINE_SINCE(4, 0, 0);

// On newer engines a neutral control need not be zero.
inline void reset_controls(const mjModel* m, mjData* d) {
#if MJGYM_ENGINE_SINCE(3, 15, 0)
  mj_resetCtrl(m, d);
#else
  mju_zero(d->ctrl, m->nu);
#endif
}

// Whether the compiler's cache can evict entries. On MuJoCo 3.3.1, doing so follows dangling pointers.
constexpr bool kAssetCacheCanShrink = MJGYM_ENGINE_SINCE(3, 15, 0);

// Limits the compiler's process-wide cache of meshes and textures.
inline void set_asset_cache_capacity(size_t bytes) {
#if MJGYM_ENGINE_SINCE(3, 15, 0)
  mj_setCacheCapacity(mj_getCache(), bytes);
#else
  mj_setCacheSize(mj_globalCache(), bytes);
#endif
}

// Sends the engine's errors and warnings to these functions, and nothing to the console or a log file.
template <void (*on_error)(const char*), void (*on_warning)(const char*)>
void route_messages() {
#if MJGYM_ENGINE_SINCE(3, 10, 0)
  mju_setLogHandler([](const mjLogMessage* message) {
    if (message->level == mjLOG_ERROR) on_error(message->subject);
    if (message->level == mjLOG_WARNING) on_warning(message->subject);
  });
#else
  mju_user_error = on_error;
  mju_user_warning = on_warning;
#endif
}

// Calls `report` with each warning of the spec's last compilation.
template <typename Report>
void report_compiler_warnings(mjSpec* spec, Report report) {
#if MJGYM_ENGINE_SINCE(3, 15, 0)
  for (int index = 0; index < mjs_numWarnings(spec); ++index) report(mjs_getWarning(spec, index));
#else
  if (mjs_isWarning(spec) != 0) report(mjs_getError(spec));
#endif
}

}  // namespace mjgym::version
