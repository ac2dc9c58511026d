// Press a button on a box, from the front or from above.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import {
  applyWhen,
  CLOSE,
  hoverAbove,
  moveToGraspPoint,
  moveToOffset,
  OPEN,
  type WaypointRule,
} from '../motion.js';
import { HOME_BACK, setJointPosition, toFloat32 } from '../placement.js';
import type { Scene } from '../scene.js';
import { hamacherProduct, longTailTolerance } from '../shaping.js';
import { createPositionReader, createWxyzReader } from '../tracking.js';
import { type Vec, vec } from '../vec.js';

/** Evaluates the reach and the button's remaining travel along `axis`, initially `referenceDistance`. */
function evaluateButton(
  scene: Scene,
  result: StepEvaluation,
  axis: 'y' | 'z',
  touchRadius: number,
  successDistance: number,
): void {
  result.goalDistance = Math.abs(scene.goal[axis] - scene.object[axis]);
  result.graspReward = longTailTolerance(
    scene.tcpDistance,
    touchRadius,
    scene.object.distanceTo(scene.tcpStart),
  );
  result.inPlaceReward = longTailTolerance(result.goalDistance, 0.005, scene.referenceDistance);
  result.success = result.goalDistance <= successDistance;
  result.nearObject = scene.tcpDistance <= 0.05;
  result.graspSuccess = scene.gripperOpening > 0;
}

/** Also used for the coffee machine's button. */
export function evaluateFrontButton(scene: Scene, result: StepEvaluation): void {
  evaluateButton(scene, result, 'y', 0.05, 0.02);
  result.reward =
    2 * hamacherProduct(scene.gripperOpening, result.graspReward) +
    (scene.tcpDistance <= 0.05 ? 8 * result.inPlaceReward : 0);
}

function setGoalToHole(scene: Scene, axis: 'y' | 'z'): void {
  scene.goal.copy(scene.getSitePosition('hole'));
  scene.referenceDistance = Math.abs(scene.goal[axis] - scene.getSitePosition('buttonStart')[axis]);
}

/** NumPy's `isclose`, whose relative tolerance moves the threshold by a few micrometres. */
function isAligned(hand: number, button: number): boolean {
  return Math.abs(hand - button) <= 0.02 + 1e-5 * Math.abs(button);
}

const alignWithButton: WaypointRule = ({ hand }, button) =>
  isAligned(hand.x, button.x) && isAligned(hand.z, button.z) ? undefined : button.withY(hand.y - 0.1);

const buttonPress: TaskDefinition = {
  model: 'button_press',
  homePosition: toFloat32(HOME_BACK),
  objects: [
    {
      position: createPositionReader('body', 'button', [0, -0.193, 0]),
      orientation: createWxyzReader('button'),
    },
  ],
  sampling: { first: { x: [-0.1, 0.1], y: [0.85, 0.9], z: 0.115 } },
  applyLayout(scene, box) {
    scene.moveBody('box', box);
    setJointPosition(scene, 0);
    setGoalToHole(scene, 'y');
  },
  evaluate: evaluateFrontButton,
  expert: {
    gain: 25,
    graspPoint: [0, 0, -0.07],
    waypoints: [alignWithButton, moveToOffset(0, 0.02, 0)],
    gripperCommand: 0,
  },
};

const isMisalignedX = (scene: Scene, button: Vec) => Math.abs(scene.hand.x - button.x) > 0.02;
const isBeforeWall = (scene: Scene, button: Vec) => button.y - scene.hand.y > 0.09;
const isMisalignedZ = (scene: Scene, button: Vec) => scene.hand.distanceToZ(button) > 0.02;

const buttonPressWall: TaskDefinition = {
  ...buttonPress,
  model: 'button_press_wall',
  sampling: {
    first: { x: [-0.05, 0.05], y: [0.85, 0.9], z: [0.1149, 0.1151] },
  },
  evaluate(scene, result) {
    evaluateButton(scene, result, 'y', 0.01, 0.03);
    result.reward =
      scene.tcpDistance > 0.07
        ? 2 * hamacherProduct((1 - scene.gripperOpening) / 2, result.graspReward)
        : 4 + 2 * scene.gripperOpening + 4 * result.inPlaceReward ** 2;
  },
  expert: {
    gain: 15,
    graspPoint: [0, 0, 0.04],
    waypoints: [
      applyWhen(isMisalignedX, (scene, button) => vec(button.x, scene.hand.y, 0.3)),
      applyWhen(isBeforeWall, (_, button) => button.withZ(0.3)),
      applyWhen(isMisalignedZ, moveToOffset(0, -0.05, 0)),
      moveToOffset(0, -0.02, 0),
    ],
    gripperCommand: (scene, button) =>
      isMisalignedX(scene, button) || isBeforeWall(scene, button) || isMisalignedZ(scene, button)
        ? CLOSE
        : OPEN,
  },
};

const buttonPressTopdown: TaskDefinition = {
  model: 'button_press_topdown',
  homePosition: toFloat32(HOME_BACK),
  objects: [
    {
      position: createPositionReader('body', 'button', [0, 0, 0.193]),
      orientation: createWxyzReader('button'),
    },
  ],
  sampling: { first: { x: [-0.1, 0.1], y: [0.8, 0.9], z: 0.115 } },
  applyLayout(scene, box) {
    scene.moveBody('box', box);
    scene.updateKinematics();
    setGoalToHole(scene, 'z');
  },
  evaluate(scene, result) {
    evaluateButton(scene, result, 'z', 0.01, 0.024);
    result.reward =
      5 * hamacherProduct(1 - scene.gripperOpening, result.graspReward) +
      (scene.tcpDistance <= 0.03 ? 5 * result.inPlaceReward : 0);
  },
  expert: { gain: 25, waypoints: [hoverAbove(0.04, 0.1), moveToGraspPoint], gripperCommand: CLOSE },
};

const buttonPressTopdownWall: TaskDefinition = {
  ...buttonPressTopdown,
  model: 'button_press_topdown_wall',
  expert: { ...buttonPressTopdown.expert, graspPoint: [0, -0.06, 0], gripperCommand: OPEN },
};

export const buttonTasks: TaskGroup = {
  'button-press': buttonPress,
  'button-press-wall': buttonPressWall,
  'button-press-topdown': buttonPressTopdown,
  'button-press-topdown-wall': buttonPressTopdownWall,
};
