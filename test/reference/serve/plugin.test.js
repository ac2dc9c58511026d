// Tests python/lerobot_env_mjgym with lerobot-eval.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { makeVec } from 'mjgym';
import t from 'tap';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import { readEvalInfo } from '../../support/process/cli.js';
import { spawnServer } from '../../support/servers/env-server.js';
import { computeSha256, installPlugin, runLerobot, runScript } from './lerobot.js';

useLiberoAssets();
const directory = t.testdir();
// Idle threads would busy-wait and slow other tests.
const env = { ...installPlugin(directory), OMP_NUM_THREADS: '1' };

/** The protocol carries rewards as float32, and LeRobot 0.6's own envs as float64. */
const REWARD_TOLERANCE = 1e-6;

t.test("lerobot-eval gives the episodes of LeRobot's own Meta-World env", async (t) => {
  const checkpoint = join(directory, 'checkpoint');
  await runScript('0.6', 'checkpoint.py', { directory: checkpoint, chunk: 10 });
  async function runEvaluation(release, type) {
    const output = join(directory, `${release}-${type}`);
    const flags = [
      `--env.type=${type}`,
      '--env.task=drawer-close-v3',
      `--policy.path=${checkpoint}`,
      `--output_dir=${output}`,
    ];
    await runLerobot(
      release,
      'lerobot-eval',
      [...flags, '--eval.n_episodes=4', '--eval.batch_size=2', '--eval.use_async_envs=false'],
      env,
    );
    return readEvalInfo(output).per_task[0].metrics;
  }

  const expectedMetrics = await runEvaluation('0.6', 'metaworld');
  t.ok(expectedMetrics.successes.includes(true));
  t.equal(new Set(expectedMetrics.sum_rewards).size, 4, 'the episodes differ from each other');
  for (const release of ['0.6', '0.7']) {
    const actualMetrics = await runEvaluation(release, 'mjgym');
    t.strictSame(actualMetrics.successes, expectedMetrics.successes, release);
    for (const key of ['sum_rewards', 'max_rewards']) {
      const errors = expectedMetrics[key].map((value, episode) =>
        Math.abs(actualMetrics[key][episode] / value - 1),
      );
      t.ok(
        Math.max(...errors) < REWARD_TOLERANCE,
        `${key} on ${release}: ${actualMetrics[key]} and ${expectedMetrics[key]}`,
      );
    }
    t.equal(actualMetrics.video_paths.filter(existsSync).length, 4);
  }
});

async function observeLocally(options) {
  const envs = await makeVec({ ...options, numEnvs: 2 });
  await envs.reset({ seed: 7 });
  const { obs, task } = await envs.step(new Float32Array(2 * envs.actionSpace.size).fill(0.25));
  await envs.close();
  const hashes = Object.fromEntries(Object.entries(obs).map(([key, { data }]) => [key, computeSha256(data)]));
  return { obs: hashes, instructions: task, limit: envs.descriptor.maxEpisodeSteps };
}

t.test('a policy sees the canonical observations, from a server that is started or joined', async (t) => {
  const { endpoint } = await spawnServer(t, ['--sim.type=gymnasium', '--sim.task=Hopper-v5,Ant-v5']);
  const options = { task_ids: [3, 5], observation_width: 200 };
  const [libero, connected, mismatched, misspelled] = await runScript(
    '0.6',
    'plugin_envs.py',
    [
      { benchmark: 'libero', task: 'libero_spatial', options },
      { task: 'Ant-v5', server: { endpoint } },
      { benchmark: 'metaworld', task: 'push-v3', options: { obs_type: 'pixels' }, server: { endpoint } },
      { task: 'psh-v3' },
    ],
    env,
  );

  const expected = await observeLocally({ type: 'libero', task: 'libero_spatial', taskId: 3, ...options });
  t.strictSame(libero.obs, expected.obs, 'both cameras are turned exactly once, and the state is as it was');
  t.strictSame(libero.features, {
    'observation.images.image': [3, 360, 200],
    'observation.images.image2': [3, 360, 200],
    'observation.state': [8],
    action: [7],
  });
  t.match(libero, {
    instructions: expected.instructions,
    limit: 280,
    in_space: true,
    tasks: { libero_spatial: [3, 5] },
  });
  t.match(libero.instructions[0], /^pick up the black bowl on the cookie box/);
  t.equal(libero.video, expected.obs['observation.images.image']);

  t.match(connected, {
    ...(await observeLocally({ type: 'gymnasium', task: 'Ant-v5' })),
    tasks: { 'Ant-v5': [0] },
  });
  t.match(
    mismatched.error,
    /obs_type: the server has 'state'.*benchmark: the server has 'gymnasium'.*task: /,
  );
  t.match(misspelled.error, /Did you mean 'push-v3'/);
});
