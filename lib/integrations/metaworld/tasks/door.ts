// A safe's door and its lock.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import { computeClosingFraction } from '../grasping.js';
import {
  applyWhen,
  CLOSE,
  descendToGraspPoint,
  hoverAbove,
  moveAlong,
  moveToGoal,
  moveToGraspPoint,
  moveToOffset,
  OPEN,
} from '../motion.js';
import { HOME_CENTER, OBJECT_JOINT, setGoal, setJointPosition, toFloat32 } from '../placement.js';
import type { Scene } from '../scene.js';
import {
  clearanceTolerance,
  computeFunnelHeight,
  gaussianTolerance,
  hamacherProduct,
  longTailTolerance,
  MAX_REWARD,
} from '../shaping.js';
import { createPositionReader, createWxyzReader, observeGeom } from '../tracking.js';
import { type Triple, type Vec, vec } from '../vec.js';

/** Rounded as in the original. */
const QUARTER_TURN = 1.5708;

function placeDoor(scene: Scene, safe: Vec, goal: Vec, angle: number): void {
  scene.objectStart.copy(safe);
  scene.moveBody('door', safe);
  setGoal(scene, goal);
  setJointPosition(scene, angle);
}

const doorOpen: TaskDefinition = {
  model: 'door_pull',
  homePosition: HOME_CENTER,
  objects: [observeGeom('handle')],
  sampling: { first: { x: [0, 0.1], y: [0.85, 0.95], z: 0.15 } },
  applyLayout: (scene, safe) => placeDoor(scene, safe, safe.translate(-0.3, -0.45, 0), 0),
  evaluate(scene, result) {
    const handle = scene.object.translate(-0.05, 0, 0);
    const minHeight = computeFunnelHeight(scene.hand.distanceToXY(handle), 0.12, 0.4);
    const handleReward = longTailTolerance(
      scene.hand.distanceTo(handle.translate(0.05, 0.03, -0.01)),
      0.06,
      0.5,
    );
    const doorAngle = -scene.data.qpos[OBJECT_JOINT];
    result.nearObject = hamacherProduct(
      clearanceTolerance(scene.hand, minHeight, minHeight / 2),
      handleReward,
    );
    result.graspReward = computeClosingFraction(scene);
    result.graspSuccess = result.graspReward >= 0.5;
    result.inPlaceReward =
      (doorAngle > Math.PI / 90 ? 0.2 : 0) +
      0.8 * longTailTolerance((2 * Math.PI) / 3 - doorAngle, 0.5, Math.PI / 3);
    result.success = Math.abs(scene.object.x - scene.goal.x) <= 0.08;
    result.reward = result.success
      ? MAX_REWARD
      : 2 * hamacherProduct(result.nearObject, result.graspReward) + 8 * result.inPlaceReward;
  },
  expert: {
    gain: 25,
    graspPoint: [-0.05, 0, 0],
    waypoints: [
      applyWhen(
        (scene, graspPoint) => scene.hand.distanceToXY(graspPoint) > 0.12,
        moveToOffset(0.06, 0.02, 0.2),
      ),
      applyWhen(
        (scene, graspPoint) => scene.hand.distanceToZ(graspPoint) > 0.04,
        moveToOffset(0.06, 0.02, 0),
      ),
      moveToGraspPoint,
    ],
    gripperCommand: CLOSE,
  },
};

const BESIDE_DOOR: Triple = toFloat32([-0.5, 0.6, 0.2]);

const doorClose: TaskDefinition = {
  ...doorOpen,
  homePosition: BESIDE_DOOR,
  applyLayout: (scene, safe) => placeDoor(scene, safe, safe.translate(0.2, -0.2, 0), -QUARTER_TURN),
  evaluate(scene, result) {
    result.goalDistance = scene.object.distanceTo(scene.goal);
    const closedReward = gaussianTolerance(
      result.goalDistance,
      0.05,
      scene.objectStart.distanceTo(scene.goal),
    );
    result.inPlaceReward = gaussianTolerance(
      scene.tcp.distanceTo(scene.goal),
      0.0125,
      vec(0, 0, 0).translateBy(BESIDE_DOOR).distanceTo(scene.object) + 0.1,
    );
    result.reward = result.goalDistance < 0.05 ? MAX_REWARD : 3 * result.inPlaceReward + 6 * closedReward;
    result.success = result.goalDistance <= 0.08;
    result.graspSuccess = result.graspReward = 1;
  },
  expert: {
    gain: 25,
    graspPoint: [0.05, 0.12, 0.1],
    waypoints: [
      // If the hand is on the opposite side of the door, move over the door.
      applyWhen(
        (scene, graspPoint) => scene.hand.x > graspPoint.x,
        ({ hand }, graspPoint) =>
          hand.z < graspPoint.z + 0.2
            ? hand.withZ(graspPoint.z + 0.25)
            : vec(graspPoint.x - 0.02, graspPoint.y, hand.z),
      ),
      applyWhen((scene, graspPoint) => scene.hand.distanceToZ(graspPoint) > 0.04, moveToOffset(-0.02, 0, 0)),
      moveToGoal,
    ],
    gripperCommand: CLOSE,
  },
};

function evaluateLock(
  scene: Scene,
  result: StepEvaluation,
  tcpDistance: number,
  remainingDistance: number,
): void {
  result.goalDistance = Math.abs(remainingDistance);
  result.inPlaceReward = longTailTolerance(result.goalDistance, 0.005, 0.1);
  result.success = result.goalDistance <= 0.02;
  result.nearObject = tcpDistance <= 0.05;
  result.graspSuccess = scene.gripperOpening > 0;
}

const doorLock: TaskDefinition = {
  model: 'door_lock',
  homePosition: toFloat32(HOME_CENTER),
  targetLow: [-0.5, 0.4, -0.15],
  settlesOnReset: true,
  objects: [
    { position: createPositionReader('site', 'lockStartLock'), orientation: createWxyzReader('door_link') },
  ],
  sampling: { first: { x: [-0.1, 0.1], y: [0.8, 0.85], z: 0.15 } },
  applyLayout(scene, safe) {
    scene.moveBody('door', safe);
    scene.stepPhysics();
    scene.goal.copy(scene.getBodyPosition('lock_link').translate(0, -0.04, -0.1));
  },
  evaluate(scene, result) {
    const tcpDistance = scene.object.distanceTo(scene.leftPad, 0.25, 1, 0.5);
    evaluateLock(scene, result, tcpDistance, scene.goal.z - scene.object.z);
    // The original's "initial" pad position is a live view, so the margin is the current distance.
    result.graspReward = longTailTolerance(tcpDistance, 0.01, tcpDistance);
    result.reward = 2 * hamacherProduct(scene.gripperOpening, result.graspReward) + 8 * result.inPlaceReward;
  },
  expert: {
    gain: 25,
    graspPoint: [-0.02, -0.02, 0],
    waypoints: [
      applyWhen(
        (scene, graspPoint) => scene.hand.distanceToXY(graspPoint) > 0.02 && scene.hand.z < 0.25,
        moveAlong(0, -0.1, 0.1),
      ),
      hoverAbove(0.02, 0.3),
      descendToGraspPoint(0.02),
      moveToOffset(-0.1, 0, -0.1),
    ],
    gripperCommand: OPEN,
  },
};

const doorUnlock: TaskDefinition = {
  ...doorLock,
  objects: [
    { position: createPositionReader('site', 'lockStartUnlock'), orientation: createWxyzReader('door_link') },
  ],
  applyLayout(scene, safe) {
    scene.moveBody('door', safe);
    setJointPosition(scene, QUARTER_TURN);
    scene.goal.copy(scene.getBodyPosition('lock_link').translate(0.1, -0.04, 0));
  },
  evaluate(scene, result) {
    // The lock is pushed with the gripper's shoulder.
    const tcpDistance = scene.hand.translate(0, 0.055, 0.07).distanceTo(scene.object, 0.25, 1, 0.5);
    evaluateLock(scene, result, tcpDistance, scene.goal.x - scene.object.x);
    result.graspReward = longTailTolerance(
      tcpDistance,
      0.02,
      scene.tcpStart.translate(0, 0.055, 0.07).distanceTo(scene.getBodyPosition('lock_link'), 0.25, 1, 0.5),
    );
    result.reward = 2 * result.graspReward + 8 * result.inPlaceReward;
  },
  expert: {
    gain: 25,
    graspPoint: [-0.04, -0.02, -0.03],
    waypoints: [
      applyWhen(
        (scene, graspPoint) => scene.hand.distanceToXY(graspPoint) > 0.02 && scene.hand.z > 0.15,
        moveAlong(0, -0.1, -0.1),
      ),
      hoverAbove(0.02, 0),
      moveToOffset(0.1, 0, 0.01),
    ],
    gripperCommand: CLOSE,
  },
};

export const doorTasks: TaskGroup = {
  'door-open': doorOpen,
  'door-close': doorClose,
  'door-lock': doorLock,
  'door-unlock': doorUnlock,
};
