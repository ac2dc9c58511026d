// Pick a free object up and carry it to a goal.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import {
  type CagingBounds,
  computeDenseGraspReward,
  computeSignedGraspReward,
  computeSparseGraspReward,
  computeTransportReward,
  computeWallReward,
  evaluateGoalDistance,
  isLifted,
  isNearObject,
  isPinched,
} from '../grasping.js';
import {
  applyUntilLifted,
  applyWhen,
  CLOSE,
  closeWhenNear,
  descendToGraspPoint,
  hoverAbove,
  moveAlong,
  moveToGoal,
  moveToHeight,
  OPEN,
  ORIGIN,
} from '../motion.js';
import { HOME_CENTER, placeObjectAndGoal, setObjectPosition, toFloat32, UNUSED } from '../placement.js';
import type { Scene } from '../scene.js';
import {
  clearanceTolerance,
  computeFunnelHeight,
  hamacherProduct,
  longTailTolerance,
  MAX_REWARD,
} from '../shaping.js';
import { observeBody, observeGeom, PUCK } from '../tracking.js';
import { clamp, isBetween, vec } from '../vec.js';

function evaluateSuccess(scene: Scene, result: StepEvaluation): void {
  if (result.goalDistance < 0.05) result.reward = MAX_REWARD;
  result.success = result.goalDistance <= 0.07;
  result.nearObject = scene.tcpDistance <= 0.03;
}

const pickPlace: TaskDefinition = {
  model: 'pick_place_v3',
  homePosition: HOME_CENTER,
  objects: [PUCK],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.6, 0.7], z: 0.02 },
    second: { x: [-0.1, 0.1], y: [0.8, 0.9], z: [0.05, 0.3] },
    minDistance: 0.15,
  },
  applyLayout: placeObjectAndGoal,
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    result.graspReward = computeSignedGraspReward(scene, 0.015, 0.005);
    result.reward = computeTransportReward(scene, result, isNearObject(scene, 0.02) && isLifted(scene, 0.01));
    result.graspSuccess = isLifted(scene, 0.02) && isPinched(scene);
    evaluateSuccess(scene, result);
  },
  expert: {
    gain: 10,
    graspPoint: [-0.005, 0, 0],
    waypoints: [
      hoverAbove(0.02, 0.1),
      applyUntilLifted(0.04, descendToGraspPoint(0.05, 0.03)),
      applyWhen((scene) => scene.gripperOpening > 0.73, moveAlong(0, 0, 0)), // wait for the fingers to close
      moveToGoal,
    ],
    gripperCommand: (scene) => (scene.hand.distanceTo(scene.object) < 0.07 ? CLOSE : 0),
  },
};

const WALL_CAGING: CagingBounds = { minPadDistance: 0.015, maxPadDistance: 0.05, xzTolerance: 0.005 };

function isAtWallBelow(z: number): (scene: Scene) => boolean {
  return ({ hand }) => isBetween(hand.x, -0.15, 0.35) && isBetween(hand.y, 0.6, 0.8) && hand.z < z;
}

const pickPlaceWall: TaskDefinition = {
  model: 'pick_place_wall_v3',
  homePosition: HOME_CENTER,
  objects: [observeGeom('objGeom')],
  sampling: {
    first: { x: [-0.05, 0.05], y: [0.6, 0.65], z: 0.015 },
    second: { x: [-0.05, 0.05], y: [0.85, 0.9], z: [0.05, 0.3] },
    minDistance: 0.15,
  },
  applyLayout: placeObjectAndGoal,
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    const wallTop = vec(scene.goal.x, 0.77, 0.25);
    const waypointReward = longTailTolerance(
      scene.object.distanceTo(wallTop, 1, 1, 3),
      0.05,
      scene.objectStart.distanceTo(wallTop, 1, 1, 3),
    );
    result.graspReward = computeSparseGraspReward(scene, WALL_CAGING);
    result.reward = scene.math.hamacherProduct(result.graspReward, waypointReward);
    if (isNearObject(scene, 0.02) && isLifted(scene, 0.015))
      result.reward = computeWallReward(scene, result, waypointReward);
    result.graspSuccess = isLifted(scene, 0.02) && isPinched(scene);
    evaluateSuccess(scene, result);
  },
  expert: {
    gain: 10,
    graspPoint: [-0.005, 0, 0],
    waypoints: [
      hoverAbove(0.015, 0.1),
      applyUntilLifted(0.03, descendToGraspPoint(0.04, 0.03)),
      applyWhen(isAtWallBelow(0.25), moveAlong(0, 0, 1)),
      applyWhen(isAtWallBelow(0.35), (scene) => scene.goal.withZ(scene.hand.z)),
      moveToHeight(0.01, (scene) => scene.goal.z),
      moveToGoal,
    ],
    gripperCommand: closeWhenNear({
      xy: 0.015,
      z: 0.1,
      farCommand: 0,
      nearCommand: 0.9,
      objectOffset: ORIGIN,
    }),
  },
};

const HOLE_CAGING: CagingBounds = {
  minPadDistance: 0.015,
  maxPadDistance: 0.02,
  xzTolerance: 0.03,
  fullCommand: 0.1,
};

const pickOutOfHole: TaskDefinition = {
  model: 'pick_out_of_hole',
  homePosition: HOME_CENTER,
  targetLow: [-0.5, 0.4, -0.05],
  objects: [observeBody('obj')],
  sampling: {
    first: { x: 0, y: 0.75, z: 0.02 },
    second: { x: [-0.1, 0.1], y: [0.5, 0.6], z: [0.15, 0.3] },
    minDistance: 0.15,
  },
  applyLayout: placeObjectAndGoal,
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.02);
    const clearanceReward = clearanceTolerance(
      scene.tcp,
      computeFunnelHeight(scene.tcp.distanceToXY(scene.objectStart), 0.03, 0.15),
      0.02,
    );
    result.graspReward = computeDenseGraspReward(scene, HOLE_CAGING);
    result.graspSuccess = scene.tcpDistance < 0.04 && isLifted(scene, 0.02) && scene.gripperOpening >= 0.33;
    result.reward = computeTransportReward(
      scene,
      result,
      result.graspSuccess,
      5 * hamacherProduct(result.inPlaceReward, clearanceReward),
    );
    evaluateSuccess(scene, result);
  },
  expert: {
    gain: 25,
    graspPoint: [0, 0, 0.02],
    waypoints: [
      hoverAbove(0.02, 0.15),
      descendToGraspPoint(0.01),
      moveToHeight(0.04, (scene) => scene.goal.z),
      moveToGoal,
    ],
    gripperCommand: closeWhenNear({ xy: 0.02, z: 0.15, farCommand: 0, nearCommand: 0.1 }),
  },
};

const BIN_CAGING: CagingBounds = {
  minPadDistance: 0.015,
  maxPadDistance: 0.05,
  xzTolerance: 0.01,
  fullCommand: 0.7,
};
const getTargetBinPosition = () => vec(0.12, 0.7, 0.02);

const binPicking: TaskDefinition = {
  model: 'bin_picking',
  homePosition: HOME_CENTER,
  targetLow: [-0.5, 0.4, 0.07],
  objects: [observeBody('obj')],
  sampling: { first: { x: [-0.21, -0.03], y: [0.65, 0.75], z: 0.02 }, second: UNUSED },
  applyLayout(scene, cube) {
    scene.objectStart.copy(cube.withZ(scene.getObjectPosition().z));
    setObjectPosition(scene, scene.objectStart);
    scene.goal.copy(scene.getBodyPosition('bin_goal'));
    scene.referenceDistance = Number.NaN;
  },
  evaluate(scene, result) {
    result.goalDistance = scene.object.distanceTo(scene.goal);
    if (Number.isNaN(scene.referenceDistance)) scene.referenceDistance = result.goalDistance; // measured after the first step
    result.inPlaceReward = longTailTolerance(result.goalDistance, 0.05, scene.referenceDistance);
    const minHeight = Math.min(
      computeFunnelHeight(scene.hand.distanceToXY(scene.objectStart), 0.03, 0.2),
      computeFunnelHeight(scene.hand.distanceToXY(scene.goal), 0.03, 0.2),
    );
    result.graspReward = computeDenseGraspReward(scene, BIN_CAGING);
    result.nearObject = scene.object.distanceTo(scene.hand) < 0.04;
    result.graspSuccess = result.nearObject && isLifted(scene, 0.02) && scene.gripperOpening >= 0.43;
    const bonus = 5 * hamacherProduct(clearanceTolerance(scene.hand, minHeight, 0.05), result.inPlaceReward);
    result.reward =
      result.goalDistance < 0.05
        ? MAX_REWARD
        : computeTransportReward(scene, result, result.graspSuccess, bonus);
    result.success = result.goalDistance <= 0.05;
  },
  expert: {
    gain: 25,
    // The fingers open along y, and must stay clear of the bin's walls.
    graspPoint: ({ object }) => vec(object.x, clamp(object.y, 0.675, 0.725), object.z + 0.03),
    waypoints: [
      hoverAbove(0.02, 0.15),
      descendToGraspPoint(0.01),
      applyWhen((scene) => scene.hand.distanceToXY(getTargetBinPosition()) <= 0.02, getTargetBinPosition),
      applyWhen((scene) => scene.hand.z < 0.15, moveAlong(0, 0, 0.1)),
      () => getTargetBinPosition().withZ(0.18),
    ],
    gripperCommand: closeWhenNear({ xy: 0.02, z: 0.02, farCommand: OPEN, nearCommand: 0.6 }),
  },
};

const SHELF_CAGING: CagingBounds = { minPadDistance: 0.02, maxPadDistance: 0.05, xzTolerance: 0.01 };

/** The penalty on the in-place reward for moving under the shelf, from 0 to 1. */
function computeShelfPenalty({ object, goal }: Scene): number {
  const front = goal.y - 0.15;
  if (object.z <= 0 || object.z >= 0.24 || Math.abs(object.x - goal.x) >= 0.15 || object.y <= front) return 0;
  return object.y > goal.y ? 1 : hamacherProduct((object.y - front) / 0.15, (0.24 - object.z) / 0.24);
}

const shelfPlace: TaskDefinition = {
  model: 'shelf_placing',
  homePosition: toFloat32(HOME_CENTER),
  objects: [PUCK],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.5, 0.6], z: [0.019, 0.021] },
    second: { x: [-0.1, 0.1], y: [0.8, 0.9], z: [0.299, 0.301] },
    minDistance: 0.1,
  },
  applyLayout(scene, block, goal) {
    scene.objectStart.copy(block.withZ(scene.getObjectPosition().z));
    scene.moveBody('shelf', goal.translate(0, 0, -0.3));
    setObjectPosition(scene, scene.objectStart);
    scene.goal.copy(scene.getSitePosition('goal'));
  },
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    result.graspReward = computeSparseGraspReward(scene, SHELF_CAGING);
    const progress = Math.max(result.inPlaceReward - computeShelfPenalty(scene), 0);
    result.reward = computeTransportReward(
      scene,
      result,
      isNearObject(scene, 0.025) && isLifted(scene, 0.01),
      5 * progress,
    );
    result.inPlaceReward = progress;
    result.graspSuccess = isLifted(scene, 0.02) && isPinched(scene);
    evaluateSuccess(scene, result);
  },
  expert: {
    gain: 25,
    graspPoint: [-0.005, 0, 0.015],
    waypoints: [
      hoverAbove(0.04, 0.3),
      descendToGraspPoint(0.04),
      ({ hand, goal }) => (Math.abs(hand.x - goal.x) > 0.02 ? vec(goal.x, hand.y, 0.3) : undefined),
      applyWhen((scene) => scene.hand.z < 0.3, moveAlong(0, 0, 0.3)),
      moveAlong(0, 0.05, 0),
    ],
    gripperCommand: closeWhenNear({
      xy: 0.04,
      z: 0.15,
      farCommand: OPEN,
      nearCommand: 0.7,
      objectOffset: ORIGIN,
    }),
  },
};

const BALL_CAGING: CagingBounds = { minPadDistance: 0.025, maxPadDistance: 0.06, xzTolerance: 0.005 };
const RELEASE_HEIGHT = 0.35;

const basketball: TaskDefinition = {
  model: 'basketball',
  homePosition: toFloat32(HOME_CENTER),
  objects: [observeBody('bsktball')],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.6, 0.7], z: [0.0299, 0.0301] },
    second: { x: [-0.1, 0.1], y: [0.85, 0.9 + 1e-7], z: 0 },
    minDistance: 0.15,
  },
  applyLayout(scene, ball, hoopPosition) {
    scene.objectStart.copy(ball.withZ(Math.fround(0.03)));
    scene.moveBody('basket_goal', hoopPosition);
    setObjectPosition(scene, scene.objectStart);
    scene.goal.copy(scene.getSitePosition('goal'));
  },
  evaluate(scene, result) {
    const overHoop = scene.goal.withZ(0.3);
    result.goalDistance = scene.object.distanceTo(overHoop, 1, 1, 2);
    result.inPlaceReward = longTailTolerance(
      result.goalDistance,
      0.08,
      scene.objectStart.distanceTo(overHoop, 1, 1, 2),
    );
    const isGrasped = isNearObject(scene, 0.035) && isLifted(scene, 0.01);
    result.graspReward = isGrasped ? 1 : computeDenseGraspReward(scene, BALL_CAGING);
    result.reward =
      result.goalDistance < 0.08 ? MAX_REWARD : computeTransportReward(scene, result, isGrasped);
    result.success = result.goalDistance <= 0.08;
    result.nearObject = scene.tcpDistance <= 0.05;
    result.graspSuccess = scene.gripperOpening > 0 && isLifted(scene, 0.03);
  },
  expert: {
    gain: 25,
    graspPoint: [0, 0, 0.01],
    waypoints: [
      hoverAbove(0.04, 0.3),
      descendToGraspPoint(0.025),
      applyWhen(
        (_, ball) => Math.abs(ball.z - RELEASE_HEIGHT) > 0.025,
        (scene) => scene.hand.withZ(RELEASE_HEIGHT),
      ),
      (scene) => vec(scene.goal.x, 0.875, RELEASE_HEIGHT),
    ],
    gripperCommand: closeWhenNear({
      xy: 0.04,
      z: 0.15,
      farCommand: OPEN,
      nearCommand: 0.6,
      objectOffset: ORIGIN,
    }),
  },
};

export const pickTasks: TaskGroup = {
  'pick-place': pickPlace,
  'pick-place-wall': pickPlaceWall,
  'pick-out-of-hole': pickOutOfHole,
  'bin-picking': binPicking,
  'shelf-place': shelfPlace,
  basketball,
};
