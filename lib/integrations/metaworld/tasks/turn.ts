// A dial, a faucet and a lever, which turn on a hinge.
import type { StepEvaluation, TaskDefinition, TaskGroup } from '../definition.js';
import { computeGripEffort } from '../grasping.js';
import { CLOSE, descendToGraspPoint, hoverAbove, hoverAtHeight, moveToOffset } from '../motion.js';
import { HOME_BACK, HOME_CENTER, OBJECT_JOINT, setGoal, toFloat32 } from '../placement.js';
import type { Scene } from '../scene.js';
import {
  gaussianTolerance,
  hamacherProduct,
  longTailTolerance,
  MAX_REWARD,
  progressTolerance,
} from '../shaping.js';
import { createPositionReader, createWxyzReader, createXyzwReader } from '../tracking.js';
import type { Triple, Vec } from '../vec.js';

/** The offset from the dial's mark to the gripper's contact point. */
const DIAL_PUSH_OFFSET: Triple = [0.05, 0.02, 0.09];

function getDialMarkPosition(scene: Scene): Vec {
  const angle = scene.data.qpos[OBJECT_JOINT];
  return scene.getBodyPosition('dial').translate(Math.sin(angle) * 0.05, -Math.cos(angle) * 0.05, 0);
}

const dial: TaskDefinition = {
  model: 'dial',
  homePosition: toFloat32(HOME_CENTER),
  objects: [{ position: getDialMarkPosition, orientation: createWxyzReader('dial') }],
  sampling: { first: { x: [-0.1, 0.1], y: [0.7, 0.8], z: 0 } },
  applyLayout(scene, base) {
    scene.moveBody('dial', base);
    scene.objectStart.copy(scene.getObjectPosition().translateBy(DIAL_PUSH_OFFSET));
    setGoal(scene, base.translate(0, 0.03, 0.03));
  },
  evaluate(scene, result) {
    result.goalDistance = scene.object.distanceTo(scene.goal);
    result.inPlaceReward = progressTolerance(
      result.goalDistance,
      0.07,
      scene.objectStart.distanceTo(scene.goal),
    );
    const tcpDistance = scene.object.translateBy(DIAL_PUSH_OFFSET).distanceTo(scene.tcp);
    const effort = computeGripEffort(scene);
    result.graspReward = scene.math.hamacherProduct(
      progressTolerance(tcpDistance, 0.005, scene.objectStart.distanceTo(scene.tcpStart), gaussianTolerance),
      effort,
    );
    result.reward = scene.math.multiply(
      MAX_REWARD,
      scene.math.hamacherProduct(result.graspReward, result.inPlaceReward),
    );
    result.success = result.goalDistance <= 0.07;
    result.nearObject = tcpDistance <= 0.01;
    result.graspSuccess = true;
  },
  expert: {
    gain: 10,
    graspPoint: DIAL_PUSH_OFFSET,
    waypoints: [hoverAtHeight(0.02, 0.2), descendToGraspPoint(0.02), moveToOffset(-0.05, 0.005, 0)],
    gripperCommand: CLOSE,
  },
};

const FAUCET_HANDLE_LENGTH = 0.175;

function evaluateFaucet(scene: Scene, result: StepEvaluation, handle: Vec): void {
  const tcpDistance = handle.distanceTo(scene.tcp);
  result.goalDistance = handle.distanceTo(scene.goal);
  result.inPlaceReward = progressTolerance(
    result.goalDistance,
    0.07,
    scene.objectStart.distanceTo(scene.goal),
  );
  result.graspReward = progressTolerance(
    tcpDistance,
    0.01,
    scene.objectStart.distanceTo(scene.tcpStart),
    gaussianTolerance,
  );
  result.success = result.goalDistance <= 0.07;
  result.reward = result.success ? MAX_REWARD : 4 * result.graspReward + 6 * result.inPlaceReward;
  result.nearObject = tcpDistance <= 0.01;
  result.graspSuccess = true;
}

const faucetOpen: TaskDefinition = {
  model: 'faucet',
  homePosition: HOME_BACK,
  targetLow: [-0.5, 0.4, -0.15],
  objects: [
    {
      position: createPositionReader('site', 'handleStartOpen', [0, 0, -0.01]),
      orientation: createWxyzReader('faucetBase'),
    },
  ],
  sampling: { first: { x: [-0.05, 0.05], y: [0.8, 0.85], z: 0 } },
  applyLayout(scene, base) {
    scene.objectStart.copy(base);
    scene.moveBody('faucetBase', base);
    setGoal(scene, base.translate(FAUCET_HANDLE_LENGTH, 0, 0.125), 'goal_open');
  },
  evaluate: (scene, result) => evaluateFaucet(scene, result, scene.object.translate(-0.04, 0, 0.03)),
  expert: {
    gain: 25,
    graspPoint: [-0.04, 0, 0.03],
    waypoints: [hoverAbove(0.04, 0.1), descendToGraspPoint(0.04), moveToOffset(0.1, 0.05, 0)],
    gripperCommand: CLOSE,
  },
};

const faucetClose: TaskDefinition = {
  ...faucetOpen,
  objects: [
    {
      position: createPositionReader('site', 'handleStartClose', [0, 0, -0.01]),
      orientation: createWxyzReader('faucetBase'),
    },
  ],
  sampling: { first: { x: [-0.1, 0.1], y: [0.8, 0.85], z: 0 } },
  applyLayout(scene, base) {
    scene.objectStart.copy(base);
    scene.moveBody('faucetBase', base);
    scene.updateKinematics();
    setGoal(scene, base.translate(-FAUCET_HANDLE_LENGTH, 0, 0.125), 'goal_close');
  },
  evaluate: (scene, result) => evaluateFaucet(scene, result, scene.object),
  expert: {
    gain: 25,
    graspPoint: [0.04, 0, 0.03],
    waypoints: [hoverAbove(0.04, 0.1), descendToGraspPoint(0.04), moveToOffset(-0.1, 0.05, 0)],
    gripperCommand: CLOSE,
  },
};

const LEVER_LENGTH = 0.2;
/** The offset from the hand to the part of the gripper that lifts the lever. */
const SHOULDER_OFFSET: Triple = [0, 0.055, 0.07];

const lever: TaskDefinition = {
  model: 'lever_pull',
  homePosition: toFloat32(HOME_BACK),
  targetLow: [-0.5, 0.4, -0.15],
  settlesOnReset: true,
  objects: [
    {
      position: createPositionReader('site', 'leverStart'),
      orientation: createXyzwReader('geom', 'objGeom'),
    },
  ],
  sampling: { first: { x: [-0.1, 0.1], y: [0.7, 0.8], z: 0 } },
  applyLayout(scene, base) {
    scene.moveBody('lever', base);
    scene.objectStart.copy(base.translate(0.12, -LEVER_LENGTH, 0.25));
    setGoal(scene, base.translate(0.12, 0, 0.25 + LEVER_LENGTH));
  },
  evaluate(scene, result) {
    const tcpDistance = scene.hand.translateBy(SHOULDER_OFFSET).distanceTo(scene.object, 4, 1, 4);
    result.graspReward = longTailTolerance(
      tcpDistance,
      0.02,
      scene.tcpStart.translateBy(SHOULDER_OFFSET).distanceTo(scene.objectStart, 4, 1, 4),
    );
    result.reward =
      MAX_REWARD *
      hamacherProduct(
        result.graspReward,
        longTailTolerance(
          scene.object.distanceTo(scene.goal),
          0.04,
          scene.objectStart.distanceTo(scene.goal),
        ),
      );
    const angleError = Math.abs(scene.data.qpos[OBJECT_JOINT] + Math.PI / 2);
    result.inPlaceReward = longTailTolerance(angleError, Math.PI / 48, Math.PI / 2 - Math.PI / 12);
    result.success = angleError <= Math.PI / 24;
    result.goalDistance = tcpDistance;
    result.nearObject = tcpDistance < 0.03;
    result.graspSuccess = result.graspReward > 0.9;
  },
  expert: {
    gain: 25,
    graspPoint: [0, -0.055, 0],
    waypoints: [hoverAbove(0.02, -0.1), descendToGraspPoint(0.02), moveToOffset(0, 0.08, 0.02)],
    gripperCommand: CLOSE,
  },
};

export const hingeTasks: TaskGroup = {
  'dial-turn': dial,
  'faucet-open': faucetOpen,
  'faucet-close': faucetClose,
  'lever-pull': lever,
};
