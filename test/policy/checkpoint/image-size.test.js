import { join } from 'node:path';
import { evaluate, loadCheckpoint, openDataset } from 'mjgym';
import t from 'tap';
import { getTrainingImageSize } from '#lib/policy/checkpoint/training-image-size.js';
import { createToyFiles, writeFiles } from '../../support/fixtures/toy-checkpoint.js';
import { runMjgym } from '../../support/process/cli.js';

const root = t.testdir();
const files = createToyFiles({ camera: 'observation.image' });
for (const config of [files['config.json'], files['mjgym-onnx/export.json'].config])
  config.input_features['observation.image'].shape = [3, 24, 32];
const directory = writeFiles(join(root, 'checkpoint'), files);

t.test('only a model that does not resize has a training size', async (t) => {
  const createCameraFeature = (...shape) => ({ type: 'VISUAL', shape });
  const input_features = {
    top: createCameraFeature(3, 96, 128),
    'observation.images.empty_camera_0': createCameraFeature(3, 1, 1),
  };
  const getSize = (config, steps = []) => getTrainingImageSize({ input_features, ...config }, steps);
  for (const config of [{ type: 'act' }, { type: 'diffusion', resize_shape: null, crop_shape: [84, 84] }])
    t.strictSame(getSize(config), { height: 96, width: 128 });
  t.equal(getSize({ type: 'diffusion', resize_shape: [48, 64] }), undefined);
  t.equal(getSize({ type: 'smolvla', resize_imgs_with_padding: [512, 512] }), undefined);
  t.equal(getSize({ type: 'pi0' }), undefined);
  t.equal(getSize({ type: 'act' }, ['image_crop_resize_processor']), undefined);
  t.equal(
    getSize({ type: 'act', input_features: { ...input_features, wrist: createCameraFeature(3, 8, 8) } }),
    undefined,
  );
});

t.test('evaluate() renders at the training size, unless the env has a size', async (t) => {
  for (const [options, size, noticeCount, findingCount] of [
    [{}, [24, 32], 1, 0],
    [{ observationHeight: 24, observationWidth: 32 }, [24, 32], 0, 0],
    [{ observation_height: 8 }, [8, 480], 0, 1],
  ]) {
    const [policy, notices] = [await loadCheckpoint(directory), []];
    const { mjgym } = await evaluate({
      env: { type: 'metaworld', task: 'reach-v3', ...options },
      ...{ policy, nEpisodes: 1, maxEpisodeSteps: 1, onNotice: (notice) => notices.push(notice) },
    }).finally(() => policy.close());
    t.strictSame([mjgym.env.observation_height, mjgym.env.observation_width], size);
    t.equal(notices.filter((notice) => /32 wide and 24 high/.test(notice)).length, noticeCount);
    t.equal(mjgym.findings.filter((text) => /was trained on 32 x 24/.test(text)).length, findingCount);
  }
});

t.test('so do record and rollout', async (t) => {
  const flags = [
    '--robot.env.type=metaworld',
    '--robot.env.max_episode_steps=2',
    `--policy.path=${directory}`,
  ];
  const expected = { status: 0, stderr: /32 wide and 24 high/ };
  t.match(runMjgym(['rollout', ...flags, '--n_episodes=1']), expected);
  const datasetFlags = [
    `--dataset.root=${root}/dataset`,
    '--dataset.num_episodes=1',
    '--dataset.video=false',
  ];
  t.match(runMjgym(['record', ...flags, ...datasetFlags]), expected);
  const { features } = (await openDataset(join(root, 'dataset'))).info;
  t.strictSame(features['observation.images.image'].shape, [24, 32, 3]);
});
