// One ViperX 300 arm: its joints, and the angles that put its gripper in a pose.
import { axisAngleToQuat, quatMultiply, quatToMatrix } from '../../math/index.js';

export type Side = 'left' | 'right';
/** The order of the arms in actions, states and the engine's arrays. */
export const SIDES = ['left', 'right'] as const;

export const HINGE_COUNT = 6;
/** In an action or a state: the hinges, then the gripper's opening from 0 to 1. */
export const ACTION_STRIDE = HINGE_COUNT + 1;
/** In qpos and ctrl: the hinges, then two fingers that mirror each other. */
export const JOINT_STRIDE = HINGE_COUNT + 2;
export const START_POSE = [0, -0.96, 1.16, 0, -0.3, 0, 0.02239, -0.02239];

// Metres.
export const FINGER_CLOSED = 0.01844;
export const FINGER_TRAVEL = 0.058 - FINGER_CLOSED;
const SHOULDER = { x: 0.469, y: 0.5, z: 0.12705 }; // the right arm's; the left one faces it from -x
const ELBOW = { forward: 0.05955, up: 0.3 }; // from the shoulder, with every joint at 0
const UPPER_ARM_LENGTH = Math.hypot(ELBOW.forward, ELBOW.up);
const FOREARM_LENGTH = 0.3;
const WRIST_TO_GRASP = 0.215;

/** The point between the fingertips, in the world, with the gripper facing the other arm's side. */
export interface GripperPose {
  x: number;
  y: number;
  z: number;
  /** Radians below the horizontal. */
  pitch: number;
  /** Radians about the gripper's own axis. */
  roll: number;
}

/** Inverse kinematics in closed form, elbow up: the last three axes intersect at the wrist. */
export function solveInverseKinematics(side: Side, { x, y, z, pitch, roll }: GripperPose): number[] {
  const direction = side === 'left' ? 1 : -1;
  const forward = SHOULDER.x + direction * x - WRIST_TO_GRASP * Math.cos(pitch);
  const lateral = direction * (y - SHOULDER.y);
  const height = z - SHOULDER.z + WRIST_TO_GRASP * Math.sin(pitch);

  // The first three joints determine the wrist position. Slopes are angles above the horizontal.
  const waist = Math.atan2(lateral, forward);
  const radius = Math.hypot(forward, lateral);
  const wristDistance = Math.hypot(radius, height);
  const upperSlope =
    Math.atan2(height, radius) +
    Math.acos(
      (UPPER_ARM_LENGTH ** 2 + wristDistance ** 2 - FOREARM_LENGTH ** 2) /
        (2 * UPPER_ARM_LENGTH * wristDistance),
    );
  const forearmSlope = Math.atan2(
    height - UPPER_ARM_LENGTH * Math.sin(upperSlope),
    radius - UPPER_ARM_LENGTH * Math.cos(upperSlope),
  );
  const shoulder = Math.atan2(ELBOW.up, ELBOW.forward) - upperSlope;

  // The last three rotate the forearm's frame into the gripper's, about x, y and x.
  const rotationVectors = [
    [0, forearmSlope, 0],
    [0, 0, -waist],
    [0, pitch, 0],
    [roll, 0, 0],
  ];
  const wrist = quatToMatrix(
    rotationVectors
      .map((rotationVector) => axisAngleToQuat(rotationVector))
      .reduce((a, b) => quatMultiply(a, b)),
  );
  const wristSign = wrist[6] < 0 ? 1 : -1; // of the two solutions, the one that rolls the forearm less
  return [
    waist,
    shoulder,
    -forearmSlope - shoulder,
    Math.atan2(wristSign * wrist[3], -wristSign * wrist[6]),
    wristSign * Math.acos(Math.min(1, wrist[0])),
    Math.atan2(wristSign * wrist[1], wristSign * wrist[2]),
  ];
}
