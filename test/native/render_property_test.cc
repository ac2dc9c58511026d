// Properties of any scene: identical bytes however it is drawn, and no fault on non-finite or extreme values.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "render_scenes.h"

namespace mjgym::render::test {
namespace {

// MJGYM_RENDER_SEEDS overrides the number of seeds.
unsigned get_seed_count(unsigned default_count) {
  const char* text = std::getenv("MJGYM_RENDER_SEEDS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return text != nullptr ? std::stoul(text) : default_count;
}

cpu::Target make_random_target(RandomScenes& random) {
  const int side = random.next_int(3) == 0 ? 165 : 40;  // both sizes of tile
  return {side + random.next_int(30), side + random.next_int(30), random.next_int(2) == 0,
          random.next_int(2) == 0};
}

TEST(RenderProperty, IncrementalEqualsFullUnderRandomEdits) {
  int changes = 0;
  for (unsigned seed = 0; seed < get_seed_count(12); ++seed) {
    RandomScenes random(seed);
    Scene scene = random.make_scene();
    cpu::Target target = make_random_target(random);
    cpu::Renderer incremental;
    Images previous = draw(incremental, scene, target);
    for (int step = 0; step < 12; ++step) {
      for (int count = random.next_int(3); count > 0; --count) random.edit(scene);
      if (random.next_int(20) == 0) target = make_random_target(random);
      const Images images = draw(incremental, scene, target);
      ASSERT_TRUE(images == draw(scene, target)) << "seed " << seed << ", step " << step;
      changes += images == previous ? 0 : 1;
      previous = images;
    }
  }
  EXPECT_GT(changes, 40);
}

// Draws that keep moving reuse their previous bounds; others start, stop, or all stand still.
TEST(RenderProperty, IncrementalEqualsFullUnderContinuousMotion) {
  for (unsigned seed = 0; seed < get_seed_count(6); ++seed) {
    RandomScenes random(500 + seed);
    Scene scene = random.make_scene();
    const cpu::Target target = make_random_target(random);
    cpu::Renderer incremental;
    for (const unsigned moving : {0U, 0b0110U, 0b0110U, 0b0010U, 0U, 0U, 0b0010U, 0b1110U, 0b1100U}) {
      for (unsigned index = 1; index < 4; ++index) {
        if ((moving >> index & 1) != 0)
          scene.draws[index].transform[random.next_int(3)][3] += random.next_float(-0.4F, 0.4F);
      }
      ASSERT_TRUE(draw(incremental, scene, target) == draw(scene, target))
          << "seed " << seed << ", moving " << moving;
    }
  }
}

TEST(RenderProperty, EveryWidthAndThreadCountGivesTheSameBytes) {
  for (unsigned seed = 0; seed < get_seed_count(12); ++seed) {
    RandomScenes random(1000 + seed);
    const Scene scene = random.make_scene();
    const cpu::Target target = make_random_target(random);
    const Images expected = draw(scene, target, Outputs::kAll);
    for (const cpu::Simd simd : get_supported_simd()) {
      cpu::Renderer renderer(simd);
      ASSERT_TRUE(draw(renderer, scene, target, Outputs::kAll, Threads(1 + random.next_int(4))) == expected)
          << "seed " << seed << ", width " << static_cast<int>(simd);
    }
  }
}

TEST(RenderProperty, RenderersShareUninitializedAssetsAcrossThreads) {
  for (unsigned seed = 0; seed < get_seed_count(3); ++seed) {
    const Scene scene = RandomScenes(2000 + seed).make_scene();
    std::vector<Images> images(4);
    Threads(4).for_each(4, [&](int index) {
      cpu::Renderer renderer;
      images[index] = draw(renderer, scene, {70, 50}, Outputs::kColor, Threads(2));
    });
    EXPECT_EQ(std::ranges::count(images, draw(RandomScenes(2000 + seed).make_scene(), {70, 50})), 4);
  }
}

TEST(RenderProperty, MipmapsDoNotDependOnWhichLevelWasReadFirst) {
  const auto draw_scaled = [](Scene scene, float scale) {
    scene.draws[0].texture_map[0][0] = scene.draws[0].texture_map[1][1] = scale;
    return draw(scene, {32, 32});
  };
  Scene near_first = make_top_down_scene();
  near_first.draws = {make_draw(make_square(), {0, 0, 0}, 1, {1, 1, 1, 1})};
  near_first.draws[0].texture =
      make_texture(2053, 2050, 3, false, [](int x, int y, int channel) { return x * y >> channel; });
  Scene far_first = near_first;
  far_first.draws[0].texture = std::make_shared<Texture>(*near_first.draws[0].texture);
  draw_scaled(near_first, 0.001F);
  for (const float scale : {0.5F, 0.04F, 0.02F})
    EXPECT_TRUE(draw_scaled(far_first, scale) == draw_scaled(near_first, scale)) << scale;
}

// Sets one number of the scene to a value that no simulation should give.
void corrupt_value(Scene& scene, RandomScenes& random) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array kExtremes{Limits::quiet_NaN(),
                                 Limits::infinity(),
                                 Limits::max(),
                                 1e19F,
                                 1e7F,
                                 1e-19F,
                                 Limits::denorm_min(),
                                 0.0F};
  const float extreme =
      kExtremes[random.next_int(kExtremes.size())] * (random.next_int(2) == 0 ? 1.0F : -1.0F);

  Draw& draw = scene.draws[random.next_int(static_cast<int>(scene.draws.size()))];
  auto mesh = std::make_shared<Mesh>(*draw.mesh);
  draw.mesh = mesh;
  const int vertex = random.next_int(static_cast<int>(mesh->positions.size()));
  mesh->normals.resize(mesh->positions.size());
  mesh->texcoords.resize(mesh->positions.size());
  Camera& camera = scene.camera;
  Light& light = scene.lights[0];
  const int row = random.next_int(3);
  const int column = random.next_int(4);
  std::vector<float*> numbers{&draw.transform[row][column],
                              &draw.transform[row][row],
                              &draw.transform[row][3],
                              &draw.texture_map[row][column],
                              &draw.material.rgba[column],
                              &draw.material.shininess,
                              &draw.material.specular,
                              &draw.line_width,
                              &draw.camera_distance,
                              &mesh->positions[vertex][row],
                              &mesh->normals[vertex][row],
                              &mesh->texcoords[vertex][row % 2],
                              &camera.position[row],
                              &camera.forward[row],
                              &camera.left,
                              &camera.top,
                              &camera.znear,
                              &camera.zfar,
                              &light.position[row],
                              &light.direction[row],
                              &light.diffuse[row],
                              &light.attenuation[row],
                              &light.cutoff,
                              &light.exponent,
                              &scene.shadows.clip,
                              &scene.shadows.scale};
  if (scene.fog) numbers.push_back(&scene.fog->end);
  if (scene.mirror) numbers.insert(numbers.end(), {&scene.mirror->normal[row], &scene.mirror->point[row]});
  *numbers[random.next_int(static_cast<int>(numbers.size()))] = extreme;
}

TEST(RenderProperty, ToleratesExtremeValues) {
  const std::vector<cpu::Simd> widths = get_supported_simd();
  for (unsigned seed = 0; seed < get_seed_count(60); ++seed) {
    RandomScenes random(3000 + seed);
    Scene scene = random.make_scene();
    if (seed % 8 == 0)
      scene.shadows.size = std::array{1, 3, 1000, std::numeric_limits<int>::max()}[random.next_int(4)];
    cpu::Renderer incremental(widths[seed % widths.size()]);
    for (int step = 0; step < 4; ++step) {
      corrupt_value(scene, random);
      ASSERT_TRUE(draw(incremental, scene, {41, 35}) == draw(scene, {41, 35}))
          << "seed " << seed << ", step " << step;
    }
    draw(incremental, scene, {1, 1}, Outputs::kAll);
  }
}

TEST(RenderProperty, SkipsOnlyNonFiniteGeometry) {
  Scene scene = make_top_down_scene();
  auto mesh = std::make_shared<Mesh>(*make_square());
  mesh->positions[3][0] = std::numeric_limits<float>::quiet_NaN();
  scene.draws = {make_draw(mesh, {0, 0, 0}, 1, {1, 1, 1, 1}),
                 make_draw(make_square(), {0, 0, 1}, mesh->positions[3][0], {1, 0, 0, 1}),
                 make_draw(std::make_shared<Mesh>(), {0, 0, 0}, 1, {1, 1, 1, 1})};
  const Images images = draw(scene, {32, 32});
  EXPECT_EQ(images.get_pixel(2, 29), (Rgb{255, 255, 255}));
  EXPECT_EQ(images.get_pixel(29, 2), Rgb{});
}

TEST(RenderProperty, RejectsInconsistentInputAndRecovers) {
  const Scene valid = RandomScenes(1).make_scene();
  const Images expected = draw(valid, {40, 40});
  const auto replace_mesh = [](Scene& scene) {
    auto mesh = std::make_shared<Mesh>(*make_square());
    scene.draws[0].mesh = mesh;
    return mesh;
  };
  const auto replace_texture = [](Scene& scene) {
    auto texture = make_texture(4, 2, 3, false, [](int, int, int) { return 0; });
    scene.draws[0].texture = texture;
    return texture;
  };
  const std::vector<std::function<void(Scene&)>> corruptions{
      [&](Scene& scene) { replace_mesh(scene)->indices[0] = 4; },
      [&](Scene& scene) { replace_mesh(scene)->indices.pop_back(); },
      [&](Scene& scene) { replace_mesh(scene)->normals.pop_back(); },
      [&](Scene& scene) { replace_texture(scene)->height = 3; },
      [&](Scene& scene) { replace_texture(scene)->width = 0; },
      [&](Scene& scene) { replace_texture(scene)->channels = 1; },
      [&](Scene& scene) { replace_texture(scene)->cube = true; },
      [](Scene& scene) { scene.draws[0].mesh = nullptr; },
      [](Scene& scene) { scene.mirror = Mirror{99}; },
  };
  cpu::Renderer renderer;
  for (const auto& corrupt : corruptions) {
    Scene scene = valid;
    corrupt(scene);
    EXPECT_THROW(draw(renderer, scene, {40, 40}), std::invalid_argument);
    EXPECT_TRUE(draw(renderer, valid, {40, 40}) == expected);
  }
  EXPECT_THROW(draw(renderer, valid, {0, 4}), std::invalid_argument);
  EXPECT_THROW(draw(renderer, valid, {4, cpu::kMaxImageSide + 1}), std::invalid_argument);
}

}  // namespace
}  // namespace mjgym::render::test
