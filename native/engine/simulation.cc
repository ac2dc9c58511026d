#include "engine/simulation.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <utility>

#include "engine/error.h"
#include "engine/version.h"

namespace mjgym {
namespace {

[[noreturn]] void throw_non_finite(const char* array) {
  throw Error("DIVERGED",
              std::string(array) + " holds a NaN, infinite or huge value. Set it to a finite one.");
}

template <int kColumns>
[[gnu::always_inline]] inline void check_finite(const char* array, const mjtNum* values, std::int64_t rows) {
  // Non-negative doubles have the order of their bit patterns, with NaN last. OR-ing differences is
  // branch-free.
  constexpr auto kLimit = std::bit_cast<std::int64_t>(mjtNum{mjMAXVAL});
  std::int64_t excess = 0;
  for (const mjtNum* row = values; row != values + rows * kColumns; row += kColumns) {
#pragma GCC unroll 9
    for (int index = 0; index < kColumns; ++index)
      excess |= kLimit - (std::bit_cast<std::int64_t>(row[index]) & INT64_MAX);
  }
  if (excess < 0) throw_non_finite(array);
}

// The height field collider converts these to grid indices.
void check_collision_extents(const mjModel* m) {
  check_finite<4>("hfield_size", m->hfield_size, m->nhfield);
  check_finite<3>("geom_size", m->geom_size, m->ngeom);
  check_finite<1>("geom_margin", m->geom_margin, m->ngeom);
  check_finite<1>("geom_gap", m->geom_gap, m->ngeom);
  check_finite<1>("pair_margin", m->pair_margin, m->npair);
  check_finite<1>("pair_gap", m->pair_gap, m->npair);
  check_finite<1>("opt.o_margin", &m->opt.o_margin, 1);
}

// Checks every array that contributes to a geom's pose.
void check_poses(const mjModel* m, const mjData* d, Precondition precondition) {
  const bool runs_collision = precondition == Precondition::kPoses ||
                              precondition == Precondition::kBuildsConstraints ||
                              precondition == Precondition::kSteps;
  if (runs_collision && m->nhfield > 0) check_collision_extents(m);
  if (precondition == Precondition::kPoses) {
    check_finite<3>("geom_xpos", d->geom_xpos, m->ngeom);
    check_finite<9>("geom_xmat", d->geom_xmat, m->ngeom);
  }
  if (precondition == Precondition::kBuildsConstraints) check_finite<1>("qpos", d->qpos, m->nq);
  if (precondition != Precondition::kBuildsConstraints && precondition != Precondition::kSteps) return;
  check_finite<3>("mocap_pos", d->mocap_pos, m->nmocap);
  check_finite<4>("mocap_quat", d->mocap_quat, m->nmocap);
  check_finite<1>("qpos0", m->qpos0, m->nq);
  check_finite<3>("body_pos", m->body_pos, m->nbody);
  check_finite<4>("body_quat", m->body_quat, m->nbody);
  check_finite<3>("geom_pos", m->geom_pos, m->ngeom);
  check_finite<4>("geom_quat", m->geom_quat, m->ngeom);
  check_finite<3>("jnt_pos", m->jnt_pos, m->njnt);
  check_finite<3>("jnt_axis", m->jnt_axis, m->njnt);
}

bool has_inputs(const mjModel* m, const mjData* d, Precondition precondition, bool has_same_options) {
  // The world body's quaternion is zero until the first mj_kinematics.
  if (precondition == Precondition::kPoses) return d->xquat[0] != 0;
  if (precondition != Precondition::kConstraints && precondition != Precondition::kSolverInputs) return true;
  const auto has_rows = [&](const mjContact& contact) { return contact.efc_address < d->nefc; };
  if (!std::all_of(d->contact, d->contact + d->ncon, has_rows)) return false;
  if (d->nefc == 0) return true;
  return has_same_options &&
         (precondition == Precondition::kConstraints || mj_isDual(m) == 0 || d->efc_AR != nullptr);
}

}  // namespace

size_t Simulation::get_live_size(const mjModel* m) { return mjgym::get_live_size(get_data_arrays(), m); }

Simulation::Simulation(std::shared_ptr<Model> model, std::span<std::byte> live)
    : model_(std::move(model)), raw_(allocate_data(model_->raw())), live_buffer_(live) {
  move_arrays_to_live_buffer();
}

void Simulation::move_arrays_to_live_buffer() {
  move_live_arrays(get_data_arrays(), model_->raw(), raw(), live_buffer_,
                   [](const ArrayField&) { return true; });
}

void Simulation::check_precondition(Precondition precondition) {
  const mjOption& opt = model_->raw()->opt;
  const int layout =
      opt.jacobian | opt.cone << 4 | opt.solver << 8 | static_cast<int>(opt.noslip_iterations > 0) << 12;
  if (precondition == Precondition::kBuildsConstraints || precondition == Precondition::kSteps)
    constraint_layout_ = layout;
  if (version::kCollisionNeedsFinitePoses) check_poses(model_->raw(), raw(), precondition);
  if (!has_inputs(model_->raw(), raw(), precondition, layout == constraint_layout_)) {
    throw Error("OUT_OF_ORDER",
                "This function needs results that have not been computed since the last reset or change of "
                "solver options. Call forward() first.");
  }
}

void Simulation::step(int count) {
  if (count > 0) check_precondition(Precondition::kSteps);
  run([&](const mjModel* m, mjData* d) { repeat(count, [&] { mj_step(m, d); }); });
}

void Simulation::reset(int keyframe) {
  // mj_resetData clears only mjData.buffer, not `live_buffer_`. It preserves plugin_state, which plugins
  // reset.
  const std::vector<mjtNum> plugin_state(raw_->plugin_state,
                                         raw_->plugin_state + model_->raw()->npluginstate);
  std::fill(live_buffer_.begin(), live_buffer_.end(), std::byte{0});
  std::copy(plugin_state.begin(), plugin_state.end(), raw_->plugin_state);
  run([&](const mjModel* m, mjData* d) { mj_resetDataKeyframe(m, d, keyframe); });
}

void Simulation::copy_from(const Simulation& source) {
  if (&source == this) return;
  // mj_copyData resets the array pointers to mjData.buffer, even if it then fails.
  try {
    run([&](const mjModel* m, mjData* d) { mj_copyData(d, m, source.raw()); });
  } catch (...) {
    move_arrays_to_live_buffer();
    throw;
  }
  move_arrays_to_live_buffer();
  constraint_layout_ = source.constraint_layout_;
}

// A failed engine call leaves stack frames allocated and the constraints partially built.
void Simulation::clear_partial_results() {
  mjData* d = raw();
  d->pstack = d->pbase = d->parena = 0;
  d->ncon = d->ne = d->nf = d->nl = d->nefc = d->nJ = d->nA = d->nisland = 0;
}

void Simulation::throw_divergence() {
  std::string location;
  for (const auto& [kind, array] :
       {std::pair{mjWARN_BADQACC, "qacc"}, {mjWARN_BADQVEL, "qvel"}, {mjWARN_BADQPOS, "qpos"}}) {
    mjWarningStat& warning = raw_->warning[kind];
    if (warning.number != 0) location = std::string(array) + "[" + std::to_string(warning.lastinfo) + "]";
    warning.number = 0;
  }
  // The error replaces the engine's own warning.
  std::erase_if(get_pending_warnings(), [](const std::string& text) {
    return text.find("unstable") != std::string::npos && text.find("CTRL") == std::string::npos;
  });
  throw Error("DIVERGED",
              "The simulation diverged: " + location +
                  " is NaN, infinite or huge, and its state is lost. Reset it; if this recurs, check "
                  "the state and controls that you set, or shorten the timestep.");
}

}  // namespace mjgym
