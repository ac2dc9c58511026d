import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { importDemonstrations, makeVec, openDataset, replayDataset } from 'mjgym';
import t from 'tap';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import { collectItems, hashFiles } from '../../support/fixtures/datasets.js';
import { readSoupDemonstrations, writeDemonstrations } from '../../support/fixtures/demonstrations.js';
import { testPage } from '../../support/process/docs.js';

useLiberoAssets();
const directory = t.testdir();
const getPath = (name) => join(directory, name);
const soup = readSoupDemonstrations(3);
const soupPath = writeDemonstrations(getPath('soup.hdf5'), soup);
const soupDemonstrations = Object.values(soup.demonstrations);
const STATE_ENV = { obsType: 'state' };
const getJointState = (state) => Float32Array.from(state.slice(1));

t.test('states mode pairs each stored state with its action', async (t) => {
  const root = getPath('states');
  t.match(await importDemonstrations({ paths: [soupPath], root, env: STATE_ENV, rewards: true }), {
    saved: 3,
  });
  const dataset = await openDataset(root);
  t.same(dataset.tasks, ['pick the alphabet soup and place it in the basket']);
  for (const [index, { states, actions }] of soupDemonstrations.entries()) {
    const tensors = await dataset.read(index);
    t.same(tensors.action.data, Float32Array.from(actions.flat()));
    t.same(
      tensors['observation.environment_state'].data,
      Float32Array.from(states.flatMap((state) => state.slice(1))),
    );
    t.same(
      [
        tensors['next.success'].data[0],
        tensors['next.success'].data.at(-1),
        tensors['next.done'].data.indexOf(1),
      ],
      [0, 1, actions.length - 1],
    );
  }
});

t.test('actions mode drops no-ops and failures, and its dataset replays exactly', async (t) => {
  const [{ states, actions, modelXml }] = soupDemonstrations;
  const noop = [0, 0, 0, 0, 0, 0, -1];
  const demonstrations = {
    demo_0: { states: states.slice(0, 9), actions: actions.slice(0, 9), modelXml },
    demo_1: { states: [states[0], states[0], ...states], actions: [noop, noop, ...actions], modelXml },
    demo_2: { states: [states[0]], actions: [noop], modelXml },
  };
  const paths = [writeDemonstrations(getPath('noops.hdf5'), { ...soup, demonstrations })];
  const options = {
    paths,
    root: getPath('actions'),
    env: STATE_ENV,
    mode: 'actions',
    dropNoops: true,
    successesOnly: true,
  };
  t.match(await importDemonstrations(options), { total: 3, saved: 1, dropped: 2 });
  const dataset = await openDataset(options.root);
  t.same((await dataset.read(0)).action.data.subarray(0, 7), Float32Array.from(actions[0]));
  const [replay] = await collectItems(replayDataset({ root: options.root }));
  t.match(replay, { success: true, steps: dataset.episodes[0].length });
  t.equal(replay.drift['observation.environment_state'].max, 0);
});

t.test('an interrupted import resumes to the same frames, even if the file has moved', async (t) => {
  const controller = new AbortController();
  const options = { root: getPath('resumed'), env: STATE_ENV, rewards: true, batchSize: 1, resume: true };
  const path = writeDemonstrations(getPath('moving.hdf5'), soup);
  const onProgress = ({ saved }) => saved === 1 && controller.abort(new Error('stopped'));
  await t.rejects(
    importDemonstrations({ ...options, paths: [path], signal: controller.signal, onProgress }),
    /stopped/,
  );
  mkdirSync(getPath('moved'));
  renameSync(path, getPath('moved/soup.hdf5'));
  const paths = [getPath('moved')];
  await t.rejects(
    importDemonstrations({ ...options, paths, mode: 'actions' }),
    /mode: 'states' .* 'actions'/,
  );
  t.match(await importDemonstrations({ ...options, paths }), { saved: 2, existing: 1 });
  t.same(hashFiles(getPath('resumed'))['meta/stats.json'], hashFiles(getPath('states'))['meta/stats.json']);
});

t.test("each demonstration has its own fixture poses, and its images are the env's", async (t) => {
  const size = { observationWidth: 96, observationHeight: 64 };
  const envs = await makeVec({ type: 'libero', task: 'libero_goal', taskId: 0, ...size });
  t.teardown(() => envs.close());
  const [demonstrations, images] = [{}, []];
  for (const index of [0, 1]) {
    // The importer uses seeds 0 and 1, so these seeds sample different poses.
    const start = { index: 0, seed: 50 + index, episode: index };
    await envs.resetSlots([start]);
    const { model, data } = envs.taskAt(0);
    const bodies = ['wooden_cabinet_1_main', 'flat_stove_1_main', 'wine_rack_1_main'].map((name) => {
      const { pos, quat } = model.body(name);
      return `<body name="${name}" pos="${pos.join(' ')}" quat="${quat.join(' ')}"/>`;
    });
    const state = [data.time, ...data.qpos, ...data.qvel];
    demonstrations[`demo_${index}`] = {
      states: [state],
      actions: [Array(7).fill(0)],
      modelXml: bodies.join(''),
    };
    images.push((await envs.resetSlots([{ ...start, state }])).obs);
  }
  const path = writeDemonstrations(getPath(`${envs.spec.name}_demo.hdf5`), {
    attributes: {},
    demonstrations,
  });
  const root = getPath('fixtures');
  await importDemonstrations({ paths: [path], root, env: size, video: false });
  const dataset = await openDataset(root);
  t.same(dataset.tasks, [envs.spec.instruction]);
  for (const camera of ['observation.images.image', 'observation.images.image2']) {
    for (const index of [0, 1]) {
      const [{ data }] = await collectItems(dataset.frames(index, camera));
      t.equal(Buffer.compare(data, images[index][camera].data), 0, `${camera} of demo_${index}`);
    }
  }

  demonstrations.demo_1.modelXml = '';
  const incomplete = writeDemonstrations(getPath(`${envs.spec.name}.hdf5`), {
    attributes: {},
    demonstrations,
  });
  await t.rejects(
    importDemonstrations({ paths: [incomplete], root: getPath('none'), env: size }),
    /demo_1 has no body wooden_cabinet_1_main/,
  );
});

t.test('an env resets to a frame of a demonstration, and completes it from there', async (t) => {
  const envs = await makeVec({ type: 'libero', task: soupPath, ...STATE_ENV });
  t.teardown(() => envs.close());
  const { states, actions } = soupDemonstrations[1];
  for (const frame of [20, 100]) {
    let step = await envs.resetSlots([{ index: 0, episode: 1, state: states[frame] }]);
    t.same(step.obs['observation.environment_state'].data, getJointState(states[frame]));
    for (const action of actions.slice(frame)) step = await envs.step([action]);
    t.equal(step.isSuccess[0], 1, `from frame ${frame}`);
  }
});

await testPage('docs/demonstrations.md', (page) => {
  page.link('demos.hdf5', writeDemonstrations(getPath('two.hdf5'), readSoupDemonstrations(2)));
  page.shorten({ import: '--env.observation_width=64 --env.observation_height=64' });
});
