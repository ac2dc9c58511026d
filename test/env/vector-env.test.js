import { spawnSync } from 'node:child_process';
import { makeVec, Rng, rowOf } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { DIVERGE, liveCounts, SUCCEED, THROW } from '../support/fixtures/toy-benchmark.js';

const IMAGE = 'observation.images.plain';
const getColumn = (obs, column) => [...obs['observation.counters'].data.filter((_, i) => i % 3 === column)];
const [getSeeds, getEpisodes, getSteps] = [0, 1, 2].map((column) => (obs) => getColumn(obs, column));
const formatOutcome = ({ reward, terminated, truncated, elapsedSteps }) =>
  [reward, terminated, truncated, elapsedSteps].map((values) => values.join(''));
const isBlank = ({ data }) => data.every((byte) => byte === 0);

async function openEnvs(t, options) {
  const envs = await makeVec({ type: 'toy', taskId: 0, numEnvs: 2, ...options });
  t.teardown(() => envs.close());
  return envs;
}

t.test('the model loads for the descriptor, envs on first use, and close frees both', async (t) => {
  const envs = await makeVec({ type: 'toy', task: 'a,b', taskId: 0, numEnvs: 3, pixels: true });
  t.strictSame(liveCounts, { loaded: 1, envs: 0 });
  t.match(envs.descriptor, {
    simType: 'toy',
    tasks: { a: [0, 1], b: [0, 1] },
    maxEpisodeSteps: 3,
    actionFeature: { name: 'action', shape: [1], names: ['command_0'] },
    features: [
      { name: IMAGE, shape: [24, 32, 3], dtype: 'uint8', kind: 'rgb' },
      { name: 'observation.images.mirrored' },
      { name: 'observation.state', dtype: 'float32', names: ['state_0'] },
      { name: 'observation.counters' },
    ],
  });
  const resetting = envs.reset();
  await t.rejects(envs.step([0, 0, 0]), { code: 'BUSY' });
  await envs.close();
  t.strictSame(
    Object.keys((await resetting).obs),
    envs.descriptor.features.map(({ name }) => name),
    'close waits',
  );
  t.strictSame(liveCounts, { loaded: 0, envs: 0 });
  await t.rejects(envs.reset(), { code: 'CLOSED' });
});

t.test('seeds and episode indices', async (t) => {
  const envs = await openEnvs(t);
  t.strictSame(getSeeds((await envs.reset({ seed: 10 })).obs), [10, 11]);
  const { obs, metrics } = await envs.reset({ seed: [null, 5] });
  t.strictSame([getSeeds(obs), getEpisodes(obs), metrics], [[-1, 5], [2, 3], {}]);
  t.strictSame(getEpisodes((await envs.reset({ episodes: [9, 4] })).obs), [9, 4]);
});

t.test('a finished env freezes, images included, whatever the caller does with its results', async (t) => {
  const envs = await openEnvs(t, { pixels: true, substeps: 300 });
  await envs.reset({ seed: 0 });
  const last = await envs.step([SUCCEED, 0.5]);
  t.strictSame(formatOutcome(last), ['11', '10', '00', '11']);
  const lastImage = structuredClone(rowOf(last.obs[IMAGE], 0));
  last.obs[IMAGE].data.fill(7);
  await envs.step([DIVERGE, 0.5]);
  const nextResult = await envs.step([0.5, 0.5]);
  t.strictSame(formatOutcome(nextResult), ['01', '10', '01', '13']);
  t.strictSame(
    [[...nextResult.isSuccess], [...nextResult.metrics.steps], nextResult.failures],
    [[1, 0], [1, 3], []],
  );
  t.strictSame(rowOf(nextResult.obs[IMAGE], 0), lastImage);
  t.notSame(rowOf((await envs.reset({ seed: 0 })).obs[IMAGE], 0), lastImage, 'until the next reset');
});

t.test('a failed env is reported while the others continue', async (t) => {
  const envs = await openEnvs(t, { numEnvs: 4, badSeed: 3, pixels: true });
  t.match((await envs.reset({ seed: 0 })).failures, [{ index: 3, error: { message: /No start/ } }]);
  await envs.step([DIVERGE, 0, THROW, 0]);
  const result = await envs.step([0, 0, 0, 0]);
  t.match(result.failures, [
    { index: 0, error: { code: 'DIVERGED' } },
    { index: 2, error: RangeError },
    { index: 3 },
  ]);
  t.strictSame(formatOutcome(result), ['0100', '0000', '1011', '1210']);
  t.strictSame(
    [0, 1].map((index) => isBlank(rowOf(result.obs[IMAGE], index))),
    [true, false],
  );
  t.strictSame((await envs.reset({ seed: 10 })).failures, []);
  await t.rejects(envs.reset({ seed: [3, 3, 3, 3] }), /No start/, 'a reset that fails everywhere throws');
});

t.test('next-step autoreset spends a step on the reset', async (t) => {
  const envs = await openEnvs(t, { autoreset: 'next-step' });
  await envs.reset({ seed: 10 });
  t.strictSame(getSteps((await envs.step([SUCCEED, 0])).obs), [1, 1]);
  const result = await envs.step([SUCCEED, DIVERGE]);
  t.strictSame(
    [formatOutcome(result), getSeeds(result.obs)[0], getEpisodes(result.obs)[0]],
    [['00', '00', '01', '02'], 12, 2],
  );
  t.match(
    await envs.step([0, 0]),
    { failures: { length: 0 }, elapsedSteps: Int32Array.of(1, 0) },
    'a failed env restarts too',
  );
});

for (const reuseBuffers of [false, true]) {
  t.test(`same-step autoreset keeps the real last observation (reuseBuffers: ${reuseBuffers})`, async (t) => {
    const options = { pixels: true, substeps: 300 };
    const [envs, frozen] = [
      await openEnvs(t, { ...options, autoreset: 'same-step', reuseBuffers }),
      await openEnvs(t, options),
    ];
    for (const instance of [envs, frozen]) await instance.reset({ seed: 10 });
    t.equal((await envs.step([0.5, 0.5])).finalObs, undefined);
    await frozen.step([0.5, 0.5]);
    const { finalObs, obs, ...rest } = await envs.step([SUCCEED, 0.5]);
    t.strictSame({ obs: finalObs, ...rest }, await frozen.step([SUCCEED, 0.5]));
    t.strictSame(obs, (await frozen.resetSlots([{ index: 0, seed: 12, episode: 2 }])).obs);
  });
}

t.test('results never change, unless buffers are reused', async (t) => {
  for (const reuseBuffers of [false, true]) {
    const envs = await openEnvs(t, { pixels: true, substeps: 300, reuseBuffers });
    await envs.reset({ seed: 0 });
    const first = await envs.step([0.5, 0.5]);
    const copy = structuredClone(first);
    const second = await envs.step([0.5, 0.5]);
    t.strictSame(first, reuseBuffers ? second : copy);
  }
});

t.test('slots are reset and stopped individually', async (t) => {
  const envs = await openEnvs(t, { numEnvs: 3 });
  t.strictSame(formatOutcome(await envs.resetSlots([{ index: 1, seed: 7, episode: 4 }])), [
    '000',
    '000',
    '101',
    '000',
  ]);
  t.strictSame([...envs.expertActions()], [0, 0.5, 0]);
  await envs.step([0, 0, 0]);
  const afterReset = await envs.resetSlots([{ index: 0, seed: 8 }]);
  t.strictSame(
    [formatOutcome(afterReset), getSeeds(afterReset.obs)],
    [
      ['000', '000', '001', '010'],
      [8, 7, 0],
    ],
  );
  envs.stop(1);
  t.strictSame(formatOutcome(await envs.step([0, 0, 0])), ['100', '000', '011', '110']);
  await t.rejects(envs.resetSlots([{ index: 0 }, { index: 3 }]), /from 0 to 2; got 3/);
  await t.rejects(envs.resetSlots([{ index: 0 }, { index: 0 }]), /different/);
  t.strictSame(getSteps(await envs.observe()), [1, 1, 0], 'a rejected call resets nothing');
});

t.test('frames that were skipped can be rendered later, and are the same', async (t) => {
  const options = { pixels: true, substeps: 300 };
  const [eager, lazy, stateOnly] = [
    await openEnvs(t, options),
    await openEnvs(t, options),
    await openEnvs(t, { substeps: 300 }),
  ];
  for (const instance of [eager, lazy, stateOnly]) await instance.reset({ seed: 0 });
  const { obs } = await eager.step([0.5, SUCCEED]);
  t.notOk(IMAGE in (await lazy.step([0.5, SUCCEED], { frames: false })).obs);
  const partial = await lazy.observe({ frames: [false, true] });
  t.strictSame([isBlank(rowOf(partial[IMAGE], 0)), rowOf(partial[IMAGE], 1)], [true, rowOf(obs[IMAGE], 1)]);
  t.strictSame(await lazy.observe(), obs);
  await stateOnly.step([0.5, SUCCEED]);
  t.strictSame(await stateOnly.render([1]), [rowOf(obs[IMAGE], 1)]);
  await t.rejects(lazy.step([0, 0], { frames: [true] }), /list of 2 flags/);
});

t.test('invalid input advances no env', async (t) => {
  const envs = await openEnvs(t);
  await t.rejects(envs.step([0, 0]), { code: 'NEEDS_RESET' });
  await envs.reset({ seed: 0 });
  await t.rejects(envs.step(new Float32Array(3)), /must have length 2; got length 3/);
  await t.rejects(envs.step([[0], [0, 0]]), /action of env 1 must have length 1/);
  await t.rejects(envs.step({ data: new Float32Array(2), shape: [1, 2] }), /shape must be \[2, 1\]/);
  await t.rejects(envs.step([0, Number.NaN]), /action of env 1 must be a finite number/);
  await t.rejects(envs.step([1e300, 0]), /finite/);
  await t.rejects(envs.reset({ seed: [1] }), /list of 2/);
  await t.rejects(envs.reset({ seeds: [1, 2] }), /Did you mean 'seed'/);
  t.strictSame(formatOutcome(await envs.step([[0], Float32Array.of(0)])), ['11', '00', '00', '11']);
  await t.rejects(makeVec({ type: 'toy', numEnvs: 1e6 }), /numEnvs must be an integer from 1 to 16384/);
  await t.rejects(
    makeVec({ type: 'gymnasium', obsType: 'pixels', numEnvs: 4000 }),
    /numEnvs must be at most 3106/,
  );
  await t.rejects(makeVec({ type: 'toy', nEnvs: 2 }), /Did you mean 'numEnvs'/);
  await t.rejects(makeVec({ type: 'toy', threads: 0 }), /threads must be/);
  await t.rejects(makeVec({ type: 'toy', autoreset: true }), /'disabled' or 'next-step' or 'same-step'/);
});

t.test('episodes are the same at any batch size and thread count, and after a restore', async (t) => {
  const EPISODES = 10;
  // Actions depend only on the episode's own steps, not on its slot.
  async function runEpisodes(numEnvs, threads, autoreset) {
    const config = { type: 'gymnasium', task: 'Walker2d-v5', numEnvs, threads, autoreset };
    let envs = await makeVec(config);
    let { obs } = await envs.reset({ seed: 100 });
    const currentEpisodes = Array.from({ length: numEnvs }, (_, index) => index);
    const finalStates = [];
    for (let step = 0; Math.min(...currentEpisodes) < EPISODES; step++) {
      const rows = currentEpisodes.map((_, index) => rowOf(obs['observation.environment_state'], index).data);
      const result = await envs.step(
        rows.map((row) => envs.actionSpace.sample(new Rng(Math.floor(Math.abs(row[0]) * 1e7)))),
      );
      for (const [index, episode] of currentEpisodes.entries()) {
        if (!result.terminated[index]) continue;
        finalStates[episode] = [
          result.elapsedSteps[index],
          ...rowOf((result.finalObs ?? result.obs)['observation.environment_state'], index).data,
        ];
        currentEpisodes[index] += numEnvs;
      }
      obs = result.obs;
      if (step === numEnvs) {
        const snapshot = envs.snapshot();
        await envs.close();
        envs = await makeVec(config);
        envs.restore(snapshot);
      }
    }
    await envs.close();
    return JSON.stringify(finalStates.slice(0, EPISODES));
  }
  const expected = await runEpisodes(1, 1, 'next-step');
  t.ok(expected === (await runEpisodes(3, 2, 'same-step')));
  t.ok(expected === (await runEpisodes(10, 7, 'next-step')));
});

t.test("an env's task runs while the engine has other envs, and may even dispose of them", async (t) => {
  for (const threads of [1, 2]) {
    const envs = await openEnvs(t, { numEnvs: 40, threads, substeps: 200 });
    await envs.reset({ seed: 0 });
    const [first, last] = [envs.taskAt(0), envs.taskAt(39)];
    const { step } = last;
    last.step = (action, outcome) => {
      t.throws(() => first.data.forward(), { code: 'BUSY' });
      first.data.dispose();
      return step.call(last, action, outcome);
    };
    const { failures, reward } = await envs.step(new Float32Array(40));
    t.match(failures, [{ index: 0, error: { code: 'DISPOSED' } }]);
    t.same(reward, new Float32Array(40).fill(1, 1));
  }
});

t.test('a frame that cannot be recorded leaves every env usable', async (t) => {
  const envs = await openEnvs(t, { numEnvs: 8, threads: 2, pixels: true });
  const { obs } = await envs.reset({ seed: 0 });
  envs.taskAt(5).beforeRender = () => {
    throw new Error('No frame.');
  };
  await t.rejects(envs.observe(), /No frame/);
  delete envs.taskAt(5).beforeRender;
  t.same((await envs.observe())[IMAGE], obs[IMAGE]);
});

t.test('the event loop runs during a loop of short steps, and during one long step', async (t) => {
  for (const substeps of [1, 100_000]) {
    const envs = await openEnvs(t, { substeps, autoreset: 'same-step' });
    await envs.reset();
    let tickCount = 0;
    const timer = setInterval(() => tickCount++, 1);
    let calls = 0;
    for (; tickCount < 5 && calls < 1e6; calls++) await envs.step([0, 0]);
    clearInterval(timer);
    t.ok(calls < (substeps === 1 ? 1e6 : 3), `${calls} steps of ${substeps}`);
  }
});

t.test('a process that closes nothing still exits', async (t) => {
  const script = `import { makeVec } from 'mjgym';
    const envs = await makeVec({ type: 'gymnasium', obsType: 'pixels', width: 32, height: 32, numEnvs: 2 });
    await envs.reset();
    await envs.step(new Float32Array(12));`;
  const run = spawnSync(process.execPath, ['--input-type=module', '-e', script], {
    cwd: getPackagePath(),
    timeout: 20_000,
  });
  t.equal(run.status, 0, String(run.stderr));
});
