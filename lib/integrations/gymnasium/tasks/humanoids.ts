import type { Data } from '../../../mujoco/index.js';
import { clip, isInside, type Range, sumOfSquares } from '../arithmetic.js';
import { DISPLACEMENT_METRICS, PlanarDisplacement } from '../planar-displacement.js';
import { addResetNoise, defineTask, type ObservationSegment } from '../task.js';

const SHARED_DEFAULTS = {
  ctrlCostWeight: 0.1,
  resetNoiseScale: 0.01,
  excludeCurrentPositionsFromObservation: true,
  includeCinertInObservation: true,
  includeCvelInObservation: true,
  includeQfrcActuatorInObservation: true,
  includeCfrcExtInObservation: true,
};

/** Omits the world body's rows, and the free joint's actuator forces: they are always zero. */
function getObservationSegments(data: Data, parameters: typeof SHARED_DEFAULTS): ObservationSegment[] {
  return [
    data.qpos.subarray(parameters.excludeCurrentPositionsFromObservation ? 2 : 0),
    data.qvel,
    parameters.includeCinertInObservation && data.cinert.subarray(10),
    parameters.includeCvelInObservation && data.cvel.subarray(6),
    parameters.includeQfrcActuatorInObservation && data.qfrc_actuator.subarray(6),
    parameters.includeCfrcExtInObservation && data.cfrc_ext.subarray(6),
  ].filter((segment) => segment !== false);
}

function computeContactCost(forces: Float64Array, weight: number, range: Range): number {
  return clip(weight * sumOfSquares(forces), range[0], range[1]);
}

export const humanoid = defineTask({
  name: 'Humanoid-v5',
  instruction: 'Walk forward without falling.',
  xmlFile: 'humanoid.xml',
  timestep: 0.003,
  frameSkip: 5,
  maxEpisodeSteps: 1000,
  camera: { distance: 4, lookat: [0, 0, 2], elevation: -20 },
  defaults: {
    ...SHARED_DEFAULTS,
    forwardRewardWeight: 1.25,
    contactCostWeight: 5e-7,
    contactCostRange: [-Infinity, 10],
    healthyReward: 5,
    terminateWhenUnhealthy: true,
    healthyZRange: [1, 2],
  },
  metricNames: ['reward_forward', 'reward_survive', 'reward_ctrl', 'reward_contact', ...DISPLACEMENT_METRICS],
  readsContactForces: true,
  createLogic({ body_mass }, data, parameters, dt) {
    const { qpos, ctrl, xipos, cfrc_ext } = data;
    const center = new Float64Array(2);
    const displacement = new PlanarDisplacement(center, qpos, dt);
    const updateCenterOfMass = () => {
      let mass = 0;
      center[0] = center[1] = 0;
      for (let body = 0; body < body_mass.length; body++) {
        mass += body_mass[body];
        center[0] += body_mass[body] * xipos[3 * body];
        center[1] += body_mass[body] * xipos[3 * body + 1];
      }
      center[0] /= mass;
      center[1] /= mass;
    };
    return {
      segments: getObservationSegments(data, parameters),
      sampleInitialState: (random) => addResetNoise(data, random, parameters.resetNoiseScale, 'uniform'),
      beforeStep() {
        updateCenterOfMass();
        displacement.recordStart();
      },
      evaluate(_, outcome) {
        const { metrics } = outcome;
        const isHealthy = isInside(qpos[2], parameters.healthyZRange);
        updateCenterOfMass();
        metrics[0] = parameters.forwardRewardWeight * displacement.writeMetrics(metrics, 4);
        metrics[1] = isHealthy ? parameters.healthyReward : 0;
        metrics[2] = -parameters.ctrlCostWeight * sumOfSquares(ctrl);
        metrics[3] = -computeContactCost(cfrc_ext, parameters.contactCostWeight, parameters.contactCostRange);
        outcome.reward = metrics[0] + metrics[1] + (metrics[2] + metrics[3]);
        outcome.terminated = parameters.terminateWhenUnhealthy && !isHealthy;
      },
    };
  },
});

export const humanoidStandup = defineTask({
  name: 'HumanoidStandup-v5',
  instruction: 'Stand up.',
  xmlFile: 'humanoidstandup.xml',
  timestep: 0.003,
  frameSkip: 5,
  maxEpisodeSteps: 1000,
  camera: { distance: 4, lookat: [0, 0, 0.8925], elevation: -20 },
  defaults: {
    ...SHARED_DEFAULTS,
    uphCostWeight: 1,
    impactCostWeight: 5e-7,
    impactCostRange: [-Infinity, 10],
  },
  metricNames: [
    'reward_linup',
    'reward_quadctrl',
    'reward_impact',
    'x_position',
    'y_position',
    'z_distance_from_origin',
  ],
  readsContactForces: true,
  createLogic(model, data, parameters) {
    const { qpos, ctrl, cfrc_ext } = data;
    const { timestep } = model.opt;
    const startHeight = model.qpos0[2];
    return {
      segments: getObservationSegments(data, parameters),
      sampleInitialState: (random) => addResetNoise(data, random, parameters.resetNoiseScale, 'uniform'),
      evaluate(_, outcome) {
        const { metrics } = outcome;
        metrics[0] = qpos[2] / timestep;
        metrics[1] = -parameters.ctrlCostWeight * sumOfSquares(ctrl);
        metrics[2] = -computeContactCost(cfrc_ext, parameters.impactCostWeight, parameters.impactCostRange);
        metrics[3] = qpos[0];
        metrics[4] = qpos[1];
        metrics[5] = qpos[2] - startHeight;
        outcome.reward = metrics[0] + metrics[1] + metrics[2] + 1;
      },
    };
  },
});
