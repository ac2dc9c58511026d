#include "engine/model.h"

#include <atomic>
#include <cstring>
#include <optional>

#include "engine/error.h"
#include "engine/version.h"

namespace mjgym {
namespace {

// Writes only if the settings differ, because other threads may be stepping this model.
void copy_settings(void* target, const void* source) {
  static_assert(offsetof(mjModel, stat) - offsetof(mjModel, opt) == offsetof(Model::Settings, stat));
  constexpr size_t kBytes = sizeof(Model::Settings);
  if (std::memcmp(target, source, kBytes) != 0) std::memcpy(target, source, kBytes);
}

}  // namespace

size_t Model::get_live_size(const mjModel* m) {
  return sizeof(Settings) + mjgym::get_live_size(get_model_arrays(), m);
}

Model::Model(CompiledModel compiled, const mjModel& source, std::span<std::byte> live)
    : compiled_(std::move(compiled)), raw_(source), live_buffer_(live) {
  if (live.size() < get_live_size(&source))
    throw make_argument_error("The buffer is too small for the model.");
  move_to_live_buffer([&](const ArrayField& field) {
    return field.get_address(&raw_) != field.get_address(static_cast<const mjModel*>(compiled_.get()));
  });
  publish_settings();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): moving it would race with the dereference
Model::Model(CompiledModel compiled, std::span<std::byte> live) : Model(compiled, *compiled, live) {}

Model::Model(const Model& source, std::span<std::byte> live) : Model(source.compiled_, source.raw_, live) {
  copied_arrays_ = source.copied_arrays_;
  revisions_ = source.revisions_;
}

void Model::move_to_live_buffer(const std::function<bool(const ArrayField&)>& is_selected) {
  move_live_arrays(get_model_arrays(), &raw_, &raw_, live_buffer_.subspan(sizeof(Settings)), is_selected);
}

void Model::unshare_array(const ArrayField& field) {
  if (field.access == Access::kLive) {
    move_to_live_buffer([&](const ArrayField& other) { return &other == &field; });
    return;
  }
  auto& storage = copied_arrays_[&field];
  if (storage.use_count() == 1 || field.get_byte_size(&raw_) == 0) return;
  std::optional<TextureDataLease> lease;
  if (is_texture_data(field) && !storage) lease.emplace(*compiled_);
  const std::byte* current = field.get_address(&raw_);
  storage = std::make_shared<std::vector<std::byte>>(current, current + field.get_byte_size(&raw_));
  field.set_pointer(&raw_, storage->data());
}

void Model::prepare() { copy_settings(&raw_.opt, &settings()); }

void Model::publish_settings() { copy_settings(&settings(), &raw_.opt); }

mjModel* Model::get_mutable() {
  move_to_live_buffer([](const ArrayField&) { return true; });
  for (const ArrayField& field : get_model_arrays()) {
    const bool is_bounds = version::kSetConstWritesBounds && field.offset == offsetof(mjModel, bvh_aabb);
    if (field.access == Access::kCopy || is_bounds) unshare_array(field);
  }
  return &raw_;
}

void Model::write(const ArrayField& field, size_t byte_offset, std::span<const std::byte> values) {
  const size_t bytes = field.get_byte_size(&raw_);
  if (byte_offset > bytes || values.size() > bytes - byte_offset) {
    throw make_argument_error(std::string("The values do not fit in ") + field.name + ".");
  }
  if (values.empty()) return;
  unshare_array(field);
  std::memmove(field.get_address(&raw_) + byte_offset, values.data(), values.size());
}

void Model::bump_revision(mjtObj type, int id) {
  static std::atomic<std::uint64_t> last_revision{0};
  revisions_[{type, id}] = ++last_revision;
}

std::uint64_t Model::get_revision(mjtObj type, int id) const {
  const auto found = revisions_.find({type, id});
  return found == revisions_.end() ? 0 : found->second;
}

}  // namespace mjgym
