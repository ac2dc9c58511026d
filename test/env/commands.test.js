// stepChunk, send/recv and sendSlots/recvSlots, compared with lock-step `step` and with a single env.
import { deepStrictEqual } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import {
  canonicalObservation,
  episodeStatistics,
  frameStack,
  make,
  makeVec,
  normalizeReward,
  Rng,
  rowOf,
} from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { DIVERGE, liveCounts, SUCCEED } from '../support/fixtures/toy-benchmark.js';

const IMAGE = 'observation.images.plain';
const COUNTERS = 'observation.counters';
const OUTCOME_KEYS = ['reward', 'terminated', 'truncated', 'isSuccess'];
const PIXELS = { pixels: true, substeps: 300 };

async function openEnvs(t, options) {
  const envs = await makeVec({ type: 'toy', taskId: 1, numEnvs: 3, ...options });
  t.teardown(() => envs.close());
  await envs.reset({ seed: 10 });
  return envs;
}

const toChunk = (rows) => ({ data: Float32Array.from(rows.flat()), shape: [rows.length, rows[0].length, 1] });

for (const [name, createWrappers] of [
  ['no wrappers', () => []],
  ['wrappers', () => [episodeStatistics(), normalizeReward(), frameStack(2)]],
]) {
  t.test(`a chunk equals its single steps, with episodes that end inside it (${name})`, async (t) => {
    const rows = [
      [0.5, 0.1, -0.2, 0.3],
      [0.5, SUCCEED, 0.5, 0.5],
      [0.2, 0.2, DIVERGE, 0.2],
    ];
    const stepped = await openEnvs(t, { ...PIXELS, wrappers: createWrappers() });
    const steps = [];
    for (const step of rows[0].keys()) steps.push(await stepped.step(rows.map((row) => row[step])));

    const chunked = await openEnvs(t, { ...PIXELS, wrappers: createWrappers() });
    const chunk = await chunked.stepChunk(toChunk(rows), { observeSteps: [0, 1] });
    for (const key of OUTCOME_KEYS)
      t.strictSame(
        [...chunk[key]],
        rows.flatMap((_, env) => steps.map((step) => step[key][env])),
        key,
      );
    for (const key of ['obs', 'elapsedSteps', 'metrics', 'task'])
      t.strictSame(chunk[key], steps[3][key], key);
    t.strictSame(chunk.stepObs, [steps[0].obs, steps[1].obs]);
    t.strictSame([chunk.chunkLength, [...chunk.stepCounts]], [4, [4, 2, 3]]);
    t.match(chunk.failures, { length: 1, 0: { index: 2, error: { code: 'DIVERGED' } } });
  });
}

t.test('a chunk renders only the selected frames', async (t) => {
  const envs = await openEnvs(t, PIXELS);
  const frameCounts = [0, 0, 0];
  for (const index of frameCounts.keys()) envs.taskAt(index).beforeRender = () => frameCounts[index]++;
  const { obs } = await envs.stepChunk(new Float32Array(3 * 2), { frames: [true, false, true] });
  t.strictSame([frameCounts, rowOf(obs[IMAGE], 1).data.some(Boolean)], [[1, 0, 1], false]);
  t.notOk(IMAGE in (await envs.stepChunk(new Float32Array(3), { frames: false })).obs);

  envs.sendSlots([
    { index: 0, actions: Float32Array.of(0, 0), frames: [true, false] },
    { index: 1, actions: Float32Array.of(SUCCEED, 0), frames: false, finalFrame: true },
    { index: 2, actions: Float32Array.of(0), frames: false, finalFrame: true },
  ]);
  const results = (await envs.recvSlots({ minCount: 3 })).sort((a, b) => a.index - b.index);
  t.strictSame(
    results.map(({ steps }) => steps.map(({ obs }) => IMAGE in obs)),
    [[true, false], [true], [false]],
  );
  t.strictSame(frameCounts, [2, 1, 1]);
});

for (const autoreset of ['disabled', 'next-step', 'same-step']) {
  t.test(`send and recv give the results of step (autoreset: ${autoreset})`, async (t) => {
    const sampleOptions = () => ({
      ...PIXELS,
      autoreset,
      wrappers: autoreset === 'disabled' ? [] : [frameStack(2)],
    });
    const [lockStep, asynchronous] = [await openEnvs(t, sampleOptions()), await openEnvs(t, sampleOptions())];
    const getRow = (result, row) => [
      [...OUTCOME_KEYS, 'elapsedSteps', 'task'].map((key) => result[key][row]),
      [result.obs, result.finalObs ?? result.obs].map((obs) =>
        Object.values(obs).map((batch) => rowOf(batch, row)),
      ),
    ];
    for (const actions of [
      [0.5, SUCCEED, 0.1],
      [DIVERGE, 0.5, 0.2],
      [0, 0.3, SUCCEED],
      [0.1, 0.1, 0.1],
    ]) {
      const expected = await lockStep.step(actions);
      asynchronous.send(actions.toReversed(), [2, 1, 0]);
      for (const expectedCount of [2, 1]) {
        const result = await asynchronous.recv({ minCount: 2, maxCount: 2 });
        t.equal(result.envIds.length, expectedCount);
        for (const [row, index] of result.envIds.entries())
          t.strictSame(getRow(result, row), getRow(expected, index));
      }
    }
  });
}

t.test('an autoreset ends the chunk, so no action crosses into the next episode', async (t) => {
  const envs = await openEnvs(t, { numEnvs: 2, autoreset: 'same-step' });
  const { obs, finalObs, reward } = await envs.stepChunk([
    [[0], [SUCCEED], [0]],
    [[0], [0], [0]],
  ]);
  t.strictSame([...reward], [1, 1, 0, 1, 1, 1]);
  t.strictSame(
    [finalObs, obs].map((batch) => [...batch[COUNTERS].data]),
    [
      [10, 0, 2, 11, 1, 3],
      [12, 2, 0, 11, 1, 3],
    ],
  );
});

t.test('a slow env does not delay the others, and commands advance without a pending recv', async (t) => {
  const envs = await openEnvs(t, { numEnvs: 2, threads: 2, maxEpisodeSteps: 1e6, substeps: 1000 });
  envs.send({ data: new Float32Array(1e5), shape: [1, 1e5, 1] }, [0]);
  for (let step = 1; step <= 3; step++) {
    envs.send([0], [1]);
    t.match(await envs.recv(), { envIds: Int32Array.of(1), elapsedSteps: Int32Array.of(step) });
  }
  const { counters } = envs.taskAt(1);
  envs.send([Array(20).fill([0])], [1]);
  while (counters[2] < 23) await sleep(1);
  await envs.close();
  t.strictSame(liveCounts, { loaded: 0, envs: 0 }, 'close cancels the chunk in flight');
});

t.test('invalid commands start nothing', async (t) => {
  const envs = await openEnvs(t);
  await t.rejects(envs.recv(), { code: 'OUT_OF_ORDER' });
  t.throws(() => envs.send([0, 0, 0], [0]), /must have length 1; got length 3/);
  t.throws(() => envs.send([0, 0], [1, 1]), /envIds must be different/);
  t.throws(() => envs.send([0], [3]), /from 0 to 2; got 3/);
  t.throws(() => envs.send([[[0], [Number.NaN]]], [2]), /action of env 2 at step 1 must be a finite number/);
  t.throws(() => envs.sendSlots([{ index: 0 }, { index: 1, actions: [0] }]), /a Float32Array of T x 1/);
  t.throws(() => envs.sendSlots([{ index: 0, sead: 1 }]), /Did you mean 'seed'/);
  t.throws(
    () => envs.sendSlots([{ index: 0, actions: new Float32Array(2), frames: [true] }]),
    /list of 2 flags/,
  );
  await t.rejects(envs.stepChunk(new Float32Array(4)), /shape \[3, T, 1\]/);
  await t.rejects(envs.stepChunk({ data: new Float32Array(6), shape: [2, 3, 1] }), /shape of actions/);
  await t.rejects(envs.stepChunk(new Float32Array(6), { observeSteps: [2] }), /from 0 to 1; got 2/);
  t.strictSame(await envs.recvSlots(), []);

  envs.send([0], [1]);
  t.throws(() => envs.send([0, 0], [0, 1]), { code: 'BUSY', message: /Env 1 is in flight/ });
  for (const call of [
    () => envs.stop(1),
    () => envs.taskAt(1),
    () => envs.snapshot(),
    () => envs.expertActions(),
  ])
    t.throws(call, { code: 'BUSY' });
  await t.rejects(envs.step([0, 0, 0]), { code: 'BUSY' });
  t.strictSame(
    [[...envs.expertActions([2])], (await envs.render([0])).length],
    [[0.5], 1],
    'idle envs stay usable',
  );
  await t.rejects(envs.recv({ mincount: 1 }), /Did you mean 'minCount'/);
  t.strictSame([...(await envs.recv({ minCount: 3 })).envIds], [1], 'minCount is clamped');
  t.strictSame([...(await envs.step([0, 0, 0])).elapsedSteps], [1, 2, 1]);
});

t.test('timings separate physics from rendering', async (t) => {
  const envs = await openEnvs(t, PIXELS);
  const before = envs.timings;
  await envs.step([0, 0, 0], { frames: false });
  const afterPhysics = envs.timings;
  await envs.observe();
  t.strictSame(
    [
      [before, afterPhysics],
      [afterPhysics, envs.timings],
    ].map(([earlier, later]) => ['physicsSeconds', 'renderSeconds'].map((key) => later[key] > earlier[key])),
    [
      [true, false],
      [false, true],
    ],
  );
});

t.test('a process exits with commands that it never received', async (t) => {
  const script = `import { makeVec } from 'mjgym';
    const envs = await makeVec({ type: 'gymnasium', numEnvs: 8 });
    await envs.reset();
    envs.send(new Float32Array(8 * 6));
    await envs.recv({ minCount: 8, mayBlock: false });
    envs.send(new Float32Array(8 * 6));
    await envs.recv();`;
  const options = { cwd: getPackagePath(), timeout: 60_000 };
  const child = spawnSync(process.execPath, ['--input-type=module', '-e', script], options);
  t.equal(child.status, 0, String(child.stderr));
});

/** The actions of an episode depend only on its seed. */
function createActions({ seed }, stepCount, size) {
  const random = new Rng(seed);
  return Float32Array.from({ length: stepCount * size }, () => random.uniform(-1, 1));
}

/** Runs `episode` in a new single env. Returns each step's canonical observation, reward and flags. */
function runSingleEnv(config, episode, actions) {
  const env = make({ ...config, taskId: episode.taskId });
  const { size } = env.actionSpace;
  const steps = [
    [canonicalObservation(env.reset({ seed: episode.seed, episode: episode.episode }).obs), 0, false, false],
  ];
  for (let offset = 0; !steps.at(-1)[2] && !steps.at(-1)[3]; offset += size) {
    const { obs, reward, terminated, truncated } = env.step(actions.subarray(offset, offset + size));
    steps.push([canonicalObservation(obs), Math.fround(reward), terminated, truncated]);
  }
  env.close();
  return steps;
}

/** Runs `episodes` with random slots, chunk lengths and completion order. */
async function runInterleaved(envs, episodes, allActions, random) {
  const { size } = envs.actionSpace;
  const trajectories = episodes.map(() => []);
  const slotEpisodes = new Map();
  let startedCount = 0;
  const startEpisode = (index) => {
    if (startedCount === episodes.length) return;
    slotEpisodes.set(index, startedCount);
    envs.sendSlots([{ index, ...episodes[startedCount++] }]);
  };
  for (let index = 0; index < envs.numEnvs; index++) startEpisode(index);
  for (;;) {
    if (random.random() < 0.1) await sleep(1);
    const minCount = random.integers(1, envs.numEnvs + 1);
    const results = await envs.recvSlots({
      minCount,
      maxCount: minCount + 1,
      mayBlock: random.random() < 0.5,
    });
    if (results.length === 0) return trajectories;
    for (const { index, steps } of results) {
      const episode = slotEpisodes.get(index);
      const trajectory = trajectories[episode];
      trajectory.push(
        ...steps.map(({ obs, reward, terminated, truncated }) => [obs, reward, terminated, truncated]),
      );
      const offset = (trajectory.length - 1) * size;
      const actions = allActions[episode].subarray(offset, offset + random.integers(1, 6) * size);
      if (steps.at(-1).terminated || steps.at(-1).truncated) startEpisode(index);
      else envs.sendSlots([{ index, actions, frames: Array(actions.length / size).fill(true) }]);
    }
  }
}

const MAX_STEPS = 8;
for (const [config, taskCount, actionSize, numRuns] of [
  [{ type: 'toy', pixels: true }, 2, 1, 40],
  [{ type: 'metaworld', task: 'push-v3', obsType: 'state', maxEpisodeSteps: MAX_STEPS }, 1, 4, 3],
  [
    {
      type: 'metaworld',
      task: 'mt10',
      observationWidth: 24,
      observationHeight: 24,
      maxEpisodeSteps: MAX_STEPS,
    },
    4,
    4,
    2,
  ],
]) {
  t.test(
    `an episode depends only on task, seed, episode index and actions (${config.task ?? config.type})`,
    async (t) => {
      const episode = fc.record({ taskId: fc.nat(taskCount - 1), seed: fc.nat(1000), episode: fc.nat(20) });
      const property = fc.asyncProperty(
        fc.array(episode, { minLength: 6, maxLength: 10 }),
        fc.integer({ min: 1, max: 5 }),
        fc.constantFrom(1, 2, 3, 16, 128),
        fc.nat(),
        async (episodes, numEnvs, threads, scheduleSeed) => {
          const actions = episodes.map((episode) => createActions(episode, MAX_STEPS + 5, actionSize));
          const envs = await makeVec({ ...config, numEnvs, threads });
          const actual = await runInterleaved(envs, episodes, actions, new Rng(scheduleSeed));
          await envs.close();
          deepStrictEqual(
            actual,
            episodes.map((episode, i) => runSingleEnv(config, episode, actions[i])),
          );
        },
      );
      await t.resolves(fc.assert(property, { seed: 17, numRuns, unbiased: true, endOnFailure: true }));
    },
  );
}
