// The pipeline results that each engine function requires.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace mjgym {

enum class Precondition : std::uint8_t {
  kNone,
  kPoses,
  kConstraints,
  kSolverInputs,
  kBuildsConstraints,
  kSteps
};

constexpr Precondition get_precondition(std::string_view function) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), function) != names.end();
  };
  if (is_one_of({"mj_collision", "mj_geomDistance"})) return Precondition::kPoses;
  // These functions also build the constraints, and validate qpos themselves.
  if (is_one_of({"mj_step", "mj_step1"})) return Precondition::kSteps;
  if (is_one_of({"mj_forward", "mj_inverse", "mj_fwdPosition", "mj_invPosition", "mj_makeConstraint",
                 "mjd_transitionFD", "mjd_inverseFD", "mj_setLengthRange"})) {
    return Precondition::kBuildsConstraints;
  }
  if (is_one_of({"mj_fwdVelocity", "mj_invVelocity", "mj_invConstraint", "mj_compareFwdInv", "mj_island",
                 "mj_projectConstraint", "mj_referenceConstraint", "mj_constraintUpdate", "mj_mulJacVec",
                 "mj_mulJacTVec", "mj_contactForce", "mj_sensorAcc", "mj_rnePostConstraint",
                 "mj_inverseSkip"})) {
    return Precondition::kConstraints;
  }
  if (is_one_of({"mj_step2", "mj_fwdConstraint", "mj_forwardSkip"})) return Precondition::kSolverInputs;
  return Precondition::kNone;
}

}  // namespace mjgym
