// Files written by release 0.1.0 must stay readable. Never regenerate fixtures/released with a later version:
//   eval/             mjgym eval, with EVAL_FLAGS
//   dataset/          mjgym record, with RECORD_FLAGS and 2 episodes
//   aloha.trace       check-sim-parity --record, at 96 x 72 with 3 steps per episode
//   push-v3.snapshot  v8.serialize(env.snapshot()) after 20 expert steps from seed 3
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize } from 'node:v8';
import { checkParity, compareRuns, make, openDataset } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { readEvalInfo, readJournalEntries, runMjgym, startMjgym } from '../support/process/cli.js';
import { readPrintedUrl } from '../support/viewer/browser.js';

const FIXTURES = getPackagePath('test/system/fixtures/released');
const MEAN_RETURN = 250.3420810699463;
const EVAL_FLAGS = [
  ...['--env.type=metaworld', '--env.task=push-v3,reach-v3', '--policy.type=expert'],
  ...[
    '--env.observation_width=64',
    '--env.observation_height=64',
    '--eval.n_episodes=4',
    '--eval.n_videos=1',
  ],
];
const RECORD_FLAGS = [
  ...['--robot.env.type=metaworld', '--robot.env.task=push-v3', '--policy.type=expert'],
  ...['--robot.env.observation_width=64', '--robot.env.observation_height=64', '--dataset.root=dataset'],
];

function copyFixtures(t) {
  const cwd = t.testdir();
  cpSync(FIXTURES, cwd, { recursive: true });
  const assertSucceeds = (...args) => {
    const { status, stdout, stderr } = runMjgym(args, { cwd });
    t.equal(status, 0, `mjgym ${args[0]}`, { stdout, stderr });
    return stdout;
  };
  return { cwd, assertSucceeds };
}

const readMetrics = (directory) =>
  readEvalInfo(directory).per_task.map(({ metrics }) => [metrics.sum_rewards, metrics.successes]);

t.test('a complete evaluation is merged, compared and viewed', async (t) => {
  const { cwd, assertSucceeds } = copyFixtures(t);
  assertSucceeds('merge', 'eval', '--output_dir=merged');
  t.strictSame(readMetrics(join(cwd, 'merged')), readMetrics(join(cwd, 'eval')));
  const { video_paths: videoPaths } = readEvalInfo(join(cwd, 'merged')).overall;
  t.equal(videoPaths.filter((path) => existsSync(join(cwd, path))).length, 2);

  assertSucceeds('eval', ...EVAL_FLAGS, '--output_dir=current');
  const { overall } = await compareRuns(join(cwd, 'eval'), join(cwd, 'current'));
  t.match(overall, { n_pairs: 8, n_only_a: 0, n_only_b: 0 });

  const { child } = startMjgym(t, ['view', 'eval'], { cwd });
  const response = await fetch(await readPrintedUrl(child.stdout));
  t.equal(response.status, 200);
  t.match(await response.text(), /push-v3/);
});

t.test('an interrupted evaluation resumes, and keeps its episodes', async (t) => {
  const { cwd, assertSucceeds } = copyFixtures(t);
  const directory = join(cwd, 'eval');
  const journalPath = join(directory, 'journal.jsonl');
  const keptLines = readFileSync(journalPath, 'utf8')
    .split('\n')
    .slice(0, 1 + 3);
  writeFileSync(journalPath, `${keptLines.join('\n')}\n`);
  for (const name of ['eval_info.json', 'report.html']) rmSync(join(directory, name));

  assertSucceeds('eval', ...EVAL_FLAGS, '--output_dir=eval', '--resume');
  t.equal(readEvalInfo(directory).overall.avg_sum_reward, MEAN_RETURN);
  t.strictSame(readMetrics(directory), readMetrics(join(FIXTURES, 'eval')));
  const entries = readJournalEntries(directory);
  t.equal(entries.length, 8);
  t.strictSame(
    entries.slice(0, 3),
    keptLines.slice(1).map((line) => JSON.parse(line)),
  );
});

t.test('a dataset replays without drift, and takes more episodes', async (t) => {
  const { cwd, assertSucceeds } = copyFixtures(t);
  const runReplay = () =>
    assertSucceeds('replay', '--dataset.root=dataset', '--tolerance=0').match(/^Episode/gm);
  t.equal(runReplay().length, 2);
  assertSucceeds('record', ...RECORD_FLAGS, '--dataset.num_episodes=1', '--resume');
  t.equal(runReplay().length, 3);
  const [released, extended] = await Promise.all(
    [FIXTURES, cwd].map((root) => openDataset(join(root, 'dataset'))),
  );
  for (const index of [0, 1]) t.strictSame(await extended.read(index), await released.read(index));
});

t.test('a trace passes the parity check', async (t) => {
  const report = await checkParity({ trace: join(FIXTURES, 'aloha.trace'), outputDir: t.testdir() });
  t.match(report, {
    ok: true,
    mismatch: null,
    steps: 6,
    checks: { observations: 'passed', rendering: 'passed' },
  });
});

t.test('a snapshot continues its episode', async (t) => {
  const env = make({ type: 'metaworld', task: 'push-v3', obsType: 'state' });
  t.teardown(() => env.close());
  env.restore(deserialize(readFileSync(join(FIXTURES, 'push-v3.snapshot'))));
  const rewards = Array.from({ length: 10 }, () => env.step(env.expertAction()).reward);
  t.equal(rewards.at(-1), 3.9493803222859034);
});
