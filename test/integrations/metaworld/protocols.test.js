// The `metaworld_rl` benchmarks. test/reference compares whole episodes with the `metaworld` package.
import { Benchmark, make, makeVec } from 'mjgym';
import t from 'tap';

const type = 'metaworld_rl';
const GOAL = [36, 39];

function openEnv(t, options) {
  const env = make({ type, ...options });
  t.teardown(() => env.close());
  return env;
}

const resetState = (env, options) => [...env.reset(options).obs.environment_state.data];

t.test('each benchmark has its number of distinct tasks', async (t) => {
  const sizes = {
    MT10: 10,
    mt25: 25,
    mt50: 50,
    'ml1-test-push-v3': 1,
    'ml10-train': 10,
    'ml25-train': 25,
    'ml45-train': 45,
  };
  const listNames = (task) => new Benchmark({ type, task }).tasks.map(({ name }) => name);
  for (const [task, size] of Object.entries(sizes)) t.equal(new Set(listNames(task)).size, size, task);
  t.strictSame(listNames('ml45-train,ml45-test').sort(), listNames('mt50').sort());
  t.throws(() => listNames('ml10'), /Unknown Meta-World benchmark 'ml10'.*ml10-train/);
  t.throws(() => listNames('mt1-push'), /Did you mean 'push-v3'/);
});

t.test('a task has 50 goals, which the benchmark seed fixes', async (t) => {
  const env = openEnv(t, { task: 'mt1-reach-v3' });
  const sampled = new Set(Array.from({ length: 500 }, (_, seed) => resetState(env, { seed }).join()));
  const byEpisode = openEnv(t, { task: 'mt1-reach-v3', goalSelection: 'episode' });
  const enumerated = Array.from({ length: 51 }, (_, episode) => resetState(byEpisode, { episode }).join());
  t.equal(sampled.size, 50);
  t.strictSame(enumerated.slice(0, 50).sort(), [...sampled].sort());
  t.equal(enumerated[50], enumerated[0]);
  const reseeded = openEnv(t, { task: 'mt1-reach-v3', benchmarkSeed: 43 });
  t.notOk(sampled.has(resetState(reseeded, { seed: 0 }).join()));
});

t.test('the ML benchmarks hide the goal, and only their test splits end on success', async (t) => {
  const runExpert = (task) => {
    const env = openEnv(t, { task });
    t.strictSame(resetState(env, { seed: 0 }).slice(...GOAL), [0, 0, 0]);
    let step;
    do step = env.step(env.expertAction());
    while (!step.terminated && !step.truncated);
    return step;
  };
  t.has(runExpert('ml1-train-reach-v3'), { terminated: false, info: { isSuccess: true, elapsedSteps: 500 } });
  t.has(runExpert('ml1-test-reach-v3'), { terminated: true, truncated: false });
});

t.test('env i of a vector env observes the one-hot id of task i', async (t) => {
  const envs = await makeVec({ type, task: 'ml10-test', numEnvs: 5, useOneHot: true });
  t.teardown(() => envs.close());
  const { data, shape } = (await envs.reset({ seed: 0 })).obs['observation.environment_state'];
  t.strictSame(shape, [5, 44]);
  t.strictSame(
    [0, 1, 2, 3, 4].map((index) => data.subarray(44 * index + 39, 44 * (index + 1)).join('')),
    ['10000', '01000', '00100', '00010', '00001'],
  );
});
