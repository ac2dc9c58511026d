import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { makeVec, openDataset, recordDataset, replayDataset } from 'mjgym';
import t from 'tap';
import {
  collectItems,
  hashFiles,
  readJson,
  rewriteTable,
  writeEpisodesUpTo,
} from '../support/fixtures/datasets.js';
import { DIVERGE, liveCounts, SUCCEED } from '../support/fixtures/toy-benchmark.js';

const directory = t.testdir();
let rootCount = 0;
const createRootPath = () => join(directory, String(rootCount++));
const env = { type: 'toy', pixels: true };
const baseOptions = { env, taskId: 1, video: false, seed: 100 };

/** Acts with `selectAction(seed, steps)`, and supports restarting finished envs. */
const createScriptedPolicy = (selectAction) => ({
  start: ({ seeds }) => ({
    act: ({ obs }) =>
      seeds
        .map((_, index) => [0, 2].map((field) => obs['observation.counters'].data[3 * index + field]))
        .map((row) => [selectAction(...row)]),
    restart() {},
  }),
});
/** Seeds that are multiples of 3 fail, and have the longest episodes. */
const variableLengthPolicy = createScriptedPolicy((seed, steps) =>
  seed % 3 > 0 && steps === seed % 3 ? SUCCEED : 0.25,
);
const readSeeds = async (root) => (await openDataset(root)).episodes.map(({ origin }) => origin.seed);

t.test('each frame pairs an observation with the action taken from it', async (t) => {
  const root = createRootPath();
  await recordDataset({ ...baseOptions, root, policy: 'random', nEpisodes: 3, rewards: true });
  const dataset = await openDataset(root);
  const envs = await makeVec({ ...env, taskId: 1 });
  for (const { index, length, origin } of dataset.episodes) {
    const tensors = await dataset.read(index);
    const images = await collectItems(dataset.frames(index, 'observation.images.mirrored'));
    let step = await envs.reset({ seed: origin.seed, episodes: [origin.episode] });
    for (let frame = 0; frame < length; frame++) {
      t.same(
        [...tensors['observation.counters'].data.subarray(3 * frame, 3 * frame + 3)],
        [100 + index, index, frame],
      );
      t.equal(tensors['observation.state'].data[frame], step.obs['observation.state'].data[0]);
      t.equal(Buffer.compare(images[frame].data, step.obs['observation.images.mirrored'].data), 0);
      step = await envs.step([tensors.action.data[frame]]);
    }
    t.same([...tensors['next.done'].data], [0, 0, 0, 0, 1]);
  }
  await envs.close();
});

t.test(
  'the files do not depend on batch size or threads, and resuming continues the seed sequence',
  async (t) => {
    const fileHashes = [];
    const options = { ...baseOptions, policy: variableLengthPolicy, successesOnly: true };
    for (const [batchSize, threads] of [
      [1, 1],
      [3, 2],
      [8, 1],
    ]) {
      const root = createRootPath();
      t.match(await recordDataset({ ...options, root, nEpisodes: 7, batchSize, threads }), {
        saved: 7,
        played: 10,
      });
      t.same(await readSeeds(root), [100, 101, 103, 104, 106, 107, 109]);
      fileHashes.push(hashFiles(root));
    }
    t.same(fileHashes, Array(3).fill(fileHashes[0]));

    const root = createRootPath();
    await recordDataset({ ...options, root, nEpisodes: 2 });
    await t.rejects(recordDataset({ ...options, root }), { code: 'EXISTS' });
    t.match(await recordDataset({ ...options, root, nEpisodes: 2, resume: true }), {
      saved: 2,
      totalEpisodes: 4,
    });
    t.same(await readSeeds(root), [100, 101, 103, 104]);
    t.same(liveCounts, { loaded: 0, envs: 0 });
  },
);

t.test('aborting leaves no gap when later episodes finished before a long one', async (t) => {
  const [root, controller] = [createRootPath(), new AbortController()];
  const policy = createScriptedPolicy((seed, steps) => {
    if (seed === 101 && steps === 2) controller.abort('enough');
    return seed === 101 ? 0 : SUCCEED;
  });
  t.equal(
    await recordDataset({ ...baseOptions, root, policy, batchSize: 3, signal: controller.signal }).catch(
      String,
    ),
    'enough',
  );
  t.same(await readSeeds(root), [100]);
});

t.test('a task that is resumed under another name repeats no seed', async (t) => {
  const options = {
    root: createRootPath(),
    policy: 'expert',
    nEpisodes: 1,
    episodeSeconds: 0.05,
    seed: 0,
    resume: true,
  };
  for (const task of ['push-v3', 'metaworld-push-v3'])
    await recordDataset({ ...options, env: { type: 'metaworld', task, obsType: 'state' } });
  t.same(await readSeeds(options.root), [0, 1]);
  t.equal(readJson(options.root, 'meta/info.json').total_frames, 8);
});

t.test('resuming rejects another camera, engine or option, and accepts another task', async (t) => {
  const root = createRootPath();
  const recordWithEnv = (envOptions) =>
    recordDataset({
      env: { type: 'metaworld', task: 'push-v3', observationWidth: 16, observationHeight: 16, ...envOptions },
      ...{ root, policy: 'zero', nEpisodes: 1, episodeSeconds: 0.025, video: false, resume: true },
    });
  await recordWithEnv();
  const hashes = hashFiles(root);
  await t.rejects(recordWithEnv({ cameraName: 'topview' }), {
    code: 'MISMATCH',
    message: /env.camera_name: 'corner2' .* 'topview'/,
  });
  await t.rejects(recordWithEnv({ engine: '4.2.0' }), { code: 'MISMATCH', message: /env.engine: / });
  t.same(hashFiles(root), hashes);
  t.match(await recordWithEnv({ task: 'reach-v3', maxEpisodeSteps: 7 }), { totalEpisodes: 2 });

  // Simulates a dataset recorded before the `camera_name` option existed.
  await rewriteTable(join(root, 'meta/episodes/chunk-000/file-000.parquet'), (rows) =>
    rows.map((row) => ({
      ...row,
      'mjgym/origin': row['mjgym/origin'].replace('"camera_name":"corner2",', ''),
    })),
  );
  t.notOk((await openDataset(root)).episodes[0].origin.env.camera_name);
  await t.rejects(recordWithEnv({ cameraName: 'topview' }), { code: 'MISMATCH' });
  t.match(await recordWithEnv(), { totalEpisodes: 3 });
});

t.test('simulation, policy and option errors', async (t) => {
  const notices = [];
  const options = { ...baseOptions, nEpisodes: 3, onNotice: (message) => notices.push(message) };
  const root = createRootPath();
  await recordDataset({
    ...options,
    root,
    policy: createScriptedPolicy((seed) => (seed === 101 ? DIVERGE : 0)),
  });
  t.same(await readSeeds(root), [100, 102, 103], 'a diverged episode is left out');
  t.match(notices.splice(0), [/with seed 101, so that episode is left out/]);

  const emptyRoot = createRootPath();
  t.match(await recordDataset({ ...options, root: emptyRoot, policy: 'zero', successesOnly: true }), {
    saved: 0,
    played: 30,
  });
  t.match(notices, [/3 short of 3 episodes after 30 attempts/]);
  await t.rejects(
    recordDataset({ ...options, root: emptyRoot, policy: createScriptedPolicy(() => Number.NaN) }),
    /The policy failed in short_\d with seed 10[0-2]: Component 0 of the action is NaN/, // whichever fails first
  );
  await t.rejects(recordDataset({ ...options, root: emptyRoot, policy: 'zero', fps: 7 }), /fps must be 30/);
  await t.rejects(
    recordDataset({ ...options, root: emptyRoot, policy: 'zero', taskId: 2 }),
    /one of 0, 1; got 2/,
  );
  await t.rejects(recordDataset({ ...options, root: emptyRoot }), /Exactly one of `policy` and `teleop`/);
  t.notOk(existsSync(emptyRoot));

  const mixed = {
    root: createRootPath(),
    env: { type: 'gymnasium', task: 'Hopper-v5,Swimmer-v5' },
    taskId: 'all',
  };
  await t.rejects(
    recordDataset({ ...mixed, policy: 'zero', nEpisodes: 1, episodeSeconds: 0.1 }),
    /one dataset cannot hold both/,
  );
});

t.test('a teleoperator saves, restarts and stops', async (t) => {
  const verdicts = [undefined, 'redo', undefined, undefined, 'keep', 'keep', ...Array(5), undefined, 'stop'];
  const statusMessages = [];
  const teleop = {
    start: () => ({ act: () => [0.25] }),
    verdict: () => verdicts.shift(),
    tell: (line) => statusMessages.push(line),
  };
  const root = createRootPath();
  t.match(await recordDataset({ ...baseOptions, root, teleop, nEpisodes: 5, instruction: 'Slide' }), {
    saved: 2,
  });
  t.match((await openDataset(root)).episodes, [
    { length: 2, tasks: ['Slide'], origin: { seed: 100 } },
    { length: 5, origin: { seed: 101 } },
  ]);
  t.same(
    statusMessages,
    [1, 1, 2, 2, 3].map((number) => `Episode ${number} of 5`),
  );

  const controller = new AbortController();
  const unresponsive = {
    start: () => ({ act: () => new Promise(() => controller.abort('enough')) }),
    verdict() {},
  };
  t.equal(
    await recordDataset({
      ...baseOptions,
      root,
      teleop: unresponsive,
      resume: true,
      signal: controller.signal,
    }).catch(String),
    'enough',
  );
  t.equal((await readSeeds(root)).length, 2);
});

t.test('replay uses the stored config, and detects overrides', async (t) => {
  const root = createRootPath();
  await recordDataset({
    ...baseOptions,
    env: { type: 'toy', substeps: 7 },
    root,
    policy: 'random',
    nEpisodes: 2,
    taskId: 'all',
  });
  const replays = await collectItems(replayDataset({ root }));
  t.same(
    replays.map(({ steps, drift }) => [
      steps,
      drift['observation.state'].max,
      drift['observation.counters'].max,
    ]),
    [3, 3, 5, 5].map((steps) => [steps, 0, 0]),
  );
  const replayOne = async (options) =>
    (await collectItems(replayDataset({ root, episodes: [3], ...options })))[0];
  const faster = (await replayOne({ env: { substeps: 8 } })).drift['observation.state'];
  t.ok(faster.first === 0 && faster.max > 0);
  t.strictSame((await replayOne({ seed: 0 })).drift['observation.counters'], {
    first: 98,
    last: 98,
    max: 98,
    frame: 0,
    component: 'state_0',
  });
  t.match(await replayOne({ env: { max_episode_steps: 3 } }), { steps: 3, frames: 5 });
  await t.rejects(replayOne({ episodes: [4] }), /from 0 to 3; got 4/);

  const rootWithoutOrigin = createRootPath();
  await writeEpisodesUpTo(rootWithoutOrigin, 1);
  await t.rejects(collectItems(replayDataset({ root: rootWithoutOrigin })), /stores no env config/);
  await t.rejects(
    collectItems(replayDataset({ root: rootWithoutOrigin, env })),
    /action is of shape \[ 2 \] in .* and of shape \[ 1 \]/,
  );
  t.same(liveCounts, { loaded: 0, envs: 0 });
});
