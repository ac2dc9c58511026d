import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { openDataset, recordDataset, replayDataset } from 'mjgym';
import t from 'tap';
import { collectItems, hashFiles } from '../support/fixtures/datasets.js';
import { runMjgym } from '../support/process/cli.js';
import { startServer } from '../support/servers/env-server.js';
import '../support/fixtures/toy-benchmark.js';

const cwd = t.testdir();
const robot = [
  '--robot.type=sim',
  '--robot.env.type=metaworld',
  '--robot.env.task=push-v3',
  '--robot.env.obs_type=state',
];
const runCommand = (name, ...flags) =>
  runMjgym([name, ...flags], { cwd, env: { HF_LEROBOT_HOME: join(cwd, 'home') } });
const runExpert = (name, ...flags) => runCommand(name, ...robot, '--policy.type=expert', ...flags);

t.test("record takes LeRobot's flags, and replay checks the result", async (t) => {
  const lerobotFlags = [
    '--dataset.fps=80',
    '--dataset.reset_time_s=0',
    '--dataset.push_to_hub=false',
    '--play_sounds=false',
  ];
  t.match(runExpert('record', '--dataset.repo_id=me/push', '--dataset.num_episodes=2', ...lerobotFlags), {
    status: 0,
    stdout: /Saved 2 of 2/,
  });
  const [name] = readdirSync(join(cwd, 'home/me'));
  t.match(name, /^push_\d{8}_\d{6}$/);
  const runReplay = (...flags) =>
    runCommand('replay', `--dataset.repo_id=me/${name}`, '--tolerance=0', ...flags);
  t.match(runReplay(), {
    status: 0,
    stdout: /Episode 1, seed 1000001: \d+ frames, success; .* is identical/,
  });
  t.match(runReplay('--seed=1', '--dataset.episode=0'), { status: 1, stdout: /drifts by up to/ });
});

t.test('a remote env records the same frames as a local one, and either replays the other', async (t) => {
  const { endpoint } = await startServer(t, {
    sim: { type: 'toy', task: 'short', kwargs: { pixels: true, substeps: 7 } },
  });
  const options = { policy: 'random', nEpisodes: 3, batchSize: 2, video: false };
  const local = { type: 'toy', pixels: true, substeps: 7 };
  const envs = { local, served: { ...local, server: endpoint } };
  for (const [name, env] of Object.entries(envs))
    await recordDataset({ ...options, env, root: join(cwd, name) });
  t.same(hashFiles(join(cwd, 'served/data')), hashFiles(join(cwd, 'local/data')));
  for (const replay of [
    { root: join(cwd, 'served') },
    { root: join(cwd, 'local'), env: { server: endpoint } },
  ])
    t.same(
      (await collectItems(replayDataset(replay))).map(({ drift }) => drift['observation.state'].max),
      [0, 0, 0],
    );
});

t.test('invalid flag combinations are rejected', async (t) => {
  t.match(runExpert('record', '--dataset.root=a', '--dataset.push_to_hub=true'), {
    status: 1,
    stderr: /uploads nothing/,
  });
  t.match(runExpert('record'), { status: 1, stderr: /Name the dataset/ });
  t.match(runExpert('record', '--dataset.root=a', '--teleop.type=keyboard'), {
    status: 1,
    stderr: /not both/,
  });
  t.match(runExpert('rollout', '--fps=30'), { status: 1, stderr: /--fps must be 80/ });
  t.match(runExpert('rollout', '--dataset.root=a'), { status: 1, stderr: /--strategy.type=episodic/ });
  t.notOk(readdirSync(cwd).includes('a'));
});

t.test('rollout starts new episodes until --duration elapses, or records', async (t) => {
  const { stdout } = runExpert('rollout', '--duration=1.5', '--real_time=false');
  const episodes = [...stdout.matchAll(/seed (\d+): (.+) after (\d+) steps/g)];
  t.match(
    episodes.map(([, seed, outcome]) => `${seed} ${outcome}`),
    ['1000 success', '1001 success', '1002 out of time'],
  );
  t.equal(
    episodes.reduce((sum, match) => sum + Number(match[3]), 0),
    120,
  );

  runExpert(
    'rollout',
    '--strategy.type=episodic',
    '--dataset.root=b',
    '--dataset.num_episodes=1',
    '--task=Push: now',
  );
  t.same((await openDataset(join(cwd, 'b'))).tasks, ['Push: now']);
});
