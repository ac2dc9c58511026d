// A fragment's colour at its pixel's centre: OpenGL's fixed-function lighting per vertex, times the texture.

// Both from 0 to 255.
struct Shading {
  vec4 base;      // without the lights that cast shadows
  vec3 shadowed;  // what those add
};

vec3 apply_rows(vec4 rows[3], vec4 vector) {
  return vec3(dot(rows[0], vector), dot(rows[1], vector), dot(rows[2], vector));
}

vec3 normalize_safely(vec3 vector) { return vector * inversesqrt(max(dot(vector, vector), 1e-36)); }

// The address of a triangle's first corner. Each corner has two entries.
uint get_corner_address(TriangleInfo info) {
  return draws[FRAME.first_draw + items[info.item].draw].mesh.corners + 6u * (info.order - items[info.item].first_triangle);
}

// Blinn-Phong with a local viewer. `material` is (specular, shininess); the vectors are in the world.
vec3 compute_light(uint index, vec3 color, vec2 material, vec3 position, vec3 normal, vec3 to_eye) {
#define LIGHT FRAME.lights[index]
  vec3 to_light = LIGHT.direction.xyz;
  float strength = 1.0;
  if ((LIGHT.flags & kLightDirectional) == 0u) {
    to_light = LIGHT.position.xyz - position;
    float range = length(to_light);
    to_light /= range;
    strength = 1.0 / dot(LIGHT.attenuation.xyz, vec3(1.0, range, range * range));
    if ((LIGHT.flags & kLightCone) != 0u) {
      float cosine = dot(LIGHT.direction.xyz, to_light);
      strength *= cosine > LIGHT.position.w ? pow(max(cosine, 1e-30), LIGHT.direction.w) : 0.0;
    }
  }
  float facing = dot(normal, to_light);
  float highlight = pow(max(dot(normal, normalize_safely(to_light + to_eye)), 1e-30), material.y);
  return strength * (color * (LIGHT.ambient.rgb + LIGHT.diffuse.rgb * max(facing, 0.0)) +
                     LIGHT.specular.rgb * (facing > 0.0 ? material.x * highlight : 0.0));
}

vec3 clamp_to_bytes(vec3 color) { return roundEven(clamp(color, 0.0, 255.0)); }

// `pass` is 0 for the direct view and 1 for the mirror's. Without `has_shadows`, every light is in `base`.
Shading shade_fragment(uint triangle, ivec2 pixel, uint pass, bool has_shadows) {
  TriangleInfo info = read_triangle_info(triangle);
  uint item = info.item;
  uint draw = FRAME.first_draw + items[item].draw;
  uint flags = draws[draw].flags;
  uint address = get_corner_address(info);
  mat3 positions, normals, texcoords;  // a column for each corner
  for (uint corner = 0u; corner < 3u; ++corner) {
    vec4 first = read_heap_floats(address + 2u * corner);
    vec4 second = read_heap_floats(address + 2u * corner + 1u);
    positions[corner] = first.xyz;
    normals[corner] = second.xyz;
    texcoords[corner] = (flags & kDrawMapsPosition) != 0u ? first.xyz : vec3(first.w, second.w, 0.0);
  }

  // With the pixel's centre as the origin, each plane's z is its value there.
  vec2 center = vec2(pixel) + 0.5;
  vec4 w_row = items[item].clip[3];
  vec4 to_pixel[3] = vec4[3](items[item].clip[0] - center.x * w_row, items[item].clip[1] - center.y * w_row, w_row);
  mat3 planes = compute_weight_planes(apply_rows(to_pixel, vec4(positions[0], 1.0)),
                                      apply_rows(to_pixel, vec4(positions[1] - positions[0], 0.0)),
                                      apply_rows(to_pixel, vec4(positions[2] - positions[0], 0.0)));
  float w = 1.0 / planes[0].z;
  vec2 partial = vec2(planes[1].z, planes[2].z) * w;
  vec3 weights = vec3(1.0 - partial.x - partial.y, partial);

  vec4 texel = vec4(255.0);
  if ((flags & kDrawTextured) != 0u) {
    mat2x3 sides = mat2x3(apply_rows(draws[draw].texture_map, vec4(texcoords[1] - texcoords[0], 0.0)),
                          apply_rows(draws[draw].texture_map, vec4(texcoords[2] - texcoords[0], 0.0)));
    vec3 point = apply_rows(draws[draw].texture_map, vec4(texcoords[0], 1.0)) + sides * partial;
    uint color = sample_texture(draw, point, sides * ((vec2(planes[1].x, planes[2].x) - partial * planes[0].x) * w),
                                sides * ((vec2(planes[1].y, planes[2].y) - partial * planes[0].y) * w));
    texel = vec4(uvec4(color) >> uvec4(0, 8, 16, 24) & 255u);
  }

  mat3 to_eye;
  for (int corner = 0; corner < 3; ++corner) {
    positions[corner] = apply_rows(draws[draw].world, vec4(positions[corner], 1.0));
    normals[corner] = normalize_safely(apply_rows(draws[draw].normal, vec4(normals[corner], 0.0)));
    to_eye[corner] = normalize_safely(FRAME.eye[pass].xyz - positions[corner]);
  }
  float eye_distance =
      (FRAME.flags & kFrameOrthographic) != 0u ? dot(FRAME.depth_row[pass], vec4(positions * weights, 1.0)) : w;
  float clarity =
      (FRAME.flags & kFrameFog) != 0u ? clamp((FRAME.fog_end - abs(eye_distance)) * FRAME.fog_scale, 0.0, 1.0) : 1.0;
  vec3 scale = texel.rgb * clarity;

  bool is_lit = (flags & kDrawLit) != 0u;
  vec3 color = draws[draw].rgba.rgb * FRAME.eye[pass].w;
  vec2 material = vec2(draws[draw].specular, draws[draw].shininess);
  vec3 emitted = is_lit ? color * (draws[draw].emission + FRAME.ambient) : color;
  mat3 base = mat3(emitted, emitted, emitted);
  vec3 shadowed = vec3(0.0);
  for (uint index = 0u; is_lit && index < FRAME.light_count; ++index) {
    mat3 light;
    for (int corner = 0; corner < 3; ++corner) {
      light[corner] = compute_light(index, color, material, positions[corner], normals[corner], to_eye[corner]);
    }
    if (!has_shadows || (LIGHT.flags & kLightShadow) == 0u) {
      base += light;
      continue;
    }

    // A light that casts shadows has an additive pass of its own, with an alpha test.
    for (int corner = 0; corner < 3; ++corner) light[corner] = clamp(light[corner], 0.0, 1.0);
    vec3 added = clamp_to_bytes(light * weights * scale);
    if (texel.a < 253.0 || added == vec3(0.0)) continue;
    vec4 point = (LIGHT.shadow_from_pixel[0] * center.x + LIGHT.shadow_from_pixel[1] * center.y +
                  LIGHT.shadow_from_pixel[2]) * w +
                 (LIGHT.shadow_from_pixel[3] * eye_distance + LIGHT.shadow_from_pixel[4]);
    if ((LIGHT.flags & kLightDirectional) == 0u) point.xyz /= point.w;
    if (!is_in_shadow(kFirstShadowLayer + index, point.xyz)) shadowed += added;
  }
  for (int corner = 0; corner < 3; ++corner) base[corner] = clamp(base[corner], 0.0, 1.0);

  float alpha = draws[draw].rgba.a * texel.a;
  if ((flags & kDrawVertexAlpha) != 0u) {
    alpha *= dot(read_heap_floats(draws[draw].mesh.alphas + info.order - items[item].first_triangle).xyz, weights);
  }
  vec3 fog = FRAME.fog_color.rgb * (255.0 - 255.0 * clarity);
  return Shading(vec4(clamp_to_bytes(base * weights * scale + fog), clamp_to_bytes(vec3(alpha)).x), shadowed);
}
