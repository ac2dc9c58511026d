import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { chooseJobSize } from '#lib/eval/queue/dispatch.js';
import {
  readEvalInfo,
  readJournalEntries,
  runMjgym,
  startMjgym,
  waitForJournalEntries,
} from '../../support/process/cli.js';
import { startRedis } from '../../support/servers/redis.js';

const cwd = t.testdir();
const FLAGS = [
  `--env.module=${getPackagePath('test/eval/fixtures/puck.js')}`,
  '--env.image_size=16',
  `--policy.module=${getPackagePath('test/eval/fixtures/chunk-policy.js')}`,
  '--policy.options.delay=5',
  '--eval.n_episodes=12',
  '--eval.batch_size=3',
  '--eval.n_videos=1',
];
const readEpisodes = (directory) =>
  readEvalInfo(join(cwd, directory)).per_task.map((task) => task.metrics.per_episode);
runMjgym(['eval', ...FLAGS, '--output_dir=local'], { cwd });

async function startPool(t, directory) {
  const redis = await startRedis(t);
  const startCommand = (command, extraFlags, env) =>
    startMjgym(t, [command, ...FLAGS, `--queue=${redis.url}`, `--output_dir=${directory}`, ...extraFlags], {
      cwd,
      env: { TMPDIR: cwd, ...env },
    });
  return {
    redis,
    evaluator: (...extraFlags) => startCommand('eval', extraFlags),
    worker: (extraFlags = [], env = {}) =>
      startCommand('worker', ['--stall_timeout_s=1', ...extraFlags], env),
    async check(evaluator) {
      t.match(await evaluator.ended, { status: 0 });
      t.strictSame(readEpisodes(directory), readEpisodes('local'));
      t.equal(readJournalEntries(join(cwd, directory)).length, 24, 'each episode once');
    },
  };
}

t.test('workers that differ are refused, and the others give the local results', async (t) => {
  const { evaluator, worker, check } = await startPool(t, 'plain');
  const running = evaluator();
  const rejections = [
    [['--env.engine=3.3.1'], /refused.*\n +engine: '4.2.0' against '3.3.1'/],
    [['--policy.options.delay=6'], /policy.options.delay: 5 against 6/],
    [['--env.max_episode_steps=9'], /step_limits.lines_0: 20 against 9/],
  ];
  for (const [flags, stderr] of rejections) t.match(await worker(flags).ended, { status: 1, stderr });
  t.match(await evaluator('--output_dir=rival').ended, { status: 1, stderr: /Another evaluation is using/ });

  const workers = [worker(['--idle_timeout_s=2']), worker(['--idle_timeout_s=2', '--eval.batch_size=2'])];
  await check(running);
  const listVideos = (directory) => readdirSync(join(cwd, directory, 'videos/lines_1'));
  t.strictSame(listVideos('plain'), listVideos('local'), 'the evaluator films the same episodes');
  t.same(readEvalInfo(join(cwd, 'plain')).mjgym.findings, ['It is slow.'], 'and findings');
  for (const { ended } of workers) t.match(await ended, { status: 0, stderr: /leaving/ });
});

t.test('a job spans tasks, and a worker with an edited module is refused', async (t) => {
  const { evaluator, worker, check } = await startPool(t, 'spanning');
  const running = evaluator('--eval.batch_size=24');
  const edited = join(cwd, 'puck.js');
  writeFileSync(
    edited,
    readFileSync(getPackagePath('test/eval/fixtures/puck.js'), 'utf8').replace('mass="1"', 'mass="2"'),
  );
  t.match(await worker([`--env.module=${edited}`]).ended, {
    status: 1,
    stderr: /env_identity.files.puck.js.*env_identity.tasks.lines_0/s,
  });
  const { ended } = worker(['--idle_timeout_s=2', '--eval.batch_size=24']);
  await check(running);
  t.match(await ended, { stderr: /24 episodes of lines_0, lines_1/ });
});

t.test("jobs fill an accelerator's batch, unless the run would have too few", async (t) => {
  const policy = { actsInBackground: true, maxBatchSize: 128 };
  t.strictSame(
    [100, 400, 10_000].map((count) => chooseJobSize(policy, count)),
    [8, 25, 128],
  );
  t.equal(chooseJobSize({}, 10_000), 8);
});

t.test('a worker, Redis and the evaluator each die', async (t) => {
  const { redis, evaluator, worker, check } = await startPool(t, 'deaths');
  const first = evaluator();
  t.match(await worker([], { DIE_AT_SEED: '1004', DIE_BY: 'SIGKILL' }).ended, { signal: 'SIGKILL' });
  t.match(await worker([], { DIE_AT_SEED: '1007', DIE_BY: 'SIGTERM' }).ended, { status: 143 });
  await redis.kill();
  await redis.start();
  const last = worker();
  await waitForJournalEntries(join(cwd, 'deaths'), 9);
  first.child.kill('SIGKILL');
  await first.ended;
  await check(evaluator('--resume'));

  await redis.kill();
  last.child.kill('SIGINT');
  t.match(await last.ended, { status: 130 }, 'a worker stops even with Redis down');
});

t.test('an absent server is named, but not its password', async (t) => {
  const redis = await startRedis(t);
  await redis.kill();
  const { status, stderr } = runMjgym(
    ['eval', ...FLAGS, `--queue=${redis.url.replace('//', '//:secret@')}`],
    {
      cwd,
    },
  );
  t.match({ status, stderr }, { status: 1, stderr: /Cannot use Redis at 127.0.0.1:\d+: .*ECONNREFUSED/ });
  t.notMatch(stderr, 'secret');
});
