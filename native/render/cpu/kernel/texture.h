#pragma once

// Trilinear filtering in 8-bit fixed point, with llvmpipe's choice of level.

#include "render/cpu/kernel/simd.h"

namespace mjgym::render::cpu {
namespace {

// Texture coordinates (s, t, r) and their screen-space derivatives.
struct TexturePoints {
  F3 value, ddx, ddy;
};

// Two channels of each texel, in 16 bits each.
struct Channels {
  Halves red_blue, green_alpha;
};

MJGYM_INLINE Channels unpack_channels(F texels) {
  const auto halves = as<Halves>(texels);
  return {halves & 255, halves >> 8};
}

// `weight` is from 0 to 255 in 256ths. The product may wrap; the sum does not.
MJGYM_INLINE Channels mix(const Channels& a, const Channels& b, U weight) {
  const auto weights = as<Halves>(weight | weight << 16);
  const auto blend = [&](Halves from, Halves to)
                         MJGYM_LAMBDA { return ((from << 8) + (to - from) * weights + 128) >> 8; };
  return {blend(a.red_blue, b.red_blue), blend(a.green_alpha, b.green_alpha)};
}

// Where to read one face: s and t are from 0 to 1.
struct FacePoints {
  F s, t;
  I face;
  F footprint;  // the square of a pixel's longer side, in texels of level 0
};

MJGYM_INLINE FacePoints map_to_plane(const Sampler& sampler, const TexturePoints& points) {
  const auto width = static_cast<float>(sampler.width[0]);
  const auto height = static_cast<float>(sampler.height[0]);
  const auto get_squared_length = [&](const F3& step) MJGYM_LAMBDA {
    return step.x * step.x * (width * width) + step.y * step.y * (height * height);
  };
  const auto wrap = [](F value) MJGYM_LAMBDA { return clamp(value - round(value - 0.5F), 0, 1); };
  return {wrap(points.value.x), wrap(points.value.y), I{},
          max(get_squared_length(points.ddx), get_squared_length(points.ddy))};
}

MJGYM_INLINE FacePoints map_to_cube(const Sampler& sampler, const TexturePoints& points) {
  const F3 size{abs(points.value.x), abs(points.value.y), abs(points.value.z)};
  const Mask on_z = less_equal(max(size.x, size.y), size.z);
  const Mask on_x = less(size.y, size.x) & ~on_z;
  const Mask on_y = ~(on_x | on_z);
  const F major = select(on_z, points.value.z, select(on_x, points.value.x, points.value.y));
  const U sign = as<U>(major) & 0x80000000U;
  const auto apply_sign = [&](F value) MJGYM_LAMBDA { return as<F>(as<U>(value) ^ sign); };
  // OpenGL's table of faces: (s, t, distance to the face).
  const auto to_face = [&](const F3& v) MJGYM_LAMBDA {
    return F3{select(on_y, v.x, apply_sign(select(on_x, -v.z, v.x))), select(on_y, apply_sign(v.z), -v.y),
              apply_sign(select(on_z, v.z, select(on_x, v.x, v.y)))};
  };
  const F3 local = to_face(points.value);
  const F scale = 1.0F / local.z;
  const F s = local.x * scale;
  const F t = local.y * scale;
  const auto get_squared_length = [&](const F3& step) MJGYM_LAMBDA {
    const F3 face_step = to_face(step);
    const F ds = face_step.x - s * face_step.z;
    const F dt = face_step.y - t * face_step.z;
    return ds * ds + dt * dt;
  };
  const F texels = scale * (0.5F * static_cast<float>(sampler.width[0]));
  const I face = select(on_z, splat(4), select(on_x, I{}, splat(2))) + as<I>(sign >> 31);
  return {clamp(s * 0.5F + 0.5F, 0, 1), clamp(t * 0.5F + 0.5F, 0, 1), face,
          max(get_squared_length(points.ddx), get_squared_length(points.ddy)) * texels * texels};
}

// The four texels around each point in one level.
struct Taps {
  std::uint32_t rows[2][kLanes];  // where each pair starts
  U weight_x, weight_y;
};

struct TextureRead {
  Taps levels[2];
  U weight;  // of the coarser level
  const std::uint32_t* texels;
  bool blends_levels;  // whether any weight is not 0
};

struct LevelLayout {
  I width, height, offset, face_step;
};

// `uniform` tells that all lanes have the same level, which is usual and saves the table look-ups.
MJGYM_INLINE LevelLayout get_level_layout(const Sampler& sampler, I level, bool uniform) {
  if (uniform) {
    const int index = level[0];
    return {splat(sampler.width[index]), splat(sampler.height[index]), splat(sampler.offset[index]),
            splat(sampler.face_step[index])};
  }
  return {lookup<I>(sampler.width, level), lookup<I>(sampler.height, level), lookup<I>(sampler.offset, level),
          lookup<I>(sampler.face_step, level)};
}

MJGYM_INLINE void compute_level_taps(const LevelLayout& layout, const FacePoints& points, Taps& taps) {
  const auto& [width, height, offset, face_step] = layout;
  // In 256ths of a texel, from the centre of the border's.
  const I x = truncate(points.s * to_float(width << 8) + 128.5F);
  const I y = truncate(points.t * to_float(height << 8) + 128.5F);
  const I first = offset + (y >> 8) * (width + 2) + (x >> 8) + points.face * face_step;
  store(taps.rows[0], first);
  store(taps.rows[1], first + width + 2);
  taps.weight_x = as<U>(x & 255);
  taps.weight_y = as<U>(y & 255);
}

// Inactive lanes read the coarsest level.
MJGYM_INLINE void compute_taps(const Sampler& sampler, const TexturePoints& points, Mask active,
                               TextureRead& read) {
  const FacePoints face = sampler.cube ? map_to_cube(sampler, points) : map_to_plane(sampler, points);

  // Half of a logarithm that is linear between powers of two, in 256ths of a level.
  const I lod = (as<I>(clamp(face.footprint, 1, 1e30F)) - 0x3f800000) >> 16;
  const I coarsest = splat(sampler.last_level << 8);
  const I clamped_lod = select(active, min(lod, coarsest), coarsest);
  const I level = clamped_lod >> 8;
  const bool uniform = all(equal(as<U>(level), as<U>(splat(level[0]))));
  compute_level_taps(get_level_layout(sampler, level, uniform), face, read.levels[0]);
  read.blends_levels = !all(disjoint(as<U>(clamped_lod), splat(255U)));
  if (read.blends_levels)
    compute_level_taps(get_level_layout(sampler, min(level + 1, coarsest >> 8), uniform), face,
                       read.levels[1]);
  read.weight = as<U>(clamped_lod & 255);
  read.texels = sampler.texels;
  if (any(less(level, splat(__atomic_load_n(&sampler.first_loaded, __ATOMIC_ACQUIRE))))) {
    load_levels(sampler, static_cast<int>(reduce_min(to_float(level))[0]));
  }
}

MJGYM_INLINE Channels sample_bilinear(const std::uint32_t* texels, const Taps& taps) {
  using Pairs = double __attribute__((vector_size(16)));
  const Fields corners = read_fields([&](int lane) MJGYM_LAMBDA {
    return as<F4>(
        Pairs{load<double>(texels + taps.rows[0][lane]), load<double>(texels + taps.rows[1][lane])});
  });
  return mix(mix(unpack_channels(corners.values[0]), unpack_channels(corners.values[1]), taps.weight_x),
             mix(unpack_channels(corners.values[2]), unpack_channels(corners.values[3]), taps.weight_x),
             taps.weight_y);
}

// Neighbouring lanes mostly share cache lines, so every third lane suffices.
MJGYM_INLINE void prefetch_texels(const TextureRead& read) {
  if (!read.blends_levels) return;
  MJGYM_UNROLL
  for (int lane = 0; lane < kLanes; lane += 3) {
    for (const Taps& taps : read.levels) __builtin_prefetch(read.texels + taps.rows[lane % 2][lane]);
  }
}

// Returns RGBA8.
MJGYM_INLINE U sample_trilinear(const TextureRead& read) {
  Channels color = sample_bilinear(read.texels, read.levels[0]);
  if (read.blends_levels) color = mix(color, sample_bilinear(read.texels, read.levels[1]), read.weight);
  return as<U>(color.red_blue | color.green_alpha << 8);
}

}  // namespace
}  // namespace mjgym::render::cpu
