import { computeControlCost } from '../arithmetic.js';
import { DISPLACEMENT_METRICS, PlanarDisplacement } from '../planar-displacement.js';
import { addResetNoise, defineTask } from '../task.js';

export const swimmer = defineTask({
  name: 'Swimmer-v5',
  instruction: 'Swim forward.',
  xmlFile: 'swimmer.xml',
  timestep: 0.01,
  frameSkip: 4,
  maxEpisodeSteps: 1000,
  camera: {},
  defaults: {
    forwardRewardWeight: 1,
    ctrlCostWeight: 1e-4,
    resetNoiseScale: 0.1,
    excludeCurrentPositionsFromObservation: true,
  },
  metricNames: ['reward_forward', 'reward_ctrl', ...DISPLACEMENT_METRICS],
  createLogic(_, data, parameters, dt) {
    const { qpos, qvel } = data;
    const displacement = new PlanarDisplacement(qpos, qpos, dt);
    return {
      segments: [qpos.subarray(parameters.excludeCurrentPositionsFromObservation ? 2 : 0), qvel],
      sampleInitialState: (random) => addResetNoise(data, random, parameters.resetNoiseScale, 'uniform'),
      beforeStep: () => displacement.recordStart(),
      evaluate(action, outcome) {
        const { metrics } = outcome;
        metrics[0] = parameters.forwardRewardWeight * displacement.writeMetrics(metrics, 2);
        metrics[1] = -computeControlCost(parameters.ctrlCostWeight, action);
        outcome.reward = metrics[0] + metrics[1];
      },
    };
  },
});
