// Compares exported checkpoints with LeRobot's processors and select_action, on the same observations.
import { cpSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { loadCheckpoint, Rng } from 'mjgym';
import t from 'tap';
import { getElementCount } from '#lib/common/tensor.js';
import {
  computeMaxAbsError,
  computeTorchActions,
  prepareCheckpoints,
} from '../../support/fixtures/exported-checkpoints.js';
import { runScript } from '../../support/process/script.js';

const TOLERANCE = 1e-4;
const SEEDS = [7, 8, 9];
const root = prepareCheckpoints(['act_state', 'act_cameras', 'diffusion_resize', 'diffusion_crop']);

const VECTORS = { 'observation.state': [4], 'observation.environment_state': [39] };
const createCameraShapes = (front, wrist = front) => ({
  ...VECTORS,
  'observation.images.front': [...front, 3],
  'observation.images.wrist': [...wrist, 3],
});
const SWAP = {
  'observation.images.front': 'observation.images.wrist',
  'observation.images.wrist': 'observation.images.front',
};

function createObservations(shapes, length) {
  const random = new Rng(0);
  const createTensor = (shape) => {
    const [Type, high] = shape.length === 4 ? [Uint8Array, 256] : [Float32Array, 1];
    return { shape, data: Type.from({ length: getElementCount(shape) }, () => random.uniform(0, high)) };
  };
  const createStep = () =>
    Object.entries(shapes).map(([key, shape]) => [key, createTensor([SEEDS.length, ...shape])]);
  return Array.from({ length }, () => Object.fromEntries(createStep()));
}

function createFakeEnvs(shapes, numEnvs) {
  const createFeature = (name, shape) => ({
    name,
    shape,
    names: [],
    kind: shape.length === 3 ? 'rgb' : 'tensor',
  });
  const features = Object.entries(shapes).map((entry) => createFeature(...entry));
  return {
    numEnvs,
    actionSpace: { size: 4 },
    descriptor: { features, actionFeature: createFeature('action', [4]) },
  };
}

/** Returns the actions of the envs with index >= `first`. */
async function collectActions(policy, { shapes, steps }, first = 0) {
  const seeds = SEEDS.slice(first);
  const envs = createFakeEnvs(shapes, seeds.length);
  const actor = await policy.start({ envs, seeds });
  const results = [];
  const actions = [];
  for (const [index, all] of steps.entries()) {
    const rows = Object.entries(all).map(([key, { data }]) => [
      key,
      { data: data.subarray(first * getElementCount(shapes[key])), shape: [seeds.length, ...shapes[key]] },
    ]);
    results.push({
      obs: Object.fromEntries(rows),
      task: seeds.map(() => ''),
      terminated: seeds.map(() => 0),
      truncated: seeds.map(() => 0),
      elapsedSteps: seeds.map(() => index),
    });
    if (index < actions.length) continue;
    const { data, shape } = await actor.act(results[index], results.slice(0, index));
    const [, length, size] = shape;
    for (let step = 0; step < length; step++) {
      const getRow = (_, env) => [
        ...data.subarray((env * length + step) * size, (env * length + step + 1) * size),
      ];
      actions.push(Float32Array.from(seeds.flatMap(getRow)));
    }
  }
  return actions.slice(0, steps.length);
}

const modes = t.testdir();
const createModeCase = (mode) => {
  cpSync(join(root, mode), join(modes, mode), { recursive: true });
  cpSync(join(root, 'act_state/mjgym-onnx'), join(modes, mode, 'mjgym-onnx'), { recursive: true });
  return [`ACT with ${mode}`, join(modes, mode), VECTORS];
};
const cases = [
  ...['IDENTITY', 'MEAN_STD', 'MIN_MAX', 'QUANTILES', 'QUANTILE10'].map(createModeCase),
  ['a temporal ensemble', 'act_state', VECTORS, { n_action_steps: 1, temporal_ensemble_coeff: 0.3 }],
  [
    'ACT with cameras of other sizes, swapped',
    'act_cameras',
    createCameraShapes([72, 100], [30, 31]),
    { n_action_steps: 6 },
    SWAP,
  ],
  ['DDPM, resized and cropped', 'diffusion_resize', createCameraShapes([97, 150])],
  [
    'DDIM in fewer steps, enlarged',
    'diffusion_resize',
    createCameraShapes([40, 40]),
    { noise_scheduler_type: 'DDIM', num_inference_steps: 6 },
  ],
  [
    'DDPM that predicts samples, with a longer history',
    'diffusion_crop',
    createCameraShapes([51, 45]),
    { num_inference_steps: 7, n_action_steps: 1 },
  ],
  [
    'DDIM that predicts samples, unclipped',
    'diffusion_crop',
    createCameraShapes([40, 64]),
    { noise_scheduler_type: 'DDIM', clip_sample: false, n_action_steps: 7 },
  ],
].map(([name, directory, shapes, overrides = {}, renameMap = {}]) => ({
  name,
  shapes,
  directory: resolve(root, directory),
  steps: createObservations(shapes, 8),
  overrides,
  renameMap,
}));
const expected = computeTorchActions(cases.map(({ name, shapes, ...item }) => ({ ...item, seeds: SEEDS })));

for (const [index, item] of cases.entries()) {
  t.test(item.name, async (t) => {
    const policy = await loadCheckpoint(item.directory, {
      overrides: item.overrides,
      renameMap: item.renameMap,
    });
    t.teardown(() => policy.close());
    const actions = await collectActions(policy, item);
    const difference = computeMaxAbsError(actions, expected[index]);
    t.ok(difference < TOLERANCE, `${difference.toExponential(1)} from PyTorch's actions`);
    t.ok(
      computeMaxAbsError(actions.slice(1), expected[index]) > 10 * TOLERANCE,
      'which change from step to step',
    );
    t.same(
      await collectActions(policy, item, 2),
      actions.map((batch) => batch.slice(8)),
      'an env alone gets the same bits',
    );
  });
}

t.test('images smaller than the crop are refused', async (t) => {
  const policy = await loadCheckpoint(join(root, 'diffusion_crop'));
  await t.rejects(
    policy.admit(createFakeEnvs(createCameraShapes([39, 64]), 1)),
    /at least 40 high and 40 wide/,
  );
});

t.test('process.exit() during an inference does not abort', async (t) => {
  const shapes = createCameraShapes([480, 480]);
  const { status, stderr } = runScript(`
    const { loadCheckpoint } = await import('mjgym');
    const policy = await loadCheckpoint(${JSON.stringify(join(root, 'act_cameras'))});
    const actor = await policy.start({ envs: ${JSON.stringify(createFakeEnvs(shapes, 1))}, seeds: [0] });
    const zeros = (shape) => ({ shape: [1, ...shape], data: new (shape[2] ? Uint8Array : Float32Array)(shape.reduce((a, b) => a * b)) });
    const obs = Object.fromEntries(Object.entries(${JSON.stringify(shapes)}).map(([key, shape]) => [key, zeros(shape)]));
    setTimeout(() => process.exit(3), 100);
    for (;;) await actor.act({ obs, task: [''], terminated: [0], truncated: [0], elapsedSteps: [0] }, []);`);
  t.equal(status, 3, stderr);
});
