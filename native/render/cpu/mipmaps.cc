#include "render/cpu/mipmaps.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

#include "render/cpu/matrix.h"
#include "render/cpu/page_buffer.h"

namespace mjgym::render::cpu {
namespace {

using Texel = std::uint32_t;

constexpr int kMaxSide = 32768;
constexpr std::size_t kMaxTexels = std::size_t{1} << 30;  // of level 0: offsets stay within 31 bits
constexpr Texel kEvenBytes = 0x00ff00ff;

// A cube with one image for all faces stores it once in levels wider than this, where seams are invisible.
constexpr int kMaxSeamlessSide = 160;

constexpr int kSmallLevelTexels = 1024 * 1024;

void validate_texture(const Texture& texture) {
  const std::string size = std::to_string(texture.width) + " x " + std::to_string(texture.height) + " x " +
                           std::to_string(texture.channels);
  const bool six_faces = texture.cube && texture.height == std::int64_t{6} * texture.width;
  const std::size_t texels = static_cast<std::size_t>(texture.width) * texture.height;
  if (texture.width < 1 || texture.width > kMaxSide || texture.height < 1 ||
      (texture.height > kMaxSide && !six_faces) || texels > kMaxTexels ||
      (texture.channels != 3 && texture.channels != 4) ||
      (texture.cube && !six_faces && texture.height != texture.width)) {
    throw std::invalid_argument("unsupported texture size (width x height x channels): " + size);
  }
  if (texture.pixels.size() < texels * texture.channels) {
    throw std::invalid_argument("Texture::pixels is too short for " + size + ": " +
                                std::to_string(texture.pixels.size()) + " bytes");
  }
}

const std::array<std::uint8_t, 256>& get_srgb_to_linear_table() {
  static const auto table = [] {
    std::array<std::uint8_t, 256> linear{};
    for (int index = 0; index < 256; ++index) {
      const double value = index / 255.0;
      linear[index] = static_cast<std::uint8_t>(
          std::lround(255 * (value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4))));
    }
    return linear;
  }();
  return table;
}

// `weight` is in 256ths.
Texel mix(Texel a, Texel b, std::uint32_t weight) {
  const auto mix_channels = [&](int shift) {
    return ((a >> shift & kEvenBytes) * (256 - weight) + (b >> shift & kEvenBytes) * weight + 0x00800080) >>
               8 &
           kEvenBytes;
  };
  return mix_channels(0) | mix_channels(8) << 8;
}

// mix(a, b, 128), the common case.
Texel average(Texel a, Texel b) { return (a | b) - ((a ^ b) >> 1 & 0x7f7f7f7f); }

// The two texels around the centre of a texel of the next level, and the second's weight.
struct LinearTaps {
  int first, second;
  std::uint32_t weight;
};

LinearTaps compute_taps(int index, int source_size, int target_size) {
  const auto position =
      static_cast<int>((std::int64_t{2} * index + 1) * source_size * 128 / target_size - 128);
  return {position >> 8, std::min((position >> 8) + 1, source_size - 1),
          static_cast<std::uint32_t>(position & 255)};
}

// For each face of a cube: the directions of s, of t and of the face.
constexpr std::array<std::array<Vector, 3>, 6> kFaceAxes{{{{{0, 0, -1}, {0, -1, 0}, {1, 0, 0}}},
                                                          {{{0, 0, 1}, {0, -1, 0}, {-1, 0, 0}}},
                                                          {{{1, 0, 0}, {0, 0, 1}, {0, 1, 0}}},
                                                          {{{1, 0, 0}, {0, 0, -1}, {0, -1, 0}}},
                                                          {{{1, 0, 0}, {0, -1, 0}, {0, 0, 1}}},
                                                          {{{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}}}};

}  // namespace

class Mipmaps {
 public:
  explicit Mipmaps(const Texture& texture) : texture_(texture) {
    validate_texture(texture);
    sampler_.source = this;

    sampler_.cube = texture.cube;

    int width = texture.width;
    int height = texture.cube ? texture.width : texture.height;
    sampler_.last_level =
        static_cast<int>(std::bit_width(static_cast<unsigned>(std::max(width, height)))) - 1;
    sampler_.first_loaded = sampler_.last_level + 1;
    int count = 0;
    for (int level = 0; level <= sampler_.last_level; ++level) {
      sampler_.width[level] = width;
      sampler_.height[level] = height;
      sampler_.offset[level] = count;
      const bool six_faces = texture.cube && (texture.height != texture.width || width <= kMaxSeamlessSide);
      sampler_.face_step[level] = six_faces ? (width + 2) * (height + 2) : 0;
      count += get_face_count(level) * (width + 2) * (height + 2);
      width = std::max(width / 2, 1);
      height = std::max(height / 2, 1);
    }
    texels_ = PageBuffer(count * sizeof(Texel));  // a level takes no memory until it is filled
    sampler_.texels = texels_.get_data<Texel>();
  }

  [[nodiscard]] const Sampler& get_sampler() const { return sampler_; }

  // Small levels are generated together. A large level is generated when first read, which most never are.
  void load(int finest_level) const {
    const std::scoped_lock lock(mutex_);
    const int loaded = sampler_.first_loaded;
    if (loaded <= finest_level) return;
    int first = finest_level;
    while (first > 0 && sampler_.width[first - 1] * sampler_.height[first - 1] <= kSmallLevelTexels) --first;
    for (int level = first; level < loaded; ++level) fill_level(level, first);
    __atomic_store_n(&sampler_.first_loaded, first, __ATOMIC_RELEASE);
  }

 private:
  [[nodiscard]] int get_face_count(int level) const { return sampler_.face_step[level] != 0 ? 6 : 1; }

  // Rows and columns count from -1, the border.
  [[nodiscard]] Texel* get_row(int level, int face, int y) const {
    return texels_.get_data<Texel>() + sampler_.offset[level] +
           std::ptrdiff_t{face} * sampler_.face_step[level] +
           std::ptrdiff_t{y + 1} * (sampler_.width[level] + 2) + 1;
  }

  void decode_row(int face, int y, Texel* out) const {
    const std::size_t width = texture_.width;
    const std::uint8_t* in =
        texture_.pixels.data() + (face * width + y) % texture_.height * width * texture_.channels;
    if (texture_.channels == 4) {
      std::memcpy(out, in, 4 * width);
    } else {
      for (std::size_t x = 0; x + 1 < width; ++x, in += 3) {
        Texel texel = 0;
        std::memcpy(&texel, in, 4);
        out[x] = texel | 0xff000000U;
      }
      out[width - 1] = in[0] | in[1] << 8 | in[2] << 16 | 0xff000000U;
    }
    if (texture_.srgb) {
      const auto& linear = get_srgb_to_linear_table();
      std::transform(out, out + width, out, [&](Texel t) {
        return linear[t & 255] | linear[t >> 8 & 255] << 8 | linear[t >> 16 & 255] << 16 | (t & 0xff000000U);
      });
    }
  }

  // Levels from `stored` up to this one are already filled.
  void fill_level(int level, int first_stored_level) const {
    std::vector<Texel> row_buffer(4 *
                                  static_cast<std::size_t>(texture_.width));  // two rows of each finer level
    for (int face = 0; face < get_face_count(level); ++face) {
      for (int y = 0; y < sampler_.height[level]; ++y)
        generate_row(level, face, y, first_stored_level, get_row(level, face, y), row_buffer.data());
    }
    for (int face = 0; face < get_face_count(level); ++face) fill_border(level, face);
  }

  // As glGenerateMipmap: one bilinear read of the level before, whose rows are generated on the fly if not
  // stored.
  void generate_row(int level, int face, int y, int first_stored_level, Texel* out,
                    Texel* row_buffer) const {  // NOLINT(misc-no-recursion)
    if (level == 0) {
      decode_row(face, y, out);
      return;
    }
    const int source_size = sampler_.width[level - 1];
    const int width = sampler_.width[level];
    const LinearTaps rows = compute_taps(y, sampler_.height[level - 1], sampler_.height[level]);
    const auto get_finer_row = [&](int index,
                                   Texel* destination) -> const Texel* {  // NOLINT(misc-no-recursion)
      if (level > first_stored_level) return get_row(level - 1, face, index);
      generate_row(level - 1, face, index, first_stored_level, destination,
                   row_buffer + 2 * std::ptrdiff_t{source_size});
      return destination;
    };
    const Texel* lower = get_finer_row(rows.first, row_buffer);
    const Texel* upper = rows.weight == 0 ? lower : get_finer_row(rows.second, row_buffer + source_size);
    if (source_size == 2 * width && rows.weight == 128) {
      for (std::ptrdiff_t x = 0; x < width; ++x)
        out[x] = average(average(lower[2 * x], lower[2 * x + 1]), average(upper[2 * x], upper[2 * x + 1]));
      return;
    }
    for (int x = 0; x < width; ++x) {
      const LinearTaps columns = compute_taps(x, source_size, width);
      out[x] = mix(mix(lower[columns.first], lower[columns.second], columns.weight),
                   mix(upper[columns.first], upper[columns.second], columns.weight), rows.weight);
    }
  }

  void fill_border(int level, int face) const {
    const int width = sampler_.width[level];
    const int height = sampler_.height[level];
    for (int y = -1; y <= height; ++y) {
      const int step = y < 0 || y == height ? 1 : width + 1;
      for (int x = -1; x <= width; x += step)
        get_row(level, face, y)[x] = get_border_texel(level, face, x, y);
    }
  }

  // A flat texture repeats, and a cube's face continues in its neighbour. An image shared by all six faces
  // has only one border, so it repeats its own edge.
  [[nodiscard]] Texel get_border_texel(int level, int face, int x, int y) const {
    const int width = sampler_.width[level];
    const int height = sampler_.height[level];
    if (!sampler_.cube) return get_row(level, 0, (y + height) % height)[(x + width) % width];
    const int inner_x = std::clamp(x, 0, width - 1);
    const int inner_y = std::clamp(y, 0, width - 1);
    if (get_face_count(level) == 1) return get_row(level, 0, inner_y)[inner_x];
    if (x != inner_x && y != inner_y) {
      const Texel sides = average(get_adjacent_face_texel(level, face, x, inner_y),
                                  get_adjacent_face_texel(level, face, inner_x, y));
      return mix(sides, get_row(level, face, inner_y)[inner_x], 85);  // three faces meet at a corner
    }
    return get_adjacent_face_texel(level, face, x, y);
  }

  [[nodiscard]] Texel get_adjacent_face_texel(int level, int face, int x, int y) const {
    const int width = sampler_.width[level];
    const auto& axes = kFaceAxes[face];
    const Vector ray =
        axes[2] - axes[0] * (1 - (2.0 * x + 1) / width) - axes[1] * (1 - (2.0 * y + 1) / width);
    const auto* next =
        std::ranges::max_element(kFaceAxes, {}, [&](const auto& other) { return dot(other[2], ray); });
    const auto to_texel_index = [&](int axis) {
      const double coordinate = dot((*next)[axis], ray) / dot((*next)[2], ray);
      return std::clamp(static_cast<int>((coordinate + 1) / 2 * width), 0, width - 1);
    };
    return get_row(level, static_cast<int>(next - kFaceAxes.data()), to_texel_index(1))[to_texel_index(0)];
  }

  Sampler sampler_{};
  const Texture& texture_;
  PageBuffer texels_;
  mutable std::mutex mutex_;
};

void load_levels(const Sampler& sampler, int first) { sampler.source->load(first); }

const Sampler& get_sampler(const Texture& texture) {
  return texture.derived.get<Mipmaps>([&] { return std::make_shared<Mipmaps>(texture); }).get_sampler();
}

}  // namespace mjgym::render::cpu
