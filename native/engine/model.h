#pragma once

#include <mujoco/mujoco.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/arrays.h"
#include "engine/compiled_model.h"
#include "engine/resource.h"

namespace mjgym {

// A mutable, copy-on-write mjModel. Each array points into the compiled model until it is unshared, so a
// batch of clones has a small cache footprint. Unshared arrays that JavaScript may write are in `live`, which
// the caller owns and must keep valid while the model is used.
class Model final : public Resource {
 public:
  // A mirror of mjOption, mjVisual and mjStatistic at the start of `live`. The originals are in mjModel next
  // to its pointers, which JavaScript must not access.
  struct Settings {
    mjOption opt;
    mjVisual vis;
    mjStatistic stat;
  };

  static size_t get_live_size(const mjModel* m);

  Model(CompiledModel compiled, std::span<std::byte> live);
  Model(const Model& source, std::span<std::byte> live);

  [[nodiscard]] const mjModel* raw() const { return &raw_; }
  [[nodiscard]] const CompiledModel& compiled() const { return compiled_; }
  [[nodiscard]] std::span<std::byte> live() const { return live_buffer_; }

  // Copies the settings mirror into the mjModel.
  void prepare() override;

  // For an engine function that writes to the model. Call publish_settings() after it.
  [[nodiscard]] mjModel* get_mutable();

  // Copies the mjModel's settings into the mirror.
  void publish_settings();

  // Copies the array unless this model is already its only owner.
  void unshare_array(const ArrayField& field);

  // Writes `values` at `byte_offset` of the array, without affecting clones.
  void write(const ArrayField& field, size_t byte_offset, std::span<const std::byte> values);

  // Assigns a new revision to a texture, mesh or height field.
  void bump_revision(mjtObj type, int id);

  // 0 for an unmodified asset. Every modification gets a revision that is unique in the process.
  [[nodiscard]] std::uint64_t get_revision(mjtObj type, int id) const;

 private:
  Model(CompiledModel compiled, const mjModel& source, std::span<std::byte> live);

  [[nodiscard]] Settings& settings() const { return *reinterpret_cast<Settings*>(live_buffer_.data()); }
  void move_to_live_buffer(const std::function<bool(const ArrayField&)>& is_selected);

  CompiledModel compiled_;
  mjModel raw_;
  std::span<std::byte> live_buffer_;
  // The unshared arrays that are not live.
  std::map<const ArrayField*, std::shared_ptr<std::vector<std::byte>>> copied_arrays_;
  std::map<std::pair<mjtObj, int>, std::uint64_t> revisions_;
};

}  // namespace mjgym
