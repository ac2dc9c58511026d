// Measures the overhead of videos, the journal and the queue in an evaluation of Meta-World's expert.
// It needs ffmpeg and redis-server.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { evaluate } from 'mjgym';
import { runWorker } from '#lib/eval/queue/worker.js';
import { startRedis } from '../test/support/servers/redis.js';
import { printTable } from './support/table.js';

const REPEATS = 3;
const root = mkdtempSync(join(tmpdir(), 'mjgym-bench-'));
const teardowns = [() => rmSync(root, { recursive: true })];
const queue = { url: (await startRedis({ teardown: (teardown) => teardowns.push(teardown) })).url };

const env = { type: 'metaworld', task: 'push-v3' };
const policy = { identity: { id: 'expert' }, start: ({ envs }) => ({ act: () => envs.expertActions() }) };
const baseOptions = { env, policy, nEpisodes: 16, batchSize: 8, nVideos: 0 };

// The worker shares this process, so the time includes the evaluator, the worker and Redis.
const controller = new AbortController();
const timeouts = { idleTimeoutS: 600, stallTimeoutS: 30 };
const worker = runWorker({
  queue,
  env,
  policy,
  batchSize: 8,
  ...timeouts,
  signal: controller.signal,
  onNotice() {},
});

const cases = [
  ['Nothing written', () => ({})],
  ['Journal and result files', (outputDir) => ({ outputDir })],
  ['Default videos', (outputDir) => ({ outputDir, nVideos: undefined })],
  ['Every episode filmed', (outputDir) => ({ outputDir, nVideos: 16 })],
  ['Through the queue, one worker (target: under 5%)', (outputDir) => ({ outputDir, queue })],
];
const minSeconds = cases.map(() => Infinity);
for (let repeat = 0; repeat < REPEATS; repeat++) {
  for (const [index, [, options]] of cases.entries()) {
    const start = performance.now();
    await evaluate({ ...baseOptions, ...options(join(root, `${repeat}-${index}`)) });
    minSeconds[index] = Math.min(minSeconds[index], (performance.now() - start) / 1000);
  }
}
const defaultRows = [];
for (const task of ['push-v3', 'mt10']) {
  const start = performance.now();
  const { overall, mjgym } = await evaluate({
    env: { ...env, task },
    policy: 'expert',
    outputDir: join(root, task),
  });
  const seconds = (performance.now() - start) / 1000;
  defaultRows.push([
    task,
    seconds,
    String(overall.video_paths.length),
    `${((100 * mjgym.timing.video_s) / seconds).toFixed(1)}%`,
  ]);
}
controller.abort();
await worker.catch(() => {});
for (const teardown of teardowns) await teardown();

printTable(
  `${baseOptions.nEpisodes} episodes of ${env.task} at 480 x 480, best of ${REPEATS}`,
  ['Case', 'Seconds', 'Added'],
  cases.map(([name], index) => [
    name,
    minSeconds[index],
    `${(100 * (minSeconds[index] / minSeconds[0] - 1)).toFixed(1)}%`,
  ]),
);
printTable(
  'Default evaluations of the expert (target: videos under 15%)',
  ['Task', 'Seconds', 'Videos', 'Share'],
  defaultRows,
);
