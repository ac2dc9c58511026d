// Every array of mjModel and mjData, from MuJoCo's X-macros.
#pragma once

#include <mujoco/mujoco.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace mjgym {

enum class Access : std::uint8_t {
  kLive,    // in an ArrayBuffer, exposed as a view
  kCopy,    // in native memory; JavaScript gets copies
  kShared,  // like kCopy, for mesh and texture arrays, which no engine function writes
};

struct Shape {
  size_t rows;
  size_t columns;
};

struct ArrayField {
  const char* name;
  const char* type;
  const char* rows_name;  // the size field that gives the row count, such as "nbody"
  size_t element_size;
  size_t offset;   // byte offset of the member in its struct
  bool is_inline;  // the member is the array itself, not a pointer
  Access access;
  Shape (*shape)(const mjModel*, const mjData*);

  [[nodiscard]] size_t get_byte_size(const mjModel* m, const mjData* d = nullptr) const;

  // The array in `owner`, an mjModel or mjData. Null for an arena array that is not allocated in this step.
  [[nodiscard]] std::byte* get_address(const void* owner) const;
  void set_pointer(void* owner, const std::byte* address) const;
};

inline bool is_texture_data(const ArrayField& field) { return std::string_view(field.name) == "tex_data"; }

std::span<const ArrayField> get_model_arrays();
std::span<const ArrayField> get_data_arrays();

// The engine aligns each array to a cache line.
constexpr size_t kAlignment = 64;
constexpr size_t align_up(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

// Total bytes of the live arrays, plus padding to align the first.
size_t get_live_size(std::span<const ArrayField> fields, const mjModel* m);

// Copies the selected live arrays of `owner` to their offsets in `buffer`, and updates its pointers.
void move_live_arrays(std::span<const ArrayField> fields, const mjModel* m, void* owner,
                      std::span<std::byte> buffer, const std::function<bool(const ArrayField&)>& is_selected);

}  // namespace mjgym
