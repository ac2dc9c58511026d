// The 8 state values that LeRobot's policies get.
const fround = Math.fround;

const POSE = ['x', 'y', 'z', 'axis_angle.x', 'axis_angle.y', 'axis_angle.z'];
export const STATE_NAMES = [...POSE.map((name) => `eef.${name}`), 'gripper.left.pos', 'gripper.right.pos'];

export function getActionNames(isAbsolute: boolean): string[] {
  return [...POSE.map((name) => (isAbsolute ? `eef.${name}` : `eef.delta.${name}`)), 'gripper.command'];
}

/**
 * Position, the rotation vector of a w, x, y, z quaternion, and the two fingers. As in LeRobot the rotation
 * is computed in float32 and keeps the quaternion's sign, so its angle is in [0, 2 pi].
 */
export function writePolicyState(
  out: Float64Array,
  position: ArrayLike<number>,
  quat: ArrayLike<number>,
  fingers: ArrayLike<number>,
): void {
  const w = Math.min(1, Math.max(-1, fround(quat[0])));
  const sine = fround(Math.sqrt(fround(1 - fround(w * w))));
  const scale = sine > 1e-10 ? fround((2 * fround(Math.acos(w))) / sine) : 0;
  for (let axis = 0; axis < 3; axis++) {
    out[axis] = position[axis];
    out[3 + axis] = fround(fround(quat[1 + axis]) * scale);
  }
  out[6] = fingers[0];
  out[7] = fingers[1];
}
