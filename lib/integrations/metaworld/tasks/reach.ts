// Bring the fingertips to a point in the air. The puck on the table is unused.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import { applyWhen, moveToGoal } from '../motion.js';
import { HOME_CENTER, placeObjectAndGoal } from '../placement.js';
import type { Scene } from '../scene.js';
import { longTailTolerance, MAX_REWARD } from '../shaping.js';
import { PUCK } from '../tracking.js';
import { isBetween, vec } from '../vec.js';

function evaluateReach(scene: Scene, result: StepEvaluation): void {
  result.goalDistance = scene.tcp.distanceTo(scene.goal);
  result.inPlaceReward = longTailTolerance(
    result.goalDistance,
    0.05,
    vec(0, 0, 0).translateBy(HOME_CENTER).distanceTo(scene.goal),
  );
  result.reward = MAX_REWARD * result.inPlaceReward;
  result.success = result.goalDistance <= 0.05;
}

const reach: TaskDefinition = {
  model: 'reach_v3',
  homePosition: HOME_CENTER,
  objects: [PUCK],
  sampling: {
    first: { x: [-0.1, 0.1], y: [0.6, 0.7], z: 0.02 },
    second: { x: [-0.1, 0.1], y: [0.8, 0.9], z: [0.05, 0.3] },
    minDistance: 0.15,
  },
  applyLayout: placeObjectAndGoal,
  evaluate(scene, result) {
    evaluateReach(scene, result);
    result.nearObject = result.graspReward = result.goalDistance;
    result.graspSuccess = true;
  },
  expert: { gain: 5, waypoints: [moveToGoal], gripperCommand: 0 },
};

const reachWall: TaskDefinition = {
  ...reach,
  model: 'reach_wall_v3',
  sampling: {
    first: { x: [-0.05, 0.05], y: [0.6, 0.65], z: 0.015 },
    second: { x: [-0.05, 0.05], y: [0.85, 0.9], z: [0.05, 0.3] },
    minDistance: 0.15,
  },
  evaluate: evaluateReach,
  expert: {
    gain: 5,
    waypoints: [
      applyWhen(
        ({ hand }) => isBetween(hand.x, -0.1, 0.3) && isBetween(hand.y, 0.6, 0.8) && hand.z < 0.25,
        (scene) => scene.goal.translate(0, 0, 1),
      ),
      moveToGoal,
    ],
    gripperCommand: 0,
  },
};

export const reachTasks: TaskGroup = { reach, 'reach-wall': reachWall };
