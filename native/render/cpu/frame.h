#pragma once

// The kernels' input. Kernels are compiled once per instruction set, so these are plain structs with C
// arrays: an inline function or template shared between those units could be linked in with the wrong
// instructions.

#include <cstddef>
#include <cstdint>

namespace mjgym::render::cpu {

inline constexpr int kMaxLanes = 16;
inline constexpr int kClusterVertices = 32;
inline constexpr int kClusterTriangles = 48;
inline constexpr int kTileSide = 64;  // pixels, at most
inline constexpr int kBlockSide = 8;  // so the blocks of a tile are the bits of one BlockMask
inline constexpr int kMaxFrameLights = 8;

// Bit 8 x row + column represents one block of a tile.
using BlockMask = std::uint64_t;

// x in the low 16 bits and y in the high 16, both under 32768, so that one subtraction compares both.
using PackedPoint = std::uint32_t;
inline constexpr PackedPoint kMaxPoint = 0x7fff7fff;

// A patch of neighbouring triangles: the unit of culling and binning. A line is a triangle (a, b, b).
struct alignas(64) Cluster {
  float x[kClusterVertices];
  float y[kClusterVertices];
  float z[kClusterVertices];
  std::uint8_t corners[3][kClusterTriangles];  // unused triangles are (0, 0, 0)
  std::uint32_t first;                         // its first triangle in the mesh
  std::int32_t count;
};

// Boxes and normal cones of kMaxLanes clusters.
struct alignas(64) ClusterBounds {
  float center[3][kMaxLanes];
  float extent[3][kMaxLanes];
  float radius[kMaxLanes];
  float axis[3][kMaxLanes];
  float spread[kMaxLanes];  // sine of the cone's half angle; over 1 where it opens past a hemisphere
};

// Shading attributes, read for visible triangles only.
struct alignas(32) Corner {
  float position[3];
  float u;
  float normal[3];
  float v;
};

// A wireframe line's id is its triangle index, with the edge index in the top two bits.
inline constexpr int kEdgeShift = 30;

struct Geometry {
  const Cluster* clusters;
  const ClusterBounds* bounds;
  const Corner* corners;             // 3 per triangle
  const float* alphas;               // 3 per triangle, or null
  const std::uint8_t* hidden_edges;  // per triangle, or null
  int cluster_count;
  bool lines;
  float box_center[3], box_extent[3];  // of the whole mesh
};

class Mipmaps;

// A texture's levels in RGBA8. Each face of a level has a border of one texel, which implements wrapping.
struct alignas(64) Sampler {
  std::int32_t width[32];  // by level, without the border
  std::int32_t height[32];
  std::int32_t offset[32];     // in texels
  std::int32_t face_step[32];  // in texels; 0 where all faces share one image
  const std::uint32_t* texels;
  const Mipmaps* source;
  mutable int first_loaded;  // atomic: the finest level that may be read
  int last_level;
  bool cube;
};

// Makes the levels from `first` on readable.
void load_levels(const Sampler& sampler, int first);

// How one draw is shaded.
struct Surface {
  float world[3][4];
  float normal[3][3];
  float texture_map[3][4];
  float rgba[4];
  float emission;
  float specular;
  float shininess;
  const Sampler* sampler;  // or null
  std::int32_t segment;
  bool lit;
  bool maps_position;
  bool receives_shadow;
};

// One draw transformed into the view of a camera or light.
struct Item {
  float clip[4][4];     // mesh to (x w, y w, z w, w): x and y in pixels, and z greater when nearer
  float plane[4];       // user clip plane: the negative side (under a mirror) is clipped
  float eye[4];         // homogeneous, in the mesh's space; negated when front faces are culled
  float facing;         // keep triangles whose area on screen has this sign; 0 keeps all
  float line_width;     // 0 for filled triangles
  bool has_clip_plane;  // whether `plane` applies
  bool orthographic;    // whether w is always 1
  bool writes_depth;
  int draw;
  const Geometry* geometry;
  const Surface* surface;
};

// The pixel rectangle and depth range of a camera or light.
struct Viewport {
  int left, bottom, right, top;  // pixels, inclusive
  float near_z, far_z;
  bool shadow;  // whether this is a shadow map, whose cluster bounds are tightened
};

// Diagonal coordinates, rotated by 45 degrees: (x + y, x - y + kDiagonalOffset). Bounds in both systems form
// an octagon.
inline constexpr int kDiagonalOffset = 16384;

// A cluster that passed culling. Rasterisation is scissored to these bounds, so culling by them is exact.
struct ClusterInstance {
  PackedPoint low, high;                    // inclusive
  PackedPoint diagonal_low, diagonal_high;  // for shadow casters only
  float nearest;
  std::uint32_t item;
  std::uint32_t cluster;
  bool faces_away;  // for shadow casters only: whether its mean normal points away from the light
};

// Cluster instances sorted into square cells, keeping their order within each.
struct Bins {
  const Item* items;
  const ClusterInstance* instances;
  const std::uint32_t* start;    // first entry of each cell, then the entry count
  const std::uint32_t* entries;  // instance indices; readable for kMaxLanes past the end
  int item_count;
  int instance_count;
  int shift;  // log2 of a cell's side
  int columns;
};

struct LightParams {
  float position[3];
  float direction[3];  // unit, towards the light
  float ambient[3];
  float diffuse[3];
  float specular[3];
  float attenuation[3];
  float cos_cutoff;
  float exponent;
  bool directional;
  bool cone;
  int shadow;  // index in Frame::shadows, or -1
};

struct ShadowMap {
  Bins casters;
  // The bounds of each entry, as a structure of arrays; readable for kMaxLanes past the end.
  const PackedPoint* low;
  const PackedPoint* high;
  const PackedPoint* diagonal_low;
  const PackedPoint* diagonal_high;
  const float* nearest;
  const PackedPoint* cell_origin;  // the first texel of the entry's cell, with faces_away in the top bit

  Viewport viewport;
  float from_pixel[4][5];  // (x w, y w, w, depth, 1) of the camera to (x w, y w, z w, w) of the map's lookup
  bool perspective;
};

// The scene seen directly, or in the mirror.
struct Pass {
  Bins opaque;
  Bins blended;
  float eye[3];
  float depth_row[4];  // world to distance along the view axis
  float tint;
  int shadow_count;
};

enum class OutputKind : std::uint8_t { kColor, kDepth, kSegmentation };

// The shadow texels that one block read; low > high where it read none.
struct Footprint {
  PackedPoint low, high;
};

struct TileState {
  BlockMask dirty;   // to be drawn
  BlockMask mirror;  // blocks where the mirror may have been visible when last drawn
};

// Pixel coordinates are OpenGL's: y counts from the bottom.
struct Frame {
  std::uint64_t serial;  // never repeats, for per-thread caches
  OutputKind output_kind;
  int width, height;
  int tile_side, tile_columns;
  int subpixel_bits;
  float guard;  // vertices further than this from the centre, in pixels, are clipped
  bool multisample, additive, orthographic;
  float znear, zfar;

  Pass direct;
  Pass mirrored;
  int mirror_draw;  // or -1
  float mirror_normal[3];

  LightParams lights[kMaxFrameLights];
  int light_count;
  float ambient;
  ShadowMap shadows[kMaxFrameLights];
  bool fog;
  float fog_end, fog_scale, fog_color[3];

  TileState* tiles;
  Footprint* footprints;  // tile x shadow x 64 blocks, or null when the frame is not cached

  std::byte* origin;  // of pixel (0, 0) in the output
  std::ptrdiff_t step_x, step_y;
};

}  // namespace mjgym::render::cpu
