#include <algorithm>

#include "addon/addon.h"
#include "engine/simulation.h"

namespace mjgym {
namespace {

// The arena is large, but only the pages that a step accesses become resident.
constexpr size_t kResidentArenaBytes = size_t{512} << 10;

Simulation& get_simulation(const Call& call) {
  return call.addon().handles.borrow<Simulation>(call.get_int(0));
}

// (owner, allocate, model) -> handle
Napi::Value make_data(const Call& call) {
  const auto model = call.get_resource<Model>(2);
  const auto simulation =
      std::make_shared<Simulation>(model, call.allocate(1, Simulation::get_live_size(model->raw())));
  const size_t arena = std::min<size_t>(simulation->raw()->narena, kResidentArenaBytes);
  return call.add_handle(simulation, 0, sizeof(mjData) + simulation->raw()->nbuffer + arena);
}

// (data, count)
Napi::Value step(const Call& call) {
  get_simulation(call).step(call.get_int(1));
  return {};
}

// (data, pipeline stage index)
Napi::Value run_stage(const Call& call) {
  run_pipeline_stage(get_simulation(call), call.get_int(1));
  return {};
}

// (data, keyframe or -1)
Napi::Value reset(const Call& call) {
  get_simulation(call).reset(call.get_int(1));
  return {};
}

// (target, source)
Napi::Value copy_data(const Call& call) {
  get_simulation(call).copy_from(*call.get_resource<Simulation>(1));
  return {};
}

// (data, seconds)
Napi::Value set_time(const Call& call) {
  get_simulation(call).raw()->time = call.get_double(1);
  return {};
}

// (data, signature) -> element count of the state vector
Napi::Value get_state_size(const Call& call) {
  const int signature = call.get_int(1);
  int size = 0;
  get_simulation(call).run([&](const mjModel* m, mjData*) { size = mj_stateSize(m, signature); });
  return call.to_js(size);
}

// (data, signature, state: Float64Array, isWrite)
Napi::Value transfer_state(const Call& call) {
  const int signature = call.get_int(1);
  const auto state = call.get_array<mjtNum>(2);
  const bool is_write = call[3].ToBoolean();
  get_simulation(call).run([&](const mjModel* m, mjData* d) {
    if (std::cmp_not_equal(state.size(), mj_stateSize(m, signature)))
      mju_error("the state's length differs from mj_stateSize");
    if (is_write) {
      mj_setState(m, d, state.data(), signature);
    } else {
      mj_getState(m, d, state.data(), signature);
    }
  });
  return {};
}

// (data, rows: Float64Array) -> ncon. Fills as many rows of [geom1, geom2, efc_address, force] as fit.
Napi::Value read_contacts(const Call& call) {
  const mjData* d = get_simulation(call).raw();
  const auto rows = call.get_array<double>(1);
  const size_t count = std::min<size_t>(d->ncon, rows.size() / 4);
  for (size_t index = 0; index < count; ++index) {
    const mjContact& contact = d->contact[index];
    const bool has_force = contact.efc_address >= 0 && contact.efc_address < d->nefc;
    rows[4 * index] = contact.geom[0];
    rows[4 * index + 1] = contact.geom[1];
    rows[4 * index + 2] = contact.efc_address;
    rows[4 * index + 3] = has_force ? d->efc_force[contact.efc_address] : 0;
  }
  return call.to_js(d->ncon);
}

const Exports kExports{{"makeData", make_data},          {"step", step},
                       {"runPipelineStage", run_stage},  {"reset", reset},
                       {"copyData", copy_data},          {"setTime", set_time},
                       {"getStateSize", get_state_size}, {"transferState", transfer_state},
                       {"readContacts", read_contacts}};

}  // namespace
}  // namespace mjgym
