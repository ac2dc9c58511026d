// Searches of a layer for the triangles that cover a pixel's samples or a shadow map's texel.

const uint kNoTriangle = 0xffffffffu;
const float kMaskedDepth = 1e38;  // no triangle passes the depth test of such a sample

// Visits the lists of the cells that contain one pixel, from the finest level to the coarsest.
struct Cursor {
  LayerRecord layer;  // `first_cell`, `first_shift` and `level_count` advance with each level
  ivec2 pixel;
  uint fraction;  // the pixel's position in the current cell, as two 16-bit halves
  uint node;
};

Cursor create_cursor(uint layer, ivec2 pixel) { return Cursor(FRAME.layers[layer], pixel, 0u, 0u); }

// The next triangle whose bounds contain the pixel and reach `min_depth`, or kNoTriangle.
uint find_next_triangle(inout Cursor cursor, float min_depth) {
  while (cursor.node != 0u || cursor.layer.level_count > 0) {
    if (cursor.node == 0u) {
      int shift = cursor.layer.first_shift;
      ivec2 grid = get_grid_size(cursor.layer, shift);
      ivec2 cell = cursor.pixel >> shift;
      ivec2 fraction = get_cell_fraction(cursor.pixel, cell << shift, shift);
      cursor.fraction = uint(fraction.x | fraction.y << 16);
      cursor.node = cells[FRAME.first_cell + cursor.layer.first_cell + uint(cell.y * grid.x + cell.x)];
      cursor.layer.first_cell += uint(grid.x * grid.y);
      cursor.layer.first_shift += kLevelShift;
      --cursor.layer.level_count;
      continue;
    }
    Node node = read_node(cursor.node);
    cursor.node = node.next;
    uint gaps = (cursor.fraction - (node.bounds & 0x00ff00ffu)) | ((node.bounds >> 8 & 0x00ff00ffu) - cursor.fraction);
    if ((gaps & 0x80008000u) == 0u && node.max_depth >= min_depth) return node.triangle;
  }
  return kNoTriangle;
}

// The triangle's depth at four samples, or -kMaskedDepth where it does not cover one. An edge's function
// changes only its sign when the edge is reversed, so adjacent triangles neither overlap nor leave a gap.
vec4 sample_triangle(uint triangle, vec4 x, vec4 y) {
  TriangleInfo info = read_triangle_info(triangle);
  precise vec4 offset_x[3], offset_y[3];
  vec3 plane;
  for (int corner = 0; corner < 3; ++corner) {
    vec4 vertex = uintBitsToFloat(pool[triangle + uint(corner)]);
    offset_x[corner] = fma(-x, vertex.zzzz, vertex.xxxx);
    offset_y[corner] = fma(-y, vertex.zzzz, vertex.yyyy);
    plane[corner] = vertex.w;
  }
  vec4 margin = vec4(0.0);
  for (int edge = 0; edge < 3; ++edge) {
    int next = (edge + 1) % 3;
    precise vec4 value = offset_x[edge] * offset_y[next] - offset_y[edge] * offset_x[next] -
                         ((info.exclusive_edges >> edge & 1u) != 0u ? 1e-30 : 0.0);
    margin = min(margin, value);
  }

  // As the CPU renderer sums it: at the tile's corner, then within a quad of 2 x 2 pixels, then by whole quads.
  vec2 tile = vec2(ivec2(x.x, y.x) & -FRAME.cpu_tile_side);
  vec2 quad = vec2(ivec2(x.x, y.x) & -2);
  precise vec2 to_tile = plane.xy * (tile - info.plane_origin);
  precise vec2 to_quad = plane.xy * (quad - tile);
  precise vec4 depth =
      plane.z + to_tile.x + to_tile.y + (plane.x * (x - quad.x) + plane.y * (y - quad.y)) + (to_quad.x + to_quad.y);
  return mix(min(depth, info.max_depth), vec4(-kMaskedDepth), lessThan(margin, vec4(0.0)));
}

// A pixel's four samples.
struct Samples {
  ivec2 pixel;
  vec4 x, y;
  vec4 near_depth;  // nearer surfaces are clipped: by the near plane, or by the mirror
  vec4 depth;
  uvec4 triangle;
  bool has_tie;  // whether two opaque triangles had the same depth at a sample
};

float get_min_depth(Samples samples) {
  return min(min(samples.depth.x, samples.depth.y), min(samples.depth.z, samples.depth.w));
}

// The depth test of the opaque triangles. Of equal depths, the triangle that is drawn last wins.
void find_visible_triangles(uint layer, inout Samples samples) {
  Cursor cursor = create_cursor(layer, samples.pixel);
  for (;;) {
    uint triangle = find_next_triangle(cursor, get_min_depth(samples));
    if (triangle == kNoTriangle) return;
    vec4 depth = sample_triangle(triangle, samples.x, samples.y);
    for (int index = 0; index < 4; ++index) {
      if (!(depth[index] >= samples.depth[index] && depth[index] <= samples.near_depth[index])) continue;
      if (depth[index] == samples.depth[index] && samples.triangle[index] != kNoTriangle) {
        samples.has_tie = true;
        if (read_triangle_info(triangle).order < read_triangle_info(samples.triangle[index]).order) continue;
      }
      samples.depth[index] = depth[index];
      samples.triangle[index] = triangle;
    }
  }
}

// A triangle, and the samples of one pixel at which it passes the depth test.
struct Fragment {
  uint triangle;
  bvec4 mask;
  vec4 depth;
};

// The first fragment in drawing order from `min_order` on, other than the visible opaque ones.
Fragment find_next_fragment(uint layer, Samples samples, uint min_order) {
  uint max_order = kNoTriangle;
  Fragment fragment = Fragment(kNoTriangle, bvec4(false), vec4(0.0));
  Cursor cursor = create_cursor(layer, samples.pixel);
  for (;;) {
    uint triangle = find_next_triangle(cursor, get_min_depth(samples));
    if (triangle == kNoTriangle) return fragment;
    uint order = read_triangle_info(triangle).order;
    if (order < min_order || order > max_order) continue;
    vec4 depth = sample_triangle(triangle, samples.x, samples.y);
    bvec4 mask;
    for (int index = 0; index < 4; ++index) {
      mask[index] = depth[index] >= samples.depth[index] && depth[index] <= samples.near_depth[index] &&
                    triangle != samples.triangle[index];
    }
    if (!any(mask)) continue;
    fragment = Fragment(triangle, mask, depth);
    max_order = order;
  }
}

// What a shadow map's depth test would give at `point` (texels and depth). No map is drawn.
bool is_in_shadow(uint layer, vec3 point) {
  Cursor cursor = create_cursor(layer, ivec2(point.xy));
  // The map's border is empty, and every point outside it reads the border.
  if (!(min(point.x, point.y) >= 1.0 && max(point.x, point.y) < float(cursor.layer.width - 1))) return false;
  float near_depth = cursor.layer.near_depth;
  float depth = max(point.z, near_depth - 1.0);
  vec2 center = floor(point.xy) + 0.5;
  for (;;) {
    uint triangle = find_next_triangle(cursor, depth);
    if (triangle == kNoTriangle) return false;
    float stored = sample_triangle(triangle, center.xxxx, center.yyyy).x;
    precise float rounded = (stored + 0.75) - 0.75;  // to 24 bits
    if (depth < rounded && stored + read_triangle_info(triangle).bias <= near_depth) return true;
  }
}
