#pragma once

// Small scenes, random edits and threads for the CPU renderer's tests.

#include <atomic>
#include <cmath>
#include <numbers>
#include <random>
#include <thread>
#include <vector>

#include "render/cpu/renderer.h"

namespace mjgym::render::test {

using MeshPtr = std::shared_ptr<const Mesh>;
using Rgb = std::array<int, 3>;

class Threads final : public Parallel {
 public:
  explicit Threads(int count) : count_(count) {}

  void for_each(int count, const std::function<void(int)>& body) const override {
    std::atomic<int> next = 0;
    const auto work = [&] {
      for (int index = next++; index < count; index = next++) body(index);
    };
    std::vector<std::thread> workers;
    for (int started = 1; started < count_; ++started) workers.emplace_back(work);
    work();
    for (std::thread& worker : workers) worker.join();
  }

 private:
  int count_;
};

inline std::vector<cpu::Simd> get_supported_simd() {
  std::vector<cpu::Simd> widths;
  for (const cpu::Simd simd : {cpu::Simd::kBaseline, cpu::Simd::kAvx2, cpu::Simd::kAvx512}) {
    if (simd <= cpu::get_widest_simd()) widths.push_back(simd);
  }
  return widths;
}

struct Images {
  int width;
  std::vector<std::uint8_t> rgb;
  std::vector<float> depth;
  std::vector<std::int32_t> segmentation;

  // `y` is 0 at the top row.
  [[nodiscard]] Rgb get_pixel(int x, int y) const {
    const int first = 3 * (y * width + x);
    return {rgb[first], rgb[first + 1], rgb[first + 2]};
  }

  bool operator==(const Images&) const = default;
};

enum class Outputs : std::uint8_t { kColor, kAll };

inline Images draw(cpu::Renderer& renderer, const Scene& scene, cpu::Target target,
                   Outputs outputs = Outputs::kColor, const Parallel& parallel = Serial{}) {
  const std::size_t pixels = static_cast<std::size_t>(target.width) * target.height;
  Images images{target.width, std::vector<std::uint8_t>(3 * pixels, 77), {}, {}};
  target.rgb = images.rgb.data();
  if (outputs == Outputs::kAll) {
    images.depth.resize(pixels);
    images.segmentation.resize(pixels);
    target.depth = images.depth.data();
    target.segmentation = images.segmentation.data();
  }
  renderer.render(scene, target, parallel);
  return images;
}

inline Images draw(const Scene& scene, const cpu::Target& target, Outputs outputs = Outputs::kColor) {
  cpu::Renderer renderer;
  return draw(renderer, scene, target, outputs);
}

// A grid of `cells` x `cells` quads. shape(u, v), for u and v from 0 to 1, gives a position and a normal.
template <class Shape>
Mesh make_grid(int cells, Shape shape) {
  Mesh mesh;
  for (int row = 0; row <= cells; ++row) {
    for (int column = 0; column <= cells; ++column) {
      const Vec2 uv{static_cast<float>(column) / static_cast<float>(cells),
                    static_cast<float>(row) / static_cast<float>(cells)};
      const auto [position, normal] = shape(uv[0], uv[1]);
      mesh.positions.push_back(position);
      mesh.normals.push_back(normal);
      mesh.texcoords.push_back(uv);
      const std::uint32_t i = row * (cells + 1) + column;
      const std::uint32_t above = i + cells + 1;
      if (row < cells && column < cells)
        mesh.indices.insert(mesh.indices.end(), {i, i + 1, above, i + 1, above + 1, above});
    }
  }
  return mesh;
}

// A square from -1 to 1 in x and y, facing +z.
inline MeshPtr make_square(int cells = 1) {
  return std::make_shared<Mesh>(make_grid(
      cells, [](float u, float v) { return std::pair(Vec3{2 * u - 1, 2 * v - 1, 0}, Vec3{0, 0, 1}); }));
}

inline MeshPtr make_sphere(int cells) {
  return std::make_shared<Mesh>(make_grid(cells, [](float u, float v) {
    const float azimuth = 2 * std::numbers::pi_v<float> * (u < 1 ? u : 0);
    const float ring = v < 1 ? std::sin(std::numbers::pi_v<float> * v) : 0;
    const Vec3 point{ring * std::cos(azimuth), ring * std::sin(azimuth),
                     -std::cos(std::numbers::pi_v<float> * v)};
    return std::pair(point, point);
  }));
}

inline MeshPtr make_line() {
  Mesh mesh;
  mesh.topology = Topology::kLines;
  mesh.positions = {{-1, 0, 0}, {1, 0, 0}};
  mesh.indices = {0, 1};
  return std::make_shared<Mesh>(mesh);
}

// texel(x, y, channel) returns each byte.
template <class Texel>
std::shared_ptr<Texture> make_texture(int width, int height, int channels, bool cube, Texel texel) {
  auto pixels = std::make_shared<std::vector<std::uint8_t>>();
  for (int i = 0; i < width * height * channels; ++i) {
    pixels->push_back(
        static_cast<std::uint8_t>(texel(i / channels % width, i / channels / width, i % channels)));
  }
  auto texture = std::make_shared<Texture>();
  texture->cube = cube;
  texture->width = width;
  texture->height = height;
  texture->channels = channels;
  texture->pixels = *pixels;
  texture->owner = pixels;
  return texture;
}

inline Draw make_draw(MeshPtr mesh, const Vec3& position, float size, const Vec4& rgba, bool lit = false) {
  Draw draw;
  draw.mesh = std::move(mesh);
  draw.transform = {{{size, 0, 0, position[0]}, {0, size, 0, position[1]}, {0, 0, size, position[2]}}};
  draw.material.rgba = rgba;
  draw.material.lit = lit;
  draw.transparent = rgba[3] < 1;
  return draw;
}

// The camera is at z = 4 and faces -z. It covers -1 to 1 in x and y on the plane z = 0.
inline Scene make_top_down_scene(bool orthographic = false) {
  const float half = orthographic ? 1 : 0.25F;
  Scene scene;
  scene.camera = {{0, 0, 4}, {0, 0, -1}, {0, 1, 0}, -half, half, -half, half, 1, 20, orthographic};
  return scene;
}

// Generates random scenes and edits that cover every renderer feature.
class RandomScenes {
 public:
  explicit RandomScenes(unsigned seed) : random_(seed) {
    const auto noise = [&](int, int, int) { return next_int(256); };
    textures_ = {nullptr, make_texture(16, 16, 3, false, noise), make_texture(37, 5, 4, false, noise),
                 make_texture(9, 9, 3, true, noise), make_texture(4, 24, 3, true, noise)};
  }

  int next_int(int count) { return static_cast<int>(random_() % count); }
  float next_float(float low, float high) {
    return low + (high - low) * static_cast<float>(next_int(1 << 20)) / (1 << 20);
  }

  Scene make_scene() {
    Scene scene;
    const float half = next_int(4) == 0 ? 1.5F : 0.05F;
    scene.camera = {
        {next_float(-1, 1), -3, 2}, {0, 3, -1.5F}, {0, 0, 1}, -half, half, -half, half, 0.1F, 30, half > 1};
    scene.draws.push_back(make_draw(meshes_[0], {0, 0, 0}, 6, {0.7F, 0.7F, 0.7F, 1}, true));
    scene.draws[0].texture = textures_[1];
    for (int count = 0; count < 8; ++count) scene.draws.push_back(make_object());
    for (int count = 1 + next_int(3); count > 0; --count) scene.lights.push_back(make_light());
    scene.shadows = {64 << next_int(7), 3, 0.6F};
    if (next_int(2) == 0) scene.mirror = Mirror{0, {0, 0, 0}, {0, 0, 1}, 0.4F};
    if (next_int(3) == 0) scene.fog = Fog{2, 6, {0.2F, 0.3F, 0.4F}};
    if (next_int(2) == 0) add_sky(scene);
    scene.multisample = next_int(5) != 0;
    scene.additive = next_int(5) == 0;
    scene.wireframe = next_int(10) == 0;
    return scene;
  }

  void edit(Scene& scene) {
    const auto index = next_int(static_cast<int>(scene.draws.size()));
    Draw& draw = scene.draws[index];
    const std::function<void()> edits[] = {
        [&] { draw.material.rgba[next_int(3)] = next_float(0, 1); },
        [&] { draw.material.specular = next_float(0, 1); },
        [&] { draw.texture = textures_[next_int(5)]; },
        [&] { draw.texture_map[0][3] += 0.1F; },
        [&] { draw.casts_shadow = !draw.casts_shadow; },
        [&] { draw.transparent = !draw.transparent; },
        [&] { draw.camera_distance = next_float(0, 3); },
        [&] { draw.cull = static_cast<Cull>(next_int(3)); },
        [&] { draw.mesh = make_sphere(3 + next_int(8)); },
        [&] { scene.draws.insert(scene.draws.begin() + index + 1, make_object()); },
        [&] { scene.draws.resize(std::max<std::size_t>(scene.draws.size() - 1, 2)); },
        [&] { std::swap(draw, scene.draws.back()); },
        [&] { scene.lights.back() = make_light(); },
        [&] { scene.camera.position[0] += 0.01F; },
        [&] { scene.mirror = Mirror{index, {0, 0, next_float(0, 0.1F)}, {0, 0, 1}, next_float(0, 1)}; },
        [&] { scene.draws.push_back(Draw(draw)); },
        [&] { add_sky(scene); },
    };
    const auto kind = static_cast<std::size_t>(next_int(2 * std::size(edits)));
    if (kind < std::size(edits)) {
      edits[kind]();
    } else {
      draw.transform[next_int(3)][3] += next_float(-0.3F, 0.3F);
    }
    if (scene.mirror && scene.mirror->draw >= std::ssize(scene.draws)) scene.mirror.reset();
  }

 private:
  Draw make_object() {
    const bool crosses_eye_plane = next_int(16) == 0;
    Draw draw =
        make_draw(meshes_[next_int(4)],
                  {next_float(-1, 1), crosses_eye_plane ? -3 : next_float(-1, 1),
                   crosses_eye_plane ? 1.8F : next_float(0, 1)},
                  0, {next_float(0, 1), next_float(0, 1), next_float(0, 1), next_int(4) == 0 ? 0.5F : 1},
                  next_int(8) != 0);
    for (Vec4& row : draw.transform) {
      for (int column = 0; column < 3; ++column) row[column] = next_float(-0.3F, 0.3F);
    }
    draw.material.specular = next_float(0, 1);
    draw.material.shininess = next_float(0, 128);
    draw.texture = textures_[next_int(5)];
    draw.texture_input = static_cast<TextureInput>(next_int(2));
    draw.cull = static_cast<Cull>(next_int(3));
    draw.camera_distance = next_float(0, 3);
    draw.line_width = next_float(1, 5);
    draw.segment = next_int(100) - 5;
    return draw;
  }

  Light make_light() {
    Light light;
    light.directional = next_int(2) == 0;
    light.casts_shadow = next_int(4) != 0;
    light.position = {next_float(-2, 2), next_float(-2, 2), next_float(0.5F, 4)};
    light.direction = {-light.position[0], -light.position[1], -light.position[2]};
    light.diffuse = light.specular = {0.5F, 0.4F, 0.3F};
    light.ambient = {0.1F, 0.1F, 0.1F};
    light.cutoff = next_float(20, 90);
    light.exponent = next_float(0, 5);
    return light;
  }

  void add_sky(Scene& scene) {
    scene.skybox = make_draw(meshes_[1], scene.camera.position, 10, {1, 1, 1, 1});
    scene.skybox->texture = textures_[3 + next_int(2)];
    scene.skybox->texture_input = TextureInput::kPosition;
    scene.haze = make_draw(meshes_[1], scene.camera.position, 6, {1, 1, 1, next_float(0, 1)});
    scene.skybox->cull = scene.haze->cull = Cull::kFront;
  }

  std::mt19937 random_;
  std::array<MeshPtr, 4> meshes_{make_square(6), make_sphere(8), make_sphere(30), make_line()};
  std::vector<std::shared_ptr<const Texture>> textures_;
};

}  // namespace mjgym::render::test
