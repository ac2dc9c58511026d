// Dispatch 1, one invocation per triangle and layer: projects the triangle and links it into the cells that
// it touches. The order within a list is arbitrary, and no result depends on it.

layout(local_size_x = SETUP_GROUP_SIZE) in;

layout(location = 0) uniform uint partition_size;  // entries of the pool

const float kSubpixelCount = 256.0;  // vertices snap to this grid, as in the CPU renderer
const float kGuardBand = 2048.0;     // pixels beyond the viewport within which they do
const float kInfinity = 1e38;

// glPolygonOffset(-1.5, -4) on a 24-bit shadow map, where llvmpipe's unit is two steps.
const float kShadowSlopeBias = 1.5;
const float kShadowConstantBias = 8.0 / 16777216.0;

uint find_item(uint order) {
  uint first = FRAME.first_item;
  for (uint count = FRAME.item_count; count > 1u; count -= count / 2u) {
    if (items[first + count / 2u].first_triangle <= order) first += count / 2u;
  }
  return first;
}

// In the CPU renderer's order of operations. It is fixed, so triangles agree on a vertex that they share.
float apply_row(vec4 row, vec3 position) {
  precise float value = row.x * position.x + row.y * position.y + row.z * position.z + row.w;
  return value;
}

// The bounds (low x, low y, high x, high y) of the part of a triangle that lies beyond the near plane.
vec4 compute_bounds(vec4 clip[3], float near_depth) {
  vec4 bounds = vec4(kInfinity, kInfinity, -kInfinity, -kInfinity);
  for (int corner = 0; corner < 3; ++corner) {
    vec4 start = clip[corner];
    vec4 end = clip[(corner + 1) % 3];
    float start_distance = near_depth * start.w - start.z;
    float end_distance = near_depth * end.w - end.z;
    if (start_distance >= 0.0) bounds = vec4(min(bounds.xy, start.xy / start.w), max(bounds.zw, start.xy / start.w));
    if ((start_distance >= 0.0) == (end_distance >= 0.0)) continue;
    vec4 crossing = mix(start, end, start_distance / (start_distance - end_distance));
    vec2 point = crossing.xy / max(crossing.w, 1e-30);
    bounds = vec4(min(bounds.xy, point - 1.0), max(bounds.zw, point + 1.0));  // 1 pixel for rounding
  }
  return bounds;
}

// Bit (row * columns + column) is set unless an edge has all of that cell on its outer side.
uint find_touched_cells(vec3 vertices[3], ivec2 first, ivec2 counts, int shift, float inset) {
  float size = float(1 << shift);
  vec2 center = (vec2(first) + 0.5) * size;
  vec3 value, step_x, step_y;
  for (int edge = 0; edge < 3; ++edge) {
    vec3 start = vertices[edge];
    vec3 end = vertices[(edge + 1) % 3];
    vec3 line = cross(vec3(start.xy - center * start.z, start.z), vec3(end.xy - center * end.z, end.z));
    value[edge] = line.z + (abs(line.x) + abs(line.y)) * (0.5 * size - inset);
    step_x[edge] = line.x * size;
    step_y[edge] = line.y * size;
  }
  uint touched = 0u;
  vec2 cell = vec2(0.0);
  for (int index = 0; index < counts.x * counts.y; ++index) {
    vec3 inside = value + step_x * cell.x + step_y * cell.y;
    if (min(inside.x, min(inside.y, inside.z)) >= 0.0) touched |= 1u << index;
    cell = cell.x + 1.0 == float(counts.x) ? vec2(0.0, cell.y + 1.0) : vec2(cell.x + 1.0, cell.y);
  }
  return touched;
}

// `low` and `high` are inclusive pixel bounds. Returns the triangle's entries, or 0 if it touches no cell.
uint link_triangle(LayerRecord layer, vec3 vertices[3], ivec2 low, ivec2 high, float inset, float max_depth) {
  int shift = layer.first_shift;
  uint first_cell = FRAME.first_cell + layer.first_cell;
  ivec2 counts = (high >> shift) - (low >> shift) + 1;
  while (counts.x * counts.y > kMaxCellCount) {
    ivec2 grid = get_grid_size(layer, shift);
    first_cell += uint(grid.x * grid.y);
    shift += kLevelShift;
    counts = (high >> shift) - (low >> shift) + 1;
  }
  uint touched = find_touched_cells(vertices, low >> shift, counts, shift, inset);
  if (touched == 0u) return 0u;

  uint entry_count = kTriangleEntryCount + uint(bitCount(touched));
  uint partition_index = (gl_GlobalInvocationID.x / 8u + 97u * gl_WorkGroupID.z) % kPoolPartitionCount;
  uint offset = 1u + atomicAdd(cells[partition_index * kPoolCounterStride], entry_count);
  if (offset + entry_count > partition_size) {
    set_status(kStatusPoolOverflow);
    return 0u;
  }
  uint triangle = partition_index * partition_size + offset;
  uint node = triangle + kTriangleEntryCount;

  int column_count = get_grid_size(layer, shift).x;
  for (; touched != 0u; touched &= touched - 1u, ++node) {
    int index = findLSB(touched);
    int row = int((float(index) + 0.5) / float(counts.x));
    ivec2 cell = (low >> shift) + ivec2(index - row * counts.x, row);
    ivec4 bounds = ivec4(get_cell_fraction(low, cell << shift, shift), get_cell_fraction(high, cell << shift, shift));
    uint next = atomicExchange(cells[first_cell + uint(cell.y * column_count + cell.x)], node);
    uint packed_bounds = uint(bounds.x | bounds.z << 8 | bounds.y << 16 | bounds.w << 24);
    pool[node] = pack_node(Node(next, triangle, packed_bounds, max_depth));
  }
  return triangle;
}

// Correctly rounded, unlike a GPU's single-precision division.
float compute_reciprocal(float value) { return float(1.0lf / double(value)); }

// The depth plane (slope in x, slope in y, value at `origin`) of a triangle whose w are positive. It has the CPU
// renderer's rounding, which decides between coplanar surfaces.
vec3 compute_depth_plane(vec4 points[3], out vec2 origin) {
  precise vec3 screen[3];
  for (int corner = 0; corner < 3; ++corner) screen[corner] = points[corner].xyz * compute_reciprocal(points[corner].w);
  precise vec3 side = screen[1] - screen[0];
  precise vec3 other = screen[2] - screen[0];
  precise vec3 normal = side.yzx * other.zxy - side.zxy * other.yzx;
  precise vec2 slopes = normal.xy * (abs(normal.z) > 0.0 ? -compute_reciprocal(normal.z) : 0.0);
  origin = screen[0].xy;
  return vec3(slopes, screen[0].z);
}

void main() {
  uint order = gl_GlobalInvocationID.x;
  if (order >= FRAME.triangle_count) return;
  uint item_index = find_item(order);
  ItemRecord item = items[item_index];
  LayerRecord layer = FRAME.layers[item.layer];
  bool is_shadow = item.layer >= kFirstShadowLayer;
  vec2 size = vec2(layer.width, layer.height);
  uvec4 indices = read_heap(draws[FRAME.first_draw + item.draw].mesh.indices + order - item.first_triangle);

  // A vertex near the viewport is divided by w. The others stay homogeneous.
  vec4 clip[3];
  vec3 vertices[3];
  float max_depth = -kInfinity;
  bool is_projected = true;
  float max_height = -1.0;
  for (int corner = 0; corner < 3; ++corner) {
    vec3 position = read_heap_floats(indices[corner]).xyz;
    precise vec4 point = vec4(apply_row(item.clip[0], position), apply_row(item.clip[1], position),
                              apply_row(item.clip[2], position), apply_row(item.clip[3], position));
    precise vec3 screen = point.xyz * (1.0 / point.w);
    bool is_inside = point.w > 0.0 && screen.z <= layer.near_depth &&
                     all(lessThanEqual(abs(screen.xy - 0.5 * size), 0.5 * size + kGuardBand));
    clip[corner] = point;
    max_depth = max(max_depth, is_inside ? screen.z + abs(screen.z) * 1e-5 : kInfinity);
    vertices[corner] = is_inside ? vec3(roundEven(screen.xy * kSubpixelCount) / kSubpixelCount, 1.0) : point.xyw;
    is_projected = is_projected && is_inside;
    max_height = max(max_height, apply_row(item.clip_plane, position));
  }
  precise vec3 side = vertices[1] - vertices[0];
  precise vec3 other = vertices[2] - vertices[0];
  precise vec3 normal = side.yzx * other.zxy - side.zxy * other.yzx;
  float area = dot(vertices[0], normal);
  if (max_height < 0.0 || !((item.facing == 0.0 ? abs(area) : area * item.facing) > 0.0)) return;

  // Multisamples lie at odd eighths of a pixel along either axis; a single sample lies at its centre.
  vec4 bounds = is_projected ? vec4(min(vertices[0].xy, min(vertices[1].xy, vertices[2].xy)),
                                    max(vertices[0].xy, max(vertices[1].xy, vertices[2].xy)))
                             : compute_bounds(clip, layer.near_depth);
  float rate = !is_shadow && (FRAME.flags & kFrameMultisample) != 0u ? 4.0 : 1.0;
  float border = is_shadow ? 1.0 : 0.0;
  vec2 first_sample = max(ceil(bounds.xy * rate - 0.5), border);
  vec2 last_sample = min(floor(bounds.zw * rate - 0.5), (size - border) * rate - 1.0);
  if (!all(lessThanEqual(first_sample, last_sample))) return;

  vec2 plane_origin = vec2(0.0);
  vec3 plane;
  if (is_projected) {
    plane = compute_depth_plane(clip, plane_origin);
  } else {
    vec4 first_side = clip[1] - clip[0];
    vec4 second_side = clip[2] - clip[0];
    plane = compute_weight_planes(clip[0].xyw, first_side.xyw, second_side.xyw) * vec3(clip[0].z, first_side.z, second_side.z);
  }
  float bias = is_shadow ? kShadowSlopeBias * max(abs(plane.x), abs(plane.y)) + kShadowConstantBias : 0.0;
  plane.z -= bias;
  max_depth -= bias;

  if (area < 0.0) vertices = vec3[3](vertices[0], vertices[2], vertices[1]);
  float inset = 0.5 / rate - 0.0625;  // from a cell's border to its nearest sample, less a margin for rounding
  uint triangle = link_triangle(layer, vertices, ivec2(first_sample / rate), ivec2(last_sample / rate), inset, max_depth);
  if (triangle == 0u) return;

  // A sample exactly on an edge belongs to the triangle on its right, or above it if the edge is horizontal.
  uint exclusive_edges = 0u;
  for (int edge = 0; edge < 3; ++edge) {
    vec3 start = vertices[edge];
    vec3 end = vertices[(edge + 1) % 3];
    precise vec2 gradient = vec2(start.y * end.z - end.y * start.z, end.x * start.z - start.x * end.z);
    if ((gradient.x == 0.0 ? gradient.y : gradient.x) < 0.0) exclusive_edges |= 1u << edge;
    pool[triangle + uint(edge)] = floatBitsToUint(vec4(start, plane[edge]));
  }
  pool[triangle + 3u] = uvec4(order, item_index, exclusive_edges, floatBitsToUint(bias));
  pool[triangle + 4u] = floatBitsToUint(vec4(plane_origin, max_depth, 0.0));
}
