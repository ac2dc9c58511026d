import { Benchmark, make } from 'mjgym';
import t from 'tap';

const createBenchmark = (config) => new Benchmark({ type: 'metaworld', ...config });
const getNames = (task) => createBenchmark({ task }).tasks.map(({ name }) => name);

function openEnv(t, options) {
  const env = make({ type: 'metaworld', task: 'reach-v3', obsType: 'state', ...options });
  t.teardown(() => env.close());
  return env;
}

t.test('suites', async (t) => {
  const sizes = { easy: 28, medium: 11, hard: 6, very_hard: 5, mt10: 10, mt50: 50 };
  for (const [suite, size] of Object.entries(sizes)) t.equal(new Set(getNames(suite)).size, size, suite);
  t.strictSame(getNames('easy,medium,hard,very_hard').sort(), getNames('mt50').sort());
  t.strictSame(getNames('MT10'), getNames('mt10'));
  t.equal(createBenchmark({ task: 'hard' }).find('hard', 4).name, 'push-v3');
});

t.test('a single task uses the requested name as its suite', async (t) => {
  t.strictSame(createBenchmark({ task: 'metaworld-push-v3, reach-v3' }).suites, {
    'metaworld-push-v3': [0],
    'reach-v3': [0],
  });
  t.match(createBenchmark({}).tasks, [
    { name: 'push-v3', instruction: 'Push the puck to a goal', maxEpisodeSteps: 500 },
  ]);
});

t.test('invalid options are named', async (t) => {
  t.throws(() => getNames('metaworld-push-v2'), { code: 'UNKNOWN_NAME', message: /Did you mean 'push-v3'/ });
  t.throws(() => getNames('very-hard'), /Did you mean 'very_hard'/);
  t.throws(() => getNames('constructor'), { code: 'UNKNOWN_NAME' });
  t.throws(() => createBenchmark({ cameraName: 'front' }), /Unknown cameraName 'front'.*corner2/);
  t.throws(
    () => createBenchmark({ observationWidth: 0 }),
    /^observationWidth must be an integer from 1 to 4096; got 0/,
  );
});

t.test("LeRobot's sim section", async (t) => {
  t.match(createBenchmark({}).simConfig(), {
    fps: 80,
    semantics: 'metaworld-delta-v1',
    robot_type: 'sawyer',
  });
  const defaults = { obs_type: 'pixels_agent_pos', render_mode: 'rgb_array' };
  t.strictSame(createBenchmark({}).simConfig().kwargs, { gym_kwargs: defaults });
  const { kwargs } = createBenchmark({ cameraName: 'topview' }).simConfig();
  t.strictSame(kwargs, { gym_kwargs: { ...defaults, camera_name: 'topview' } });
  t.equal(createBenchmark(kwargs).options.cameraName, 'topview');
});

t.test('observation types and sizes', async (t) => {
  const getShapes = (options) => {
    const { obs } = openEnv(t, options).reset({ seed: 0 });
    return Object.fromEntries(Object.entries(obs).map(([key, { shape }]) => [key, shape]));
  };
  const size = { observationWidth: 64, observationHeight: 48 };
  t.strictSame(getShapes({}), { agent_pos: [4], environment_state: [39] });
  t.strictSame(getShapes({ obsType: 'pixels', ...size }), { pixels: [48, 64, 3] });
  t.strictSame(getShapes({ obsType: 'pixels_agent_pos', ...size }), { pixels: [48, 64, 3], agent_pos: [4] });
});

t.test('an episode ends at its first success, or else after 500 steps', async (t) => {
  const runToEnd = (env) => {
    env.reset({ seed: 0 });
    for (let steps = 1, successes = 0; ; steps++) {
      const { terminated, truncated, info } = env.step(env.expertAction());
      successes += info.isSuccess;
      if (terminated || truncated) return { steps, successes, terminated, truncated };
    }
  };
  const terminatedRun = runToEnd(openEnv(t, {}));
  t.match(terminatedRun, { successes: 1, terminated: true, truncated: false });
  const fullRun = runToEnd(openEnv(t, { terminateOnSuccess: false }));
  t.strictSame(fullRun, {
    steps: 500,
    successes: 501 - terminatedRun.steps,
    terminated: false,
    truncated: true,
  });
});
