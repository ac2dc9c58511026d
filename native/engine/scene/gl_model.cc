#include "engine/scene/gl_model.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "engine/error.h"
#include "engine/scene/primitives.h"
#include "engine/trap.h"

namespace mjgym::scene {
namespace {

using render::egl::gl;

constexpr render::egl::Enum kFogStart = 0x0B63;
constexpr render::egl::Enum kFogEnd = 0x0B64;
constexpr render::egl::Enum kFogColor = 0x0B66;
constexpr render::egl::Enum kFramebuffer = 0x8D40;
constexpr render::egl::Enum kComplete = 0x8CD5;
constexpr int kRgba = 0x1908;  // the format that drivers read back without converting

}  // namespace

Key GlModel::key(const render::egl::Device& device, const Model& model) {
  const mjModel& raw = *model.raw();
  Key key = make_key(&device, model.compiled().get(), raw.vis.quality, raw.vis.map.haze, raw.vis.rgba.haze);
  for (int geom = 0; geom < raw.ngeom; ++geom) {
    if (raw.geom_type[geom] == mjGEOM_PLANE) key += make_key(PlaneShape(raw, geom));
  }
  for (const mjtNum size : std::span(raw.hfield_size, 4 * static_cast<size_t>(raw.nhfield)))
    key += make_key(size);
  return key;
}

GlModel::GlModel(std::shared_ptr<render::egl::Device> device, CompiledModel compiled)
    : device_(std::move(device)), compiled_(std::move(compiled)) {}

GlModel::~GlModel() {
  device_->call([this] { mjr_freeContext(&context_); });
}

const mjrContext& GlModel::bind(const Model& model, int width, int height) {
  if (uploaded_.empty()) upload_all(model, width, height);
  upload_changes(model);
  copy_settings(*model.raw());
  reserve_framebuffer(width, height);
  trap([&] { mjr_setBuffer(mjFB_OFFSCREEN, &context_); });
  return context_;
}

void GlModel::upload_all(const Model& model, int width, int height) {
  mjModel sized = *model.raw();
  sized.vis.global.offwidth = width;
  sized.vis.global.offheight = height;
  render::egl::clear_gl_errors();
  const TextureDataLease lease(*model.compiled());
  trap([&] { mjr_makeContext(&sized, &context_, mjFONTSCALE_100); });
  context_.readPixelFormat = kRgba;
  context_.readDepthMap = mjDEPTH_ZEROFAR;

  const auto revisions = [&](mjtObj type, size_t count) {
    std::vector<std::uint64_t> all(count);
    for (int id = 0; id < std::ssize(all); ++id) all[id] = model.get_revision(type, id);
    return all;
  };
  uploaded_ = {{mjOBJ_TEXTURE, mjr_uploadTexture, revisions(mjOBJ_TEXTURE, sized.ntex)},
               {mjOBJ_MESH, mjr_uploadMesh, revisions(mjOBJ_MESH, sized.nmesh)},
               {mjOBJ_HFIELD, mjr_uploadHField, revisions(mjOBJ_HFIELD, sized.nhfield)}};
}

void GlModel::upload_changes(const Model& model) {
  for (Uploaded& kind : uploaded_) {
    for (int id = 0; id < std::ssize(kind.revisions); ++id) {
      const std::uint64_t revision = model.get_revision(kind.type, id);
      if (kind.revisions[id] == revision) continue;
      // A clone with no modified texture reads the compiled model's pixels.
      std::optional<TextureDataLease> lease;
      if (kind.type == mjOBJ_TEXTURE && revision == 0) lease.emplace(*model.compiled());
      trap([&] { kind.upload(model.raw(), &context_, id); });
      kind.revisions[id] = revision;
    }
  }
}

void GlModel::reserve_framebuffer(int width, int height) {
  if (width <= context_.offWidth && height <= context_.offHeight) return;
  render::egl::clear_gl_errors();
  trap([&] {
    mjr_resizeOffscreen(std::max(width, context_.offWidth), std::max(height, context_.offHeight), &context_);
    mjr_setBuffer(mjFB_OFFSCREEN, &context_);
  });
  if (gl().get_error() == 0 && gl().check_framebuffer(kFramebuffer) == kComplete) return;
  trap([&] { mjr_resizeOffscreen(1, 1, &context_); });
  throw make_argument_error(device_->name() + " has no memory for a picture of " + std::to_string(width) +
                            " x " + std::to_string(height) + "; choose a smaller one.");
}

// mjr_makeContext copies these once, but they may have changed since, or differ between clones.
void GlModel::copy_settings(const mjModel& model) {
  const auto metres = [&](float extents) { return static_cast<float>(extents * model.stat.extent); };
  context_.lineWidth = model.vis.global.linewidth;
  context_.shadowClip = metres(model.vis.map.shadowclip);
  context_.shadowScale = model.vis.map.shadowscale;
  context_.fogStart = metres(model.vis.map.fogstart);
  context_.fogEnd = metres(model.vis.map.fogend);
  std::ranges::copy(model.vis.rgba.fog, context_.fogRGBA);
  gl().fog(kFogStart, &context_.fogStart);
  gl().fog(kFogEnd, &context_.fogEnd);
  gl().fog(kFogColor, context_.fogRGBA);

  const int materials = std::min(static_cast<int>(model.nmat), mjMAXMATERIAL - 1);
  std::copy_n(model.mat_texid, materials * mjNTEXROLE, context_.mat_texid);
  std::copy_n(model.mat_texuniform, materials, context_.mat_texuniform);
  std::copy_n(model.mat_texrepeat, materials * 2, context_.mat_texrepeat);
}

}  // namespace mjgym::scene
