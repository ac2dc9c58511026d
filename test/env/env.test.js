import { isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { Benchmark, canonicalObservation, conventions, envFns, make, register, registerModule } from 'mjgym';
import t from 'tap';
import {
  DIVERGE,
  liveCounts,
  NAN_REWARD,
  SUCCEED,
  THROW,
  toyIntegration,
} from '../support/fixtures/toy-benchmark.js';

const getCounters = ({ obs }) => [...obs.counters.data];

t.test('an episode runs to its limit or to success', async (t) => {
  const env = make({ type: 'toy' });
  t.strictSame(env.reset({ seed: 4 }).info, {
    isSuccess: false,
    metrics: {},
    elapsedSteps: 0,
    task: 'short-3',
  });
  t.match(env.step([0]), { reward: 1, terminated: false, truncated: false, info: { metrics: { steps: 1 } } });
  env.step(new Float32Array(1));
  t.match(env.step({ data: Float64Array.of(SUCCEED), shape: [1] }), {
    terminated: true,
    truncated: true,
    info: { isSuccess: true },
  });
  t.strictSame(getCounters(env.reset()), [-1, 1, 0], 'the episode index counts resets');
  t.strictSame(getCounters(env.reset({ seed: 2, episode: 9 })), [2, 9, 0]);
  env.close();
  env.close();
  t.throws(() => env.reset(), { code: 'CLOSED' });
  t.strictSame(liveCounts, { loaded: 0, envs: 0 });
});

t.test('results never change', async (t) => {
  const env = make({ type: 'toy', pixels: true, substeps: 400 });
  const results = [env.reset({ seed: 1 }), env.step([0.5])];
  const copy = structuredClone(results);
  t.notSame(env.step([0.5]).obs.pixels, results[1].obs.pixels);
  env.close();
  t.strictSame(results, copy);
});

t.test('a marker at top left is at top left, and at top right when mirrored', async (t) => {
  const env = make({ type: 'toy', pixels: true });
  const { obs } = env.reset({ seed: 1 });
  const findRedCorner = ({ data }) => {
    const reddestPixel = data.indexOf(Math.max(...data)) / 3;
    return [reddestPixel / 32 < 12 ? 'top' : 'bottom', reddestPixel % 32 < 16 ? 'left' : 'right'];
  };
  t.strictSame(findRedCorner(obs.pixels.plain), ['top', 'left']);
  t.strictSame(findRedCorner(obs.pixels.mirrored), ['top', 'right']);
  t.strictSame([env.render(), env.render('mirrored')], Object.values(obs.pixels));
  t.throws(() => env.render('plane'), /Did you mean 'plain'/);
  t.ok(env.observationSpace.contains(obs));

  const canonical = canonicalObservation({ note: 'dropped', ...obs }, { flipImages: true });
  t.strictSame(Object.keys(canonical), [
    'observation.images.plain',
    'observation.images.mirrored',
    'observation.state',
    'observation.counters',
  ]);
  t.strictSame(findRedCorner(canonical['observation.images.plain']), ['bottom', 'right']);
  t.type(canonical['observation.state'].data, Float32Array);
  t.throws(() => canonicalObservation({ pixels: obs.agent_pos }), /observation.image must be a uint8 tensor/);
  env.close();
});

t.test('invalid input is named in the error and does not change the env', async (t) => {
  const [env, referenceEnv] = [make({ type: 'toy' }), make({ type: 'toy' })];
  t.throws(() => env.step([0]), { code: 'NEEDS_RESET' });
  for (const instance of [env, referenceEnv]) instance.reset({ seed: 1 });
  t.throws(() => env.step([0, 0]), /must have length 1; got length 2/);
  t.throws(() => env.step([Number.NaN]), /Component 0 of the action must be a finite number; got NaN/);
  t.throws(() => env.step(Float32Array.of(Infinity)), /finite/);
  for (const action of [
    undefined,
    0,
    '0',
    ['0'],
    [null],
    Array(1),
    new BigInt64Array(1),
    new DataView(new ArrayBuffer(1)),
  ]) {
    t.throws(() => env.step(action), /must be an array of 1 numbers/);
  }
  for (const seed of [-1, 1.5, '7'])
    t.throws(() => env.reset({ seed }), /^seed must be an integer >= 0; got/);
  t.throws(() => env.reset(7), /options of reset\(\) must be an object; got 7/);
  t.throws(() => env.reset({ sead: 7 }), /Did you mean 'seed'/);
  t.throws(() => env.reset({ seed: 3, episode: -1 }), /^episode must be an integer >= 0; got -1/);
  t.strictSame([env.step([0.1]), env.reset()], [referenceEnv.step([0.1]), referenceEnv.reset()]);
  for (const instance of [env, referenceEnv]) instance.close();
});

t.test('a failed step throws, and a reset recovers', async (t) => {
  const env = make({ type: 'toy' });
  const runSteps = () => [env.reset({ seed: 1, episode: 0 }), env.step([0.2])];
  const expected = runSteps();
  for (const [action, error] of [
    [DIVERGE, { code: 'DIVERGED' }],
    [THROW, RangeError],
    [NAN_REWARD, /reward is NaN/],
  ]) {
    t.throws(() => env.step([action]), error);
    t.throws(() => env.step([0]), { code: 'NEEDS_RESET' });
    t.strictSame(runSteps(), expected);
  }
  env.close();
});

t.test('a snapshot at step 50 continues bit for bit in a new env, across resets', async (t) => {
  for (const task of ['Humanoid-v5', 'Ant-v5']) {
    const config = { type: 'gymnasium', task, maxEpisodeSteps: 120, terminateWhenUnhealthy: false };
    const runSteps = (env, steps) => {
      env.actionSpace.seed(steps);
      return Array.from({ length: steps }, () => {
        const result = env.step(env.actionSpace.sample());
        return result.truncated ? [result, env.reset()] : result;
      });
    };
    const [original, restored] = [make(config), make(config)];
    original.reset({ seed: 5 });
    runSteps(original, 50);
    const saved = serialize(original.snapshot());
    const expected = runSteps(original, 200);
    restored.restore(deserialize(saved));
    t.ok(isDeepStrictEqual(runSteps(restored, 200), expected), task);

    t.throws(
      () => make({ ...config, frameSkip: 2 }).restore(deserialize(saved)),
      /does not fit this env: its options/,
    );
    t.throws(() => restored.restore(JSON.parse(JSON.stringify(deserialize(saved)))), {
      code: 'SNAPSHOT_MISMATCH',
    });
    t.throws(() => restored.restore({}), /the result of snapshot/);
  }
});

t.test('listing builds nothing', async (t) => {
  const factories = envFns({ type: 'toy', task: ' a, b,a,' }, 2);
  t.match(factories, { a: { 0: { length: 2 }, 1: { length: 2 } }, b: { 1: { length: 2 } } });
  t.match(conventions({ type: 'toy' }), { fps: 30, controlMode: 'position', semantics: 'toy-position-v1' });
  t.strictSame(liveCounts, { loaded: 0, envs: 0 });
  t.equal(factories.b[1][0]().spec.name, 'b-5');
  t.equal(make({ type: 'toy', task: 'a,b', suite: 'b', taskId: 1 }).maxEpisodeSteps, 5);
});

t.test("options are read and written with LeRobot's key names too", async (t) => {
  const benchmark = new Benchmark({
    type: 'toy',
    substeps: null,
    gym_kwargs: { bad_seed: 3, max_episode_steps: 9 },
  });
  t.strictSame(benchmark.options, { pixels: false, substeps: 20, badSeed: 3 });
  t.equal(benchmark.find().maxEpisodeSteps, 9);
  t.match(benchmark.simConfig(), {
    type: 'toy',
    task: 'short',
    control_mode: 'position',
    kwargs: { bad_seed: 3 },
  });
});

t.test('an invalid config is named in the error', async (t) => {
  const invalidConfigs = [
    [undefined, /An env config must be/],
    ['Ant-v5', /An env config must be/],
    [{ type: 'gymnasum' }, /Did you mean 'gymnasium'/],
    [{ type: 'gymnasium', task: 'ant-v4' }, /Did you mean 'Ant-v5'/],
    [{ type: 'toy', pixel: true }, /Did you mean 'pixels'/],
    [{ type: 'toy', pixels: 'yes' }, /pixels must be true or false; got 'yes'/],
    [{ type: 'toy', badSeed: 1, bad_seed: 2 }, /given twice/],
    [{ type: 'toy', taskId: 2 }, /must be 0 or 1; got 2/],
    [{ type: 'toy', task_id: 1 }, /Spell task_id as taskId/],
    [{ type: 'toy', task: ',' }, /at least one task/],
    [{ type: 'toy', renderer: 'cuda' }, /Unknown renderer 'cuda'/],
    [{ type: 'toy', engine: '2.0' }, /4\.2\.0/],
    [{ type: 'toy', maxEpisodeSteps: 0 }, /maxEpisodeSteps must be/],
  ];
  for (const [config, message] of invalidConfigs) t.throws(() => make(config), message);
});

t.test('the registry rejects an invalid integration and a duplicate type', async (t) => {
  t.doesNotThrow(() => register(toyIntegration));
  t.throws(() => register({ ...toyIntegration }), { code: 'ALREADY_REGISTERED' });
  t.throws(() => register({ ...toyIntegration, type: 'other', tasks: [] }), /tasks must be a function/);
  const directory = t.testdir({ 'empty one.mjs': '', 'broken.mjs': 'throw new Error("oops")' });
  await t.rejects(registerModule(`${directory}/empty one.mjs`), /default export/);
  await t.rejects(registerModule(`${directory}/broken.mjs`), /broken.mjs: oops/);
  await t.rejects(registerModule(`${directory}/absent.mjs`), { code: 'MODULE_FAILED' });
});
