// Poles on a cart. Their `qpos` is the cart's position, then each hinge's angle.
import { type Range, square } from '../arithmetic.js';
import { addResetNoise, defineTask } from '../task.js';

const MAX_POLE_ANGLE = 0.2; // radians
const MIN_TIP_HEIGHT = 1; // metres
const TARGET_TIP_HEIGHT = 2;
const OBSERVATION_RANGE: Range = [-10, 10];

export const invertedPendulum = defineTask({
  name: 'InvertedPendulum-v5',
  instruction: 'Balance the pole on the cart.',
  xmlFile: 'inverted_pendulum.xml',
  timestep: 0.02,
  frameSkip: 2,
  maxEpisodeSteps: 1000,
  camera: { distance: 2.04 },
  defaults: { resetNoiseScale: 0.01 },
  metricNames: ['reward_survive'],
  createLogic(_, data, parameters) {
    const { qpos, qvel } = data;
    return {
      segments: [qpos, qvel],
      sampleInitialState: (random) => addResetNoise(data, random, parameters.resetNoiseScale, 'uniform'),
      evaluate(_, outcome) {
        outcome.terminated = Math.abs(qpos[1]) > MAX_POLE_ANGLE;
        outcome.reward = outcome.metrics[0] = outcome.terminated ? 0 : 1;
      },
    };
  },
});

export const invertedDoublePendulum = defineTask({
  name: 'InvertedDoublePendulum-v5',
  instruction: 'Balance both poles on the cart.',
  xmlFile: 'inverted_double_pendulum.xml',
  timestep: 0.01,
  frameSkip: 5,
  maxEpisodeSteps: 1000,
  camera: {},
  defaults: { healthyReward: 10, resetNoiseScale: 0.1 },
  metricNames: ['reward_survive', 'distance_penalty', 'velocity_penalty'],
  createLogic(_, data, parameters) {
    const { qpos, qvel, site_xpos: tip } = data;
    const hingeCount = qpos.length - 1;
    const sinesAndCosines = new Float64Array(2 * hingeCount);
    return {
      segments: [
        qpos.subarray(0, 1),
        sinesAndCosines,
        { values: qvel, range: OBSERVATION_RANGE },
        { values: data.qfrc_constraint.subarray(0, 1), range: OBSERVATION_RANGE },
      ],
      sampleInitialState: (random) => addResetNoise(data, random, parameters.resetNoiseScale, 'normal'),
      evaluate(_, outcome) {
        const { metrics } = outcome;
        outcome.terminated = tip[2] <= MIN_TIP_HEIGHT;
        metrics[0] = outcome.terminated ? 0 : parameters.healthyReward;
        metrics[1] = -(0.01 * square(tip[0]) + square(tip[2] - TARGET_TIP_HEIGHT));
        metrics[2] = -(1e-3 * square(qvel[1]) + 5e-3 * square(qvel[2]));
        outcome.reward = metrics[0] + metrics[1] + metrics[2];
      },
      updateSegments() {
        for (let hinge = 0; hinge < hingeCount; hinge++) {
          sinesAndCosines[hinge] = Math.sin(qpos[1 + hinge]);
          sinesAndCosines[hingeCount + hinge] = Math.cos(qpos[1 + hinge]);
        }
      },
    };
  },
});
