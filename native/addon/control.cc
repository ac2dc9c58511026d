// Creates the native operation for lib/mujoco/control.
#include <algorithm>

#include "addon/addon.h"
#include "engine/control/operational_space.h"

namespace mjgym {
namespace {

// (owner, site, joints: [joint, control, gain, posture]..., fingers: [control, closing]..., gains: 6 of
// stiffness and 6 of damping, posture stiffness, grip speed, warm-up solves) -> handle
Napi::Value make_operational_space(const Call& call) {
  control::Settings settings{};
  settings.site = call.get_int(1);
  for (auto remaining = call.get_array<const double>(2); remaining.size() >= 4;
       remaining = remaining.subspan(4)) {
    settings.joints.push_back(
        {static_cast<int>(remaining[0]), static_cast<int>(remaining[1]), remaining[2], remaining[3]});
  }
  for (auto remaining = call.get_array<const double>(3); remaining.size() >= 2;
       remaining = remaining.subspan(2)) {
    settings.fingers.push_back({static_cast<int>(remaining[0]), remaining[1]});
  }
  const auto gains = call.get_array<const double>(4);
  const size_t axis_count = settings.stiffness.size();
  if (gains.size() != 2 * axis_count) throw make_argument_error("`gains` must have 12 elements.");
  std::ranges::copy(gains.first(axis_count), settings.stiffness.begin());
  std::ranges::copy(gains.last(axis_count), settings.damping.begin());
  settings.posture_stiffness = call.get_double(5);
  settings.grip_speed = call.get_double(6);
  settings.warm_up_solves = call.get_int(7);
  return call.add_handle(std::make_shared<control::OperationalSpace>(std::move(settings)), 0,
                         sizeof(control::OperationalSpace));
}

const Exports kExports{{"makeOperationalSpace", make_operational_space}};

}  // namespace
}  // namespace mjgym
