// Robots that run in the x-z plane. Their `qpos` starts with x, the torso's height and its angle.
import type { Data, Model } from '../../../mujoco/index.js';
import { computeControlCost, isInside, type Range } from '../arithmetic.js';
import type { TaskParameters } from '../options.js';
import { addResetNoise, defineTask, type TaskLogic } from '../task.js';

const VELOCITY_RANGE: Range = [-10, 10];

export const halfCheetah = defineTask({
  name: 'HalfCheetah-v5',
  instruction: 'Run forward.',
  xmlFile: 'half_cheetah.xml',
  timestep: 0.01,
  frameSkip: 5,
  maxEpisodeSteps: 1000,
  camera: { distance: 4 },
  defaults: {
    forwardRewardWeight: 1,
    ctrlCostWeight: 0.1,
    resetNoiseScale: 0.1,
    excludeCurrentPositionsFromObservation: true,
  },
  metricNames: ['reward_forward', 'reward_ctrl', 'x_position', 'x_velocity'],
  createLogic(_, data, parameters, dt) {
    return {
      ...createRunningLogic(data, parameters, dt),
      sampleInitialState: (random) => addResetNoise(data, random, parameters.resetNoiseScale, 'normal'),
    };
  },
});

const UPRIGHT_DEFAULTS = {
  forwardRewardWeight: 1,
  ctrlCostWeight: 1e-3,
  healthyReward: 1,
  terminateWhenUnhealthy: true,
  resetNoiseScale: 5e-3,
  excludeCurrentPositionsFromObservation: true,
};
const UPRIGHT_METRICS = [...halfCheetah.metricNames, 'reward_survive', 'z_distance_from_origin'];

export const hopper = defineTask({
  name: 'Hopper-v5',
  instruction: 'Hop forward without falling.',
  xmlFile: 'hopper.xml',
  timestep: 0.002,
  frameSkip: 4,
  maxEpisodeSteps: 1000,
  camera: { distance: 3, lookat: [0, 0, 1.15], elevation: -20 },
  defaults: {
    ...UPRIGHT_DEFAULTS,
    healthyStateRange: [-100, 100],
    healthyZRange: [0.7, Infinity],
    healthyAngleRange: [-0.2, 0.2],
  },
  metricNames: UPRIGHT_METRICS,
  createLogic(model, data, parameters, dt) {
    const { qvel } = data;
    const angles = data.qpos.subarray(2);
    return createUprightLogic(
      model,
      data,
      parameters,
      dt,
      () =>
        areAllInside(angles, parameters.healthyStateRange) &&
        areAllInside(qvel, parameters.healthyStateRange),
    );
  },
});

export const walker2d = defineTask({
  name: 'Walker2d-v5',
  instruction: 'Walk forward on two legs without falling.',
  xmlFile: 'walker2d_v5.xml',
  timestep: 0.002,
  frameSkip: 4,
  maxEpisodeSteps: 1000,
  camera: { distance: 4, lookat: [0, 0, 1.15], elevation: -20 },
  defaults: { ...UPRIGHT_DEFAULTS, healthyZRange: [0.8, 2], healthyAngleRange: [-1, 1] },
  metricNames: UPRIGHT_METRICS,
  createLogic: (model, data, parameters, dt) => createUprightLogic(model, data, parameters, dt, () => true),
});

function areAllInside(values: Float64Array, range: Range): boolean {
  for (let index = 0; index < values.length; index++) if (!isInside(values[index], range)) return false;
  return true;
}

/** A forward velocity reward minus a control cost. */
function createRunningLogic(
  { qpos, qvel }: Data,
  parameters: Pick<
    TaskParameters,
    'forwardRewardWeight' | 'ctrlCostWeight' | 'excludeCurrentPositionsFromObservation'
  >,
  dt: number,
): Omit<TaskLogic, 'sampleInitialState'> {
  const previousX = new Float64Array(1);
  return {
    segments: [qpos.subarray(parameters.excludeCurrentPositionsFromObservation ? 1 : 0), qvel],
    beforeStep() {
      previousX[0] = qpos[0];
    },
    evaluate(action, outcome) {
      const { metrics } = outcome;
      metrics[2] = qpos[0];
      metrics[3] = (qpos[0] - previousX[0]) / dt;
      metrics[0] = parameters.forwardRewardWeight * metrics[3];
      metrics[1] = -computeControlCost(parameters.ctrlCostWeight, action);
      outcome.reward = metrics[0] + metrics[1];
    },
  };
}

/** The running logic plus a healthy reward and termination. */
function createUprightLogic(
  model: Model,
  data: Data,
  parameters: Pick<TaskParameters, keyof typeof UPRIGHT_DEFAULTS | 'healthyZRange' | 'healthyAngleRange'>,
  dt: number,
  isOtherwiseHealthy: () => boolean,
): TaskLogic {
  const { qpos, qvel } = data;
  const runningLogic = createRunningLogic(data, parameters, dt);
  const startHeight = model.qpos0[1];
  return {
    segments: [runningLogic.segments[0], { values: qvel, range: VELOCITY_RANGE }],
    sampleInitialState: (random) => addResetNoise(data, random, parameters.resetNoiseScale, 'uniform'),
    beforeStep: runningLogic.beforeStep,
    evaluate(action, outcome) {
      const { metrics } = outcome;
      const isHealthy =
        isInside(qpos[1], parameters.healthyZRange) &&
        isInside(qpos[2], parameters.healthyAngleRange) &&
        isOtherwiseHealthy();
      runningLogic.evaluate(action, outcome);
      metrics[4] = isHealthy ? parameters.healthyReward : 0;
      metrics[5] = qpos[1] - startHeight;
      outcome.reward = metrics[0] + metrics[4] + metrics[1];
      outcome.terminated = parameters.terminateWhenUnhealthy && !isHealthy;
    },
  };
}
