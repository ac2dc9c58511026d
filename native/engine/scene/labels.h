#pragma once

// The pixels of a segmentation image.

#include <mujoco/mujoco.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace mjgym::scene {

using Label = std::array<std::int32_t, 2>;  // the object's id and mjtObj type

// The label of each geom of an mjvScene. It is a copy, so it stays valid when the scene is updated.
class LabelTable {
 public:
  LabelTable() = default;
  explicit LabelTable(const mjvScene& scene) {
    for (const mjvGeom& geom : std::span(scene.geoms, scene.ngeom))
      labels_.push_back({geom.objid, geom.objtype});
  }

  // Returns (-1, -1) if `geom` is out of range.
  Label operator[](std::int32_t geom) const {
    return geom >= 0 && geom < std::ssize(labels_) ? labels_[geom] : Label{-1, -1};
  }

  // `geoms` may alias the second half of `output`.
  void write(std::span<const std::int32_t> geoms, std::byte* output) const {
    auto* labels = reinterpret_cast<std::int32_t*>(output);
    for (const std::int32_t geom : geoms) labels = std::ranges::copy((*this)[geom], labels).out;
  }

 private:
  std::vector<Label> labels_;
};

}  // namespace mjgym::scene
