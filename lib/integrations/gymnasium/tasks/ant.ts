import { checkInteger } from '../../../common/errors.js';
import { computeControlCost, sumOfSquares } from '../arithmetic.js';
import { DISPLACEMENT_METRICS, PlanarDisplacement } from '../planar-displacement.js';
import { addResetNoise, defineTask } from '../task.js';

export const ant = defineTask({
  name: 'Ant-v5',
  instruction: 'Walk forward on four legs.',
  xmlFile: 'ant.xml',
  timestep: 0.01,
  frameSkip: 5,
  maxEpisodeSteps: 1000,
  camera: { distance: 4 },
  defaults: {
    forwardRewardWeight: 1,
    ctrlCostWeight: 0.5,
    contactCostWeight: 5e-4,
    healthyReward: 1,
    mainBody: 1,
    terminateWhenUnhealthy: true,
    healthyZRange: [0.2, 1],
    contactForceRange: [-1, 1],
    resetNoiseScale: 0.1,
    excludeCurrentPositionsFromObservation: true,
    includeCfrcExtInObservation: true,
  },
  metricNames: ['reward_forward', 'reward_survive', 'reward_ctrl', 'reward_contact', ...DISPLACEMENT_METRICS],
  readsContactForces: true,
  createLogic(model, data, parameters, dt) {
    const { qpos, qvel, cfrc_ext } = data;
    const { mainBody, contactForceRange: range, healthyZRange } = parameters;
    const body =
      typeof mainBody === 'string'
        ? model.id('body', mainBody)
        : checkInteger('mainBody', mainBody, 0, model.nbody - 1);
    const displacement = new PlanarDisplacement(data.body(body).xpos, qpos, dt);
    return {
      segments: [
        qpos.subarray(parameters.excludeCurrentPositionsFromObservation ? 2 : 0),
        qvel,
        ...(parameters.includeCfrcExtInObservation ? [{ values: cfrc_ext.subarray(6), range }] : []),
      ],
      sampleInitialState: (random) => addResetNoise(data, random, parameters.resetNoiseScale, 'normal'),
      beforeStep: () => displacement.recordStart(),
      evaluate(action, outcome) {
        const { metrics } = outcome;
        const isHealthy = healthyZRange[0] <= qpos[2] && qpos[2] <= healthyZRange[1];
        metrics[0] = parameters.forwardRewardWeight * displacement.writeMetrics(metrics, 4);
        metrics[1] = isHealthy ? parameters.healthyReward : 0;
        metrics[2] = -computeControlCost(parameters.ctrlCostWeight, action);
        metrics[3] = -parameters.contactCostWeight * sumOfSquares(cfrc_ext, range[0], range[1]);
        outcome.reward = metrics[0] + metrics[1] + (metrics[2] + metrics[3]);
        outcome.terminated = parameters.terminateWhenUnhealthy && !isHealthy;
      },
    };
  },
});
