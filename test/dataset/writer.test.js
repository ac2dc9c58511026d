import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { openDataset, openDatasetWriter } from 'mjgym';
import t from 'tap';
import { readRows } from '#lib/dataset/parquet.js';
import {
  CAMERA,
  captureCrashStates,
  checkEpisodes,
  collectItems,
  createFeatures,
  createImage,
  hashFiles,
  readJson,
  writeEpisode,
  writeEpisodesUpTo,
} from '../support/fixtures/datasets.js';

const options = { fps: 30, features: createFeatures() };

t.test('arbitrary values, shapes and instructions round-trip, with correct statistics', async (t) => {
  const directory = t.testdir();
  const features = {
    'observation.grid': { dtype: 'float32', shape: [2, 3] },
    precise: { dtype: 'float64', shape: [1] },
    whole: { dtype: 'int64', shape: [2] },
    flag: { dtype: 'bool', shape: [1] },
  };
  const createFixedArray = (item, length) => fc.array(item, { minLength: length, maxLength: length });
  const frame = fc.record({
    'observation.grid': createFixedArray(fc.float({ noNaN: true, noDefaultInfinity: true }), 6),
    precise: createFixedArray(fc.double({ min: -1e6, max: 1e6, noNaN: true }), 1),
    whole: createFixedArray(fc.maxSafeInteger(), 2),
    flag: createFixedArray(fc.nat(1), 1),
  });
  const episode = fc.record({
    task: fc.string({ unit: 'grapheme' }),
    frames: fc.array(frame, { minLength: 1 }),
  });
  let runCount = 0;
  const property = fc.asyncProperty(fc.array(episode, { minLength: 1, maxLength: 4 }), async (episodes) => {
    const root = join(directory, String(runCount++));
    const writer = await openDatasetWriter(root, { fps: 12.5, features });
    await Promise.all(
      episodes.map(async ({ task, frames }) => {
        const episodeWriter = writer.begin();
        for (const values of frames) await episodeWriter.add(values);
        await episodeWriter.save({ task });
      }),
    );
    await writer.close();

    const dataset = await openDataset(root);
    for (const [index, { task, frames }] of episodes.entries()) {
      const tensors = await dataset.read(index);
      for (const key in features)
        t.same(
          Array.from(tensors[key].data, Number),
          frames.flatMap((values) => values[key]),
        );
      t.same(tensors['observation.grid'].shape, [frames.length, 2, 3]);
      t.same([dataset.tasks[tensors.task_index.data[0]], dataset.episodes[index].tasks], [task, [task]]);
    }
    const allValues = episodes.flatMap(({ frames }) => frames.flatMap((values) => values.precise));
    const mean = allValues.reduce((sum, value) => sum + value) / allValues.length;
    const std = Math.sqrt(allValues.reduce((sum, value) => sum + (value - mean) ** 2, 0) / allValues.length);
    const { precise } = readJson(root, 'meta/stats.json');
    t.same(
      [precise.min, precise.max, precise.count],
      [[Math.min(...allValues)], [Math.max(...allValues)], [allValues.length]],
    );
    t.ok(Math.abs(precise.mean - mean) + Math.abs(precise.std - std) < 1e-8); // rounding, on values up to 1e6
  });
  await fc.assert(property, { seed: 7, numRuns: 10 });
});

t.test('images are lossless, even if the caller overwrites its buffer', async (t) => {
  const root = join(t.testdir(), 'set');
  const writer = await openDatasetWriter(root, { fps: 30, features: createFeatures('image') });
  const [episode, buffer] = [writer.begin(), createImage(0, 0)];
  for (let frame = 0; frame < 3; frame++) {
    buffer.set(createImage(0, frame));
    await episode.add({ action: [0, frame], [CAMERA]: buffer });
  }
  buffer.fill(0);
  await episode.save({ task: '' });
  await writer.close();
  const frames = await collectItems((await openDataset(root)).frames(0, CAMERA));
  t.same(
    frames.map(({ data }, frame) => Buffer.compare(data, createImage(0, frame))),
    [0, 0, 0],
  );
});

t.test('episodes are stored in begin() order, and file sizes are bounded', async (t) => {
  const root = join(t.testdir(), 'set');
  const writer = await openDatasetWriter(root, options);
  const [slowEpisode, discarded, pendingSaves] = [writer.begin(), writer.begin(), []];
  for (let index = 1; index < 205; index++) pendingSaves.push((await writeEpisode(writer, index)).saved);
  await discarded.discard();
  t.equal(writer.totals.episodes, 0);
  for (let frame = 0; frame < 3; frame++) await slowEpisode.add({ action: [0, frame] });
  t.same(await Promise.all([slowEpisode.save({ task: 'Task 0' }), ...pendingSaves]), [...Array(205).keys()]);
  await writer.close();
  t.equal(await checkEpisodes(root), 205);
  t.equal(readdirSync(join(root, 'data/chunk-000')).length, 3);
  t.equal(readdirSync(join(root, 'meta/episodes/chunk-000')).length, 3);
  t.same(readdirSync(root), ['data', 'meta']);
});

t.test('every crash state contains the saved episodes, and resumes to the same dataset', async (t) => {
  const directory = t.testdir();
  const states = await captureCrashStates(directory, 3, { camera: 'image' });
  t.equal(states.length, 15);
  await writeEpisodesUpTo(join(directory, 'whole'), 4, { camera: 'image' });
  for (const { root, saved } of states) {
    t.ok((await checkEpisodes(root)) >= saved);
    await writeEpisodesUpTo(root, 4, { camera: 'image' });
    t.equal(await checkEpisodes(root), 4);
    t.same(readJson(root, 'meta/stats.json'), readJson(directory, 'whole/meta/stats.json'));
    // LeRobot concatenates all data files, and uses the row number as the frame index.
    const files = readdirSync(join(root, 'data/chunk-000')).map((name) =>
      readRows(join(root, 'data/chunk-000', name)),
    );
    t.same(
      (await Promise.all(files)).flat().map(({ index }) => Number(index)),
      [...Array(13).keys()],
    );
    t.equal((await collectItems((await openDataset(root)).frames(0, CAMERA))).length, 3);
  }
});

t.test('a failed write changes no file, and rejects later episodes', async (t) => {
  const root = join(t.testdir(), 'set');
  const writer = await openDatasetWriter(root, options);
  await (await writeEpisode(writer, 0)).saved;
  const before = hashFiles(join(root, 'meta'));
  const blockingDirectory = join(root, '.mjgym-staging/file-3');
  mkdirSync(blockingDirectory);
  await t.rejects((await writeEpisode(writer, 1)).saved, { code: 'EISDIR' });
  rmSync(blockingDirectory, { recursive: true });
  await t.rejects((await writeEpisode(writer, 2)).saved, { code: 'EISDIR' });
  await writer.close();
  t.same(hashFiles(join(root, 'meta')), before);
  t.equal(await checkEpisodes(root), 1);
});

t.test('existing files and incompatible datasets are rejected', async (t) => {
  const directory = t.testdir({ other: { 'notes.txt': 'mine' } });
  const root = join(directory, 'set');
  await writeEpisodesUpTo(root, 2);
  const before = hashFiles(directory);
  const resumeWriter = (changes) => openDatasetWriter(root, { ...options, resume: true, ...changes });
  await t.rejects(openDatasetWriter(root, options), /already contains a dataset. Append to it with --resume/);
  await t.rejects(
    openDatasetWriter(join(directory, 'other'), { ...options, resume: true }),
    /files that are not a dataset/,
  );
  await t.rejects(resumeWriter({ fps: 20 }), /fps: 30 against 20/);
  await t.rejects(resumeWriter({ robotType: 'panda' }), /robot_type: 'sim_robot' against 'panda'/);
  await t.rejects(
    resumeWriter({ features: createFeatures('image') }),
    /observation.images.top: undefined against/,
  );
  await t.rejects(
    resumeWriter({ features: { action: { dtype: 'float32', shape: [3] } } }),
    /action.shape.0: 2 against 3/,
  );
  const first = await resumeWriter();
  await t.rejects(resumeWriter(), { code: 'BUSY' });
  await first.close();
  t.same(hashFiles(directory), before);
});

t.test('invalid options and frames are rejected without data loss', async (t) => {
  const root = join(t.testdir(), 'set');
  const openWriter = (changes) => openDatasetWriter(root, { ...options, ...changes });
  const withCameraShape = (shape) => ({ features: { [CAMERA]: { dtype: 'video', shape } } });
  await t.rejects(openWriter({ fps: 0 }), /fps/);
  await t.rejects(openWriter({ fsp: 30 }), /fsp/);
  for (const name of ['../up', 'index', 'task', '__proto__'])
    await t.rejects(
      openWriter({ features: { [name]: { dtype: 'float32', shape: [1] } } }),
      { code: 'INVALID_ARGUMENT' },
      name,
    );
  await t.rejects(openWriter(withCameraShape([3, 64, 64])), /\[H, W, 3\]/);
  await t.rejects(
    openWriter(withCameraShape([48, 48, 3])),
    /48 x 48, but libsvtav1 in yuv420p requires an even width and height of at least 64/,
  );
  await t.rejects(openWriter(withCameraShape([65, 64, 3])), /even width and height/);
  await (await openWriter()).close();
  t.notOk(existsSync(root), 'a dataset with no episode leaves no directory');

  const writer = await openWriter();
  const episode = writer.begin();
  await t.rejects(episode.save({ task: 'Task 0' }), /with 0 frames/);
  for (const action of [
    [1],
    [1, Number.NaN],
    [1, 1e39],
    ['1', '2'],
    [null, 1],
    'ab',
    undefined,
    new Array(2),
  ])
    await t.rejects(episode.add({ action }), /action must be finite float32 values of shape \[2\]/);
  await t.rejects(episode.add({ action: [0, 0], acton: [0, 0] }), /Did you mean 'action'/);
  for (let frame = 0; frame < 3; frame++) await episode.add({ action: [0, frame] });
  await t.rejects(episode.save(), /task must be/);
  await t.rejects(episode.save({ task: 'Task 0', origin: { seed: 1 } }), { code: 'INVALID_ARGUMENT' });
  await episode.save({ task: 'Task 0' });
  await t.rejects(episode.add({ action: [0, 0] }), { code: 'CLOSED' });
  await writer.close();
  t.throws(() => writer.begin(), { code: 'CLOSED' });
  t.equal(await checkEpisodes(root), 1);
});

t.test('the reader reports the cause of an invalid dataset', async (t) => {
  const root = join(t.testdir(), 'set');
  await t.rejects(openDataset(root), /There is no dataset in/);
  await writeEpisodesUpTo(root, 2);
  const info = readJson(root, 'meta/info.json');
  const checkWithInfo = (content) => {
    writeFileSync(
      join(root, 'meta/info.json'),
      content.length ? content : JSON.stringify({ ...info, ...content }),
    );
    return checkEpisodes(root);
  };
  t.equal(await checkWithInfo(`\ufeff${JSON.stringify(info, null, 1).replaceAll('\n', '\r\n')}`), 2);
  await t.rejects(checkWithInfo(Buffer.from(JSON.stringify(info), 'utf16le')), /info.json is not UTF-8/);
  await t.rejects(checkWithInfo('{"fps": '), /Cannot read .*info.json/);
  await t.rejects(checkWithInfo({ codebase_version: 'v2.1' }), /codebase_version: must be v3.0/);
  await t.rejects(
    checkWithInfo({ total_episodes: 3 }),
    /counts 3 episodes, but meta\/episodes has no episode_index 2/,
  );
  await t.rejects(checkWithInfo({ data_path: '../{file_index}.parquet' }), /outside the dataset/);
  await t.rejects(
    checkWithInfo({ features: { action: { dtype: 'float32', shape: [3] } } }),
    /action is not of shape \[3\]/,
  );
  await checkWithInfo({});
  await t.rejects((await openDataset(root)).read(2), /from 0 to 1; got 2/);
  writeFileSync(join(root, 'data/chunk-000/file-000.parquet'), 'version https://git-lfs');
  await t.rejects(checkEpisodes(root), /Cannot read .*file-000.parquet/);
});
