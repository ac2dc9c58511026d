// Slide a plate into a cabinet or out of it, from the front or from the side.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import { evaluateGoalDistance } from '../grasping.js';
import {
  applyWhen,
  CLOSE,
  descendToGraspPoint,
  hoverAbove,
  moveAlong,
  moveToOffset,
  OPEN,
} from '../motion.js';
import { HOME_CENTER, OBJECT_JOINT, setGoal, toFloat32 } from '../placement.js';
import type { Scene } from '../scene.js';
import { hamacherProduct, longTailTolerance, MAX_REWARD, progressTolerance } from '../shaping.js';
import { observeGeom } from '../tracking.js';
import { type Vec, vec } from '../vec.js';

/** The plate has two slide joints, which are set to `x` and `y`. */
function placePlate(scene: Scene, start: Vec, goal: Vec, x: number, y: number): void {
  scene.objectStart.copy(start);
  scene.data.qpos[OBJECT_JOINT] = x;
  scene.data.qpos[OBJECT_JOINT + 1] = y;
  scene.updateKinematics();
  setGoal(scene, goal);
}

function evaluateSuccess(scene: Scene, result: StepEvaluation): void {
  if (result.goalDistance < 0.05) result.reward = MAX_REWARD;
  result.success = result.goalDistance <= 0.07;
  result.nearObject = scene.tcpDistance <= 0.03;
}

/** Progress is rewarded only while the fingertips are lowered to the plate. */
function evaluateSlide(scene: Scene, result: StepEvaluation): void {
  result.goalDistance = scene.object.distanceTo(scene.goal);
  result.inPlaceReward = progressTolerance(
    result.goalDistance,
    0.05,
    scene.objectStart.distanceTo(scene.goal),
  );
  result.graspReward = progressTolerance(
    scene.tcpDistance,
    0.05,
    scene.objectStart.distanceTo(scene.tcpStart),
  );
  result.reward =
    scene.tcp.z <= 0.03 && scene.tcpDistance < 0.07 ? 2 + 7 * result.inPlaceReward : 1.5 * result.graspReward;
  evaluateSuccess(scene, result);
}

const plateSlide: TaskDefinition = {
  model: 'plate_slide',
  homePosition: toFloat32(HOME_CENTER),
  objects: [observeGeom('puck')],
  sampling: { first: { x: 0, y: 0.6, z: 0 }, second: { x: [-0.1, 0.1], y: [0.85, 0.9], z: 0 } },
  applyLayout(scene, start, goal) {
    scene.moveBody('puck_goal', goal);
    placePlate(scene, start, goal, 0, 0);
  },
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    result.graspReward = longTailTolerance(
      scene.tcpDistance,
      0.05,
      scene.objectStart.distanceTo(scene.tcpStart),
    );
    result.reward = 8 * hamacherProduct(result.graspReward, result.inPlaceReward);
    evaluateSuccess(scene, result);
  },
  expert: {
    gain: 10,
    graspPoint: [0, -0.055, 0.03],
    waypoints: [
      hoverAbove(0.03, 0.1),
      descendToGraspPoint(0.04),
      (scene, graspPoint) => vec(scene.goal.x, 0.9, graspPoint.z),
    ],
    gripperCommand: OPEN,
  },
};

const plateSlideBack: TaskDefinition = {
  ...plateSlide,
  sampling: { first: { x: 0, y: 0.85, z: 0 }, second: { x: [-0.1, 0.1], y: 0.6, z: 0.015 } },
  applyLayout: (scene, start, goal) => placePlate(scene, start, goal, 0, 0.15),
  evaluate: evaluateSlide,
  expert: {
    gain: 10,
    graspPoint: [0, -0.065, 0.025],
    waypoints: [
      hoverAbove(0.01, 0.1),
      descendToGraspPoint(0.04),
      applyWhen((scene) => scene.hand.y > 0.7, moveAlong(0, -0.1, 0)),
      ({ hand }) => vec(hand.y > 0.6 ? 0.15 : hand.x - 0.1, 0.55, hand.z),
    ],
    gripperCommand: OPEN,
  },
};

const plateSlideSide: TaskDefinition = {
  ...plateSlideBack,
  model: 'plate_slide_sideway',
  sampling: { first: { x: 0, y: 0.6, z: 0 }, second: { x: [-0.3, -0.25], y: [0.54, 0.66], z: 0 } },
  applyLayout: (scene, start, goal) => placePlate(scene, start, goal, 0, 0),
  expert: {
    gain: 25,
    graspPoint: [0.07, 0, -0.005],
    waypoints: [
      hoverAbove(0.04, 0.1),
      descendToGraspPoint(0.04),
      ({ hand }) => (hand.x > -0.2 ? vec(hand.x - 0.1, 0.6, hand.z) : undefined),
      moveToOffset(-0.1, 0, 0),
    ],
    gripperCommand: CLOSE,
  },
};

const plateSlideBackSide: TaskDefinition = {
  ...plateSlideSide,
  sampling: { first: { x: -0.25, y: 0.6, z: 0 }, second: { x: [-0.05, 0.15], y: 0.6, z: 0.015 } },
  applyLayout(scene, start, goal) {
    scene.moveBody('puck_goal', start);
    placePlate(scene, start, goal, -0.15, 0);
  },
  expert: {
    gain: 10,
    graspPoint: [0.023, 0, 0.025],
    waypoints: [
      hoverAbove(0.01, 0.07),
      descendToGraspPoint(0.04),
      ({ hand }) => vec(hand.x + 0.1, 0.6, hand.z),
    ],
    gripperCommand: CLOSE,
  },
};

export const plateTasks: TaskGroup = {
  'plate-slide': plateSlide,
  'plate-slide-back': plateSlideBack,
  'plate-slide-side': plateSlideSide,
  'plate-slide-back-side': plateSlideBackSide,
};
