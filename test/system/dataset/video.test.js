import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { openDataset, recordDataset } from 'mjgym';
import t from 'tap';
import {
  CAMERA,
  collectItems,
  computeImageError,
  getEpisodeLength,
  hashFiles,
  rewriteTable,
  writeEpisodesUpTo,
} from '../../support/fixtures/datasets.js';
import { runMjgym } from '../../support/process/cli.js';

/** Half the gray level difference between adjacent frames. */
const MAX_PIXEL_ERROR = 10;

for (const encoder of [{}, { vcodec: 'h264', pixFmt: 'yuv444p' }, { vcodec: 'hevc', crf: 20 }]) {
  t.test(`frames round-trip in order and orientation through ${encoder.vcodec ?? 'AV1'}`, async (t) => {
    const root = join(t.testdir(), 'a set: 1');
    await writeEpisodesUpTo(root, 4, { camera: 'video', encoder, fps: 1000 / 15 });
    const dataset = await openDataset(root);
    for (const { index } of dataset.episodes) {
      const errors = (await collectItems(dataset.frames(index, CAMERA))).map(({ data }, frame) =>
        computeImageError(data, index, frame),
      );
      t.equal(errors.length, getEpisodeLength(index));
      t.ok(Math.max(...errors) < MAX_PIXEL_ERROR, `errors ${errors}`);
    }
    const getVideoPath = (index) => join(root, `videos/${CAMERA}/chunk-000/file-00${index}.mp4`);
    truncateSync(getVideoPath(0), 100);
    rmSync(getVideoPath(1));
    for (const index of [0, 1]) await t.rejects(collectItems(dataset.frames(index, CAMERA)), /file-00\d.mp4/);
  });
}

t.test("each row's timestamp selects its video frame", async (t) => {
  const root = join(t.testdir(), 'set');
  await writeEpisodesUpTo(root, 3, { camera: 'video' });
  // Episode 2 has 5 frames; its rows for frames 0 and 3 are removed.
  await rewriteTable(join(root, 'data/chunk-000/file-000.parquet'), (rows) =>
    rows.filter((row) => row.episode_index < 2 || ![0n, 3n].includes(row.frame_index)),
  );
  await rewriteTable(join(root, 'meta/episodes/chunk-000/file-000.parquet'), (rows) =>
    rows.with(2, { ...rows[2], length: 3n }),
  );
  const frames = await collectItems((await openDataset(root)).frames(2, CAMERA));
  t.equal(frames.length, 3);
  for (const [row, frame] of [1, 2, 4].entries())
    t.ok(computeImageError(frames[row].data, 2, frame) < MAX_PIXEL_ERROR);
});

t.test('doctor checks the encoder that record uses', async (t) => {
  const ffmpeg = execFileSync('which', ['ffmpeg'], { encoding: 'utf8' }).trim();
  const directory = t.testdir({
    ffmpeg: `#!/bin/sh\ncase "$*" in *libsvtav1*) echo "Unknown encoder 'libsvtav1'" >&2; exit 1;; esac\nexec ${ffmpeg} "$@"`,
  });
  chmodSync(join(directory, 'ffmpeg'), 0o755);
  t.match(runMjgym(['doctor']).stdout, /ok +dataset video +encodes and decodes with libsvtav1/);
  t.match(
    runMjgym(['doctor'], { env: { PATH: directory } }).stdout,
    /ok +ffmpeg.*\nmissing +dataset video .*vcodec=h264.*Unknown encoder 'libsvtav1'/,
  );
});

t.test('videos do not depend on the batch size', async (t) => {
  const directory = t.testdir();
  const env = { type: 'metaworld', observationWidth: 96, observationHeight: 64 };
  for (const batchSize of [1, 3])
    await recordDataset({
      env,
      policy: 'expert',
      nEpisodes: 4,
      root: join(directory, `${batchSize}`),
      batchSize,
    });
  t.same(hashFiles(join(directory, '1')), hashFiles(join(directory, '3')));
});

t.test('a missing or failing ffmpeg is an error, and leaves no file', async (t) => {
  const cwd = t.testdir();
  const flags = [
    'record',
    '--robot.env.type=metaworld',
    '--policy.type=zero',
    '--dataset.root=set',
    '--dataset.episode_time_s=0.05',
  ];
  t.match(runMjgym(flags, { cwd, env: { PATH: cwd } }), {
    status: 1,
    stderr: /^Error: Video needs ffmpeg on PATH/,
  });
  t.match(runMjgym([...flags, '--dataset.rgb_encoder.preset=fastest'], { cwd }), {
    status: 1,
    stderr: /^Error: ffmpeg failed: .*preset/s,
  });
  t.same(hashFiles(cwd), {});
});
