// The experts' open-loop trajectories: keyframes of gripper poses.
import { type GripperPose, HINGE_COUNT, type Side, START_POSE, solveInverseKinematics } from './arm.js';

type Target = GripperPose & { opening: number };

/** The first pose, then keyframes of the values that change by `endStep`. */
export type Trajectory = [first: Target, ...keyframes: (Partial<Target> & { endStep: number })[]];

/** The steps of interpolation from the start pose to a trajectory's first pose. */
const APPROACH_STEPS = 55;
/** A steep pitch keeps the wrist away from its singularity over the whole table. */
const GRASP_PITCH = 1.3;

/** Picks up an object centered at (x, y, z). The grasp is complete by step 130. */
export function createPickTrajectory(x: number, y: number, z: number): Trajectory {
  return [
    { x, y, z: 0.1, pitch: GRASP_PITCH, roll: 0, opening: 1 },
    { endStep: 60 },
    { endStep: 95, z },
    { endStep: 105, opening: 0 },
    { endStep: 130 },
  ];
}

function smoothstep(step: number, from: number, to: number): number {
  const fraction = Math.min(1, Math.max(0, (step - from) / (to - from)));
  return fraction * fraction * (3 - 2 * fraction);
}

/** Writes one arm's part of the action for a step. */
export function writeTrajectoryAction(
  [first, ...keyframes]: Trajectory,
  side: Side,
  step: number,
  action: Float32Array,
): void {
  const target = { ...first };
  let startStep = 0;
  for (const { endStep, ...changes } of keyframes) {
    for (const key of Object.keys(changes) as (keyof Target)[])
      target[key] += smoothstep(step, startStep, endStep) * ((changes[key] as number) - target[key]);
    startStep = endStep;
  }
  for (const [joint, angle] of solveInverseKinematics(side, target).entries())
    action[joint] = START_POSE[joint] + smoothstep(step, 0, APPROACH_STEPS) * (angle - START_POSE[joint]);
  action[HINGE_COUNT] = target.opening;
}
