// Push a peg into a hole in a box, or pull a plug out of one.
import type { TaskDefinition, TaskGroup } from '../definition.js';
import {
  type CagingBounds,
  computeDenseGraspReward,
  computeTransportReward,
  evaluateGoalDistance,
  isLifted,
  isNearObject,
} from '../grasping.js';
import { applyWhen, closeWhenNear, descendToGraspPoint, hoverAbove, moveAlong, OPEN } from '../motion.js';
import { HOME_CENTER, OBJECT_JOINT, setGoal, setObjectPosition } from '../placement.js';
import { hamacherProduct, longTailTolerance, MAX_REWARD } from '../shaping.js';
import { createPositionReader, createWxyzReader, createXyzwReader } from '../tracking.js';
import { isBetween, type Vec, vec } from '../vec.js';

/** 1 outside a box. Inside, it rises from 0 on the faces at `zeroCorner` to 1 at `oneCorner`. */
function prismTolerance(point: Vec, zeroCorner: Vec, oneCorner: Vec): number {
  const x = (point.x - zeroCorner.x) / (oneCorner.x - zeroCorner.x);
  const y = (point.y - zeroCorner.y) / (oneCorner.y - zeroCorner.y);
  const z = (point.z - zeroCorner.z) / (oneCorner.z - zeroCorner.z);
  return isBetween(x, 0, 1) && isBetween(y, 0, 1) && isBetween(z, 0, 1) ? x * y * z : 1;
}

const PEG_CAGING: CagingBounds = { minPadDistance: 0.0075, maxPadDistance: 0.03, xzTolerance: 0.005 };

const pegInsert: TaskDefinition = {
  model: 'peg_insertion_side',
  homePosition: HOME_CENTER,
  objects: [
    { position: createPositionReader('site', 'pegGrasp'), orientation: createXyzwReader('site', 'pegGrasp') },
  ],
  sampling: {
    first: { x: [0, 0.2], y: [0.5, 0.7], z: 0.02 },
    second: { x: [-0.35, -0.25], y: [0.4, 0.7], z: [-0.001, 0.001] },
    minDistance: 0.1,
  },
  applyLayout(scene, peg, box) {
    scene.referencePoint.copy(scene.getSitePosition('pegHead')); // settled, before the peg is moved
    scene.objectStart.copy(peg);
    setObjectPosition(scene, peg);
    scene.moveBody('box', box);
    setGoal(scene, box.translate(0.03, 0, 0.13));
  },
  evaluate(scene, result) {
    const head = scene.getSitePosition('pegHead');
    // Two regions in front of the box, below the hole, in which the peg would collide with the box's face.
    const clearanceReward = hamacherProduct(
      prismTolerance(
        head,
        scene.getSitePosition('bottom_right_corner_collision_box_1'),
        scene.getSitePosition('top_left_corner_collision_box_1'),
      ),
      prismTolerance(
        head,
        scene.getSitePosition('bottom_right_corner_collision_box_2'),
        scene.getSitePosition('top_left_corner_collision_box_2'),
      ),
    );
    result.goalDistance = head.distanceTo(scene.goal, 1, 2, 2);
    result.inPlaceReward = hamacherProduct(
      longTailTolerance(result.goalDistance, 0.07, scene.referencePoint.distanceTo(scene.goal, 1, 2, 2)),
      clearanceReward,
    );
    const isGrasped = isNearObject(scene, 0.08) && isLifted(scene, 0.01);
    result.graspReward = isGrasped ? 1 : computeDenseGraspReward(scene, PEG_CAGING);
    result.success = result.goalDistance <= 0.07;
    result.reward = result.success ? MAX_REWARD : computeTransportReward(scene, result, isGrasped);
    result.nearObject = scene.tcpDistance <= 0.03;
    result.graspSuccess = isGrasped && scene.tcpDistance < 0.02;
  },
  expert: {
    gain: 25,
    waypoints: [
      hoverAbove(0.04, 0.3),
      descendToGraspPoint(0.025),
      (scene, peg) => {
        const hole = vec(-0.35, scene.goal.y, 0.16);
        return peg.distanceTo(hole, 0, 1, 1) > 0.03 ? hole.translate(0.4, 0, 0) : hole;
      },
    ],
    gripperCommand: closeWhenNear({ xy: 0.04, z: 0.15, farCommand: OPEN, nearCommand: 0.6 }),
  },
};

const PLUG_CAGING: CagingBounds = {
  minPadDistance: 0.025,
  maxPadDistance: 0.05,
  xzTolerance: 0.005,
  fullCommand: 0.8,
};
const PULL_HEIGHT = 0.15;

const pegUnplug: TaskDefinition = {
  model: 'peg_unplug_side',
  homePosition: HOME_CENTER,
  settlesOnReset: true,
  objects: [{ position: createPositionReader('site', 'pegEnd'), orientation: createWxyzReader('plug1') }],
  sampling: {
    first: { x: [-0.25, -0.15], y: [0.6, 0.8], z: [-0.001, 0.001] },
  },
  applyLayout(scene, box) {
    const plug = box.translate(0.044, 0, 0.131);
    scene.moveBody('box', box);
    // The plug's orientation is reset, but not its angular velocity.
    scene.data.qpos.set([plug.x, plug.y, plug.z, 1, 0, 0, 0], OBJECT_JOINT);
    scene.data.qvel.fill(0, OBJECT_JOINT, OBJECT_JOINT + 3);
    scene.updateKinematics();
    scene.objectStart.copy(scene.getObjectPosition());
    setGoal(scene, plug.translate(0.15, 0, 0));
  },
  evaluate(scene, result) {
    evaluateGoalDistance(scene, result, 0.05);
    result.graspReward = computeDenseGraspReward(scene, PLUG_CAGING);
    result.graspSuccess = scene.gripperOpening > 0.5 && scene.object.x - scene.objectStart.x > 0.015;
    result.reward = 2 * result.graspReward;
    if (result.graspSuccess && scene.tcpDistance < 0.035)
      result.reward = scene.math.add(scene.math.add(1, result.reward), 5 * result.inPlaceReward);
    if (result.goalDistance <= 0.05) result.reward = MAX_REWARD;
    result.success = result.goalDistance <= 0.07;
    result.nearObject = scene.tcpDistance <= 0.03;
  },
  expert: {
    gain: 25,
    graspPoint: [-0.02, 0, 0.035],
    waypoints: [
      hoverAbove(0.04, 0.2),
      applyWhen(
        (scene) => Math.abs(scene.hand.z - PULL_HEIGHT) > 0.02,
        (_, graspPoint) => graspPoint.withZ(PULL_HEIGHT),
      ),
      moveAlong(0.01, 0, 0),
    ],
    gripperCommand: closeWhenNear({ xy: 0.04, z: 0.15, farCommand: OPEN, nearCommand: 0.1 }),
  },
};

export const pegTasks: TaskGroup = { 'peg-insert-side': pegInsert, 'peg-unplug-side': pegUnplug };
