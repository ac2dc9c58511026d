// Move a free object over the table to a goal.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import {
  type CagingBounds,
  computeDenseGraspReward,
  computePadContactReward,
  computeTransportReward,
  computeWallReward,
  evaluateGoalDistance,
  isLifted,
  isNearObject,
  isPinched,
} from '../grasping.js';
import {
  applyWhen,
  CLOSE,
  closeWhenNear,
  descendToGraspPoint,
  hoverAbove,
  moveAlong,
  moveToGoal,
  moveToGraspPoint,
  OPEN,
  ORIGIN,
  type WaypointRule,
} from '../motion.js';
import { HOME_CENTER, placeObjectAndGoal, type Region, toFloat32, UNUSED } from '../placement.js';
import type { Scene } from '../scene.js';
import { hamacherProduct, longTailTolerance, MAX_REWARD } from '../shaping.js';
import { createPositionReader, createXyzwReader, observeBody, observeGeom, PUCK } from '../tracking.js';
import { clamp, isBetween, type Triple, type Vec, vec } from '../vec.js';

const TABLE_CENTER: Region = { x: [-0.1, 0.1], y: [0.6, 0.7], z: 0.02 };
const PUCK_CAGING: CagingBounds = { minPadDistance: 0.015, maxPadDistance: 0.05, xzTolerance: 0.005 };

/** The object and its goal both use the object's settled height. */
function placeOnTable(scene: Scene, object: Vec, goal: Vec): void {
  const { z } = scene.getObjectPosition();
  placeObjectAndGoal(scene, object.withZ(z), goal.withZ(z));
}

function evaluateSuccess(scene: Scene, result: StepEvaluation, successRadius: number): void {
  result.success = result.goalDistance <= successRadius;
  result.nearObject = scene.tcpDistance <= 0.03;
  result.graspSuccess = isLifted(scene, 0.02) && isPinched(scene);
}

const push: TaskDefinition = {
  model: 'push_v3',
  homePosition: HOME_CENTER,
  objects: [PUCK],
  sampling: {
    first: TABLE_CENTER,
    second: { x: [-0.1, 0.1], y: [0.8, 0.9], z: [0.01, 0.02] },
    minDistance: 0.15,
  },
  applyLayout: placeOnTable,
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    result.graspReward = computeDenseGraspReward(scene, PUCK_CAGING);
    result.reward = 2 * result.graspReward;
    const { add } = scene.math;
    if (isNearObject(scene, 0.02))
      result.reward = add(result.reward, add(add(1, result.reward), 5 * result.inPlaceReward));
    if (result.goalDistance < 0.05) result.reward = MAX_REWARD;
    evaluateSuccess(scene, result, 0.05);
  },
  expert: {
    gain: 10,
    graspPoint: [-0.005, 0, 0],
    waypoints: [hoverAbove(0.02, 0.2), descendToGraspPoint(0.04, 0.03), moveToGoal],
    gripperCommand: closeWhenNear({
      xy: 0.02,
      z: 0.1,
      farCommand: 0,
      nearCommand: 0.6,
      objectOffset: ORIGIN,
    }),
  },
};

const pushWall: TaskDefinition = {
  model: 'push_wall_v3',
  homePosition: HOME_CENTER,
  objects: [observeGeom('objGeom')],
  sampling: {
    first: { x: [-0.05, 0.05], y: [0.6, 0.65], z: 0.015 },
    second: { x: [-0.05, 0.05], y: [0.85, 0.9], z: [0.01, 0.02] },
    minDistance: 0.15,
  },
  applyLayout(scene, object, goal) {
    placeOnTable(scene, object, goal);
    scene.updateKinematics(); // only this task shows its marker in the first frame
  },
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    result.graspReward = computeDenseGraspReward(scene, PUCK_CAGING);
    result.reward = 2 * result.graspReward;
    if (isNearObject(scene, 0.02)) {
      const wallEnd = vec(-0.05, 0.77, scene.object.z);
      result.reward = computeWallReward(
        scene,
        result,
        longTailTolerance(
          scene.object.distanceTo(wallEnd, 3, 1, 1),
          0.05,
          scene.objectStart.distanceTo(wallEnd, 3, 1, 1),
        ),
      );
    }
    if (result.goalDistance < 0.05) result.reward = MAX_REWARD;
    evaluateSuccess(scene, result, 0.07);
  },
  expert: {
    ...push.expert,
    waypoints: [
      hoverAbove(0.02, 0.2),
      descendToGraspPoint(0.04, 0.03),
      applyWhen((_, { x, y }) => isBetween(x, -0.1, 0.3) && isBetween(y, 0.65, 0.75), moveAlong(-1, 0, 0)),
      applyWhen(
        (_, { x, y }) => (Math.abs(x + 0.05) < 0.1 || Math.abs(x - 0.25) < 0.1) && isBetween(y, 0.695, 0.755),
        moveAlong(0, 1, 0),
      ),
      moveToGoal,
    ],
  },
};

const pushBack: TaskDefinition = {
  model: 'push_back_v3',
  homePosition: toFloat32(HOME_CENTER),
  objects: [observeGeom('objGeom')],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.8, 0.85], z: 0.02 },
    second: { x: [-0.1, 0.1], y: [0.6, 0.7], z: [0.0199, 0.0201] },
    minDistance: 0.15,
  },
  applyLayout: placeOnTable,
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    result.graspReward = computePadContactReward(scene, 0.007, 0.003, 0.01);
    const isMovingToGoal =
      isNearObject(scene, 0.01) &&
      scene.gripperOpening < 0.55 &&
      scene.objectStart.distanceTo(scene.goal) - result.goalDistance > 0.01;
    result.reward =
      result.goalDistance < 0.05 ? MAX_REWARD : computeTransportReward(scene, result, isMovingToGoal);
    evaluateSuccess(scene, result, 0.07);
  },
  expert: {
    gain: 10,
    waypoints: [
      hoverAbove(0.04, 0.3),
      descendToGraspPoint(0.055),
      (scene) => scene.goal.translate(0, 0, scene.hand.z),
    ],
    gripperCommand: closeWhenNear({ xy: 0.04, z: 0.05, farCommand: 0, nearCommand: 0.9 }),
  },
};

/** Moves to the side of the ball opposite the goal, passing over the ball if it blocks the path. */
const moveBehindBall: WaypointRule = (scene, ball) => {
  const lateralOffset = ball.x - scene.goal.x;
  const side =
    Math.abs(lateralOffset) > 0.05
      ? ball.translate(Math.sign(lateralOffset) * 0.03, 0, 0)
      : ball.translate(0, -0.03, 0);
  const waypoint = side.withZ(scene.hand.distanceToXY(ball) < 0.02 ? 0.1 : 0.03);
  return scene.hand.distanceTo(waypoint) > 0.01 ? waypoint : undefined;
};

const soccer: TaskDefinition = {
  model: 'soccer',
  homePosition: HOME_CENTER,
  objects: [
    {
      position: createPositionReader('body', 'soccer_ball'),
      orientation: createXyzwReader('body', 'soccer_ball'),
    },
  ],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.6, 0.7], z: 0.03 },
    second: { x: [-0.1, 0.1], y: [0.8, 0.9], z: 0 },
    minDistance: 0.15,
  },
  applyLayout(scene, ball, goal) {
    scene.moveBody('goal_whole', goal);
    placeObjectAndGoal(scene, ball, goal);
  },
  evaluate(scene, result) {
    const { object: ball, goal } = scene;
    const weightedDistance = ball.distanceTo(goal, 3, 1, 1);
    result.inPlaceReward = longTailTolerance(
      weightedDistance,
      0.07,
      ball.distanceTo(scene.objectStart, 3, 1, 1),
    );
    const goalLine = goal.y - 0.1;
    if (ball.y > goalLine && Math.abs(ball.x - goal.x) > 0.1) {
      result.inPlaceReward = clamp(result.inPlaceReward - (2 * (ball.y - goalLine)) / (1 - goalLine), 0, 1);
    }
    result.graspReward = computePadContactReward(scene, 0.013, 0.01, 0.005);
    result.reward =
      weightedDistance < 0.07 ? MAX_REWARD : 3 * result.graspReward + 6.5 * result.inPlaceReward;
    result.goalDistance = ball.distanceTo(goal);
    evaluateSuccess(scene, result, 0.07);
  },
  expert: {
    gain: 25,
    graspPoint: [0, 0, 0.03],
    waypoints: [moveBehindBall, moveToGraspPoint],
    gripperCommand: CLOSE,
  },
};

function evaluateSweep(scene: Scene, result: StepEvaluation, goal: Vec, graspReward: number): void {
  evaluateGoalDistance(scene, result, 0.05, goal);
  result.graspReward = graspReward;
  result.reward =
    result.goalDistance < 0.05
      ? MAX_REWARD
      : 2 * graspReward + 6 * hamacherProduct(graspReward, result.inPlaceReward);
  result.success = result.goalDistance <= 0.05;
  result.nearObject = scene.tcpDistance <= 0.03;
  result.graspSuccess = isPinched(scene);
}

const computeSweepCommand = closeWhenNear({
  xy: 0.04,
  z: 0.15,
  farCommand: OPEN,
  nearCommand: 0.7,
  objectOffset: ORIGIN,
});
const isFarFromEdge = (scene: Scene) => scene.hand.x < 0.2;

const sweep: TaskDefinition = {
  model: 'sweep_v3',
  homePosition: HOME_CENTER,
  objects: [observeBody('obj')],
  sampling: { first: TABLE_CENTER },
  applyLayout: (scene, block) => placeObjectAndGoal(scene, block, vec(0.5, block.y, 0.01)),
  evaluate: (scene, result) =>
    evaluateSweep(scene, result, scene.goal, computePadContactReward(scene, 0.02, 0.01, 0.005)),
  expert: {
    gain: 25,
    graspPoint: [0, 0, 0.015],
    waypoints: [
      applyWhen(isFarFromEdge, hoverAbove(0.04, 0.3)),
      applyWhen(isFarFromEdge, descendToGraspPoint(0.04)),
      (scene) => scene.goal.translate(0, 0, 0.1),
    ],
    gripperCommand: (scene, graspPoint) =>
      scene.object.x < 0.4 ? computeSweepCommand(scene, graspPoint) : OPEN,
  },
};

const HOLE: Triple = [0, 0.84, 0.02];

const sweepInto: TaskDefinition = {
  model: 'table_with_hole',
  homePosition: HOME_CENTER,
  objects: [PUCK],
  sampling: { first: TABLE_CENTER, second: UNUSED, minDistance: 0.15, referencePoint: HOLE },
  applyLayout: (scene, block) =>
    placeObjectAndGoal(scene, block.withZ(scene.getObjectPosition().z), vec(...HOLE)),
  evaluate: (scene, result) =>
    evaluateSweep(
      scene,
      result,
      scene.goal.withZ(scene.object.z),
      computePadContactReward(scene, 0.02, 0.005, 0.01),
    ),
  expert: {
    gain: 25,
    graspPoint: [-0.005, 0, 0.01],
    waypoints: [hoverAbove(0.04, 0.3), descendToGraspPoint(0.04), moveToGoal],
    gripperCommand: computeSweepCommand,
  },
};

const handInsert: TaskDefinition = {
  model: 'table_with_hole',
  homePosition: toFloat32(HOME_CENTER),
  targetLow: [-0.5, 0.4, -0.15],
  objects: [observeBody('obj')],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.6, 0.7], z: 0.05 },
    second: { x: [-0.04, 0.04], y: [0.8, 0.88], z: [-0.0201, -0.0199] },
    minDistance: 0.15,
  },
  applyLayout: placeObjectAndGoal,
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    result.graspReward = computeDenseGraspReward(scene, PUCK_CAGING);
    result.reward =
      result.goalDistance < 0.05
        ? MAX_REWARD
        : computeTransportReward(scene, result, isNearObject(scene, 0.02), 7 * result.inPlaceReward);
    evaluateSuccess(scene, result, 0.05);
  },
  expert: {
    gain: 10,
    waypoints: [
      hoverAbove(0.02, 0.1),
      descendToGraspPoint(0.05, 0.03),
      ({ hand, goal }) => (hand.distanceToXY(goal) > 0.04 ? goal.withZ(hand.z) : goal),
    ],
    gripperCommand: closeWhenNear({ xy: 0.02, z: 0.1, farCommand: 0, nearCommand: 0.65 }),
  },
};

export const pushTasks: TaskGroup = {
  push,
  'push-wall': pushWall,
  'push-back': pushBack,
  soccer,
  sweep,
  'sweep-into': sweepInto,
  'hand-insert': handInsert,
};
