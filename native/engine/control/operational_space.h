// Khatib's operational-space control of a site's pose, with the conventions of robosuite's OSC_POSE.
#pragma once

#include <array>
#include <vector>

#include "engine/operation.h"

namespace mjgym::control {

constexpr int kMaxJoints = 32;

// The controller's mutable state. It is in an ArrayBuffer; lib/mujoco/control has the same layout.
struct Command {
  double has_goal;  // if 0, only gravity compensation is applied
  // An offset is relative to the site's pose at the next substep, which converts it to an absolute goal.
  double position_is_offset;
  double rotation_is_offset;
  std::array<double, 3> position;
  std::array<double, 9> rotation;
  double grip_direction;  // 1 closes, -1 opens, 0 holds
  double grip;            // -1 (open) to 1 (closed)
};

struct ArmJoint {
  int joint;
  int control;  // index of its motor in ctrl
  double gain;  // torque per unit of control
  double posture;
};

struct Finger {
  int control;
  double closing;  // 1 if a higher control closes the finger, otherwise -1
};

struct Settings {
  int site;
  std::vector<ArmJoint> joints;
  std::vector<Finger> fingers;
  std::array<double, 6> stiffness;  // position, then rotation; 1/s^2
  std::array<double, 6> damping;    // 1/s
  double posture_stiffness;
  double grip_speed;  // per substep
  int warm_up_solves;
};

// Runs `argument` substeps and recomputes the controls in each. `output` is the Command.
class OperationalSpace final : public Operation {
 public:
  explicit OperationalSpace(Settings settings);

  void run(Simulation& simulation, const OperationCall& call) override;

 private:
  void check_model(const mjModel* m) const;
  void set_arm_controls(const mjModel* m, mjData* d, Command& command) const;
  void set_finger_controls(const mjModel* m, mjData* d, Command& command) const;
  void add_tracking_torque(const mjModel* m, mjData* d, const Command& command, double* torque) const;

  Settings settings_;
};

}  // namespace mjgym::control
