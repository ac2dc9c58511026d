#include "engine/arrays.h"

#include <mujoco/mjxmacro.h>

#include <atomic>
#include <cstring>

#include "engine/error.h"

namespace mjgym {
namespace {

#include "generated/access.inc"

#undef MJ_M
#undef MJ_D
#define MJ_M(size) m->size
#define MJ_D(size) d->size
#define FIELD(owner, access, is_inline, type, name, rows_name, rows, columns) \
  {#name,                                                                     \
   #type,                                                                     \
   rows_name,                                                                 \
   sizeof(type),                                                              \
   offsetof(owner, name),                                                     \
   is_inline,                                                                 \
   access::name,                                                              \
   []([[maybe_unused]] const mjModel* m, [[maybe_unused]] const mjData* d) {  \
     return Shape{static_cast<size_t>(rows), static_cast<size_t>(columns)};   \
   }},

// Some engine versions use XMJV instead of X for the fields that mjvScene reads.
#undef XMJV
#define XMJV X

// NOLINTBEGIN(bugprone-sizeof-expression)
constexpr ArrayField kModelArrays[] = {
#define X(type, name, rows, columns) FIELD(mjModel, model_access, false, type, name, #rows, m->rows, columns)
    MJMODEL_POINTERS
#undef X
};

constexpr ArrayField kDataArrays[] = {
#define X(type, name, rows, columns) FIELD(mjData, data_access, false, type, name, #rows, m->rows, columns)
    MJDATA_POINTERS
#undef X
#define X(type, name, rows, columns) FIELD(mjData, data_access, false, type, name, #rows, rows, columns)
        MJDATA_ARENA_POINTERS
#undef X
#define X(type, name, rows, columns) FIELD(mjData, data_access, true, type, name, #rows, rows, columns)
            MJDATA_VECTOR
#undef X
};
// NOLINTEND(bugprone-sizeof-expression)

}  // namespace

size_t ArrayField::get_byte_size(const mjModel* m, const mjData* d) const {
  const Shape size = shape(m, d);
  return size.rows * size.columns * element_size;
}

std::byte* ArrayField::get_address(const void* owner) const {
  auto* member = const_cast<std::byte*>(static_cast<const std::byte*>(owner)) + offset;
  if (is_inline) return member;
  std::byte* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), member, sizeof pointer);
  return pointer;
}

void ArrayField::set_pointer(void* owner, const std::byte* address) const {
  std::memcpy(static_cast<std::byte*>(owner) + offset, static_cast<const void*>(&address), sizeof address);
}

std::span<const ArrayField> get_model_arrays() { return kModelArrays; }
std::span<const ArrayField> get_data_arrays() { return kDataArrays; }

size_t get_live_size(std::span<const ArrayField> fields, const mjModel* m) {
  size_t total = kAlignment;
  for (const ArrayField& field : fields) {
    if (field.access == Access::kLive) total += align_up(field.get_byte_size(m));
  }
  return total;
}

void move_live_arrays(std::span<const ArrayField> fields, const mjModel* m, void* owner,
                      std::span<std::byte> buffer,
                      const std::function<bool(const ArrayField&)>& is_selected) {
  const auto start = reinterpret_cast<std::uintptr_t>(buffer.data());
  size_t offset = align_up(start) - start;
  for (const ArrayField& field : fields) {
    if (field.access != Access::kLive) continue;
    const size_t bytes = field.get_byte_size(m);
    if (offset + bytes > buffer.size())
      throw make_argument_error("The buffer is too small for the model's arrays.");
    std::byte* target = buffer.data() + offset;
    offset += align_up(bytes);
    if (field.get_address(owner) == target || !is_selected(field)) continue;
    if (bytes > 0) std::memcpy(target, field.get_address(owner), bytes);
    // A thread that is stepping this model may load either pointer; both arrays hold the same values.
    std::atomic_thread_fence(std::memory_order_release);
    field.set_pointer(owner, target);
  }
}

}  // namespace mjgym
