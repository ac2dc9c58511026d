// Tests video selection, and the media that `resume` restores.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { evaluate, register } from 'mjgym';
import t from 'tap';
import puck from '../../eval/fixtures/puck.js';
import { readEvalInfo, readJournalEntries, runMjgym } from '../../support/process/cli.js';

register(puck);
const listVideoEpisodes = ({ overall }) =>
  overall.video_paths.map((path) => Number(/\d+/.exec(basename(path))[0]));
const readMedia = (directory) =>
  Object.fromEntries(
    readdirSync(directory, { recursive: true })
      .filter((path) => /^(videos|pictures).*\./.test(path))
      .map((path) => [path, readFileSync(join(directory, path)).toString('base64')]),
  );

/** Episodes 4 and 6 fail. */
function createEvaluation(outputDir) {
  const evaluation = { requestedSeeds: new Set() };
  const infer = (requests) =>
    requests.map(({ seed }) => {
      evaluation.requestedSeeds.add(seed);
      return { data: Float32Array.of([1004, 1006].includes(seed) ? -1 : 1), shape: [1, 1] };
    });
  const policy = { identity: { name: 'fixed' }, infer };
  const base = {
    env: { type: 'puck', imageSize: 32 },
    policy,
    taskId: 0,
    nEpisodes: 14,
    outputDir,
    resume: true,
  };
  evaluation.run = (options) => {
    evaluation.requestedSeeds.clear();
    return evaluate({ ...base, onNotice: t.fail, ...options });
  };
  return evaluation;
}

t.test('failures are filmed before successes, at any batch size', async (t) => {
  const root = t.testdir();
  for (const [nVideos, batchSize, expected] of [
    [1, 1, [4]],
    [3, 1, [0, 4, 6]],
    [3, 0, [0, 4, 6]],
    [undefined, 0, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]],
  ]) {
    const { run } = createEvaluation(join(root, `${nVideos}-${batchSize}`));
    t.strictSame(listVideoEpisodes(await run({ nVideos, batchSize })), expected);
  }
  // The journal is in completion order, which depends on how long each episode's images take to write.
  const entries = readJournalEntries(join(root, '1-1'));
  const getRank = ({ score, episode_ix }) => (score.success ? entries.length : 0) + episode_ix;
  const isBestSoFar = (entry, index) =>
    entries.slice(0, index).every((other) => getRank(other) > getRank(entry));
  t.strictSame(
    entries.map(({ actions }) => actions !== undefined),
    entries.map(isBestSoFar),
    'only the best candidates so far store their actions',
  );
});

t.test('by default, a short run at full size gets one video, of at most 30 fps', async (t) => {
  const options = {
    env: { type: 'metaworld' },
    policy: 'zero',
    nEpisodes: 2,
    maxEpisodeSteps: 100,
    nFilmstrips: 0,
  };
  const outputDir = t.testdir();
  const { overall } = await evaluate({ ...options, outputDir });
  t.equal(overall.video_paths.length, 1);
  const probe = '-v error -show_entries stream=nb_frames,r_frame_rate -of json'.split(' ');
  const [stream] = JSON.parse(execFileSync('ffprobe', [...probe, overall.video_paths[0]])).streams;
  t.match(stream, { r_frame_rate: '80/3', nb_frames: '35' }, 'steps 0, 3, ..., 99 and the last');
  t.strictSame(
    (await evaluate({ ...options, outputDir, resume: true })).overall.video_paths,
    overall.video_paths,
  );
});

t.test('resume restores missing and empty files, from the stored actions where it can', async (t) => {
  const outputDir = t.testdir();
  const evaluation = createEvaluation(outputDir);
  await evaluation.run({ nVideos: 3, batchSize: 1 });
  const expected = readMedia(outputDir);
  rmSync(join(outputDir, 'videos/lines_0/eval_episode_4.mp4'));
  rmSync(join(outputDir, 'pictures/lines_0/episode_0_camera_0.png'));
  for (const path of [
    'videos/lines_0/eval_episode_6.mp4',
    'pictures/lines_0/episode_13.jpg',
    'videos/lines_0/eval_episode_1.mp4.12ab.part',
  ])
    writeFileSync(join(outputDir, path), '');
  t.strictSame(listVideoEpisodes(await evaluation.run({ nVideos: 3 })), [0, 4, 6]);
  t.strictSame(readMedia(outputDir), expected);
  t.strictSame([...evaluation.requestedSeeds], [1013]);
  t.equal(readJournalEntries(outputDir).length, 14);
});

t.test('resume writes the videos that a broken ffmpeg did not', async (t) => {
  const cwd = t.testdir({ ffmpeg: '#!/bin/sh\nexit 1\n' });
  chmodSync(join(cwd, 'ffmpeg'), 0o755);
  const args =
    'eval --env.type=metaworld --env.observation_width=32 --env.observation_height=32 --policy.type=expert --eval.n_episodes=3 --output_dir=out --resume'.split(
      ' ',
    );
  t.match(runMjgym(args, { cwd, env: { PATH: cwd } }), { status: 0, stderr: /--resume writes them later/ });
  t.match(runMjgym(args, { cwd }), { status: 0, stderr: /^$/ });
  const sizes = readEvalInfo(join(cwd, 'out')).overall.video_paths.map(
    (path) => statSync(join(cwd, path)).size,
  );
  t.strictSame(sizes.map(Boolean), [true, true, true]);
});
