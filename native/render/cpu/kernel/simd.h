#pragma once

// Vectors of MJGYM_LANES lanes: the only file with instruction-set-specific code.
//
// Every operation here is exact or correctly rounded, and no result may depend on which lanes share a vector.
// That is why all widths give the same bytes. Everything in kernel/ has internal linkage, and uses no
// standard-library function that could be emitted out of line, so that no wide instruction leaks into the
// baseline code.

#include <cstdint>
#include <utility>

#include "render/cpu/scratch.h"

#ifndef MJGYM_LANES
#define MJGYM_LANES 4
#endif

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define MJGYM_INLINE inline __attribute__((always_inline))
#define MJGYM_LAMBDA __attribute__((always_inline))
#define MJGYM_UNROLL _Pragma("GCC unroll 16")

namespace mjgym::render::cpu {
namespace {

constexpr int kLanes = MJGYM_LANES;
constexpr float kInfinity = __builtin_inff();

using F = float __attribute__((vector_size(4 * kLanes)));
using I = std::int32_t __attribute__((vector_size(4 * kLanes)));
using U = std::uint32_t __attribute__((vector_size(4 * kLanes)));
using Halves = std::uint16_t __attribute__((vector_size(4 * kLanes)));
using Shorts = std::int16_t __attribute__((vector_size(4 * kLanes)));
using F4 = float __attribute__((vector_size(16)));
using U4 = std::uint32_t __attribute__((vector_size(16)));

template <class To, class From>
MJGYM_INLINE To as(From value) {
  return __builtin_bit_cast(To, value);
}

template <class V>
MJGYM_INLINE V load(const void* source) {
  V value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class V>
MJGYM_INLINE void store(void* destination, V value) {
  __builtin_memcpy(destination, &value, sizeof value);
}

template <class T>
MJGYM_INLINE T* get_array(const ByteBuffer& bytes) {
  return static_cast<T*>(bytes.data);
}

// Reserves `count` elements, and for a whole vector after them.
template <class T>
MJGYM_INLINE T* reserve(ByteBuffer& bytes, std::size_t count) {
  const std::size_t min_size = (count + kMaxLanes) * sizeof(T);
  if (min_size > bytes.size) bytes.grow(min_size);
  return get_array<T>(bytes);
}

MJGYM_INLINE F splat(float value) { return value - F{}; }
MJGYM_INLINE I splat(std::int32_t value) { return value - I{}; }
MJGYM_INLINE U splat(std::uint32_t value) { return value - U{}; }

MJGYM_INLINE I get_lane_indices() {
  static constexpr std::int32_t kIndex[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<I>(kIndex);
}

// ---- Masks

#if MJGYM_LANES == 16

struct Mask {
  __mmask16 value;
};
MJGYM_INLINE Mask operator&(Mask a, Mask b) { return {static_cast<__mmask16>(a.value & b.value)}; }
MJGYM_INLINE Mask operator|(Mask a, Mask b) { return {static_cast<__mmask16>(a.value | b.value)}; }
MJGYM_INLINE Mask operator~(Mask a) { return {static_cast<__mmask16>(~a.value)}; }
MJGYM_INLINE Mask less(F a, F b) { return {_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ)}; }
MJGYM_INLINE Mask less_equal(F a, F b) { return {_mm512_cmp_ps_mask(a, b, _CMP_LE_OQ)}; }
MJGYM_INLINE Mask less(I a, I b) { return {_mm512_cmplt_epi32_mask(as<__m512i>(a), as<__m512i>(b))}; }
MJGYM_INLINE Mask less_equal(I a, I b) { return {_mm512_cmple_epi32_mask(as<__m512i>(a), as<__m512i>(b))}; }
MJGYM_INLINE Mask equal(U a, U b) { return {_mm512_cmpeq_epi32_mask(as<__m512i>(a), as<__m512i>(b))}; }
MJGYM_INLINE Mask disjoint(U a, U b) { return {_mm512_testn_epi32_mask(as<__m512i>(a), as<__m512i>(b))}; }
MJGYM_INLINE unsigned to_bits(Mask mask) { return mask.value; }
MJGYM_INLINE Mask to_mask(unsigned lanes) { return {static_cast<__mmask16>(lanes)}; }

template <class V>
MJGYM_INLINE V select(Mask mask, V if_true, V if_false) {
  return as<V>(_mm512_mask_blend_epi32(mask.value, as<__m512i>(if_false), as<__m512i>(if_true)));
}

#else

using Mask = I;
MJGYM_INLINE Mask less(F a, F b) { return a < b; }
MJGYM_INLINE Mask less_equal(F a, F b) { return a <= b; }
MJGYM_INLINE Mask less(I a, I b) { return a < b; }
MJGYM_INLINE Mask less_equal(I a, I b) { return a <= b; }
MJGYM_INLINE Mask equal(U a, U b) { return a == b; }
MJGYM_INLINE Mask disjoint(U a, U b) { return (a & b) == 0; }

MJGYM_INLINE I get_lane_bits() {
  static constexpr std::int32_t kBit[8] = {1, 2, 4, 8, 16, 32, 64, 128};
  return load<I>(kBit);
}

MJGYM_INLINE unsigned to_bits(Mask mask) {
#if MJGYM_LANES == 8
  return _mm256_movemask_ps(as<F>(mask));
#elif defined(__x86_64__)
  return _mm_movemask_ps(as<F>(mask));
#else
  const I bit = mask & get_lane_bits();
  return bit[0] | bit[1] | bit[2] | bit[3];
#endif
}

MJGYM_INLINE Mask to_mask(unsigned lanes) {
  return (get_lane_bits() & static_cast<int>(lanes)) == get_lane_bits();
}

template <class V>
MJGYM_INLINE V select(Mask mask, V if_true, V if_false) {
#if MJGYM_LANES == 8
  return as<V>(_mm256_blendv_ps(as<F>(if_false), as<F>(if_true), as<F>(mask)));
#else
  return as<V>((as<I>(if_true) & mask) | (as<I>(if_false) & ~mask));
#endif
}

#endif

constexpr unsigned kAllLanes = (1U << kLanes) - 1;

template <class V>
MJGYM_INLINE void store_masked(void* destination, Mask selected, V value) {
#if MJGYM_LANES == 16
  _mm512_mask_storeu_epi32(destination, selected.value, as<__m512i>(value));
#else
  store(destination, select(selected, value, load<V>(destination)));
#endif
}

// With 8 lanes only the sign of each is right, which is all that bits() and select() read.
MJGYM_INLINE Mask is_non_negative(I value) {
#if MJGYM_LANES == 8
  return ~value;
#else
  return less_equal(I{}, value);
#endif
}

MJGYM_INLINE bool any(Mask mask) { return to_bits(mask) != 0; }
MJGYM_INLINE bool all(Mask mask) { return to_bits(mask) == kAllLanes; }
MJGYM_INLINE Mask mask_first_lanes(int count) { return less(get_lane_indices(), splat(count)); }
MJGYM_INLINE int find_lowest_bit(std::uint64_t set) { return __builtin_ctzll(set); }

MJGYM_INLINE int count_lanes(Mask mask) {
  if constexpr (kLanes == 4)
    return static_cast<int>(0x4332322132212110U >> 4 * to_bits(mask) & 15);  // SSE2 has no popcnt
  return __builtin_popcount(to_bits(mask));
}

// ---- Arithmetic. min and max return their second argument when either is NaN, so clamp turns NaN into
// `low`.

template <class V>
MJGYM_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
MJGYM_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

#if MJGYM_LANES == 16
MJGYM_INLINE F min(F a, F b) { return _mm512_maskz_min_ps(0xffff, a, b); }
MJGYM_INLINE F max(F a, F b) { return _mm512_maskz_max_ps(0xffff, a, b); }
MJGYM_INLINE F sqrt(F a) { return _mm512_maskz_sqrt_ps(0xffff, a); }
#elif MJGYM_LANES == 8
MJGYM_INLINE F min(F a, F b) { return _mm256_min_ps(a, b); }
MJGYM_INLINE F max(F a, F b) { return _mm256_max_ps(a, b); }
MJGYM_INLINE F sqrt(F a) { return _mm256_sqrt_ps(a); }
#elif defined(__x86_64__)
MJGYM_INLINE F min(F a, F b) { return _mm_min_ps(a, b); }
MJGYM_INLINE F max(F a, F b) { return _mm_max_ps(a, b); }
MJGYM_INLINE F sqrt(F a) { return _mm_sqrt_ps(a); }
#else
MJGYM_INLINE F sqrt(F a) { return as<F>(vsqrtq_f32(as<float32x4_t>(a))); }
#endif

MJGYM_INLINE F clamp(F value, float low, float high) { return min(max(value, splat(low)), splat(high)); }
MJGYM_INLINE F abs(F value) { return as<F>(as<U>(value) & 0x7fffffffU); }
MJGYM_INLINE F to_float(I value) { return __builtin_convertvector(value, F); }
MJGYM_INLINE I truncate(F value) { return __builtin_convertvector(value, I); }

// To the nearest integer, for magnitudes under 2^22: adding 1.5 x 2^23 leaves it in the mantissa.
constexpr float kRoundingShift = 12582912.0F;
MJGYM_INLINE I round_to_int(F value) { return as<I>(as<U>(value + kRoundingShift) - 0x4b400000U); }
MJGYM_INLINE F round(F value) { return (value + kRoundingShift) - kRoundingShift; }

// ---- Moving data between lanes

template <int (*Source)(int), class V, int... Lane>
MJGYM_INLINE V shuffle(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, Source(Lane)...);
#else
  return __builtin_shuffle(a, b, I{Source(Lane)...});
#endif
}

// Lane i of the result is lane Source(i) of a followed by b.
template <int (*Source)(int), class V>
MJGYM_INLINE V shuffle(V a, V b) {
  return shuffle<Source>(a, b, std::make_integer_sequence<int, kLanes>{});
}

template <int Distance>
constexpr int get_xor_lane(int lane) {
  return lane ^ Distance;
}

// Leaves in every lane the combination of all lanes that are a multiple of MinDistance away from it.
template <int Distance = kLanes / 2, int MinDistance = 1, class V, class Combine>
MJGYM_INLINE V reduce(V value, Combine combine) {
  if constexpr (Distance < MinDistance) {
    return value;
  } else {
    return reduce<Distance / 2, MinDistance>(combine(value, shuffle<get_xor_lane<Distance>>(value, value)),
                                             combine);
  }
}

MJGYM_INLINE F reduce_min(F value) {
  return reduce(value, [](F a, F b) MJGYM_LAMBDA { return min(a, b); });
}

// The same for both coordinates of a Point.
MJGYM_INLINE U min_point(U a, U b) { return as<U>(min(as<Shorts>(a), as<Shorts>(b))); }
MJGYM_INLINE U max_point(U a, U b) { return as<U>(max(as<Shorts>(a), as<Shorts>(b))); }
MJGYM_INLINE U reduce_min_point(U value) {
  return reduce(value, [](U a, U b) MJGYM_LAMBDA { return min_point(a, b); });
}
MJGYM_INLINE U reduce_max_point(U value) {
  return reduce(value, [](U a, U b) MJGYM_LAMBDA { return max_point(a, b); });
}

// Whether two inclusive boxes of packed points intersect.
MJGYM_INLINE Mask overlap(U low_a, U high_a, U low_b, U high_b) {
  return disjoint((high_a - low_b) | (high_b - low_a), splat(0x80008000U));
}

// table[index], for a table of 16 values of 4 bytes.
template <class V>
MJGYM_INLINE V lookup(const void* table, I index) {
  const auto* values = static_cast<const float*>(table);
#if MJGYM_LANES == 16
  return as<V>(_mm512_maskz_permutexvar_ps(0xffff, as<__m512i>(index), load<F>(values)));
#elif MJGYM_LANES == 8
  return as<V>(_mm256_blendv_ps(_mm256_permutevar8x32_ps(load<F>(values), as<__m256i>(index)),
                                _mm256_permutevar8x32_ps(load<F>(values + 8), as<__m256i>(index)),
                                as<F>(as<U>(index) << 28)));
#else
  const auto load_lane = [&](int lane) MJGYM_LAMBDA { return load<std::uint32_t>(values + index[lane]); };
  return as<V>(U{load_lane(0), load_lane(1), load_lane(2), load_lane(3)});
#endif
}

MJGYM_INLINE I widen(const std::uint8_t* source) {
#if MJGYM_LANES == 16
  return as<I>(_mm512_maskz_cvtepu8_epi32(0xffff, load<__m128i>(source)));
#elif MJGYM_LANES == 8
  return as<I>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<long long>(source))));
#else
  return I{source[0], source[1], source[2], source[3]};
#endif
}

#if MJGYM_LANES >= 8
struct PackingTable {
  std::uint8_t lanes[256][8];
};
constexpr PackingTable kPacking = [] {
  PackingTable table{};
  for (int set = 0; set < 256; ++set) {
    for (int lane = 0, count = 0; lane < 8; ++lane) {
      if ((set >> lane & 1) != 0) table.lanes[set][count++] = static_cast<std::uint8_t>(lane);
    }
  }
  return table;
}();
#endif

// Stores the selected lanes contiguously. May write a whole vector.
template <class V>
MJGYM_INLINE void store_compressed(void* destination, Mask selected, V value) {
#if MJGYM_LANES == 16
  store(destination, _mm512_maskz_compress_epi32(selected.value, as<__m512i>(value)));
#elif MJGYM_LANES == 8
  store(destination,
        _mm256_permutevar8x32_ps(as<F>(value), as<__m256i>(widen(kPacking.lanes[to_bits(selected)]))));
#else
  auto* next = static_cast<std::uint32_t*>(destination);
  MJGYM_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    store(next, value[lane]);
    next -= selected[lane];
  }
#endif
}

// Appends base + i for each set bit i of a cluster's triangle mask, and returns the new end.
// May write 8 values past it.
MJGYM_INLINE std::uint32_t* append_bit_indices(std::uint32_t* out, std::uint64_t set, std::uint32_t base) {
#if MJGYM_LANES >= 8
  __m256i bases = _mm256_set1_epi32(static_cast<int>(base));
  MJGYM_UNROLL
  for (int first = 0; first < kClusterTriangles; first += 8) {
    const unsigned byte = set >> first & 255;
    const __m256i indices = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<long long>(kPacking.lanes[byte])));
    store(out, _mm256_add_epi32(indices, bases));
    bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
    out += __builtin_popcount(byte);
  }
#else
  for (; set != 0; set &= set - 1) *out++ = base + find_lowest_bit(set);
#endif
  return out;
}

// Stores the low 16 bits of each lane.
MJGYM_INLINE void store_shorts(std::int16_t* destination, I value) {
  using Narrow = std::int16_t __attribute__((vector_size(2 * kLanes)));
  store(destination, __builtin_convertvector(value, Narrow));
}

// The trivial-reject test. Returns a bit for each triangle whose three vertices share no outcode bit.
// `outcodes` has kClusterVertices values under 256.
MJGYM_INLINE std::uint64_t find_unrejected_triangles(const std::int16_t* outcodes,
                                                     const std::uint8_t (*corners)[kClusterTriangles]) {
#if MJGYM_LANES >= 8
  const __m256i bytes = _mm256_packus_epi16(load<__m256i>(outcodes), load<__m256i>(outcodes + 16));
  const __m256i low = _mm256_permute4x64_epi64(bytes, 0x88);
  const __m256i high = _mm256_permute4x64_epi64(bytes, 0xdd);
  const auto test_triangles = [&](int first) MJGYM_LAMBDA -> std::uint64_t {
    __m256i shared = _mm256_set1_epi8(-1);
    MJGYM_UNROLL
    for (int corner = 0; corner < 3; ++corner) {
      const auto index = load<__m256i>(corners[corner] + first);
      shared &= _mm256_blendv_epi8(_mm256_shuffle_epi8(low, index), _mm256_shuffle_epi8(high, index),
                                   _mm256_slli_epi16(index, 3));
    }
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(shared, __m256i{})));
  };
  return test_triangles(0) | test_triangles(kClusterTriangles - 32) << (kClusterTriangles - 32);
#else
  std::uint64_t set = 0;
  MJGYM_UNROLL
  for (int index = kClusterTriangles - 1; index >= 0; --index) {
    const int shared =
        outcodes[corners[0][index]] & outcodes[corners[1][index]] & outcodes[corners[2][index]];
    set = 2 * set + (shared == 0 ? 1 : 0);
  }
  return set;
#endif
}

// ---- Four values per lane, between records in memory and one vector per field

struct Fields {
  F values[4];
};

template <int Half>
constexpr int interleave_singles(int lane) {
  return (lane & ~3) + 2 * Half + (lane >> 1 & 1) + (lane & 1) * kLanes;
}

template <int Half>
constexpr int interleave_pairs(int lane) {
  return (lane & ~3) + 2 * Half + (lane & 1) + (lane >> 1 & 1) * kLanes;
}

// Transposes each group of four lanes.
MJGYM_INLINE Fields transpose(F a, F b, F c, F d) {
  const F ab_low = shuffle<interleave_singles<0>>(a, b);
  const F ab_high = shuffle<interleave_singles<1>>(a, b);
  const F cd_low = shuffle<interleave_singles<0>>(c, d);
  const F cd_high = shuffle<interleave_singles<1>>(c, d);
  return {{shuffle<interleave_pairs<0>>(ab_low, cd_low), shuffle<interleave_pairs<1>>(ab_low, cd_low),
           shuffle<interleave_pairs<0>>(ab_high, cd_high), shuffle<interleave_pairs<1>>(ab_high, cd_high)}};
}

// record(lane) returns that lane's F4. Several times faster than four gathers.
template <class Record>
MJGYM_INLINE Fields read_fields(Record record) {
  const auto load_row = [&](int lane) MJGYM_LAMBDA -> F {
#if MJGYM_LANES == 16
    F combined = _mm512_castps128_ps512(record(lane));
    combined = _mm512_insertf32x4(combined, record(lane + 4), 1);
    combined = _mm512_insertf32x4(combined, record(lane + 8), 2);
    return _mm512_insertf32x4(combined, record(lane + 12), 3);
#elif MJGYM_LANES == 8
    return _mm256_insertf128_ps(_mm256_castps128_ps256(record(lane)), record(lane + 4), 1);
#else
    return record(lane);
#endif
  };
  return transpose(load_row(0), load_row(1), load_row(2), load_row(3));
}

// Writes four floats for each lane, `stride` floats apart.
MJGYM_INLINE void write_fields(float* destination, std::size_t stride, F a, F b, F c, F d) {
  const Fields rows = transpose(a, b, c, d);
  MJGYM_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    const F row = rows.values[lane & 3];
    const int first = lane & ~3;
    store(destination + lane * stride, F4{row[first], row[first + 1], row[first + 2], row[first + 3]});
  }
}

// Keeps an array in memory: reloading its values is faster than extracting them lane by lane.
template <class Array>
MJGYM_INLINE void force_to_memory(Array& values) {
  asm("" : "+m"(values));
}

// ---- Three-vectors

struct F3 {
  F x, y, z;
};

MJGYM_INLINE F3 splat3(const float* v) { return {splat(v[0]), splat(v[1]), splat(v[2])}; }
MJGYM_INLINE F3 operator+(const F3& a, const F3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
MJGYM_INLINE F3 operator-(const F3& a, const F3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
MJGYM_INLINE F3 operator*(const F3& a, F scale) { return {a.x * scale, a.y * scale, a.z * scale}; }
MJGYM_INLINE F3 operator*(const F3& a, const F3& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
MJGYM_INLINE F dot(const F3& a, const F3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
MJGYM_INLINE F dot(const float* row, const F3& v) { return row[0] * v.x + row[1] * v.y + row[2] * v.z; }
MJGYM_INLINE F apply_affine(const float* row, const F3& point) { return dot(row, point) + row[3]; }

MJGYM_INLINE F3 cross(const F3& a, const F3& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace
}  // namespace mjgym::render::cpu
