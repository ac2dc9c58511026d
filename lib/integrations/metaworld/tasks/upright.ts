// A wrench, a hammer and a lid: each is carried by its handle, and is rewarded only while level.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import {
  type CagingBounds,
  computeClosingFraction,
  computeDenseGraspReward,
  computeReachGraspReward,
} from '../grasping.js';
import {
  applyUntilLifted,
  applyWhen,
  CLOSE,
  closeWhenNear,
  descendToGraspPoint,
  hoverAbove,
  hoverAtHeight,
  moveAlong,
  moveToHeight,
} from '../motion.js';
import { HOME_BACK, HOME_CENTER, setGoal, setObjectPosition, toFloat32 } from '../placement.js';
import type { Scene } from '../scene.js';
import {
  clearanceTolerance,
  computeFunnelHeight,
  hamacherProduct,
  longTailTolerance,
  MAX_REWARD,
} from '../shaping.js';
import { createPositionReader, createWxyzReader, observeBody } from '../tracking.js';
import { type Vec, vec } from '../vec.js';

const HANDLE_CAGING: CagingBounds = { minPadDistance: 0.015, maxPadDistance: 0.02, xzTolerance: 0.01 };
/** Quaternions, wxyz, as the original rounds them. */
const IDENTITY_QUATERNION = [1, 0, 0, 0];
// biome-ignore lint/suspicious/noApproximativeNumericConstant: the exact value would change rewards
const QUARTER_TURN_QUATERNION = [0.707, 0, 0, 0.707];

/** 1 at `targetQuaternion`, and 0 from `margin` away. */
function computeOrientationReward(scene: Scene, targetQuaternion: readonly number[], margin: number): number {
  let squaredError = 0;
  for (let component = 0; component < 4; component++)
    squaredError += (scene.getObjectQuaternionComponent(component) - targetQuaternion[component]) ** 2;
  return Math.max(1 - Math.sqrt(squaredError) / margin, 0);
}

/** The handle lies along x, and may be grasped within `halfLength` of its center. */
function getHandlePoint({ object, hand }: Scene, halfLength: number): Vec {
  return Math.abs(object.x - hand.x) < halfLength ? object.withX(hand.x) : object;
}

function computeLiftReward(isRaised: boolean, distance: number, margin: number): number {
  return (isRaised ? 0.1 : 0) + 0.9 * longTailTolerance(distance, 0.02, margin);
}

/** Combines the grasp and in-place rewards. */
function evaluateTool(scene: Scene, result: StepEvaluation, targetQuaternion: readonly number[]): void {
  result.nearObject = computeOrientationReward(scene, targetQuaternion, 0.4);
  result.graspSuccess = result.graspReward >= 0.5;
  result.reward = scene.math.multiply(
    scene.math.add(2 * result.graspReward, 6 * result.inPlaceReward),
    result.nearObject,
  );
}

const getPointAbovePeg = (scene: Scene) => scene.goal.translate(0.12, 0, 0.14);

const assembly: TaskDefinition = {
  model: 'assembly_peg',
  homePosition: toFloat32(HOME_CENTER),
  objects: [
    { position: createPositionReader('site', 'RoundNut-8'), orientation: createWxyzReader('RoundNut') },
  ],
  sampling: {
    first: { x: 0, y: 0.6, z: 0.02 },
    second: { x: [-0.1, 0.1], y: [0.75, 0.85], z: 0.1 },
    minDistance: 0.1,
  },
  applyLayout(scene, wrench, pegTop) {
    scene.objectStart.copy(wrench);
    setObjectPosition(scene, wrench);
    scene.moveBody('peg', pegTop.translate(0, 0, -0.05));
    setGoal(scene, pegTop, 'pegTop');
  },
  evaluate(scene, result) {
    const ring = scene.getSitePosition('RoundNut');
    const radialDistance = ring.distanceToXY(scene.goal);
    result.success = radialDistance < 0.02 && ring.z < scene.goal.z;
    const neckRadius = result.success ? 0.02 : 0.01;
    const funnelPoint = scene.goal.withZ(computeFunnelHeight(radialDistance, neckRadius, 0.2));
    result.inPlaceReward = computeLiftReward(
      ring.z > 0.02 || radialDistance < neckRadius,
      ring.distanceTo(funnelPoint, 1, 1, 3),
      0.4,
    );
    result.graspReward = computeReachGraspReward(scene, HANDLE_CAGING, 0.01, getHandlePoint(scene, 0.01));
    evaluateTool(scene, result, QUARTER_TURN_QUATERNION);
    if (result.success) result.reward = MAX_REWARD;
  },
  expert: {
    gain: 10,
    graspPoint: [-0.02, 0, 0],
    waypoints: [
      hoverAbove(0.02, 0.1),
      applyWhen(
        (scene) => scene.hand.distanceToXY(getPointAbovePeg(scene)) <= 0.02,
        (scene) => getPointAbovePeg(scene).translate(0, 0, -0.2),
      ),
      descendToGraspPoint(0.05, 0.03),
      moveToHeight(0.04, (scene) => getPointAbovePeg(scene).z),
      getPointAbovePeg,
    ],
    gripperCommand: closeWhenNear({ xy: 0.02, z: 0.12, farCommand: 0, nearCommand: 0.6 }),
  },
};

const disassemble: TaskDefinition = {
  ...assembly,
  homePosition: toFloat32(HOME_BACK),
  settlesOnReset: true,
  // The second point only decides whether the sample is rejected.
  sampling: {
    first: { x: [0, 0.1], y: [0.6, 0.75], z: [0.025, 0.02501] },
    second: { x: [-0.1, 0.1], y: [0.6, 0.75], z: 0.17 },
    minDistance: 0.1,
  },
  applyLayout(scene, wrench) {
    scene.objectStart.copy(wrench);
    scene.goal.copy(wrench.translate(0, 0, 0.15));
    scene.moveBody('peg', wrench.translate(0, 0, 0.03));
    scene.moveSite('pegTop', wrench.translate(0, 0, 0.08));
    setObjectPosition(scene, wrench);
  },
  evaluate(scene, result) {
    const ring = scene.getSitePosition('RoundNut');
    result.inPlaceReward = computeLiftReward(
      ring.z > 0.02,
      ring.distanceTo(scene.goal.translate(0, 0, 0.1)),
      0.2,
    );
    result.graspReward = computeDenseGraspReward(scene, HANDLE_CAGING, getHandlePoint(scene, 0.01));
    evaluateTool(scene, result, QUARTER_TURN_QUATERNION);
    result.success = scene.object.z > scene.goal.z;
    if (result.success) result.reward = MAX_REWARD;
  },
  expert: {
    gain: 10,
    graspPoint: [-0.02, 0, 0.01],
    waypoints: [hoverAbove(0.02, 0.1), descendToGraspPoint(0.03), moveAlong(0, 0, 0.1)],
    gripperCommand: closeWhenNear({ xy: 0.02, z: 0.07, farCommand: 0, nearCommand: 0.8 }),
  },
};

/** The nail's slide follows the hammer's free joint. */
const NAIL_JOINT = 16;

const hammer: TaskDefinition = {
  model: 'hammer',
  homePosition: HOME_BACK,
  objects: [observeBody('hammer'), observeBody('nail_link')],
  sampling: { first: { x: [-0.1, 0.1], y: [0.4, 0.5], z: 0 } },
  applyLayout(scene, tool) {
    scene.moveBody('box', vec(0.24, 0.85, 0));
    scene.objectStart.copy(tool);
    setObjectPosition(scene, tool);
    scene.goal.copy(scene.getSitePosition('goal'));
  },
  evaluate(scene, result) {
    const head = scene.object.translate(0.16, 0.06, 0);
    result.inPlaceReward = computeLiftReward(head.z > 0.02, head.distanceTo(scene.goal), 0.2);
    result.graspReward = computeDenseGraspReward(scene, HANDLE_CAGING, getHandlePoint(scene, 0.07));
    evaluateTool(scene, result, IDENTITY_QUATERNION);
    result.success = scene.data.qpos[NAIL_JOINT] > 0.09;
    if (result.success && result.reward > 5) result.reward = MAX_REWARD;
  },
  expert: {
    gain: 10,
    graspPoint: [-0.04, 0, -0.01],
    waypoints: [
      hoverAbove(0.04, 0.1),
      applyUntilLifted(0.03, descendToGraspPoint(0.05, 0.03)),
      ({ hand }) => {
        const strikePoint = vec(0.24, 0.71, 0.11).translate(-0.19, 0, 0.05); // nail minus head offset
        return hand.distanceToXZ(strikePoint) > 0.02 ? strikePoint.withY(hand.y) : strikePoint;
      },
    ],
    gripperCommand: closeWhenNear({ xy: 0.04, z: 0.1, farCommand: 0, nearCommand: 0.8 }),
  },
};

const LID_HEIGHT = 0.15;

const boxClose: TaskDefinition = {
  model: 'box',
  homePosition: toFloat32(HOME_CENTER),
  settlesOnReset: true,
  objects: [observeBody('top_link')],
  sampling: {
    first: { x: [-0.05, 0.05], y: [0.5, 0.55], z: 0.02 },
    second: { x: [-0.1, 0.1], y: [0.7, 0.8], z: 0.133 },
    minDistance: 0.25,
  },
  applyLayout(scene, lid, rim) {
    scene.moveBody('boxbody', rim.withZ(scene.getBodyPosition('boxbody').z));
    scene.stepPhysics();
    setObjectPosition(scene, lid.withZ(Math.fround(0.02)));
    setGoal(scene, rim);
  },
  evaluate(scene, result) {
    const handle = scene.object.translate(0, 0, 0.02);
    const minHeight = computeFunnelHeight(scene.hand.distanceToXY(handle), 0.02, 0.4);
    result.nearObject = hamacherProduct(
      clearanceTolerance(scene.hand, minHeight, minHeight / 2),
      longTailTolerance(scene.hand.distanceTo(handle), 0.02, 0.5),
    );
    result.inPlaceReward =
      (handle.z > 0.04 ? 0.2 : 0) +
      0.8 * longTailTolerance(handle.distanceTo(scene.goal, 1, 1, 3), 0.05, 0.25);
    result.graspReward = computeClosingFraction(scene);
    result.graspSuccess = result.graspReward >= 0.5;
    result.success = scene.object.distanceTo(scene.goal) < 0.08;
    const reward = result.success
      ? MAX_REWARD
      : 2 * hamacherProduct(result.graspReward, result.nearObject) + 8 * result.inPlaceReward;
    result.reward = reward * computeOrientationReward(scene, QUARTER_TURN_QUATERNION, 0.2);
  },
  expert: {
    gain: 25,
    graspPoint: [0, 0, 0.02],
    waypoints: [
      hoverAtHeight(0.01, 0.2),
      descendToGraspPoint(0.05),
      moveToHeight(0.04, () => LID_HEIGHT),
      (scene) => scene.goal.withZ(LID_HEIGHT),
    ],
    gripperCommand: closeWhenNear({ xy: 0.01, z: 0.13, farCommand: 0.5, nearCommand: CLOSE }),
  },
};

export const toolTasks: TaskGroup = { assembly, disassemble, hammer, 'box-close': boxClose };
