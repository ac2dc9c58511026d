#include "render/cpu/shading.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "render/cpu/matrix.h"
#include "render/cpu/mipmaps.h"

namespace mjgym::render::cpu {

Surface make_surface(const Draw& draw, bool receives_shadow) {
  Surface surface{};
  std::memcpy(surface.world, draw.transform.data(), sizeof surface.world);
  std::memcpy(surface.texture_map, draw.texture_map.data(), sizeof surface.texture_map);
  std::ranges::copy(draw.material.rgba, surface.rgba);

  const Cofactors normal = compute_cofactors(draw.transform);
  double size = 1e-300;
  for (const Vector& row : normal.rows)
    size = std::max({size, std::abs(row[0]), std::abs(row[1]), std::abs(row[2])});
  for (int row = 0; row < 3; ++row) {
    store_floats(normal.rows[row] * ((normal.determinant < 0 ? -1 : 1) / size), surface.normal[row]);
  }

  surface.rgba[3] = std::clamp(surface.rgba[3], 0.0F, 1.0F);
  surface.emission = draw.material.emission;
  surface.specular = draw.material.specular;
  surface.shininess = std::clamp(draw.material.shininess, 0.0F, 128.0F);
  surface.sampler = draw.texture ? &get_sampler(*draw.texture) : nullptr;
  surface.segment = draw.segment;
  surface.lit = draw.material.lit;
  surface.maps_position = draw.texture_input == TextureInput::kPosition;
  surface.receives_shadow = receives_shadow;
  return surface;
}

LightParams make_light_params(const Light& light) {
  LightParams params{};
  std::ranges::copy(light.position, params.position);
  store_floats(normalize(to_vector(light.direction)) * -1, params.direction);
  std::ranges::copy(light.ambient, params.ambient);
  std::ranges::copy(light.diffuse, params.diffuse);
  std::ranges::copy(light.specular, params.specular);
  std::ranges::copy(light.attenuation, params.attenuation);
  params.cos_cutoff = static_cast<float>(std::cos(light.cutoff * std::numbers::pi / 180));
  params.exponent = light.exponent;
  params.directional = light.directional;
  params.cone = light.cutoff <= 90;  // OpenGL's maximum spot cutoff
  params.shadow = -1;
  return params;
}

float compute_fog_scale(const Fog& fog) { return fog.end == fog.start ? 1 : 1 / (fog.end - fog.start); }

float get_blend_order(const Draw& draw) {
  return std::isnan(draw.camera_distance) ? 0 : draw.camera_distance;
}

}  // namespace mjgym::render::cpu
