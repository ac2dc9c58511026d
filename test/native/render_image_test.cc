// The CPU renderer's pixels against values worked out from OpenGL's rules.

#include <gtest/gtest.h>

#include <algorithm>

#include "render_scenes.h"

namespace mjgym::render::test {
namespace {

constexpr cpu::Target kSmall{32, 32};
constexpr Vec4 kWhite{1, 1, 1, 1};

Light make_directional_light(const Vec3& direction, float diffuse) {
  Light light;
  light.position = {-5 * direction[0], -5 * direction[1], -5 * direction[2]};
  light.direction = direction;
  light.diffuse = {diffuse, diffuse, diffuse};
  return light;
}

TEST(RenderImage, IsUprightUnlessFlipped) {
  Scene scene = make_top_down_scene();
  scene.draws = {make_draw(make_square(), {-0.5F, 0.5F, 0}, 0.5F, {1, 0.2F, 0, 1})};
  for (const bool flip_x : {false, true}) {
    for (const bool flip_y : {false, true}) {
      const Images images = draw(scene, {38, 22, flip_x, flip_y}, Outputs::kAll);
      for (int i = 0; i < 38 * 22; ++i) {
        const bool covered = (i % 38 < 19) != flip_x && (i / 38 < 11) != flip_y;
        ASSERT_EQ(images.get_pixel(i % 38, i / 38), (covered ? Rgb{255, 51, 0} : Rgb{}));
        ASSERT_NEAR(images.depth[i], covered ? 4 : 20, 1e-5);
      }
    }
  }
}

TEST(RenderImage, AveragesFourSamplesAtOddEighths) {
  for (int quarters = 0; quarters <= 4; ++quarters) {
    Scene scene = make_top_down_scene(true);
    scene.draws = {
        make_draw(make_square(), {static_cast<float>(quarters) / 64 - 2, 0, 0}, 2, {0.8F, 0.8F, 0.8F, 1})};
    EXPECT_EQ(draw(scene, kSmall).get_pixel(16, 5)[0], 51 * quarters);
    scene.multisample = false;
    EXPECT_EQ(draw(scene, kSmall).get_pixel(16, 5)[0], quarters > 2 ? 204 : 0);
  }
}

// Added up, a grid's triangles give its colour exactly where each sample is covered once.
TEST(RenderImage, CoversEachSampleOnce) {
  for (const cpu::Target target : {cpu::Target{64, 64}, {200, 171}, {cpu::kMaxImageSide, 3}, {1, 3000}}) {
    for (const float size : {2.0F, 30.0F, 5000.0F}) {
      Scene scene = make_top_down_scene();
      scene.additive = true;
      scene.draws = {make_draw(make_square(32), {0, 0, 0}, size, {0.8F, 0.8F, 0.8F, 0.5F})};
      if (size > 2) scene.draws[0].transform[2][0] = size / 2;  // tilted through the near plane
      const Images images = draw(scene, target);
      EXPECT_EQ(std::ranges::count(images.rgb, 102), std::ssize(images.rgb)) << target.width << " " << size;
    }
  }
}

TEST(RenderImage, CullsByWindingOnScreen) {
  for (const float mirrored : {1.0F, -1.0F}) {
    for (const Cull cull : {Cull::kNone, Cull::kBack, Cull::kFront}) {
      Scene scene = make_top_down_scene();
      scene.draws = {make_draw(make_square(8), {0, 0, 0}, 1, kWhite)};
      scene.draws[0].transform[0][0] = mirrored;
      scene.draws[0].cull = cull;
      EXPECT_EQ(draw(scene, kSmall).get_pixel(9, 9)[0],
                cull == (mirrored > 0 ? Cull::kFront : Cull::kBack) ? 0 : 255);
    }
  }
}

TEST(RenderImage, LaterDrawWinsAtEqualDepth) {
  Scene scene = make_top_down_scene();
  scene.draws = {make_draw(make_square(4), {0, 0, 0}, 0.5F, {1, 0, 0, 1}),
                 make_draw(make_square(), {0, 0, 0}, 3, {0, 1, 0, 1})};
  EXPECT_EQ(draw(scene, kSmall).get_pixel(16, 16), (Rgb{0, 255, 0}));
  std::swap(scene.draws[0], scene.draws[1]);
  EXPECT_EQ(draw(scene, kSmall).get_pixel(16, 16), (Rgb{255, 0, 0}));
}

TEST(RenderImage, LightsByBlinnPhong) {
  Scene scene = make_top_down_scene();
  scene.draws = {make_draw(make_square(64), {0, 0, 0}, 1, {0.5F, 0.5F, 0.5F, 1}, true)};
  scene.draws[0].material = {{0.5F, 0.5F, 0.5F, 1}, 0.1F, 0.6F, 40, true};
  scene.lights = {{false,
                   false,
                   {0, 0, 2},
                   {0, 0, -1},
                   {0.2F, 0, 0},
                   {0.7F, 0, 0},
                   {0.9F, 0, 0},
                   {1, 0.1F, 0.05F},
                   25,
                   3}};
  const Images images = draw(scene, kSmall);
  for (int column = 0; column < 32; ++column) {
    // Each pixel's centre is a vertex.
    const double radius = std::hypot((column + 0.5) / 16 - 1, 0.5 / 16);
    const double distance = std::hypot(radius, 2);
    const double to_light = std::atan(radius / 2);
    const double half = (to_light + std::atan(radius / 4)) / 2;
    const double spot = to_light < 25 * std::numbers::pi / 180 ? std::pow(std::cos(to_light), 3) : 0;
    const double lit = 0.5 * 0.2 + 0.5 * 0.7 * std::cos(to_light) + 0.6 * 0.9 * std::pow(std::cos(half), 40);
    const double expected = 0.05 + spot * lit / (1 + 0.1 * distance + 0.05 * distance * distance);
    EXPECT_NEAR(images.get_pixel(column, 15)[0], 255 * expected, 0.6) << column;
  }
}

TEST(RenderImage, CastsShadowsFromEitherSideOfAFace) {
  for (const bool directional : {true, false}) {
    for (const float side : {1.0F, -1.0F}) {
      Scene scene = make_top_down_scene();
      scene.draws = {make_draw(make_square(), {0, 0, 0}, 2, kWhite, true),
                     make_draw(make_square(9), {-2, 0, 2}, 0.25F, kWhite, true)};
      scene.draws[1].transform[0][0] *= side;
      scene.lights = {make_directional_light({1, 0, -1}, 0.5F), make_directional_light({0, 0, -1}, 0.2F)};
      scene.lights[0].casts_shadow = true;
      scene.lights[0].directional = directional;
      scene.lights[0].cutoff = 60;
      scene.shadows = {2048, 4, 0.6F};
      const Images images = draw(scene, kSmall);
      const double half = directional ? 0.25 : 0.25 * 5 / 3;
      for (int i = 0; i < 32 * 32; ++i) {
        const int row = i / 32;
        const bool in_shadow =
            std::max(std::abs((i % 32 + 0.5) / 16 - 1), std::abs((row + 0.5) / 16 - 1)) < half;
        ASSERT_EQ(images.get_pixel(i % 32, row)[0] == 51, in_shadow) << i;
      }
      scene.draws[1].casts_shadow = false;
      EXPECT_GT(draw(scene, kSmall).get_pixel(16, 16)[0], 100);
    }
  }
}

TEST(RenderImage, AddsAShadowsLightForEachCopyOfASurface) {
  Scene scene = make_top_down_scene();
  scene.draws = {make_draw(make_square(3), {0, 0, 0}, 1, {1, 0, 1, 1}, true),
                 make_draw(make_square(3), {0, 0, 0}, 1, {0, 1, 1, 1}, true)};
  scene.lights = {make_directional_light({0, 0, -1}, 0.4F), make_directional_light({0, 0, -1}, 0.2F)};
  scene.lights[0].casts_shadow = true;
  scene.shadows = {1024, 4, 0.6F};
  EXPECT_EQ(draw(scene, kSmall).get_pixel(5, 16), (Rgb{102, 153, 255}));
}

TEST(RenderImage, AddsTheReflectionOfWhatIsAboveTheMirror) {
  Scene scene = make_top_down_scene();
  scene.draws = {make_draw(make_square(), {0, 0, 0}, 0.5F, {0, 0, 0.2F, 1}),
                 make_draw(make_square(), {0, 0, 5}, 9, {0.8F, 0, 0, 1}),
                 make_draw(make_square(), {0, 0, -0.5F}, 0.2F, {0, 1, 0, 1})};
  scene.draws[1].cull = Cull::kFront;
  scene.mirror = Mirror{0, {0, 0, 0}, {0, 0, 1}, 0.5F};
  const Images images = draw(scene, kSmall);
  EXPECT_EQ(images.get_pixel(16, 16), (Rgb{102, 0, 51}));
  EXPECT_EQ(images.get_pixel(2, 2), Rgb{});
}

TEST(RenderImage, BlendsNearToFarAndBack) {
  Scene scene = make_top_down_scene();
  scene.draws = {make_draw(make_square(), {0, 0, 0}, 1, {0, 1, 0, 0.5F}),
                 make_draw(make_square(), {0, 0, 1}, 1, {1, 0, 0, 0.5F})};
  scene.draws[0].camera_distance = 1;
  const Rgb color = draw(scene, kSmall).get_pixel(9, 9);  // red, green, green, red
  EXPECT_NEAR(color[0], 255 * (1.0 / 2 + 1.0 / 16), 1.5);
  EXPECT_NEAR(color[1], 255 * (1.0 / 4 + 1.0 / 8), 1.5);
}

TEST(RenderImage, BlendsAnOrderedMeshInIndexOrder) {
  // Layers 0 and 2 share two vertices, so growing a cluster over shared vertices would draw layer 1 last.
  auto mesh = std::make_shared<Mesh>();
  mesh->ordered = true;
  mesh->positions = {{-3, -2, 0}, {3, -2, 0}, {0, 4, 0}, {-3, -2, 1}, {3, -2, 1}, {0, 4, 1}, {0, 4, -1}};
  mesh->indices = {0, 1, 2, 3, 4, 5, 0, 1, 6};
  mesh->texcoords.assign(7, {0.25F, 0.5F});
  std::fill_n(mesh->texcoords.begin() + 3, 3, Vec2{0.75F, 0.5F});
  Scene scene = make_top_down_scene(true);
  scene.draws = {make_draw(mesh, {0, 0, 0}, 1, {1, 1, 1, 0.5F})};
  scene.draws[0].texture = make_texture(2, 1, 3, false, [](int x, int, int) { return 255 * x; });
  // Black, white, black, and the same again.
  EXPECT_NEAR(draw(scene, kSmall).get_pixel(16, 16)[0], 255 * (1.0 / 4 + 1.0 / 32), 1.5);
}

// Clusters are rasterised front to back, which must not decide a tie.
TEST(RenderImage, LaterDrawWinsAtEqualDepthWhicheverIsRasterizedFirst) {
  for (const int nearer : {0, 1}) {
    Scene scene = make_top_down_scene(true);
    scene.draws = {make_draw(make_square(), {0, 0, 0}, 1, {1, 0, 0, 1}),
                   make_draw(make_square(), {0, 0, 0}, 1, {0, 1, 0, 1})};
    auto mesh = std::make_shared<Mesh>(*make_square());
    mesh->positions.push_back({-1, -1, 1});  // a fin that is seen edge-on
    mesh->normals.push_back({});
    mesh->texcoords.push_back({});
    mesh->indices.insert(mesh->indices.end(), {0, 1, 4});
    scene.draws[nearer].mesh = mesh;
    EXPECT_EQ(draw(scene, kSmall).get_pixel(9, 9), (Rgb{0, 255, 0})) << nearer;
  }
}

TEST(RenderImage, FogsByDepth) {
  for (const bool orthographic : {false, true}) {
    Scene scene = make_top_down_scene(orthographic);
    scene.draws = {make_draw(make_square(), {0, 0, 0}, 1, {1, 0, 0, 1})};
    scene.fog = Fog{3, 8, {0, 1, 0}};
    EXPECT_EQ(draw(scene, kSmall).get_pixel(3, 20), (Rgb{204, 51, 0}));
  }
}

TEST(RenderImage, MagnifiesAndMinifiesTextures) {
  Scene scene = make_top_down_scene();
  scene.draws = {make_draw(make_square(), {0, 0, 0}, 1, kWhite)};
  scene.draws[0].texture = make_texture(32, 32, 3, false, [](int x, int y, int channel) {
    return std::array{8 * x, 8 * y, (x + y) % 2 * 200}[channel];
  });
  const Images magnified = draw(scene, kSmall);
  for (int x = 0; x < 32; ++x) EXPECT_EQ(magnified.get_pixel(x, 31 - 6), (Rgb{8 * x, 48, x % 2 * 200}));
  scene.draws[0].texture_map[0][0] = 100;
  EXPECT_EQ(draw(scene, kSmall).get_pixel(5, 5), (Rgb{124, 124, 100}));
}

TEST(RenderImage, FindsEachFaceOfACube) {
  for (int face = 0; face < 6; ++face) {
    Scene scene = make_top_down_scene();
    scene.draws = {make_draw(make_square(), {0, 0, 0}, 1, kWhite)};
    scene.draws[0].texture = make_texture(4, 24, 3, true, [](int, int y, int) { return y / 4 * 40; });
    scene.draws[0].texture_map = {};
    scene.draws[0].texture_map[face / 2][3] = face % 2 == 0 ? 1 : -1;
    EXPECT_EQ(draw(scene, kSmall).get_pixel(5, 5)[0], 40 * face);
  }
}

TEST(RenderImage, DrawsLinesAtTheirWidth) {
  Scene scene = make_top_down_scene();
  scene.draws = {make_draw(make_line(), {0, 0, 0}, 50, {0, 0.8F, 0, 1})};
  scene.draws[0].line_width = 3;
  const Images images = draw(scene, kSmall);
  for (int row = 13; row < 19; ++row)
    EXPECT_EQ(images.get_pixel(7, row)[1], (std::array{0, 102, 204, 204, 102, 0}[row - 13]));
}

TEST(RenderImage, SegmentsTransparentDrawsAndSkipsNegativeIds) {
  Scene scene = make_top_down_scene(true);
  scene.draws = {make_draw(make_square(), {-1, 0, 0}, 1, {1, 1, 1, 0.5F}),
                 make_draw(make_square(), {0, 0, 1.5F}, 1, kWhite)};
  scene.draws[0].segment = 7;
  const Images images = draw(scene, kSmall, Outputs::kAll);
  EXPECT_EQ(images.segmentation[15], 7);
  EXPECT_EQ(images.segmentation[16], -1);
  EXPECT_NEAR(images.depth[16], 2.5, 1e-5);
}

}  // namespace
}  // namespace mjgym::render::test
