// Reward terms for grasping an object and moving it to the goal.
import type { StepEvaluation } from './definition.js';
import type { Scene } from './scene.js';
import { hamacherProduct, longTailTolerance, progressTolerance, tolerance } from './shaping.js';
import type { Vec } from './vec.js';

/** The gripper closing command from 0 to 1, saturating at `fullCommand`. */
export function computeGripEffort(scene: Scene, fullCommand = 1): number {
  const { round } = scene.actionMath;
  if (scene.gripperCommand <= 0) return 0;
  if (scene.gripperCommand > round(fullCommand)) return 1;
  scene.math = scene.actionMath;
  return round(scene.gripperCommand / round(fullCommand));
}

/** The gripper command, from 0 (opening) to 1 (closing). */
export function computeClosingFraction(scene: Scene): number {
  return scene.actionMath.add(Math.min(Math.max(scene.gripperCommand, -1), 1), 1) / 2;
}

/** The pad distances at which an object counts as caged, in meters. */
export interface CagingBounds {
  /** The range of each pad's distance from the object, along y. */
  readonly minPadDistance: number;
  readonly maxPadDistance: number;
  /** The maximum distance of the fingertips' midpoint from it, in x and z. */
  readonly xzTolerance: number;
  /** The gripper command that counts as fully closed. Default: 1. */
  readonly fullCommand?: number;
}

function computeXzCaging(scene: Scene, object: Vec, xzTolerance: number): number {
  return longTailTolerance(
    scene.tcp.distanceToXZ(object),
    xzTolerance,
    scene.objectStart.distanceToXZ(scene.tcpStart) - xzTolerance,
  );
}

function computePadCaging(
  scene: Scene,
  padY: number,
  object: Vec,
  { minPadDistance, maxPadDistance }: CagingBounds,
): number {
  return tolerance(
    Math.abs(padY - object.y),
    minPadDistance,
    maxPadDistance,
    Math.abs(Math.abs(padY - scene.objectStart.y) - maxPadDistance),
  );
}

function computeCaging(scene: Scene, object: Vec, bounds: CagingBounds): number {
  const padCaging = hamacherProduct(
    computePadCaging(scene, scene.leftPad.y, object, bounds),
    computePadCaging(scene, scene.rightPad.y, object, bounds),
  );
  return hamacherProduct(padCaging, computeXzCaging(scene, object, bounds.xzTolerance));
}

/** Closing the gripper is rewarded only around a caged object. */
function computeGripping(scene: Scene, caging: number, fullCommand?: number): number {
  const effort = caging > 0.97 ? computeGripEffort(scene, fullCommand) : 0;
  return scene.math.hamacherProduct(caging, effort);
}

function averageCagingAndGripping(scene: Scene, caging: number, fullCommand?: number): number {
  const gripping = computeGripping(scene, caging, fullCommand);
  return scene.math.add(gripping, caging) / 2;
}

/** Zero until the object is gripped. */
export function computeSparseGraspReward(scene: Scene, bounds: CagingBounds): number {
  return computeGripping(scene, computeCaging(scene, scene.object, bounds), bounds.fullCommand);
}

/** The mean of the caging and gripping terms. */
export function computeDenseGraspReward(scene: Scene, bounds: CagingBounds, object = scene.object): number {
  return averageCagingAndGripping(scene, computeCaging(scene, object, bounds), bounds.fullCommand);
}

/** The mean of the reach term, which is 1 within `radius`, and the gripping term. */
export function computeReachGraspReward(
  scene: Scene,
  bounds: CagingBounds,
  radius: number,
  object = scene.object,
): number {
  const gripping = computeGripping(scene, computeCaging(scene, object, bounds), bounds.fullCommand);
  return (
    scene.math.add(
      gripping,
      progressTolerance(object.distanceTo(scene.tcp), radius, scene.objectStart.distanceTo(scene.tcpStart)),
    ) / 2
  );
}

const MAX_PAD_OFFSET = 0.05;

function computeSignedPadCaging(offset: number, radius: number, maxPadDistance: number): number {
  return tolerance(offset, radius, maxPadDistance, Math.abs(Math.abs(offset) - MAX_PAD_OFFSET));
}

/** Caging with signed offsets: the pads must be on opposite sides of the object. */
function computeSignedCaging(scene: Scene, radius: number, maxPadDistance = MAX_PAD_OFFSET): number {
  const { y } = scene.object;
  return hamacherProduct(
    computeSignedPadCaging(scene.leftPad.y - y, radius, maxPadDistance),
    computeSignedPadCaging(y - scene.rightPad.y, radius, maxPadDistance),
  );
}

/** The mean of the signed caging and gripping terms. */
export function computeSignedGraspReward(scene: Scene, radius: number, xzTolerance: number): number {
  return averageCagingAndGripping(
    scene,
    hamacherProduct(computeSignedCaging(scene, radius), computeXzCaging(scene, scene.object, xzTolerance)),
  );
}

/** The mean of signed caging and of pads within `padTolerance` of the object. It ignores the command. */
export function computePadContactReward(
  scene: Scene,
  radius: number,
  padTolerance: number,
  xzTolerance: number,
): number {
  const caging = hamacherProduct(
    computeSignedCaging(scene, radius),
    computeXzCaging(scene, scene.object, xzTolerance),
  );
  return (caging + (caging > 0.95 ? computeSignedCaging(scene, radius, radius + padTolerance) : 0)) / 2;
}

/** The fingertips are within `radius` of the object, and the gripper is not fully closed. */
export function isNearObject(scene: Scene, radius: number): boolean {
  return scene.tcpDistance < radius && scene.gripperOpening > 0;
}

export function isLifted(scene: Scene, height: number): boolean {
  return scene.object.z - height > scene.objectStart.z;
}

/** Both pads press on the object's geom. Evaluate this last: it computes the contact forces. */
export function isPinched(scene: Scene, geom = 'objGeom'): boolean {
  return scene.gripperOpening > 0 && scene.isPressedByPads(geom);
}

/** Sets the goal distance and the in-place reward, which is 1 within `radius`. */
export function evaluateGoalDistance(
  scene: Scene,
  result: StepEvaluation,
  radius: number,
  goal = scene.goal,
): void {
  result.goalDistance = scene.object.distanceTo(goal);
  result.inPlaceReward = longTailTolerance(result.goalDistance, radius, scene.objectStart.distanceTo(goal));
}

/** The Hamacher product of the grasp and in-place rewards, plus `1 + bonus` if `isGrasped`. */
export function computeTransportReward(
  scene: Scene,
  result: StepEvaluation,
  isGrasped: boolean,
  bonus = 5 * result.inPlaceReward,
): number {
  const reward = scene.math.hamacherProduct(result.graspReward, result.inPlaceReward);
  return isGrasped ? scene.math.add(reward, 1 + bonus) : reward;
}

/** Adds the bonus for a grasped object: `waypointReward` before the wall, the in-place reward after it. */
export function computeWallReward(scene: Scene, result: StepEvaluation, waypointReward: number): number {
  const { add } = scene.math;
  const graspedReward = add(result.reward, 1);
  return scene.object.y > 0.75
    ? add(add(graspedReward, 4), 3 * result.inPlaceReward)
    : add(graspedReward, 4 * waypointReward);
}
