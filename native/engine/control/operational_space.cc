#include "engine/control/operational_space.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/control/pseudo_inverse.h"
#include "engine/error.h"

namespace mjgym::control {
namespace {

// Fixed-size arrays, because an engine error exits these frames by longjmp without running destructors.
using JointVector = std::array<double, kMaxJoints>;
using TaskVector = std::array<double, kMaxTaskSize>;

// The arm's columns of the site Jacobian and its block of the mass matrix, both dense.
struct Dynamics {
  int size;
  std::array<double, static_cast<size_t>(kMaxTaskSize) * kMaxJoints> jacobian;  // 6 x size
  std::array<double, static_cast<size_t>(kMaxJoints) * kMaxJoints> mass;        // size x size
  TaskVector velocity;                                                          // linear, then angular
};

void read_dynamics(const mjModel* m, mjData* d, const Settings& settings, Dynamics& arm) {
  const int nv = static_cast<int>(m->nv);
  const int size = arm.size = static_cast<int>(settings.joints.size());
  const auto dof = [&](int index) { return m->jnt_dofadr[settings.joints[index].joint]; };

  mj_markStack(d);
  mjtNum* jacobian = mj_stackAllocNum(d, static_cast<size_t>(kMaxTaskSize) * nv);
  mjtNum* unit = mj_stackAllocNum(d, nv);
  mjtNum* column = mj_stackAllocNum(d, nv);
  mj_jacSite(m, d, jacobian, jacobian + static_cast<ptrdiff_t>(3) * nv, settings.site);
  mju_mulMatVec(arm.velocity.data(), jacobian, d->qvel, kMaxTaskSize, nv);
  mju_zero(unit, nv);
  for (int j = 0; j < size; ++j) {
    for (int row = 0; row < kMaxTaskSize; ++row) arm.jacobian[row * size + j] = jacobian[row * nv + dof(j)];
    // The mass matrix's storage format differs between engine versions; mj_mulM works on all.
    unit[dof(j)] = 1;
    mj_mulM(m, d, column, unit);
    unit[dof(j)] = 0;
    for (int i = 0; i < size; ++i) arm.mass[i * size + j] = column[dof(i)];
  }
  mj_freeStack(d);
}

// Position, then rotation: half the sum of the cross products of matching axes.
TaskVector compute_pose_error(const Command& goal, const mjtNum* position, const mjtNum* rotation) {
  TaskVector error;
  for (int axis = 0; axis < 3; ++axis) {
    const int next = (axis + 1) % 3 * 3;
    const int last = (axis + 2) % 3 * 3;
    double sum = 0;
    for (int column = 0; column < 3; ++column) {
      sum += rotation[next + column] * goal.rotation[last + column] -
             rotation[last + column] * goal.rotation[next + column];
    }
    error[axis] = goal.position[axis] - position[axis];
    error[3 + axis] = sum / 2;
  }
  return error;
}

void resolve_offsets(Command& command, const mjtNum* position, const mjtNum* rotation) {
  if (std::exchange(command.position_is_offset, 0) != 0) mju_addTo3(command.position.data(), position);
  if (std::exchange(command.rotation_is_offset, 0) != 0) {
    const auto rotation_offset = command.rotation;
    mju_mulMatMat(command.rotation.data(), rotation_offset.data(), rotation, 3, 3, 3);
  }
}

}  // namespace

OperationalSpace::OperationalSpace(Settings settings) : settings_(std::move(settings)) {
  if (settings_.joints.empty() || settings_.joints.size() > kMaxJoints) {
    throw make_argument_error("A controller drives from 1 to " + std::to_string(kMaxJoints) + " joints.");
  }
}

void OperationalSpace::check_model(const mjModel* m) const {
  const auto is_in_range = [](int id, auto count) { return id >= 0 && id < count; };
  const auto has_joint = [&](const ArmJoint& arm_joint) {
    return is_in_range(arm_joint.joint, m->njnt) && is_in_range(arm_joint.control, m->nu);
  };
  const auto has_finger = [&](const Finger& finger) { return is_in_range(finger.control, m->nu); };
  if (!is_in_range(settings_.site, m->nsite) || !std::ranges::all_of(settings_.joints, has_joint) ||
      !std::ranges::all_of(settings_.fingers, has_finger)) {
    throw make_argument_error("This controller was created for a different model.");
  }
}

void OperationalSpace::run(Simulation& simulation, const OperationCall& call) {
  const mjModel* m = simulation.model().raw();
  mjData* d = simulation.raw();
  check_model(m);
  simulation.check_precondition(Precondition::kBuildsConstraints);
  if (call.output.size() != sizeof(Command))
    throw make_argument_error("The controller's state has the wrong size.");
  Command& command = *reinterpret_cast<Command*>(call.output.data());

  simulation.repeat(call.argument, [&] {
    mj_step1(m, d);
    if (settings_.warm_up_solves > 0) {
      mj_fwdActuation(m, d);
      mj_fwdAcceleration(m, d);
      for (int solve = 0; solve < settings_.warm_up_solves; ++solve) mj_fwdConstraint(m, d);
    }
    set_arm_controls(m, d, command);
    set_finger_controls(m, d, command);
    // mj_step2 would replace Runge-Kutta by Euler.
    (m->opt.integrator == mjINT_RK4 ? mj_step : mj_step2)(m, d);
  });
}

void OperationalSpace::set_arm_controls(const mjModel* m, mjData* d, Command& command) const {
  JointVector torque{};
  if (command.has_goal != 0) {
    const ptrdiff_t site = settings_.site;
    resolve_offsets(command, d->site_xpos + 3 * site, d->site_xmat + 9 * site);
    add_tracking_torque(m, d, command, torque.data());
  }
  for (size_t index = 0; index < settings_.joints.size(); ++index) {
    const ArmJoint& arm_joint = settings_.joints[index];
    const ptrdiff_t motor = arm_joint.control;
    const double control = (torque[index] + d->qfrc_bias[m->jnt_dofadr[arm_joint.joint]]) / arm_joint.gain;
    const mjtNum* range = m->actuator_ctrlrange + 2 * motor;
    d->ctrl[motor] = m->actuator_ctrllimited[motor] ? mju_clip(control, range[0], range[1]) : control;
  }
}

void OperationalSpace::add_tracking_torque(const mjModel* m, mjData* d, const Command& command,
                                           double* torque) const {
  Dynamics arm;
  read_dynamics(m, d, settings_, arm);
  const int size = arm.size;

  // The joint accelerations that would restore the posture, critically damped, and their torque.
  JointVector posture_acceleration;
  for (int index = 0; index < size; ++index) {
    const ArmJoint& arm_joint = settings_.joints[index];
    posture_acceleration[index] =
        settings_.posture_stiffness * (arm_joint.posture - d->qpos[m->jnt_qposadr[arm_joint.joint]]) -
        2 * std::sqrt(settings_.posture_stiffness) * d->qvel[m->jnt_dofadr[arm_joint.joint]];
  }
  mju_mulMatVec(torque, arm.mass.data(), posture_acceleration.data(), size, size);

  // The site's inverse inertia, J M^-1 J'.
  std::array<double, static_cast<size_t>(kMaxTaskSize) * kMaxTaskSize> inverse_inertia;
  mju_cholFactor(arm.mass.data(), size, mjMINVAL);
  for (ptrdiff_t row = 0; row < kMaxTaskSize; ++row) {
    JointVector response;
    mju_cholSolve(response.data(), arm.mass.data(), arm.jacobian.data() + row * size, size);
    mju_mulMatVec(inverse_inertia.data() + row * kMaxTaskSize, arm.jacobian.data(), response.data(),
                  kMaxTaskSize, size);
  }

  // The PD wrench. Force and torque are decoupled: each uses its own 3 x 3 block of the inertia.
  const ptrdiff_t site = settings_.site;
  TaskVector wrench = compute_pose_error(command, d->site_xpos + 3 * site, d->site_xmat + 9 * site);
  for (int row = 0; row < kMaxTaskSize; ++row) {
    wrench[row] = settings_.stiffness[row] * wrench[row] - settings_.damping[row] * arm.velocity[row];
  }
  for (const int block_start : {0, 3}) {
    std::array<double, 9> block;
    for (int index = 0; index < 9; ++index)
      block[index] = inverse_inertia[(block_start + index / 3) * kMaxTaskSize + block_start + index % 3];
    apply_pseudo_inverse(block.data(), wrench.data() + block_start, 3);
  }

  // Null-space projection: subtract the task-space wrench of the posture torque.
  TaskVector posture_wrench;
  mju_mulMatVec(posture_wrench.data(), arm.jacobian.data(), posture_acceleration.data(), kMaxTaskSize, size);
  apply_pseudo_inverse(inverse_inertia.data(), posture_wrench.data(), kMaxTaskSize);
  mju_subFrom(wrench.data(), posture_wrench.data(), kMaxTaskSize);

  JointVector tracking_torque;
  mju_mulMatTVec(tracking_torque.data(), arm.jacobian.data(), wrench.data(), kMaxTaskSize, size);
  mju_addTo(torque, tracking_torque.data(), size);
}

void OperationalSpace::set_finger_controls(const mjModel* m, mjData* d, Command& command) const {
  command.grip = std::clamp(command.grip + settings_.grip_speed * command.grip_direction, -1.0, 1.0);
  for (const Finger& finger : settings_.fingers) {
    const mjtNum* range = m->actuator_ctrlrange + static_cast<ptrdiff_t>(2) * finger.control;
    d->ctrl[finger.control] =
        (range[1] + range[0]) / 2 + (range[1] - range[0]) / 2 * finger.closing * command.grip;
  }
}

}  // namespace mjgym::control
