// Pick up a stick, and push or pull a thermos with it. The thermos is `scene.secondObject`.
import type { TaskDefinition, TaskGroup } from '../definition.js';
import {
  type CagingBounds,
  computeDenseGraspReward,
  isLifted,
  isNearObject,
  isPinched,
} from '../grasping.js';
import {
  applyWhen,
  closeWhenNear,
  descendToGraspPoint,
  hoverAbove,
  OPEN,
  ORIGIN,
  type WaypointRule,
} from '../motion.js';
import { HOME_CENTER, setGoal, setObjectPosition } from '../placement.js';
import type { ObservedObject, Scene } from '../scene.js';
import { longTailTolerance, MAX_REWARD, progressTolerance } from '../shaping.js';
import { createPositionReader, createXyzwReader } from '../tracking.js';
import type { Triple, Vec } from '../vec.js';

const STICK: ObservedObject = {
  position: createPositionReader('body', 'stick'),
  orientation: createXyzwReader('body', 'stick'),
};
const STICK_HEIGHT = 0.02;
/** The thermos's two slide joints follow the stick's free joint. */
const THERMOS_JOINT = 16;

function placeStickAndThermos(scene: Scene, stick: Vec, thermosY: number): void {
  scene.data.qpos.set([0, thermosY], THERMOS_JOINT);
  // The original indexes qvel with the qpos address, which skips the first slide joint.
  scene.data.qvel.fill(0, THERMOS_JOINT);
  setObjectPosition(scene, stick);
}

/** Grasps the stick, aligns it with the thermos in y and then z, approaches, and moves to the goal. */
function createStickWaypoints(thermosOffset: Triple, goalOffset: Triple): WaypointRule[] {
  const getThermosPosition = (scene: Scene) => scene.secondObject.translateBy(thermosOffset);
  return [
    applyWhen(
      (scene, stick) => Math.abs(stick.x - getThermosPosition(scene).x) <= 0.04,
      (scene) => scene.goal.translateBy(goalOffset),
    ),
    hoverAbove(0.02, 0.1),
    descendToGraspPoint(0.02),
    applyWhen(
      (scene, stick) => Math.abs(stick.y - getThermosPosition(scene).y) > 0.02,
      (scene, stick) => stick.withY(getThermosPosition(scene).y),
    ),
    applyWhen(
      (scene, stick) => stick.distanceToZ(getThermosPosition(scene)) > 0.02,
      (scene, stick) => getThermosPosition(scene).withX(stick.x),
    ),
    getThermosPosition,
  ];
}

const gripperCommand = closeWhenNear({ xy: 0.02, z: 0.1, farCommand: OPEN, nearCommand: 0.7 });
const PUSH_CAGING: CagingBounds = { minPadDistance: 0.04, maxPadDistance: 0.05, xzTolerance: 0.01 };
const PULL_CAGING: CagingBounds = { minPadDistance: 0.014, maxPadDistance: 0.05, xzTolerance: 0.01 };

const stickPush: TaskDefinition = {
  model: 'stick_obj',
  homePosition: HOME_CENTER,
  objects: [STICK, { position: createPositionReader('site', 'insertion', [0, 0.09, 0]) }],
  sampling: {
    first: { x: [-0.08, -0.03], y: [0.58, 0.62], z: 0 },
    second: { x: [0.399, 0.401], y: [0.55, 0.6], z: 0 },
    minDistance: 0.1,
  },
  applyLayout(scene, stick, goal) {
    const { z } = scene.getSitePosition('insertion');
    scene.objectStart.copy(stick.withZ(STICK_HEIGHT));
    placeStickAndThermos(scene, scene.objectStart, 0);
    scene.referencePoint.copy(scene.getBodyPosition('object'));
    setGoal(scene, goal.withZ(z));
  },
  evaluate(scene, result) {
    const stick = scene.object.translate(0.015, 0, 0);
    const tcpDistance = stick.distanceTo(scene.tcp);
    result.goalDistance = scene.secondObject.distanceTo(scene.goal);
    result.inPlaceReward = progressTolerance(
      stick.distanceTo(scene.goal),
      0.12,
      scene.objectStart.distanceTo(scene.goal),
    );
    if (tcpDistance < 0.02 && scene.gripperOpening > 0 && isLifted(scene, 0.01)) {
      const thermosReward = progressTolerance(
        result.goalDistance,
        0.12,
        scene.referencePoint.distanceTo(scene.goal),
      );
      result.graspReward = 1;
      result.reward =
        result.goalDistance <= 0.12 ? MAX_REWARD : 2 + 5 * result.inPlaceReward + 3 * thermosReward;
    } else {
      result.reward = result.graspReward = computeDenseGraspReward(scene, PUSH_CAGING, stick);
    }
    result.nearObject = tcpDistance <= 0.03;
    result.graspSuccess = isLifted(scene, 0.01) && isPinched(scene);
    result.success = result.graspSuccess && result.goalDistance <= 0.12;
  },
  expert: {
    gain: 10,
    graspPoint: [0.015, 0, 0.03],
    waypoints: createStickWaypoints(ORIGIN, [0, 0, 0.132]),
    gripperCommand,
  },
};

function isStickInserted(scene: Scene): boolean {
  const tip = scene.getSitePosition('stick_end');
  return (
    tip.x >= scene.secondObject.x &&
    Math.abs(tip.y - scene.secondObject.y) <= 0.04 &&
    tip.distanceToZ(scene.secondObject) <= 0.06
  );
}

const stickPull: TaskDefinition = {
  model: 'stick_obj',
  homePosition: HOME_CENTER,
  targetLow: [-0.5, 0.35, 0.05],
  objects: [STICK, { position: createPositionReader('site', 'insertion') }],
  sampling: {
    first: { x: [-0.1, 0], y: [0.55, 0.65], z: 0 },
    second: { x: [0.35, 0.45], y: [0.45, 0.55], z: 0 },
    minDistance: 0.1,
  },
  applyLayout(scene, stick, goal) {
    // The references are swapped relative to stick-push: the original takes the caging margin from the thermos.
    scene.referencePoint.copy(stick.withZ(STICK_HEIGHT));
    placeStickAndThermos(scene, scene.referencePoint, 0.09);
    scene.objectStart.copy(scene.getBodyPosition('object'));
    setGoal(scene, goal.withZ(STICK_HEIGHT));
  },
  evaluate(scene, result) {
    const { object: stick, referencePoint: stickStart, goal } = scene;
    const thermos = scene.secondObject.translate(0.05, 0, 0);
    result.goalDistance = scene.secondObject.distanceTo(goal);
    result.inPlaceReward = longTailTolerance(
      stick.distanceTo(thermos, 1, 1, 2),
      0.05,
      stickStart.distanceTo(scene.objectStart.translate(0.05, 0, 0), 1, 1, 2),
    );
    const isGrasped = isNearObject(scene, 0.02) && stick.z - 0.01 > stickStart.z;
    const isInserted = isStickInserted(scene);
    result.graspReward = isGrasped ? 1 : computeDenseGraspReward(scene, PULL_CAGING);
    result.reward = scene.math.hamacherProduct(result.graspReward, result.inPlaceReward);
    result.success = isInserted && result.goalDistance <= 0.12;
    if (isGrasped && isInserted) {
      const stickReward = longTailTolerance(stick.distanceTo(goal), 0.05, stickStart.distanceTo(goal));
      const thermosReward = longTailTolerance(
        thermos.distanceTo(goal),
        0.05,
        scene.objectStart.distanceTo(goal),
      );
      result.reward = result.success ? MAX_REWARD : result.reward + 6 + 2 * stickReward + thermosReward;
    } else if (isGrasped) {
      result.reward += 1 + 5 * result.inPlaceReward;
    }
    result.nearObject = scene.tcpDistance <= 0.03;
    result.graspSuccess = isLifted(scene, 0.02) && isPinched(scene);
  },
  expert: {
    gain: 25,
    graspPoint: [-0.015, 0, 0.03],
    waypoints: createStickWaypoints([-0.015, 0, 0.03], [-0.05, 0, 0]),
    gripperCommand,
  },
};

export const stickTasks: TaskGroup = { 'stick-push': stickPush, 'stick-pull': stickPull };
