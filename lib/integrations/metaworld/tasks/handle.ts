// Press a box's handle down or pull it up. The box faces the robot or stands to its side.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import {
  type CagingBounds,
  computeDenseGraspReward,
  computeTransportReward,
  evaluateGoalDistance,
  isLifted,
  isNearObject,
} from '../grasping.js';
import {
  applyWhen,
  CLOSE,
  closeWhenNear,
  descendToGraspPoint,
  hoverAbove,
  moveToOffset,
  OPEN,
} from '../motion.js';
import { HOME_CENTER, setJointPosition } from '../placement.js';
import type { Scene } from '../scene.js';
import { hamacherProduct, longTailTolerance, MAX_REWARD, progressTolerance } from '../shaping.js';
import { createPositionReader } from '../tracking.js';
import { type Vec, vec } from '../vec.js';

function placeBox(scene: Scene, box: Vec, slide: number, goalSite: string): void {
  scene.moveBody('box', box);
  setJointPosition(scene, slide);
  scene.goal.copy(scene.getSitePosition(goalSite));
  scene.objectStart.copy(scene.getObjectPosition());
}

const handlePress: TaskDefinition = {
  model: 'handle_press',
  homePosition: HOME_CENTER,
  settlesOnReset: true,
  objects: [{ position: createPositionReader('site', 'handleStart') }],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.8, 0.9], z: [-0.001, 0.001] },
  },
  applyLayout: (scene, box) => placeBox(scene, box, -0.001, 'goalPress'),
  evaluate(scene, result) {
    result.goalDistance = scene.object.distanceToZ(scene.goal);
    result.inPlaceReward = progressTolerance(
      result.goalDistance,
      0.02,
      scene.objectStart.distanceToZ(scene.goal),
    );
    result.graspReward = progressTolerance(
      scene.tcpDistance,
      0.02,
      scene.objectStart.distanceTo(scene.tcpStart),
    );
    result.success = result.goalDistance <= 0.02;
    result.reward = result.success
      ? MAX_REWARD
      : MAX_REWARD * hamacherProduct(result.graspReward, result.inPlaceReward);
    result.nearObject = scene.tcpDistance <= 0.05;
    result.graspSuccess = true;
  },
  expert: {
    gain: 25,
    graspPoint: [0, -0.02, 0],
    waypoints: [hoverAbove(0.02, 0.2), moveToOffset(0, 0, -0.5)],
    gripperCommand: OPEN,
  },
};

const handlePressSide: TaskDefinition = {
  ...handlePress,
  model: 'handle_press_sideways',
  sampling: {
    first: { x: [-0.35, -0.25], y: [0.65, 0.75], z: [-0.001, 0.001] },
  },
  expert: { gain: 25, waypoints: handlePress.expert.waypoints, gripperCommand: CLOSE },
};

function evaluatePull(
  scene: Scene,
  result: StepEvaluation,
  bounds: CagingBounds,
  isRaised: boolean,
  successRadius: number,
): void {
  result.graspReward = computeDenseGraspReward(scene, bounds);
  result.reward =
    result.goalDistance < 0.05
      ? MAX_REWARD
      : computeTransportReward(scene, result, isNearObject(scene, 0.035) && isRaised);
  result.success = result.goalDistance <= successRadius;
  result.nearObject = scene.tcpDistance <= 0.05;
  result.graspSuccess = scene.gripperOpening > 0 && isLifted(scene, 0.03);
}

const FRONT_CAGING: CagingBounds = { minPadDistance: 0.022, maxPadDistance: 0.05, xzTolerance: 0.01 };
const SIDE_CAGING: CagingBounds = { minPadDistance: 0.032, maxPadDistance: 0.06, xzTolerance: 0.01 };

const handlePull: TaskDefinition = {
  ...handlePress,
  objects: [{ position: createPositionReader('site', 'handleRight') }],
  applyLayout(scene, box) {
    placeBox(scene, box, -0.1, 'goalPull');
    scene.objectStart.copy(box);
  },
  evaluate(scene, result) {
    result.goalDistance = scene.object.distanceToZ(scene.goal);
    result.inPlaceReward = longTailTolerance(
      result.goalDistance,
      0.05,
      scene.objectStart.distanceToZ(scene.goal),
    );
    // The original tests the handle's y against the box's z, which always passes.
    evaluatePull(scene, result, FRONT_CAGING, true, 0.05);
  },
  expert: {
    gain: 25,
    graspPoint: [0, -0.04, 0],
    waypoints: [
      hoverAbove(0.02, 0),
      // The original passes only the height, which NumPy broadcasts to all three axes.
      applyWhen(
        (scene, graspPoint) => scene.hand.distanceToZ(graspPoint) > 0.02,
        (_, { z }) => vec(z, z, z),
      ),
      moveToOffset(0, 0, 0.1),
    ],
    gripperCommand: CLOSE,
  },
};

const handlePullSide: TaskDefinition = {
  ...handlePressSide,
  objects: [{ position: createPositionReader('site', 'handleCenter') }],
  sampling: { first: { x: [-0.35, -0.25], y: [0.65, 0.75], z: 0 } },
  applyLayout: (scene, box) => placeBox(scene, box, -0.1, 'goalPull'),
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    evaluatePull(scene, result, SIDE_CAGING, isLifted(scene, 0.01), 0.08);
  },
  expert: {
    gain: 25,
    waypoints: [hoverAbove(0.04, 0.1), descendToGraspPoint(0.03), moveToOffset(0, 0, 1)],
    gripperCommand: closeWhenNear({ xy: 0.04, z: 0.04, farCommand: 0, nearCommand: 0.6 }),
  },
};

export const handleTasks: TaskGroup = {
  'handle-press': handlePress,
  'handle-press-side': handlePressSide,
  'handle-pull': handlePull,
  'handle-pull-side': handlePullSide,
};
