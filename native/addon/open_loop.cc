// Creates the native operation for lib/mujoco/rollout.ts.
#include "engine/open_loop.h"

#include "addon/addon.h"

namespace mjgym {
namespace {

// (owner, step count, control signature, then the members of OpenLoopArrays) -> handle
Napi::Value make_open_loop_batch(const Call& call) {
  const OpenLoopArrays arrays{call.get_array<const mjtNum>(3), call.get_array<const mjtNum>(4),
                              call.get_array<const mjtNum>(5), call.get_array<mjtNum>(6),
                              call.get_array<mjtNum>(7),       call.get_array<std::uint8_t>(8)};
  return call.add_handle(std::make_shared<OpenLoopBatch>(arrays, call.get_int(1), call.get_int(2)), 0, 0);
}

const Exports kExports{{"makeOpenLoopBatch", make_open_loop_batch}};

}  // namespace
}  // namespace mjgym
