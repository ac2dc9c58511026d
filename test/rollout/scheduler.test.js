// Checks that chunking, history, batching, slot reuse and observers do not change scores.
import { createHash } from 'node:crypto';
import { setImmediate, setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { evaluate, frameStack, LocalVectorEnv, make, register, timeLimit } from 'mjgym';
import t from 'tap';
import { createEnvSource } from '#lib/eval/env-source.js';
import { BASELINES } from '#lib/policy/baselines.js';
import { createActor } from '#lib/policy/infer-actor.js';
import { LatencyModel } from '#lib/rollout/latency-model.js';
import { runEpisodes } from '#lib/rollout/scheduler.js';
import puck from '../eval/fixtures/puck.js';

register(puck);
const env = { type: 'puck', imageSize: 24 };
const getEpisodes = (info) => info.per_task.map((task) => task.metrics.per_episode);
const createIds = (count) =>
  Array.from({ length: count }, (_, index) => ({
    task_group: 'lines',
    task_id: 0,
    episode_ix: index,
    seed: index,
  }));
const createZeroChunks = (requests) => requests.map(() => ({ data: new Float32Array(1), shape: [1, 1] }));

/** Any changed pixel of any input frame changes the actions. `length` 0 derives the chunk length from the hash. */
function hashToActions({ frames, seed }, length, size) {
  const hash = createHash('sha512').update(String(seed));
  for (const frame of frames) hash.update(frame);
  const digest = hash.digest();
  return Array.from(
    digest.subarray(0, (length || 1 + (digest[63] % 6)) * size),
    (byte) => byte / 200 - 0.275,
  );
}

function createHashPolicy({ length, history, batches = [], delay = setImmediate }) {
  async function infer(requests) {
    batches.push(requests.map(({ task }) => task));
    await delay();
    return requests.map(({ obs, earlierObs, seed, descriptor }) => {
      const [size] = descriptor.actionFeature.shape;
      const frames = [obs, ...earlierObs.toReversed()].map(
        (observation) => observation['observation.image'].data,
      );
      const data = Float32Array.from(hashToActions({ frames, seed }, length, size));
      return { data, shape: [data.length / size, size] };
    });
  }
  return { history, infer };
}

const toActorPolicy = (policy) => ({
  history: policy.history,
  start: (rollout) => createActor(policy, rollout),
});

/** The reference implementation: one env, with every frame rendered. */
function runPlainLoop(config, episode, { length, history, maxSteps }) {
  const singleEnv = make(config);
  const { size } = singleEnv.actionSpace;
  const seed = 1000 + episode;
  const images = [singleEnv.reset({ seed, episode }).obs.pixels.data];
  let [plan, sum] = [[], 0];
  for (let steps = 0; steps < maxSteps; steps++) {
    const frames = Array.from(
      { length: history },
      (_, frameOffset) => images[Math.max(0, steps - frameOffset)],
    );
    if (plan.length === 0) plan = hashToActions({ frames, seed }, length, size);
    const { obs, reward, terminated, truncated } = singleEnv.step(Float32Array.from(plan.splice(0, size)));
    images.push(obs.pixels.data);
    sum += Math.fround(reward);
    if (terminated || truncated) break;
  }
  singleEnv.close();
  return Math.fround(sum);
}

t.test('any interface, chunk, history, batch and completion order scores as a plain loop does', async (t) => {
  const createRange = (max, min = 1) => fc.integer({ min, max });
  const settings = fc.record({
    shape: fc.record({ length: createRange(9, 0), history: createRange(4), maxSteps: createRange(25) }),
    limits: fc.record({ maxBatchSize: createRange(8), maxConcurrentCalls: createRange(3) }),
    options: fc.record({
      batchSize: createRange(6, 0),
      maxParallelTasks: createRange(3),
      threads: createRange(64),
    }),
    usesInfer: fc.boolean(),
    delays: fc.array(createRange(3, 0), { minLength: 1 }),
  });
  const lengths = new Set();
  const property = fc.asyncProperty(settings, async ({ shape, limits, options, usesInfer, delays }) => {
    let callCount = 0;
    const delay = () => {
      const milliseconds = delays[callCount++ % delays.length];
      return milliseconds && setTimeout(milliseconds);
    };
    const policy = { ...createHashPolicy({ ...shape, delay }), ...limits };
    const info = await evaluate({
      ...{ env, nEpisodes: 7, maxEpisodeSteps: shape.maxSteps, ...options },
      policy: usesInfer ? policy : toActorPolicy(policy),
      onProgress: ({ result }) => lengths.add(result?.steps),
    });
    const expected = [0, 1].map((taskId) =>
      Array.from({ length: 7 }, (_, episode) => runPlainLoop({ ...env, taskId }, episode, shape)),
    );
    t.strictSame(
      info.per_task.map((task) => task.metrics.sum_rewards),
      expected,
    );
  });
  await fc.assert(property, { seed: 8, numRuns: 24 });
  t.ok(lengths.size > 10, 'episodes end at different steps');
});

t.test('skipped frames change no pixel of a real benchmark', async (t) => {
  const config = { type: 'metaworld', task: 'push-v3', observationWidth: 64, observationHeight: 64 };
  const shape = { length: 7, history: 2, maxSteps: 30 };
  const info = await evaluate({
    env: config,
    policy: createHashPolicy(shape),
    nEpisodes: 3,
    batchSize: 2,
    maxEpisodeSteps: 30,
  });
  t.strictSame(
    info.per_task[0].metrics.sum_rewards,
    [0, 1, 2].map((episode) => runPlainLoop(config, episode, shape)),
  );
});

t.test('a chunk is one command, and only the frames that are read are rendered', async (t) => {
  const getCalls = t.capture(LocalVectorEnv.prototype, 'sendSlots', LocalVectorEnv.prototype.sendSlots);
  const policy = { history: 2, infer: () => [{ data: new Float32Array(5), shape: [5, 1] }] };
  await evaluate({ env, policy, taskId: 0, nEpisodes: 1, maxEpisodeSteps: 12 });
  const commands = getCalls()
    .map(({ args }) => args[0][0])
    .slice(1);
  t.strictSame(
    commands.map(({ frames }) => frames.map(Number).join('')),
    ['00011', '00011', '00'],
  );
});

t.test('a slow policy gets full batches across tasks, within its limits', async (t) => {
  const batches = [];
  const policy = {
    ...createHashPolicy({ length: 2, history: 1, batches, delay: () => setTimeout(20) }),
    maxBatchSize: 8,
  };
  const { mjgym } = await evaluate({ env, policy, nEpisodes: 12 });
  const sizes = batches.map((batch) => batch.length);
  t.equal(Math.max(...sizes), 8);
  t.ok(mjgym.timing.mean_batch_size > 6, sizes.join());
  t.equal(mjgym.timing.policy_calls, batches.length);
  t.ok(mjgym.timing.policy_s > 0.019 * batches.length);
  t.ok(batches.some((batch) => new Set(batch).size === 2));

  let [pendingCount, maxPendingCount] = [0, 0];
  const [startedIds, endedIds] = [new Set(), []];
  const infer = async (requests) => {
    for (const { episodeId } of requests) startedIds.add(episodeId);
    maxPendingCount = Math.max(maxPendingCount, ++pendingCount);
    await setTimeout(5);
    pendingCount--;
    return createZeroChunks(requests);
  };
  await evaluate({
    env,
    nEpisodes: 6,
    policy: { infer, maxConcurrentCalls: 3, endEpisode: (id) => endedIds.push(id) },
  });
  t.equal(maxPendingCount, 3);
  t.strictSame([endedIds.length, new Set(endedIds)], [12, startedIds]);
});

t.test("the latency model recovers a call's fixed cost, despite a slow first call", async (t) => {
  const model = new LatencyModel();
  t.equal(model.overheadMs, 0);
  model.add(1, 5000);
  for (const size of [100, 40, 64]) model.add(size, 80 + 5 * size);
  t.ok(Math.abs(model.overheadMs - 80) < 1e-9);
});

t.test('a background actor gets several tasks in a batch, unless it reads the instructions', async (t) => {
  const runActor = async (readTasks) => {
    const [rowCounts, taskCounts] = [[], []];
    const start = ({ seeds }) => ({
      restart() {},
      act(step) {
        taskCounts.push(new Set(readTasks(step)).size);
        rowCounts.push(seeds.length);
        return seeds.map(() => 1);
      },
    });
    const info = await evaluate({
      env,
      policy: { actsInBackground: true, start },
      nEpisodes: 5,
      threads: 4,
      onNotice: t.fail,
    });
    return {
      episodes: getEpisodes(info),
      rowCount: Math.max(...rowCounts),
      taskCount: Math.max(...taskCounts),
    };
  };
  const episodes = getEpisodes(await evaluate({ env, policy: 'expert', nEpisodes: 5 }));
  t.strictSame(await runActor(() => []), { episodes, rowCount: 10, taskCount: 0 });
  t.strictSame(await runActor(({ task }) => task), { episodes, rowCount: 5, taskCount: 1 });
});

t.test('every task is admitted with its own descriptor, and unequal spaces run separately', async (t) => {
  const admitted = [];
  const policy = {
    admit: ({ actionSpace }) => void admitted.push(actionSpace.size),
    infer(requests) {
      const sizes = requests.map(({ descriptor }) => descriptor.actionFeature.shape[0]);
      t.equal(new Set(sizes).size, 1);
      return sizes.map((size) => ({ data: new Float32Array(9 * size), shape: [9, size] }));
    },
  };
  const options = {
    env: { type: 'gymnasium', task: 'Hopper-v5,Walker2d-v5,Reacher-v5' },
    nEpisodes: 3,
    maxEpisodeSteps: 9,
  };
  t.strictSame(
    getEpisodes(await evaluate({ ...options, policy })),
    getEpisodes(await evaluate({ ...options, policy: 'zero' })),
  );
  t.strictSame(admitted, [3, 6, 2]);
});

t.test("one episode's error costs no other episode its score", async (t) => {
  const runEvaluation = (options) =>
    evaluate({ env, nEpisodes: 9, batchSize: 3, maxParallelTasks: 2, ...options });
  const policy = createHashPolicy({ length: 3, history: 1 });
  const hasSeed = (requests) => requests.some(({ seed }) => seed === 1005);
  const throwing = {
    infer: (requests) => (hasSeed(requests) ? Promise.reject(new Error('no')) : policy.infer(requests)),
  };
  const expected = getEpisodes(await runEvaluation({ policy }));
  const omitEpisode = (index) =>
    expected.map((task) => task.filter(({ episode_ix }) => episode_ix !== index));
  for (const wrapPolicy of [(original) => original, toActorPolicy]) {
    t.strictSame(getEpisodes(await runEvaluation({ policy: wrapPolicy(throwing) })), omitEpisode(5));
    t.strictSame(
      getEpisodes(await runEvaluation({ policy: wrapPolicy(policy), env: { ...env, hazard: true } })),
      omitEpisode(2),
    );
  }
  t.strictSame(getEpisodes(await runEvaluation({ policy, taskIds: [1], episodes: [7, 3, 7] })), [
    [expected[1][3], expected[1][7]],
  ]);

  const lostError = Object.assign(new Error('gone'), { code: 'POLICY_LOST' });
  await t.rejects(runEvaluation({ policy: { infer: () => Promise.reject(lostError) } }), lostError);

  const cases = [
    [
      { start: () => ({ act: () => ({ data: new Float32Array(6), shape: [1, 3, 2] }) }) },
      /must be \[1, steps, 1\]/,
      0,
    ],
    [{ infer: () => [] }, /must be an array of 1 tensors/, 0],
    [{ infer: (requests) => requests.map(() => [0]) }, /shape: \[steps, 1\]/, 0],
    [
      { infer: (requests) => requests.map(() => ({ data: Float32Array.of(0, 0, NaN), shape: [3, 1] })) },
      /is NaN/,
      2,
    ],
  ];
  for (const [invalidPolicy, message, steps] of cases)
    t.match(
      (await runEvaluation({ policy: invalidPolicy, nEpisodes: 2 })).mjgym.errors,
      Array(4).fill({ cause: 'policy', message, steps }),
    );
});

t.test('an observer receives each action with its step, and its failure stops the run', async (t) => {
  const runObserved = async (createObserver) => {
    const results = [];
    await runEpisodes(createIds(3), {
      ...{ source: await createEnvSource(env), policy: BASELINES.random, batchSize: 2, maxEpisodeSteps: 6 },
      observers: [createObserver],
      onResult: (result) => results.push(result),
    });
    return results;
  };
  const logs = [[], [], []];
  const results = await runObserved(({ seed }) => ({
    needsFinalFrame: true,
    onStep: ({ obs }, action) => void logs[seed].push({ action, image: obs['observation.image'] }),
    finish: async () => ({ video: `${seed}.mp4` }),
  }));
  t.strictSame(results.map(({ video }) => video).sort(), ['0.mp4', '1.mp4', '2.mp4']);
  const singleEnv = make(env);
  for (const [seed, [first, ...steps]] of logs.entries()) {
    singleEnv.reset({ seed });
    const { obs } = steps.map(({ action }) => singleEnv.step(action)).at(-1);
    t.equal(first.action, undefined);
    t.ok(Buffer.from(obs.pixels.data).equals(steps.at(-1).image.data));
  }

  let discardCount = 0;
  const createFailingObserver = () => ({
    onStep: () => Promise.reject(new Error('disk full')),
    discard: async () => discardCount++,
  });
  await t.rejects(runObserved(createFailingObserver), /disk full/);
  t.equal(discardCount, 2);
});

t.test('observers may finish in episode order without a deadlock', async (t) => {
  // The first episode is longer than several others combined.
  const infer = (requests) =>
    requests.map(({ seed }) => ({ data: Float32Array.of(seed === 0 ? -1 : 50), shape: [1, 1] }));
  for (const policy of [{ infer }, toActorPolicy({ infer })]) {
    const finished = [];
    let last = Promise.resolve();
    const createObserver = ({ episode_ix }) => {
      const previous = last;
      let release;
      last = new Promise((resolve) => {
        release = resolve;
      });
      return { onStep() {}, finish: () => previous.then(() => release(finished.push(episode_ix))) };
    };
    const source = await createEnvSource({ type: 'puck' });
    await runEpisodes(createIds(12), {
      source,
      policy,
      batchSize: 2,
      observers: [createObserver],
      onResult() {},
    });
    t.strictSame(finished, [...Array(12).keys()]);
  }
});

t.test('an abort rejects even if the policy or an observer never settles', async (t) => {
  const source = await createEnvSource(env);
  const createCases = (abortAndHang) => [
    { policy: { infer: abortAndHang } },
    { policy: { admit: abortAndHang, infer: createZeroChunks } },
    { policy: { start: abortAndHang } },
    { policy: { start: () => ({ act: abortAndHang }) } },
    { policy: BASELINES.zero, observers: [() => ({ onStep: abortAndHang })] },
    { policy: BASELINES.zero, observers: [() => ({ onStep() {}, finish: abortAndHang })] },
  ];
  const keepAlive = setInterval(() => {}, 1000);
  t.teardown(() => clearInterval(keepAlive));
  for (const index of createCases().keys()) {
    const controller = new AbortController();
    const abortAndHang = () =>
      new Promise(() => setImmediate().then(() => controller.abort(new Error('stop'))));
    const options = {
      source,
      batchSize: 2,
      signal: controller.signal,
      onResult: t.fail,
      ...createCases(abortAndHang)[index],
    };
    await t.rejects(runEpisodes(createIds(9), options), /stop/, `case ${index}`);
  }
});

t.test('a policy gets at most maxEnvs episodes, and each actor is closed', async (t) => {
  let [envCount, maxEnvCount] = [0, 0];
  const policy = {
    maxEnvs: 3,
    start(rollout) {
      envCount += rollout.envs.numEnvs;
      maxEnvCount = Math.max(maxEnvCount, envCount);
      return { ...BASELINES.zero.start(rollout), close: () => (envCount -= rollout.envs.numEnvs) };
    },
  };
  for (const maxParallelTasks of [1, 2, 5])
    await evaluate({ env, policy, nEpisodes: 8, batchSize: 8, maxParallelTasks });
  t.strictSame([maxEnvCount, envCount], [3, 0]);
});

t.test('evaluate takes wrappers and taskId, also inside env', async (t) => {
  const shapes = new Set();
  const infer = (requests) => {
    for (const { obs, task } of requests) shapes.add(`${task}: ${obs['observation.image'].shape}`);
    return createZeroChunks(requests);
  };
  const choice = { taskId: 1, wrappers: [frameStack(2), timeLimit(3)] };
  for (const options of [{ env, ...choice }, { env: { ...env, ...choice } }]) {
    const steps = [];
    const onProgress = ({ result }) => result && steps.push(result.steps);
    await evaluate({
      ...options,
      policy: { infer },
      nEpisodes: 2,
      outputDir: t.testdir(),
      nVideos: 0,
      onProgress,
      onNotice: t.fail,
    });
    t.strictSame(steps, [3, 3]);
  }
  t.strictSame([...shapes], ['Push the puck past 0.7: 2,24,24,3']);
  await t.rejects(
    evaluate({ env, ...choice, policy: 'zero', shard: '0/2' }),
    /`wrappers` cannot be combined/,
  );
});

t.test('findings outlive a resume', async (t) => {
  const outputDir = t.testdir();
  const runEvaluation = (findings) =>
    evaluate({
      env: { type: 'puck' },
      policy: { ...BASELINES.zero, findings },
      nEpisodes: 1,
      outputDir,
      resume: true,
    });
  await runEvaluation(() => ['Wrong units.']);
  t.strictSame((await runEvaluation(() => [])).mjgym.findings, ['Wrong units.']);
});
