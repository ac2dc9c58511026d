// The records that the host uploads. This file is both GLSL (std430) and C++ (see records.h).
// Pixel coordinates are OpenGL's: y counts from the bottom. Depth is greater when nearer.

const uint kSetupGroupSize = 64u;  // triangles per work group
const uint kTileWidth = 8u;        // pixels per work group
const uint kTileHeight = 8u;
const uint kPackGroupSize = 256u;  // output words per work group

// A layer is the triangles of one pass, binned into a pyramid of grids.
const uint kDirectOpaque = 0u;  // each opaque layer is followed by its blended layer
const uint kMirroredOpaque = 2u;
const uint kFirstShadowLayer = 4u;  // one for each light
const uint kLayerCount = 12u;
const int kLevelShift = 2;      // log2 of the ratio between the cell sizes of adjacent levels
const int kMaxCellCount = 32;   // a triangle goes to the finest level where its bounds span at most this many

// The pool has this many partitions, so that allocations do not contend for one counter.
const uint kPoolPartitionCount = 256u;
const uint kPoolCounterStride = 32u;  // words: one cache line

// Bits of a frame's status word.
const uint kStatusDrawn = 1u;
const uint kStatusPoolOverflow = 2u;
const uint kStatusMissingLevel = 4u;  // a draw's status word then has a bit for each missing mipmap level
const uint kStatusLoopLimit = 8u;

struct LayerRecord {
  uint first_cell;  // relative to FrameRecord.first_cell
  int first_shift;  // log2 of the finest cell size
  int level_count;  // 0 if the layer is empty
  int width;        // pixels or texels
  int height;
  float near_depth;
};

const uint kLightDirectional = 1u;
const uint kLightCone = 2u;
const uint kLightShadow = 4u;

struct LightRecord {
  vec4 position;   // w: cosine of the cutoff angle
  vec4 direction;  // unit, towards the light; w: spot exponent
  vec4 ambient;
  vec4 diffuse;
  vec4 specular;
  vec4 attenuation;
  vec4 shadow_from_pixel[5];  // columns: (x w, y w, w, distance, 1) of the camera to the shadow map's clip space
  uint flags;
};

const uint kOutputColor = 0u;
const uint kOutputDepth = 1u;
const uint kOutputSegmentation = 2u;

const uint kFrameMultisample = 1u;
const uint kFrameOrthographic = 2u;
const uint kFrameFog = 4u;
const uint kFrameFlipX = 8u;
const uint kFrameFlipY = 16u;

struct FrameRecord {
  vec4 eye[2];        // direct and mirrored; w: the factor of surface colours
  vec4 depth_row[2];  // world to distance along the view axis
  vec4 mirror_normal;
  vec4 fog_color;
  LightRecord lights[8];
  LayerRecord layers[12];
  uint flags;
  uint output_kind;
  int width;
  int height;
  int cpu_tile_side;  // depths are rounded as in the CPU renderer's tiles
  float znear;
  float zfar;
  float fog_end;
  float fog_scale;
  float ambient;
  uint light_count;
  uint item_count;
  uint triangle_count;
  uint mirror_triangle_count;  // the mirror is drawn first, so these are the frame's first triangles
  uint output_word_count;

  // Offsets into the buffers of the submission.
  uint first_item;
  uint first_draw;
  uint first_cell;
  uint first_pixel;
  uint first_output_word;
  uint first_status;  // the frame's word, then one for each draw
};

const uint kItemAdditive = 1u;
const uint kItemWritesDepth = 2u;

// One draw in one layer.
struct ItemRecord {
  vec4 clip[4];     // rows: mesh to (x w, y w, depth w, w)
  vec4 clip_plane;  // triangles that are negative at all vertices lie under the mirror
  float facing;     // keeps triangles whose screen area has this sign; 0 keeps all
  uint flags;
  uint layer;
  uint draw;            // relative to FrameRecord.first_draw
  uint first_triangle;  // among the frame's triangles
};

const uint kDrawLit = 1u;
const uint kDrawMapsPosition = 2u;
const uint kDrawTextured = 4u;
const uint kDrawCube = 8u;
const uint kDrawVertexAlpha = 16u;

// Addresses in the asset heap, in 16-byte entries.
struct MeshAddress {
  uint indices;  // per triangle: the addresses of its three cluster vertices
  uint corners;  // per triangle corner: (position, u), (normal, v)
  uint alphas;   // per triangle: its three alphas
};

struct TextureAddress {
  uint levels;      // per mipmap level: (width, height, first texel, texels between faces)
  int first_level;  // the finest that is uploaded
  int last_level;
};

struct DrawRecord {
  vec4 world[3];  // rows
  vec4 normal[3];
  vec4 texture_map[3];
  vec4 rgba;
  float emission;
  float specular;
  float shininess;
  int segment;
  uint flags;
  MeshAddress mesh;
  TextureAddress mipmaps;
};
