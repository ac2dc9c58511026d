// Tests `mjgym record` when killed, interrupted or out of disk space, and resuming `--eval.recording`.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { openDataset, recordDataset, replayDataset } from 'mjgym';
import t from 'tap';
import { collectItems, readJson } from '../../support/fixtures/datasets.js';
import { MJGYM, runMjgym, startMjgym } from '../../support/process/cli.js';

const env = { type: 'metaworld', observationWidth: 96, observationHeight: 64 };
const createFlags = (root) => [
  'record',
  `--robot.env=${JSON.stringify(env)}`,
  '--robot.env.type=metaworld',
  '--policy.type=expert',
  `--dataset.root=${root}`,
  '--seed=0',
  '--resume',
];
const readEpisodeCount = (root) =>
  existsSync(join(root, 'meta/info.json')) ? readJson(root, 'meta/info.json').total_episodes : 0;

/** Adds an episode, and checks that the seeds have no gap and that every episode is complete. */
async function checkResumes(t, root, options) {
  const before = readEpisodeCount(root);
  await recordDataset({ env, policy: 'expert', root, seed: 0, nEpisodes: 1, resume: true, ...options });
  const dataset = await openDataset(root);
  t.ok(dataset.episodes.length > before);
  for await (const { episode, seed, frames, drift } of replayDataset({ root })) {
    const images = await collectItems(dataset.frames(episode, 'observation.images.image'));
    t.same([seed, drift['observation.state'].max, images.length], [episode, 0, frames]);
  }
}

t.test('killed and interrupted', async (t) => {
  const root = join(t.testdir(), 'set');
  for (const signal of ['SIGKILL', 'SIGINT']) {
    const { child, ended } = startMjgym(t, [...createFlags(root), '--dataset.num_episodes=1000']);
    const saved = readEpisodeCount(root) + 2;
    while (readEpisodeCount(root) < saved && child.exitCode === null) await setTimeout(5);
    await t.rejects(recordDataset({ env, policy: 'expert', root, resume: true }), { code: 'BUSY' });
    child.kill(signal);
    const { status, stderr } = await ended;
    if (signal === 'SIGINT')
      t.match({ status, stderr }, { status: 130, stderr: /episodes are saved. To add more: --resume/ });
    t.ok((await openDataset(root)).episodes.length >= saved);
  }
  await checkResumes(t, root);
});

/** Runs `record` with a file size limit. */
const runWithFileSizeLimit = (kibibytes, args) =>
  spawnSync('bash', ['-c', `ulimit -f ${kibibytes}; exec "$@"`, 'bash', process.execPath, MJGYM, ...args], {
    encoding: 'utf8',
  });

t.test('a write error in a data file', async (t) => {
  const root = join(t.testdir(), 'set');
  t.match(runWithFileSizeLimit(1500, [...createFlags(root), '--dataset.video=false', '--batch_size=1']), {
    status: 1,
    stderr: /EFBIG/,
  });
  t.ok(readEpisodeCount(root) > 0);
  await checkResumes(t, root, { video: false });
});

t.test('a write error in the first episode, after which the directory counts as empty', async (t) => {
  const root = join(t.testdir(), 'set');
  t.match(runWithFileSizeLimit(8, [...createFlags(root), '--dataset.video=false']), {
    status: 1,
    stderr: /EFBIG/,
  });
  await checkResumes(t, root, { video: false, resume: false });
});

t.test('a write error in a video', async (t) => {
  const root = join(t.testdir(), 'set');
  await checkResumes(t, root);
  t.match(runWithFileSizeLimit(8, createFlags(root)), { status: 1, stderr: /ffmpeg failed/ });
  t.equal(readEpisodeCount(root), 1);
  await checkResumes(t, root);
});

t.test(
  "an evaluation's recording has each episode once, even if the journal lost its last entry",
  async (t) => {
    const outputDirectory = join(t.testdir(), 'out');
    const runEvaluation = (...extraFlags) =>
      runMjgym([
        'eval',
        `--env=${JSON.stringify(env)}`,
        '--env.type=metaworld',
        '--env.task=push-v3,reach-v3',
        '--policy.type=expert',
        '--eval.n_episodes=2',
        '--eval.n_videos=0',
        '--eval.recording=true',
        `--output_dir=${outputDirectory}`,
        ...extraFlags,
      ]);
    t.match(runEvaluation(), { status: 0 });
    const journal = join(outputDirectory, 'journal.jsonl');
    writeFileSync(journal, readFileSync(journal, 'utf8').replace(/.*\n$/, ''));
    t.match(runEvaluation('--resume'), { status: 0 });

    for (const { task_group, metrics } of readJson(outputDirectory, 'eval_info.json').per_task) {
      const dataset = await openDataset(join(outputDirectory, 'recordings', `${task_group}_0`));
      t.same(
        dataset.episodes.map(({ origin }) => origin.seed),
        [1000, 1001],
      );
      t.equal(dataset.info.features['observation.image'].dtype, 'video');
      const tensors = await dataset.read(1);
      t.equal(
        Math.fround(tensors['next.reward'].data.reduce((sum, reward) => sum + reward)),
        metrics.sum_rewards[1],
      );
      t.same([...tensors['next.success'].data.subarray(-2)], [0, 1]);
    }
  },
);
