// A drawer and a window, which slide on a rail.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import { computeGripEffort } from '../grasping.js';
import {
  applyWhen,
  CLOSE,
  descendToGraspPoint,
  hoverAbove,
  moveToGraspPoint,
  moveToOffset,
  OPEN,
} from '../motion.js';
import { HOME_BACK, HOME_CENTER, OBJECT_JOINT, setGoal, toFloat32 } from '../placement.js';
import type { Scene } from '../scene.js';
import {
  gaussianTolerance,
  hamacherProduct,
  longTailTolerance,
  MAX_REWARD,
  progressTolerance,
  type ToleranceFunction,
} from '../shaping.js';
import { createPositionReader, createWxyzReader } from '../tracking.js';

const SLIDE_DISTANCE = 0.2;

const drawerOpen: TaskDefinition = {
  model: 'drawer',
  homePosition: toFloat32(HOME_CENTER),
  objects: [
    {
      position: createPositionReader('body', 'drawer_link', [0, -0.16, 0]),
      orientation: createWxyzReader('drawer_link'),
    },
  ],
  sampling: { first: { x: [-0.1, 0.1], y: 0.9, z: 0 } },
  applyLayout(scene, cabinet) {
    scene.moveBody('drawer', cabinet);
    setGoal(scene, cabinet.translate(0, -0.16 - SLIDE_DISTANCE, 0.09));
  },
  evaluate(scene, result) {
    result.goalDistance = scene.object.distanceTo(scene.goal);
    result.inPlaceReward = longTailTolerance(result.goalDistance, 0.02, SLIDE_DISTANCE);
    result.graspReward = longTailTolerance(
      scene.object.distanceTo(scene.hand, 3, 3, 1),
      0.01,
      scene.goal.translate(0, SLIDE_DISTANCE, 0).distanceTo(scene.tcpStart, 3, 3, 1),
    );
    result.reward = 5 * (result.graspReward + result.inPlaceReward);
    result.success = result.goalDistance <= 0.03;
    result.nearObject = scene.object.distanceTo(scene.hand) <= 0.03;
    result.graspSuccess = scene.gripperOpening > 0;
  },
  expert: {
    gain: [4, 4, 50],
    graspPoint: [0, 0, -0.02],
    waypoints: [hoverAbove(0.06, 0.3), descendToGraspPoint(0.04), moveToOffset(0, -0.06, 0)],
    gripperCommand: OPEN,
  },
};

const drawerClose: TaskDefinition = {
  ...drawerOpen,
  objects: [{ position: createPositionReader('body', 'drawer_link', [0, -0.16, 0.05]) }],
  applyLayout(scene, cabinet) {
    scene.moveBody('drawer', cabinet);
    scene.data.qpos[OBJECT_JOINT] = -0.15; // its small residual velocity is not cleared
    scene.updateKinematics();
    scene.objectStart.copy(scene.getObjectPosition());
    setGoal(scene, cabinet.translate(0, -0.16, 0.09));
  },
  evaluate(scene, result) {
    result.goalDistance = scene.object.distanceTo(scene.goal);
    result.inPlaceReward = progressTolerance(
      result.goalDistance,
      0.05,
      scene.objectStart.distanceTo(scene.goal),
    );
    const effort = computeGripEffort(scene);
    result.graspReward = scene.math.hamacherProduct(
      progressTolerance(
        scene.tcpDistance,
        0.005,
        scene.objectStart.distanceTo(scene.tcpStart),
        gaussianTolerance,
      ),
      effort,
    );
    result.success = result.goalDistance <= 0.065;
    result.reward = result.success
      ? MAX_REWARD
      : scene.math.multiply(MAX_REWARD, scene.math.hamacherProduct(result.graspReward, result.inPlaceReward));
    result.nearObject = scene.tcpDistance <= 0.01;
    result.graspSuccess = true;
  },
  expert: {
    gain: 25,
    graspPoint: [0, 0, -0.02],
    waypoints: [
      // From behind the handle, move over it.
      applyWhen(
        (scene, graspPoint) => scene.hand.y > graspPoint.y,
        ({ hand }, graspPoint) =>
          hand.z < graspPoint.z + 0.23
            ? hand.withZ(graspPoint.z + 0.5)
            : graspPoint.translate(0, -0.075, 0.23),
      ),
      applyWhen((scene, graspPoint) => scene.hand.distanceToZ(graspPoint) > 0.04, moveToOffset(0, -0.075, 0)),
      moveToGraspPoint,
    ],
    gripperCommand: CLOSE,
  },
};

/** `objectStart` is the settled handle's position, which belongs to the previous layout. */
function evaluateWindow(
  scene: Scene,
  result: StepEvaluation,
  initialDistance: number,
  reachTolerance: ToleranceFunction,
): void {
  result.goalDistance = Math.abs(scene.object.x - scene.goal.x);
  result.inPlaceReward = progressTolerance(result.goalDistance, 0.05, initialDistance);
  result.graspReward = progressTolerance(
    scene.tcpDistance,
    0.02,
    scene.objectStart.distanceTo(scene.tcpStart),
    reachTolerance,
  );
  result.reward = MAX_REWARD * hamacherProduct(result.graspReward, result.inPlaceReward);
  result.success = result.goalDistance <= 0.05;
  result.nearObject = scene.tcpDistance <= 0.05;
  result.graspSuccess = true;
}

const windowOpen: TaskDefinition = {
  model: 'window_horizontal',
  homePosition: toFloat32(HOME_BACK),
  objects: [{ position: createPositionReader('site', 'handleOpenStart') }],
  sampling: { first: { x: [-0.1, 0.1], y: [0.7, 0.9], z: 0.16 } },
  applyLayout(scene, frame) {
    scene.moveBody('window', frame);
    scene.objectStart.copy(scene.getObjectPosition());
    scene.data.qpos[OBJECT_JOINT] = 0;
    setGoal(scene, frame.translate(SLIDE_DISTANCE, 0, 0));
  },
  evaluate: (scene, result) => evaluateWindow(scene, result, SLIDE_DISTANCE, longTailTolerance),
  expert: {
    gain: 25,
    graspPoint: [-0.03, -0.03, -0.08],
    waypoints: [hoverAbove(0.04, 0.3), descendToGraspPoint(0.02), moveToOffset(0.1, 0, 0)],
    gripperCommand: CLOSE,
  },
};

const windowClose: TaskDefinition = {
  ...windowOpen,
  objects: [{ position: createPositionReader('site', 'handleCloseStart') }],
  sampling: { first: { x: 0, y: [0.75, 0.9], z: 0.2 } },
  applyLayout(scene, frame) {
    scene.moveBody('window', frame);
    scene.objectStart.copy(scene.getObjectPosition().translate(SLIDE_DISTANCE, 0, 0));
    scene.data.qpos[OBJECT_JOINT] = SLIDE_DISTANCE;
    setGoal(scene, frame);
  },
  evaluate: (scene, result) =>
    evaluateWindow(scene, result, Math.abs(scene.objectStart.x - scene.goal.x), gaussianTolerance),
  expert: {
    gain: 25,
    graspPoint: [0.03, -0.03, -0.08],
    waypoints: [hoverAbove(0.04, 0.25), descendToGraspPoint(0.02), moveToOffset(-0.1, 0, 0)],
    gripperCommand: CLOSE,
  },
};

export const slideTasks: TaskGroup = {
  'drawer-open': drawerOpen,
  'drawer-close': drawerClose,
  'window-open': windowOpen,
  'window-close': windowClose,
};
