// A mug and a coffee machine.
import type { TaskDefinition, TaskGroup } from '../definition.js';
import {
  type CagingBounds,
  computeReachGraspReward,
  computeTransportReward,
  isNearObject,
  isPinched,
} from '../grasping.js';
import { closeWhenNear, descendToGraspPoint, hoverAbove, moveToGoal, moveToOffset, OPEN } from '../motion.js';
import { HOME_BACK, type Region, setGoal } from '../placement.js';
import type { Scene } from '../scene.js';
import { longTailTolerance, MAX_REWARD } from '../shaping.js';
import { createPositionReader, createXyzwReader } from '../tracking.js';
import type { Vec } from '../vec.js';
import { evaluateFrontButton } from './button.js';

/** The distance from the machine's origin to its spout and button, along y. */
const SPOUT_OFFSET = 0.22;

function setMugPosition(scene: Scene, position: Vec): void {
  // The mug's joint precedes the arm's in this model, but the original clears the same qvel indices: the
  // arm's.
  position.write(scene.data.qpos, 0);
  scene.data.qvel.fill(0, 9, 15);
  scene.updateKinematics();
}

const coffeeButton: TaskDefinition = {
  model: 'coffee',
  homePosition: HOME_BACK,
  objects: [
    {
      position: createPositionReader('site', 'buttonStart'),
      orientation(_, state, offset) {
        state[offset] = 1; // always the identity
      },
    },
  ],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.8, 0.9], z: [-0.001, 0.001] },
  },
  applyLayout(scene, machine) {
    scene.moveBody('coffee_machine', machine);
    setMugPosition(scene, machine.translate(0, -SPOUT_OFFSET, 0));
    scene.referenceDistance = 0.03;
    scene.goal.copy(machine.translate(0, -SPOUT_OFFSET, 0.3).translate(0, scene.referenceDistance, 0));
  },
  evaluate: evaluateFrontButton,
  expert: {
    gain: 10,
    graspPoint: [0, 0, -0.07],
    waypoints: [
      ({ hand }, graspPoint) => (hand.distanceToXZ(graspPoint) > 0.02 ? graspPoint.withY(hand.y) : undefined),
      moveToOffset(0, 0.2, 0),
    ],
    gripperCommand: OPEN,
  },
};

const UNDER_SPOUT: Region = { x: [-0.05, 0.05], y: [0.7, 0.75], z: [-0.001, 0.001] };
const NEAR_ROBOT: Region = { x: [-0.1, 0.1], y: [0.55, 0.65], z: [-0.001, 0.001] };
const MUG_CAGING: CagingBounds = {
  minPadDistance: 0.02,
  maxPadDistance: 0.05,
  xzTolerance: 0.05,
  fullCommand: 0.7,
};

function placeMug(scene: Scene, mug: Vec, goal: Vec, underSpout: Vec): void {
  scene.objectStart.copy(mug);
  setMugPosition(scene, mug);
  scene.moveBody('coffee_machine', underSpout.translate(0, SPOUT_OFFSET, 0));
  setGoal(scene, goal, 'mug_goal');
}

const coffeePull: TaskDefinition = {
  model: 'coffee',
  homePosition: HOME_BACK,
  objects: [{ position: createPositionReader('body', 'obj'), orientation: createXyzwReader('geom', 'mug') }],
  sampling: { first: UNDER_SPOUT, second: NEAR_ROBOT, minDistance: 0.15 },
  applyLayout: (scene, mug, goal) => placeMug(scene, mug, goal, mug),
  evaluate(scene, result) {
    const weightedDistance = scene.object.distanceTo(scene.goal, 2, 2, 1);
    result.inPlaceReward = longTailTolerance(
      weightedDistance,
      0.05,
      scene.objectStart.distanceTo(scene.goal, 2, 2, 1),
    );
    result.graspReward = computeReachGraspReward(scene, MUG_CAGING, 0.04);
    result.reward =
      weightedDistance < 0.05 ? MAX_REWARD : computeTransportReward(scene, result, isNearObject(scene, 0.04));
    result.goalDistance = scene.object.distanceTo(scene.goal);
    result.success = result.goalDistance <= 0.07;
    result.nearObject = scene.tcpDistance <= 0.03;
    result.graspSuccess = isPinched(scene, 'mug');
  },
  expert: {
    gain: 10,
    graspPoint: [-0.005, 0, 0.05],
    waypoints: [hoverAbove(0.06, 0.15), descendToGraspPoint(0.02), moveToGoal],
    gripperCommand: closeWhenNear({
      xy: 0.06,
      z: 0.1,
      farCommand: OPEN,
      nearCommand: 0.7,
      objectOffset: [0.01, 0, 0.05],
    }),
  },
};

const coffeePush: TaskDefinition = {
  ...coffeePull,
  sampling: { first: NEAR_ROBOT, second: UNDER_SPOUT, minDistance: 0.15 },
  applyLayout: (scene, mug, goal) => placeMug(scene, mug, goal, goal),
  expert: {
    gain: 10,
    graspPoint: [0.01, 0, 0.05],
    waypoints: [hoverAbove(0.06, 0.2), descendToGraspPoint(0.02), (scene) => scene.goal.withZ(0.1)],
    gripperCommand: closeWhenNear({ xy: 0.06, z: 0.1, farCommand: OPEN, nearCommand: 0.5 }),
  },
};

export const coffeeTasks: TaskGroup = {
  'coffee-button': coffeeButton,
  'coffee-pull': coffeePull,
  'coffee-push': coffeePush,
};
