// Trilinear filtering in 8-bit fixed point, with llvmpipe's choice of level. Texture units filter differently
// on each device, so this reads the CPU renderer's mipmaps, whose faces have a border of one texel.

// `weight` is in 256ths. Colours are RGBA8.
uint mix_colors(uint first, uint second, uint weight) {
  uvec2 start = uvec2(first, first >> 8) & 0x00ff00ffu;
  uvec2 end = uvec2(second, second >> 8) & 0x00ff00ffu;
  uvec2 mixed = (start * (256u - weight) + end * weight + 0x00800080u) >> 8 & 0x00ff00ffu;
  return mixed.x | mixed.y << 8;
}

uint read_texel(uint index) {
  uvec4 texels = read_heap(index / 4u);
  uvec2 pair = (index & 2u) == 0u ? texels.xy : texels.zw;
  return (index & 1u) == 0u ? pair.x : pair.y;
}

// `point` is from 0 to 1 on the face.
uint filter_level(uvec4 level, uint face, vec2 point) {
  uvec2 position = uvec2(point * vec2(level.xy << 8) + 128.5);  // in 256ths of a texel
  uint stride = level.x + 2u;
  uint first = level.z + face * level.w + (position.y >> 8) * stride + (position.x >> 8);
  uvec2 weight = position & 255u;
  return mix_colors(mix_colors(read_texel(first), read_texel(first + 1u), weight.x),
                    mix_colors(read_texel(first + stride), read_texel(first + stride + 1u), weight.x), weight.y);
}

// OpenGL's table of cube faces: a direction to (s, t, distance to the face).
vec3 project_on_face(uint face, vec3 direction) {
  float side = (face & 1u) == 0u ? 1.0 : -1.0;
  if (face < 2u) return vec3(-side * direction.z, -direction.y, side * direction.x);
  if (face < 4u) return vec3(direction.x, side * direction.z, side * direction.y);
  return vec3(side * direction.x, -direction.y, side * direction.z);
}

// `step_x` and `step_y` are the change of `point` per pixel. Returns RGBA8.
uint sample_texture(uint draw, vec3 point, vec3 step_x, vec3 step_y) {
  TextureAddress mipmaps = draws[draw].mipmaps;
  vec2 size = vec2(read_heap(mipmaps.levels).xy);
  uint face = 0u;
  if ((draws[draw].flags & kDrawCube) != 0u) {
    vec3 magnitude = abs(point);
    uint axis = max(magnitude.x, magnitude.y) <= magnitude.z ? 2u : magnitude.y < magnitude.x ? 0u : 1u;
    face = 2u * axis + (floatBitsToUint(axis == 2u ? point.z : axis == 1u ? point.y : point.x) >> 31);
    point = project_on_face(face, point);
    step_x = project_on_face(face, step_x);
    step_y = project_on_face(face, step_y);
    point.xy /= point.z;
    step_x.xy = (step_x.xy - point.xy * step_x.z) * (0.5 / point.z);
    step_y.xy = (step_y.xy - point.xy * step_y.z) * (0.5 / point.z);
    point.xy = point.xy * 0.5 + 0.5;
  } else {
    point.xy -= roundEven(point.xy - 0.5);
  }
  step_x.xy *= size;
  step_y.xy *= size;

  // Half of a logarithm that is linear between powers of two, in 256ths of a level.
  float footprint = max(dot(step_x.xy, step_x.xy), dot(step_y.xy, step_y.xy));
  int detail = clamp((floatBitsToInt(footprint) - 0x3f800000) >> 16, 0, mipmaps.last_level << 8);
  int level = detail >> 8;
  if (level < mipmaps.first_level) {
    atomicOr(pixels[FRAME.first_status + 1u + draw - FRAME.first_draw], 1u << level);
    set_status(kStatusMissingLevel);
    return 0u;
  }
  vec2 on_face = mix(clamp(point.xy, 0.0, 1.0), vec2(0.0), isnan(point.xy));
  uint color = filter_level(read_heap(mipmaps.levels + uint(level)), face, on_face);
  uint weight = uint(detail & 255);
  if (weight == 0u) return color;
  return mix_colors(color, filter_level(read_heap(mipmaps.levels + uint(level) + 1u), face, on_face), weight);
}
