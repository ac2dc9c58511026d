// The buffers of one submission. The bindings are those of `Binding` in pipeline.cc.

layout(std430, binding = 0) restrict readonly buffer Frames { FrameRecord frames[]; };
layout(std430, binding = 1) restrict readonly buffer Items { ItemRecord items[]; };
layout(std430, binding = 2) restrict readonly buffer Draws { DrawRecord draws[]; };
layout(std430, binding = 3) restrict BINS_ACCESS buffer Pool { uvec4 pool[]; };  // triangles and nodes
layout(std430, binding = 4) restrict BINS_ACCESS buffer Cells { uint cells[]; };  // pool counters, then list heads
layout(std430, binding = 5) restrict buffer Pixels { uint pixels[]; };  // status words, then one word per pixel
layout(std430, binding = 6) restrict writeonly buffer Outputs { uint outputs[]; };

// A triangle that may be visible takes five entries of the pool, and the first one's index identifies it:
//   0 to 2: its vertices in the layer's screen space, counter-clockwise. They are homogeneous (x w, y w, w), so
//           one behind the eye needs no clipping. The fourth components are the depth plane: the slope in x,
//           the slope in y, and the value at `plane_origin`.
//   3, 4:   a TriangleInfo.
const uint kTriangleEntryCount = 5u;

struct TriangleInfo {
  uint order;            // the index among the frame's triangles, which is the drawing order
  uint item;
  uint exclusive_edges;  // bit k: a sample exactly on edge k is outside
  float bias;            // already subtracted from the depths of a shadow caster
  vec2 plane_origin;
  float max_depth;
};

TriangleInfo read_triangle_info(uint triangle) {
  uvec4 entry = pool[triangle + 3u];
  vec4 plane = uintBitsToFloat(pool[triangle + 4u]);
  return TriangleInfo(entry.x, entry.y, entry.z, uintBitsToFloat(entry.w), plane.xy, plane.z);
}

// An element of a cell's linked list, in one entry of the pool.
struct Node {
  uint next;  // 0 ends the list
  uint triangle;
  uint bounds;  // bytes: low x, high x, low y, high y; inclusive, in 256ths of the cell
  float max_depth;
};

uvec4 pack_node(Node node) { return uvec4(node.next, node.triangle, node.bounds, floatBitsToUint(node.max_depth)); }

Node read_node(uint index) {
  uvec4 entry = pool[index];
  return Node(entry.x, entry.y, entry.z, uintBitsToFloat(entry.w));
}

// Meshes and textures. A buffer texture holds more than a storage buffer may on some drivers.
layout(binding = 7) uniform usamplerBuffer heap;

#define FRAME frames[gl_WorkGroupID.z]

uvec4 read_heap(uint address) { return texelFetch(heap, int(address)); }
vec4 read_heap_floats(uint address) { return uintBitsToFloat(read_heap(address)); }

void set_status(uint bits) { atomicOr(pixels[FRAME.first_status], bits); }

// The number of cells along x and y.
ivec2 get_grid_size(LayerRecord layer, int shift) { return (ivec2(layer.width, layer.height) - 1 >> shift) + 1; }

// A position in 256ths of the cell at `origin`.
ivec2 get_cell_fraction(ivec2 position, ivec2 origin, int shift) {
  return clamp((position - origin << 8) >> shift, 0, 255);
}

// The planes over (x, y, 1) of 1 / w, and of the barycentric weights of vertices 1 and 2 divided by w.
// `origin` is vertex 0, and `side` and `other` lead from it to the others; all are (x w, y w, w).
mat3 compute_weight_planes(vec3 origin, vec3 side, vec3 other) {
  precise vec3 normal = side.yzx * other.zxy - side.zxy * other.yzx;
  float volume = dot(origin, normal);
  if (!(abs(volume) > 0.0)) return mat3(vec3(0.0, 0.0, 1.0 / origin.z), vec3(0.0), vec3(0.0));
  return mat3(normal, cross(other, origin), cross(origin, side)) * (1.0 / volume);
}
