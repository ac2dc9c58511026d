#include "engine/open_loop.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "engine/version.h"

namespace mjgym {
namespace {

// Row `index` of an array whose rows have `size` elements, or its only row.
template <typename Element>
std::span<Element> get_row(std::span<Element> array, size_t index, size_t size) {
  return array.size() <= size ? array : array.subspan(index * size, size);
}

// Sets the user inputs to the same values as mj_resetData, but much faster.
void reset_user_inputs(const mjModel* m, mjData* d) {
  version::reset_controls(m, d);
  std::fill_n(d->qfrc_applied, m->nv, 0);
  std::fill_n(d->xfrc_applied, 6 * m->nbody, 0);
  std::fill_n(d->userdata, m->nuserdata, 0);
  std::copy_n(m->eq_active0, m->neq, d->eq_active);
  for (std::ptrdiff_t body = 0; body < m->nbody; ++body) {
    const std::ptrdiff_t mocap = m->body_mocapid[body];
    if (mocap < 0) continue;
    std::copy_n(m->body_pos + 3 * body, 3, d->mocap_pos + 3 * mocap);
    std::copy_n(m->body_quat + 4 * body, 4, d->mocap_quat + 4 * mocap);
  }
}

}  // namespace

void OpenLoopBatch::run(Simulation& simulation, const OperationCall& /*call*/) {
  const size_t count = arrays_.has_diverged.size();
  for (size_t index = next_index_++; index < count; index = next_index_++) {
    poll_interrupt();
    try {
      run_trajectory(simulation, index);
    } catch (const Error& error) {
      if (std::string_view(error.code()) != "DIVERGED") throw;
      arrays_.has_diverged[index] = 1;
      for (const std::span<mjtNum> output : {arrays_.state, arrays_.sensordata})
        std::ranges::fill(get_row(output, index, output.size() / count),
                          std::numeric_limits<mjtNum>::quiet_NaN());
    }
  }
}

void OpenLoopBatch::run_trajectory(Simulation& simulation, size_t index) const {
  simulation.run([&](const mjModel* m, mjData* d) {
    const size_t state_size = mj_stateSize(m, mjSTATE_FULLPHYSICS);
    const size_t control_size = mj_stateSize(m, control_signature_);
    const size_t sensor_size = m->nsensordata;
    const mjtNum* control = get_row(arrays_.control, index, step_count_ * control_size).data();
    mjtNum* state = get_row(arrays_.state, index, step_count_ * state_size).data();
    mjtNum* sensordata = get_row(arrays_.sensordata, index, step_count_ * sensor_size).data();

    reset_user_inputs(m, d);
    mj_setState(m, d, get_row(arrays_.initial_state, index, state_size).data(), mjSTATE_FULLPHYSICS);
    std::fill_n(d->qacc_warmstart, m->nv, 0);
    std::ranges::copy(get_row(arrays_.initial_warmstart, index, m->nv), d->qacc_warmstart);
    simulation.check_precondition(Precondition::kSteps);
    const bool sets_poses = (control_signature_ & (mjSTATE_MOCAP_POS | mjSTATE_MOCAP_QUAT)) != 0;

    simulation.repeat(step_count_, [&] {
      if (control_size > 0) mj_setState(m, d, control, control_signature_);
      if (sets_poses) simulation.check_precondition(Precondition::kSteps);
      mj_step(m, d);
      mj_getState(m, d, state, mjSTATE_FULLPHYSICS);
      sensordata = std::copy_n(d->sensordata, sensor_size, sensordata);
      state += state_size;
      control += control_size;
    });
  });
}

}  // namespace mjgym
