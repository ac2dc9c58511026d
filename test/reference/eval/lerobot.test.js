import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { compareRuns, evaluate } from 'mjgym';
import t from 'tap';
import { diffJson } from '#lib/common/json-diff.js';
import { findFreeEndpoint } from '#lib/serve/launch.js';
import { getPythonPath, runPython } from '../../support/process/python.js';

const task = 'reach-v3,door-open-v3';
const runEvaluation = (env, options) =>
  evaluate({
    env: { type: 'metaworld', task, ...env },
    policy: 'zero',
    nEpisodes: 3,
    maxEpisodeSteps: 3,
    nVideos: 0,
    ...options,
  });

/**
 * Removes timings and the metrics that LeRobot's Meta-World wrapper drops. Rewards differ by float32
 * rounding.
 */
function normalizeResults({ per_task, per_group, overall }) {
  const text = JSON.stringify({ per_task, per_group, overall }, (key, value) => {
    if (key.startsWith('eval_')) return 0;
    if (key === 'per_episode') return value.map(({ metrics: _, ...episode }) => episode);
    return key.includes('reward') ? [value].flat().map((reward) => reward.toPrecision(5)) : value;
  });
  return { text, value: JSON.parse(text) };
}

t.test("eval_info.json is LeRobot's, key for key and in order", async (t) => {
  const root = t.testdir();
  const reference = runPython('lerobot-0.7', join(import.meta.dirname, 'lerobot_eval_info.py'), [task])
    .trim()
    .split('\n')
    .at(-1);
  const [expected, actual] = [
    JSON.parse(reference),
    await runEvaluation({}, { outputDir: join(root, 'ours') }),
  ].map(normalizeResults);
  t.strictSame(diffJson(actual.value, expected.value), []);
  t.equal(actual.text, expected.text);

  writeFileSync(join(root, 'eval_info.json'), reference);
  t.match((await compareRuns(root, join(root, 'ours'))).overall, { n_pairs: 6, p_value: 1 });
});

t.test("a later shard on LeRobot's own server, which counts episodes itself", async (t) => {
  const endpoint = await findFreeEndpoint();
  const flags = [
    '--deployment=metaworld',
    '--sim.type=metaworld',
    '--sim.task=reach-v3',
    `--zenoh.listen_endpoints=[${endpoint}]`,
  ];
  const server = spawn(join(dirname(getPythonPath('lerobot-0.7')), 'lerobot-env-server'), flags, {
    env: { ...process.env, MUJOCO_GL: 'egl' },
    stdio: 'ignore',
  });
  t.teardown(() => server.kill('SIGKILL'));
  const options = { shard: '2/3', batchSize: 1 };
  const served = await runEvaluation(
    { task: 'reach-v3', server: { endpoint, handshakeTimeoutS: 300 } },
    options,
  );
  t.strictSame(served.mjgym.errors, []);
  t.equal(
    normalizeResults(served).text,
    normalizeResults(await runEvaluation({ task: 'reach-v3' }, options)).text,
  );
});
