import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate, make, mergeShards } from 'mjgym';
import t from 'tap';
import {
  readEvalInfo,
  readJournalEntries,
  runMjgym,
  startMjgym,
  waitForJournalEntries,
} from '../../support/process/cli.js';
import { computePsnr } from '../../support/rendering/images.js';

// Odd dimensions, which H.264 cannot encode directly.
const [width, height] = [161, 121];
const env = { type: 'metaworld', task: 'reach-v3', observationWidth: width, observationHeight: height };

t.test('a video holds every frame that the policy saw, at the rate of the env', async (t) => {
  const root = t.testdir();
  const shards = [0, 1].map((index) => join(root, `видео: ${index}`));
  for (const [index, outputDir] of shards.entries())
    await evaluate({ env, policy: 'expert', nEpisodes: 3, nVideos: 2, outputDir, shard: `${index}/2` });
  const mergedDirectory = join(root, 'all');
  const paths = (await mergeShards(shards, mergedDirectory)).overall.video_paths;
  t.strictSame(
    paths,
    [0, 1].map((episode) => join(mergedDirectory, `videos/reach-v3_0/eval_episode_${episode}.mp4`)),
  );

  const probe = '-v error -show_entries stream=nb_frames,r_frame_rate,pix_fmt -of json'.split(' ');
  const [stream] = JSON.parse(execFileSync('ffprobe', [...probe, paths[1]])).streams;
  t.match(stream, {
    r_frame_rate: '80/1',
    pix_fmt: 'yuv420p',
    nb_frames: String(readJournalEntries(mergedDirectory).find((entry) => entry.episode_ix === 1).steps + 1),
  });

  const decodeFlags = `-frames 1 -vf format=rgb24,crop=${width}:${height}:0:0 -f rawvideo -`.split(' ');
  const first = execFileSync('ffmpeg', ['-v', 'error', '-i', paths[1], ...decodeFlags]);
  const psnr = computePsnr(first, make(env).reset({ seed: 1001 }).obs.pixels);
  t.ok(psnr > 30, `${psnr} dB`);
});

t.test('a broken ffmpeg costs only the videos', async (t) => {
  const cwd = t.testdir({ ffmpeg: '#!/bin/sh\necho Unknown encoder >&2\nexit 1\n' });
  chmodSync(join(cwd, 'ffmpeg'), 0o755);
  const flags =
    '--env.type=metaworld --policy.type=zero --eval.n_episodes=2 --eval.max_episode_steps=30 --output_dir=out';
  const run = runMjgym(['eval', ...flags.split(' ')], { cwd, env: { PATH: cwd } });
  t.match(run, { status: 0, stderr: /No more videos are written: ffmpeg failed: Unknown encoder/ });
  t.strictSame(readdirSync(join(cwd, 'out/videos/metaworld-push-v3_0')), []);
});

t.test('after Ctrl-C reaches ffmpeg too, resuming leaves every video', async (t) => {
  const out = join(t.testdir(), 'out');
  const flags = [
    'eval',
    '--env.type=metaworld',
    '--env.task=reach-v3',
    '--env.observation_width=64',
    '--env.observation_height=64',
    '--policy.type=expert',
    '--eval.n_episodes=10',
    '--eval.batch_size=2',
    `--output_dir=${out}`,
  ];
  const { child, ended } = startMjgym(t, flags, { detached: true });
  await waitForJournalEntries(out, 1);
  process.kill(-child.pid, 'SIGINT');
  const { status, stderr } = await ended;
  t.equal(status, 130);
  t.notMatch(stderr, 'videos are written');
  t.equal(runMjgym([...flags, '--resume']).status, 0);
  t.equal(readEvalInfo(out).overall.video_paths.length, 10);
  t.equal(readdirSync(join(out, 'videos/reach-v3_0')).length, 10);
});
