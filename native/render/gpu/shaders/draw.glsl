// Dispatch 2, one invocation per pixel: the result of mjr_render's passes at its four samples.

layout(local_size_x = TILE_WIDTH, local_size_y = TILE_HEIGHT) in;

const vec4 kSampleOffsetX = vec4(-0.125, 0.375, -0.375, 0.125);  // from the pixel's centre
const vec4 kSampleOffsetY = vec4(-0.375, -0.125, 0.125, 0.375);

// By then the light has all but saturated, and a pile of n copies would cost n^2.
const int kMaxTieCount = 28;

vec3 unpack_color(uint color) { return vec3(uvec3(color) >> uvec3(0, 8, 16) & 255u); }

uint pack_color(vec3 color) {
  uvec3 bytes = uvec3(min(color, 255.0));
  return bytes.r | bytes.g << 8 | bytes.b << 16;
}

// Whether a visible triangle is on the reflecting surface, rather than on a side of the mirror's box.
bool is_reflecting(uint triangle) {
  if (triangle == kNoTriangle) return false;
  TriangleInfo info = read_triangle_info(triangle);
  if (info.order >= FRAME.mirror_triangle_count) return false;
  vec3 normal = apply_rows(draws[FRAME.first_draw + items[info.item].draw].normal,
                           vec4(read_heap_floats(get_corner_address(info) + 1u).xyz, 0.0));
  float along = dot(normal, FRAME.mirror_normal.xyz);
  return along > 0.0 && 2.0 * along * along > dot(normal, normal);
}

// The fragments of a pass, in this order. One loop serves them all, so that shading is compiled once.
const uint kVisiblePhase = 0u;
const uint kTiePhase = 1u;  // each shadow's pass adds its light once for every surface at the visible depth
const uint kBlendedPhase = 2u;

// Draws one pass onto `colors`, which has one RGB8 value for each sample.
void draw_pass(uint pass, Samples samples, inout uvec4 colors) {
  uint opaque_layer = pass == 0u ? kDirectOpaque : kMirroredOpaque;
  uvec4 unshaded = samples.triangle;
  uint phase = kVisiblePhase;
  uint min_order = 0u;
  int tie_count = 0;
  while (phase <= kBlendedPhase) {
    Fragment fragment;
    if (phase == kVisiblePhase) {
      fragment.triangle = min(min(unshaded.x, unshaded.y), min(unshaded.z, unshaded.w));
      fragment.mask = equal(unshaded, uvec4(fragment.triangle));
      unshaded |= uvec4(fragment.mask) * kNoTriangle;
    } else {
      fragment = find_next_fragment(opaque_layer + phase - kTiePhase, samples, min_order);
    }
    if (fragment.triangle == kNoTriangle || (phase == kTiePhase && ++tie_count > kMaxTieCount)) {
      phase += phase == kVisiblePhase && (pass != 0u || !samples.has_tie) ? 2u : 1u;
      min_order = 0u;
      continue;
    }

    TriangleInfo info = read_triangle_info(fragment.triangle);
    min_order = info.order + 1u;
    Shading shading = shade_fragment(fragment.triangle, samples.pixel, pass, pass == 0u && phase != kBlendedPhase);
    vec3 source = phase == kTiePhase ? shading.shadowed : shading.base.rgb + shading.shadowed;
    float retained = 1.0;
    if (phase == kBlendedPhase) {
      uint flags = items[info.item].flags;
      source = roundEven(source * (shading.base.a / 255.0));
      if ((flags & kItemAdditive) == 0u) retained = 1.0 - shading.base.a / 255.0;
      if ((flags & kItemWritesDepth) != 0u) samples.depth = mix(samples.depth, fragment.depth, fragment.mask);
    }
    for (int index = 0; index < 4; ++index) {
      if (fragment.mask[index]) colors[index] = pack_color(source + roundEven(unpack_color(colors[index]) * retained));
    }
  }
}

// The mean of the samples, as RGB8. The reflection is drawn first, and the direct view is added onto it.
uint compute_color(Samples direct) {
  Samples samples = Samples(direct.pixel, direct.x, direct.y, direct.depth, vec4(kMaskedDepth), uvec4(kNoTriangle), false);
  for (int index = 0; index < 4; ++index) {
    if (is_reflecting(direct.triangle[index])) samples.depth[index] = 0.0;
  }
  bool has_reflection = get_min_depth(samples) == 0.0;
  if (has_reflection) find_visible_triangles(kMirroredOpaque, samples);

  uvec4 colors = uvec4(0u);
  for (int pass = 1; pass >= 0; --pass) {
    if (pass == 0 || has_reflection) draw_pass(uint(pass), samples, colors);
    samples = direct;
  }
  vec3 sum = unpack_color(colors.x) + unpack_color(colors.y) + unpack_color(colors.z) + unpack_color(colors.w);
  return pack_color((sum + 2.0) * 0.25);
}

// Metres along the view axis.
float compute_distance(float depth) {
  float range = FRAME.zfar - FRAME.znear;
  if (depth == 0.0) return FRAME.zfar;
  if ((FRAME.flags & kFrameOrthographic) != 0u) return FRAME.zfar - depth * range;
  return FRAME.znear * FRAME.zfar / (FRAME.znear + depth * range);
}

int get_segment(uint triangle) {
  if (triangle == kNoTriangle) return -1;
  return draws[FRAME.first_draw + items[read_triangle_info(triangle).item].draw].segment;
}

// llvmpipe ends every loop after its first iteration once an invocation has run 65,535 iterations in all.
// `count` is above 1, and unknown to the compiler.
bool has_reached_loop_limit(uint count) {
  uint value = 0u;
  for (uint remaining = count; remaining != 0u; remaining &= remaining - 1u) value |= remaining & -remaining;
  return value != count;
}

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (pixel.x >= FRAME.width || pixel.y >= FRAME.height) return;
  float spread = (FRAME.flags & kFrameMultisample) != 0u ? 1.0 : 0.0;
  Samples samples = Samples(pixel, float(pixel.x) + 0.5 + spread * kSampleOffsetX, float(pixel.y) + 0.5 + spread * kSampleOffsetY,
                            vec4(1.0), vec4(0.0), uvec4(kNoTriangle), false);
  find_visible_triangles(kDirectOpaque, samples);

  uint value;
  if (FRAME.output_kind == kOutputColor) {
    value = compute_color(samples);
  } else if (FRAME.output_kind == kOutputDepth) {
    value = floatBitsToUint(compute_distance(samples.depth.x));
  } else {
    value = uint(get_segment(samples.triangle.x));
  }
  int column = (FRAME.flags & kFrameFlipX) != 0u ? FRAME.width - 1 - pixel.x : pixel.x;
  int row = (FRAME.flags & kFrameFlipY) != 0u ? pixel.y : FRAME.height - 1 - pixel.y;
  pixels[FRAME.first_pixel + uint(row * FRAME.width + column)] = value;
  if (has_reached_loop_limit(FRAME.output_kind | 12u)) set_status(kStatusLoopLimit);
  if (pixel == ivec2(0)) set_status(kStatusDrawn);
}
