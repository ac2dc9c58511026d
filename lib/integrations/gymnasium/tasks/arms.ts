// Arms whose object and goal are the last sliding joints of the model.
import type { Rng } from '../../../env/index.js';
import { computeControlCost, computeDistance, square } from '../arithmetic.js';
import { defineTask } from '../task.js';

const VELOCITY_NOISE = 0.005;
const TARGET_RADIUS = 0.2; // Reacher's target lies within this radius
const MIN_GOAL_DISTANCE = 0.17; // Pusher's object starts farther than this from its goal

/** Samples noise for every velocity, then zeroes the last `restingCount`. */
function sampleVelocities(qvel: Float64Array, random: Rng, restingCount: number): void {
  for (let index = 0; index < qvel.length; index++)
    qvel[index] = random.uniform(-VELOCITY_NOISE, VELOCITY_NOISE);
  qvel.fill(0, -restingCount);
}

function computeRadius(point: Float64Array): number {
  return Math.sqrt(square(point[0]) + square(point[1]));
}

export const pusher = defineTask({
  name: 'Pusher-v5',
  instruction: 'Push the cylinder to the goal.',
  xmlFile: 'pusher_v5.xml',
  timestep: 0.01,
  frameSkip: 5,
  maxEpisodeSteps: 100,
  camera: { distance: 4 },
  defaults: { rewardNearWeight: 0.5, rewardDistWeight: 1, rewardControlWeight: 0.1 },
  metricNames: ['reward_dist', 'reward_ctrl', 'reward_near'],
  createLogic(_, data, parameters) {
    const { qpos, qvel } = data;
    const [tips, object, goal] = ['tips_arm', 'object', 'goal'].map((name) => data.body(name).xpos);
    const objectJoints = qpos.subarray(-4, -2);
    return {
      segments: [qpos.subarray(0, 7), qvel.subarray(0, 7), tips, object, goal],
      sampleInitialState(random) {
        do {
          objectJoints[0] = random.uniform(-0.3, 0);
          objectJoints[1] = random.uniform(-0.2, 0.2);
        } while (computeRadius(objectJoints) <= MIN_GOAL_DISTANCE);
        qpos.fill(0, -2);
        sampleVelocities(qvel, random, 4);
      },
      evaluate(action, outcome) {
        const { metrics } = outcome;
        metrics[0] = -computeDistance(object, goal) * parameters.rewardDistWeight;
        metrics[1] = -computeControlCost(parameters.rewardControlWeight, action);
        metrics[2] = -computeDistance(object, tips) * parameters.rewardNearWeight;
        outcome.reward = metrics[0] + metrics[1] + metrics[2];
      },
    };
  },
});

export const reacher = defineTask({
  name: 'Reacher-v5',
  instruction: 'Move the fingertip to the target.',
  xmlFile: 'reacher.xml',
  timestep: 0.01,
  frameSkip: 2,
  maxEpisodeSteps: 50,
  camera: {},
  defaults: { rewardDistWeight: 1, rewardControlWeight: 1 },
  metricNames: ['reward_dist', 'reward_ctrl'],
  createLogic(_, data, parameters) {
    const { qpos, qvel } = data;
    const [fingertip, target] = ['fingertip', 'target'].map((name) => data.body(name).xpos);
    const targetJoints = qpos.subarray(-2);
    const cosinesAndSines = new Float64Array(4);
    const offset = new Float64Array(2);
    return {
      segments: [cosinesAndSines, qpos.subarray(2), qvel.subarray(0, 2), offset],
      sampleInitialState(random) {
        for (let index = 0; index < qpos.length; index++) qpos[index] += random.uniform(-0.1, 0.1);
        do {
          targetJoints[0] = random.uniform(-TARGET_RADIUS, TARGET_RADIUS);
          targetJoints[1] = random.uniform(-TARGET_RADIUS, TARGET_RADIUS);
        } while (computeRadius(targetJoints) >= TARGET_RADIUS);
        sampleVelocities(qvel, random, 2);
      },
      evaluate(action, outcome) {
        const { metrics } = outcome;
        metrics[0] = -computeDistance(fingertip, target) * parameters.rewardDistWeight;
        metrics[1] = -computeControlCost(parameters.rewardControlWeight, action);
        outcome.reward = metrics[0] + metrics[1];
      },
      updateSegments() {
        for (let index = 0; index < 2; index++) {
          cosinesAndSines[index] = Math.cos(qpos[index]);
          cosinesAndSines[2 + index] = Math.sin(qpos[index]);
          offset[index] = fingertip[index] - target[index];
        }
      },
    };
  },
});
