import { ChildProcess } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { writeMediaFile } from '#lib/media/media-file.js';
import { VideoWriter } from '#lib/media/video-writer.js';

/** Mocks of ffmpeg, whose last argument is `file:<output path>`. */
const CREATE_OUTPUT = 'for last; do :; done; echo partial > "$(echo "$last" | /usr/bin/cut -c6-)"';
const SCRIPTS = {
  // `sleep` inherits the pipes, as ffmpeg does under a wrapper script.
  hung: `${CREATE_OUTPUT}; /bin/sleep 20`,
  failing: `${CREATE_OUTPUT}; /bin/cat > /dev/null; echo No space left on device >&2; exit 1`,
  early: `${CREATE_OUTPUT}; /usr/bin/head -c 1 > /dev/null`,
};
const directory = t.testdir({
  ...Object.fromEntries(
    Object.entries(SCRIPTS).map(([name, script]) => [name, { ffmpeg: `#!/bin/sh\n${script}` }]),
  ),
  missing: {},
  videos: {},
  'regular-file': '',
});
for (const name of Object.keys(SCRIPTS)) chmodSync(join(directory, name, 'ffmpeg'), 0o755);
/** Larger than the writer's queue, so that `write` waits for ffmpeg. */
const LARGE_FRAME = { data: new Uint8Array(20 * 2 ** 20), shape: [2, 2, 3] };

function createWriter(program, { path = 'videos/a.mp4', signal } = {}) {
  const { PATH } = process.env;
  process.env.PATH = join(directory, program);
  try {
    return new VideoWriter(join(directory, path), [2, 2], 10, [], { signal });
  } finally {
    process.env.PATH = PATH;
  }
}

const listVideos = () => readdirSync(join(directory, 'videos'));

t.test('an ffmpeg that failed to spawn is not signalled, since its pid is unset', async (t) => {
  const readKills = t.capture(ChildProcess.prototype, 'kill');
  await createWriter('missing').discard();
  t.equal(readKills().length, 0);
});

t.test('a directory that cannot be created fails the video', async (t) => {
  await t.rejects(createWriter('hung', { path: 'regular-file/videos/a.mp4' }).finish(), { code: 'ENOTDIR' });
});

t.test('an ffmpeg that fails, or exits with 0 before the last frame, fails the video', async (t) => {
  for (const [program, message] of [
    ['failing', /No space left on device/],
    ['early', /exited before the last frame/],
  ]) {
    const writer = createWriter(program);
    await writer.write(LARGE_FRAME);
    await t.rejects(writer.finish(), message);
    t.same(listVideos(), []);
  }
});

t.test('a signal or discard() ends a hung ffmpeg without waiting for it', { timeout: 15_000 }, async (t) => {
  const controller = new AbortController();
  const aborted = createWriter('hung', { signal: controller.signal });
  const discarded = createWriter('hung', { path: 'videos/b.mp4' });
  const writes = [aborted, discarded].map((writer) => writer.write(LARGE_FRAME));
  const results = Promise.allSettled([aborted.finish(), discarded.finish()]);
  while (listVideos().length < 2) await new Promise((resolve) => setTimeout(resolve, 5));
  controller.abort('stopped');
  await Promise.all([discarded.discard(), ...writes]);
  t.match(await results, [{ reason: 'stopped' }, { reason: { message: /SIGKILL/ } }]);
  t.same(listVideos(), []);
});

t.test('a media file is written atomically', async (t) => {
  const images = t.testdir();
  await writeMediaFile(join(images, 'a/frame.jpg'), Buffer.from('jpeg'));
  t.equal(readFileSync(join(images, 'a/frame.jpg'), 'utf8'), 'jpeg');
  mkdirSync(join(images, 'a/taken.jpg'));
  await t.rejects(writeMediaFile(join(images, 'a/taken.jpg'), Buffer.from('jpeg')), { code: 'EISDIR' });
  t.same(readdirSync(join(images, 'a')), ['frame.jpg', 'taken.jpg']);
});
