#pragma once

// The plain-data description of one frame: what MuJoCo's classic renderer would submit to OpenGL.
// Everything is in world space, and nothing here depends on a MuJoCo version.

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace mjgym::render {

using Vec2 = std::array<float, 2>;
using Vec3 = std::array<float, 3>;
using Vec4 = std::array<float, 4>;

// The three rows of an affine map: out[i] = dot(row[i], (x, y, z, 1)).
using Affine = std::array<Vec4, 3>;
inline constexpr Affine kIdentity{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

// Caches data derived from an immutable asset (clusters, mipmaps) for the asset's lifetime.
class DerivedCache {
 public:
  DerivedCache() = default;
  DerivedCache(const DerivedCache& /*other*/) {}  // a copy may be edited, so its cache starts empty
  DerivedCache& operator=(const DerivedCache&) = delete;

  [[nodiscard]] bool is_ready() const { return ready_.load(std::memory_order_acquire); }

  template <class T, class Factory>
  const T& get(Factory&& create) const {
    if (!is_ready()) {
      const std::scoped_lock lock(mutex_);
      if (!value_) value_ = create();
      ready_.store(true, std::memory_order_release);
    }
    return *static_cast<const T*>(value_.get());
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> ready_{false};
  mutable std::shared_ptr<const void> value_;
};

enum class Topology : std::uint8_t { kTriangles, kLines };

// Immutable once drawn: its address is its identity, so changed contents need a new Mesh.
// Equal vertices may be repeated; the renderer merges them.
struct Mesh {
  Topology topology = Topology::kTriangles;
  std::vector<Vec3> positions;
  std::vector<Vec3> normals;           // per vertex, any length; empty means +z
  std::vector<Vec2> texcoords;         // per vertex, or empty
  std::vector<float> alphas;           // per vertex, or empty; multiplies the material's (haze)
  std::vector<std::uint32_t> indices;  // 3 per triangle, counter-clockwise in front; 2 per line
  // Per triangle, or empty: bit k keeps the edge from corner k to the next out of wireframes (diagonals).
  std::vector<std::uint8_t> hidden_edges;
  // Triangles are drawn in index order, which blending needs. Otherwise they are grouped spatially, which
  // takes longer once and is faster to draw.
  bool ordered = false;
  DerivedCache derived;
};

// Immutable once drawn, like Mesh.
struct Texture {
  bool cube = false;
  bool srgb = false;  // colours are decoded to linear before filtering
  int width = 0;
  int height = 0;    // of a cube: `width` (one image for all faces) or 6 x `width` (+x, -x, +y, -y, +z, -z)
  int channels = 3;  // 3 or 4
  std::span<const std::uint8_t> pixels;  // height x width x channels; the first row is t = 0
  std::shared_ptr<const void> owner;     // keeps `pixels` alive
  DerivedCache derived;
};

struct Material {
  Vec4 rgba{1, 1, 1, 1};  // ambient and diffuse; alpha is already reduced for a back-facing plane
  float emission = 0;     // times rgb
  float specular = 0;
  float shininess = 0;  // the exponent itself, 0 to 128
  bool lit = true;      // false: rgba is used unlit (lines, skybox, haze)

  bool operator==(const Material&) const = default;
};

enum class TextureInput : std::uint8_t {
  kTexcoords,  // (u, v, 0); (0, 0, 0) where the mesh has none
  kPosition,   // the mesh's own (x, y, z), as with GL_OBJECT_LINEAR
};

enum class Cull : std::uint8_t { kNone, kBack, kFront };

// One mesh instance. A geom may produce several consecutive draws (capsules, arrows, flexes).
struct Draw {
  std::shared_ptr<const Mesh> mesh;
  Affine transform = kIdentity;  // mesh to world, scale included
  Material material;
  std::shared_ptr<const Texture> texture;  // or null; multiplies the lit colour
  TextureInput texture_input = TextureInput::kTexcoords;
  Affine texture_map = kIdentity;  // input to (s, t, r); r is for cubes
  Cull cull = Cull::kBack;         // for the camera; every face casts shadows
  bool casts_shadow = true;
  bool transparent = false;   // blended in the sorted passes; receives no shadow
  float camera_distance = 0;  // the (stable) sort key of transparent draws: mjvGeom's camdist
  float line_width = 1;       // pixels, for lines and wireframe
  std::int32_t segment = -1;  // the segmentation id; a negative id omits the draw
};

struct Light {
  bool directional = true;  // or a spot
  bool casts_shadow = false;
  Vec3 position{};
  Vec3 direction{0, 0, -1};
  Vec3 ambient{};
  Vec3 diffuse{};
  Vec3 specular{};
  Vec3 attenuation{1, 0, 0};  // constant, linear, quadratic; spots only
  float cutoff = 180;         // degrees; spots only
  float exponent = 0;         // spots only

  bool operator==(const Light&) const = default;
};

// The arguments of a look-at and of glFrustum or glOrtho. Shadow maps use the same znear and zfar.
struct Camera {
  Vec3 position{};
  Vec3 forward{0, 0, -1};
  Vec3 up{0, 1, 0};
  float left = -1;
  float right = 1;
  float bottom = -1;
  float top = 1;
  float znear = 1;
  float zfar = 100;
  bool orthographic = false;

  bool operator==(const Camera&) const = default;
};

struct Shadows {
  int size = 0;     // texels along a side of each map; 0 turns shadows off
  float clip = 1;   // half the width of a directional light's map
  float scale = 1;  // a spot's map spans min(2 x cutoff x scale, 160) degrees

  bool operator==(const Shadows&) const = default;
};

struct Fog {
  float start = 0;
  float end = 1;
  Vec3 color{};

  bool operator==(const Fog&) const = default;
};

// The one reflective geom. Omit it when reflections are off or the camera is behind its surface.
struct Mirror {
  // Index in Scene::draws. It is drawn first, added onto the reflection, and not reflected itself.
  int draw = 0;
  Vec3 point{};  // on the reflecting surface (a plane, or the +z side of a box)
  Vec3 normal{0, 0, 1};
  float reflectance = 0;

  bool operator==(const Mirror&) const = default;
};

inline constexpr int kMaxLights = 8;

struct Scene {
  Camera camera;
  std::vector<Draw> draws;    // in mjvScene's order, which breaks depth ties
  std::vector<Light> lights;  // those past kMaxLights are ignored
  float ambient = 0;          // global ambient term: 0.3 where there is no light
  Shadows shadows;
  std::optional<Fog> fog;
  std::optional<Mirror> mirror;
  std::optional<Draw> skybox;  // drawn after the opaque draws and their shadows; writes depth
  std::optional<Draw> haze;    // blended once, after the skybox; writes depth
  bool multisample = true;     // four samples per pixel, or one
  bool additive = false;       // mjRND_ADDITIVE
  bool wireframe = false;      // mjRND_WIREFRAME
};

}  // namespace mjgym::render
