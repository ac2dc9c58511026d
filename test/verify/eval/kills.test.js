// Kills a process 50 times at random: a single evaluator, or a pool's evaluator, workers or Redis.
import { randomInt } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Rng } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import {
  readEvalInfo,
  readJournalEntries,
  runMjgym,
  startMjgym,
  waitForJournalEntries,
} from '../../support/process/cli.js';
import { startRedis } from '../../support/servers/redis.js';

const EPISODES = 1200;
const FLAGS = [
  `--env.module=${getPackagePath('test/eval/fixtures/puck.js')}`,
  `--policy.module=${getPackagePath('test/eval/fixtures/chunk-policy.js')}`,
  '--policy.options.delay=8',
  `--eval.n_episodes=${EPISODES / 2}`,
  '--eval.threads=1',
  '--resume',
];
const seed = Number(process.env.SEED ?? randomInt(2 ** 32));
const random = new Rng(seed);
const cwd = t.testdir();
const options = { cwd, env: { TMPDIR: cwd } };
t.comment(`SEED=${seed}`);
runMjgym(['eval', ...FLAGS, '--eval.batch_size=200', '--output_dir=unbroken'], options);

async function kill({ child, ended }) {
  child.kill('SIGKILL');
  return (await ended).signal;
}

/** Usually waits for one more episode. Sometimes returns earlier, to kill a process during startup. */
async function waitRandomInterval(directory) {
  if (random.random() < 0.8)
    await waitForJournalEntries(join(cwd, directory), readJournalEntries(join(cwd, directory)).length + 1);
  await setTimeout(random.uniform(0, 200));
}

function assertSameResults(t, directory) {
  t.strictSame(readEvalInfo(join(cwd, directory)).per_task, readEvalInfo(join(cwd, 'unbroken')).per_task);
  t.equal(readJournalEntries(join(cwd, directory)).length, EPISODES, 'each episode once');
}

t.test('alone', async (t) => {
  const startEvaluator = (size) =>
    startMjgym(t, ['eval', ...FLAGS, `--eval.batch_size=${size}`, '--output_dir=alone'], options);
  for (let round = 0; round < 20; round++) {
    const evaluator = startEvaluator([1, 3, 16][round % 3]);
    await waitRandomInterval('alone');
    t.equal(await kill(evaluator), 'SIGKILL');
  }
  t.match(await startEvaluator(200).ended, { status: 0 });
  assertSameResults(t, 'alone');
});

t.test('in a pool', async (t) => {
  const redis = await startRedis(t);
  const flags = [...FLAGS, '--eval.batch_size=3', `--queue=${redis.url}`, '--output_dir=pool'];
  const commands = [['eval'], ['worker', '--stall_timeout_s=1'], ['worker', '--stall_timeout_s=1']];
  const startProcess = (index) => startMjgym(t, [...commands[index], ...flags], options);
  const running = commands.map((_, index) => startProcess(index));
  // A worker that starts while Redis is down exits with an error. Restart it, as a cluster would.
  const restartTimer = setInterval(() => {
    for (const [index, { child }] of running.entries())
      if (child.exitCode === 1) running[index] = startProcess(index);
  }, 100);
  t.teardown(() => clearInterval(restartTimer));

  for (let round = 0; round < 30; round++) {
    await waitRandomInterval('pool');
    t.ok(readJournalEntries(join(cwd, 'pool')).length < EPISODES, 'the run is still going');
    if (round % 3 === 2) {
      await redis.kill();
      await redis.start();
    } else {
      const index = round % 3 === 0 ? 0 : random.integers(1, 3);
      await kill(running[index]);
      running[index] = startProcess(index);
    }
  }
  await waitForJournalEntries(join(cwd, 'pool'), EPISODES);
  t.match(await running[0].ended, { status: 0 });
  assertSameResults(t, 'pool');
});
