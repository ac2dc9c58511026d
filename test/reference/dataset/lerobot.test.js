// Checks that LeRobot reads mjgym's datasets, and that mjgym reads and replays LeRobot's.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate, openDataset, openDatasetWriter, recordDataset, replayDataset } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import {
  CAMERA,
  captureCrashStates,
  collectItems,
  computeImageError,
  getEpisodeLength,
  HEIGHT,
  readJson,
  WIDTH,
  writeEpisodesUpTo,
} from '../../support/fixtures/datasets.js';
import { runPython } from '../../support/process/python.js';

const BACKENDS = ['torchcodec', 'pyav'];
const directory = t.testdir();
const getPath = (name) => join(directory, name);
const jobs = [];
/** Queues a job for the single Python process, and returns a getter for its result. */
function queueJob(name, fields) {
  const index = jobs.push({ do: name, ...fields }) - 1;
  return () => results[index];
}
function queueLoad(root, backend) {
  const path = getPath(`${jobs.length}.rgb`);
  const result = queueJob('load_dataset', { root, backend, frames_file: path });
  return () => ({ ...result(), pixels: readFileSync(path) });
}

const states = (await captureCrashStates(getPath('crashes'), 3, { camera: 'video' })).filter(
  ({ saved }) => saved > 0,
);
const crashed = states.map(({ root }) => queueLoad(root, 'torchcodec'));
await writeEpisodesUpTo(getPath('resumed'), 2, { camera: 'video', fps: 1000 / 15 });
await writeEpisodesUpTo(getPath('resumed'), 4, { camera: 'video', fps: 1000 / 15 });
await writeEpisodesUpTo(getPath('h264'), 4, { camera: 'video', encoder: { vcodec: 'h264', crf: 20 } });
const syntheticDatasets = ['resumed', 'h264'].flatMap((name) =>
  BACKENDS.map((backend) => queueLoad(getPath(name), backend)),
);

const env = { type: 'metaworld', observationWidth: 320, observationHeight: 240 };
const recording = { env, policy: 'expert', nEpisodes: 2, episodeSeconds: 0.4, rewards: true };
await recordDataset({ ...recording, root: getPath('png'), video: false });
await recordDataset({ ...recording, root: getPath('av1') });
const [png, ...av1] = [
  queueLoad(getPath('png'), 'pyav'),
  ...BACKENDS.map((backend) => queueLoad(getPath('av1'), backend)),
];
await evaluate({
  env,
  policy: 'expert',
  nEpisodes: 2,
  maxEpisodeSteps: 3,
  nVideos: 0,
  recording: true,
  outputDir: getPath('eval'),
});
const evaluated = queueLoad(getPath('eval/recordings/metaworld-push-v3_0'), 'torchcodec');
const statistics = queueJob('compute_statistics', { root: getPath('png') });
queueJob('edit_dataset', { root: getPath('av1'), merged: getPath('merged'), trimmed: getPath('trimmed') });

const grid = await openDatasetWriter(getPath('grid'), {
  fps: 30,
  features: { action: { dtype: 'float32', shape: [2, 3] } },
});
const gridEpisode = grid.begin();
await gridEpisode.add({ action: [1, 2, 3, 4, 5, 6] });
await gridEpisode.save({ task: 'Déplace 方块' });
await grid.close();
const gridLoaded = queueJob('load_dataset', { root: getPath('grid'), backend: 'pyav' });

queueJob('write_dataset', { root: getPath('theirs'), camera: 'video', episodes: 2, steps: 11 });
queueJob('write_dataset', { root: getPath('their-images'), camera: 'image', episodes: 2, steps: 2 });
const lerobotDatasets = [queueLoad(getPath('theirs'), 'pyav'), queueLoad(getPath('their-images'), 'pyav')];

const depthDatasets = [
  { dtype: 'video', unit: 'mm' },
  { dtype: 'video', unit: 'm', encoder: { use_log: false, depth_min: 0.2, depth_max: 5 } },
  { dtype: 'image', unit: 'mm' },
  { dtype: 'image', unit: 'm' },
].map((fields, index) => ({
  ...fields,
  root: getPath(`depth-${index}`),
  frames_file: getPath(`depth-${index}.f32`),
}));
for (const fields of depthDatasets) queueJob('write_depth_dataset', fields);

const stdout = runPython(
  'lerobot-0.7',
  getPackagePath('test/reference/dataset/lerobot_datasets.py'),
  [JSON.stringify(jobs)],
  {
    env: { HF_HUB_OFFLINE: '1', HF_HOME: getPath('home'), OMP_NUM_THREADS: '1' },
  },
);
const results = JSON.parse(stdout.trim().split('\n').at(-1));

function computeMeanError(a, b) {
  let sum = 0;
  for (let index = 0; index < Math.min(a.length, b.length); index++) sum += Math.abs(a[index] - b[index]);
  return sum / Math.min(a.length, b.length);
}

async function readAllPixels(root) {
  const [dataset, frames] = [await openDataset(root), []];
  for (const { index } of dataset.episodes)
    frames.push(...(await collectItems(dataset.frames(index, 'observation.images.image'))));
  return Buffer.concat(frames.map(({ data }) => data));
}

function checkSyntheticDataset(t, { episodes, length, actions, tasks, pixels }, minEpisodeCount) {
  const listActions = (count) =>
    [...Array(count).keys()].flatMap((episode) =>
      [...Array(getEpisodeLength(episode)).keys()].map((frame) => [episode, frame]),
    );
  t.ok(episodes >= minEpisodeCount);
  t.same(actions.slice(0, length), listActions(episodes));
  t.same(
    tasks,
    actions.map(([episode]) => `Task ${episode % 2}`),
  );
  const errors = actions.map(([episode, frame], index) =>
    computeImageError(pixels.subarray(index * HEIGHT * WIDTH * 3), episode, frame),
  );
  t.ok(Math.max(...errors) < 10, `${CAMERA} is nearer its own frame than the next: ${errors}`);
}

t.test('frames are aligned, upright and in RGB through both decoders', async (t) => {
  for (const loaded of syntheticDatasets) checkSyntheticDataset(t, loaded(), 4);
  t.match(gridLoaded(), {
    actions: [
      [
        [1, 2, 3],
        [4, 5, 6],
      ],
    ],
    tasks: ['Déplace 方块'],
  });
});

t.test('every crash state opens without repair', async (t) => {
  t.ok(states.length >= 10);
  for (const [index, { saved }] of states.entries()) checkSyntheticDataset(t, crashed[index](), saved);
});

t.test("a recording's images are exact, and its video is nearest the same frames", async (t) => {
  const exact = await readAllPixels(getPath('png'));
  t.equal(Buffer.compare(png().pixels, exact), 0);
  const size = 320 * 240 * 3;
  for (const { pixels, actions } of av1.map((loaded) => loaded())) {
    t.same(actions, png().actions);
    const error = computeMeanError(pixels, exact);
    t.ok(error < 3, `${error} levels of 255`);
    t.ok(
      error <
        Math.min(
          computeMeanError(pixels.subarray(size), exact),
          computeMeanError(pixels, exact.subarray(size)),
        ),
    );
  }
});

t.test("an evaluation's recording loads", async (t) => {
  t.match(evaluated(), { episodes: 2, length: 6 });
});

t.test("statistics are LeRobot's", async (t) => {
  const actualStatistics = readJson(getPath('png'), 'meta/stats.json');
  t.same(readJson(getPath('av1'), 'meta/stats.json'), actualStatistics);
  t.same(Object.keys(actualStatistics).sort(), Object.keys(statistics()).sort());
  const getShape = (value) => JSON.stringify(value).replace(/[^[\],]+/g, 'x');
  for (const [key, expected] of Object.entries(statistics())) {
    for (const name of Object.keys(expected)) {
      t.equal(getShape(actualStatistics[key][name]), getShape(expected[name]));
      const [actualValues, expectedValues, min, max] = [
        actualStatistics[key][name],
        expected[name],
        expected.min,
        expected.max,
      ].map((values) => values.flat(2));
      // LeRobot computes quantiles from 5,000 bins, and the variance from a difference of squares.
      const getTolerance = (index) => 1e-7 + (name.startsWith('q') ? (max[index] - min[index]) / 5000 : 0);
      t.ok(
        actualValues.every((value, index) => Math.abs(value - expectedValues[index]) <= getTolerance(index)),
        `${key} ${name}`,
        { actualValues, expectedValues },
      );
    }
  }
});

t.test("LeRobot's tools merge and trim our datasets", async (t) => {
  const replays = await collectItems(replayDataset({ root: getPath('merged') }));
  t.same(
    replays.map(({ drift }) => drift['observation.state'].max),
    [0, 0, 0, 0],
  );
  const expectedPixels = await readAllPixels(getPath('av1'));
  t.equal(
    Buffer.compare(await readAllPixels(getPath('merged')), Buffer.concat([expectedPixels, expectedPixels])),
    0,
  );
  t.equal(
    Buffer.compare(
      await readAllPixels(getPath('trimmed')),
      expectedPixels.subarray(expectedPixels.length / 2),
    ),
    0,
  );
});

t.test("depth frames are LeRobot's float32 millimeters", async (t) => {
  for (const { root, dtype, unit, frames_file } of depthDatasets) {
    const [dataset, frames] = [await openDataset(root), []];
    for (const index of [0, 1])
      frames.push(...(await collectItems(dataset.frames(index, 'observation.images.depth'))));
    t.same(frames[0].shape, [64, 96, 1]);
    const actual = frames.flatMap(({ data }) => [...data]);
    const expected = new Float32Array(new Uint8Array(readFileSync(frames_file)).buffer);
    t.equal(actual.length, expected.length);
    t.equal(actual.filter((value, index) => value !== expected[index]).length, 0, `${dtype} in ${unit}`);
  }
});

t.test('we read and replay what LeRobot wrote', async (t) => {
  const root = getPath('theirs');
  const dataset = await openDataset(root);
  t.same(dataset.tasks, [lerobotDatasets[0]().tasks[0]]);
  t.same([...(await dataset.read(1)).action.data], lerobotDatasets[0]().actions.slice(11).flat());
  const pixels = await readAllPixels(root);
  t.equal(pixels.length, lerobotDatasets[0]().pixels.length);
  t.ok(
    computeMeanError(pixels, lerobotDatasets[0]().pixels) < 0.1,
    'two builds of ffmpeg may round colours differently',
  );
  t.equal(Buffer.compare(await readAllPixels(getPath('their-images')), lerobotDatasets[1]().pixels), 0);

  const replays = await collectItems(replayDataset({ root, env: { type: 'metaworld', task: 'push-v3' } }));
  t.same(
    replays.map(({ steps, drift }) => [steps, drift['observation.state'].max]),
    [
      [11, 0],
      [11, 0],
    ],
  );
  await t.rejects(
    recordDataset({ env: { type: 'metaworld' }, policy: 'expert', root, resume: true }),
    /Cannot append to/,
  );
});
