import { readdirSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { make, makeVec } from 'mjgym';
import t from 'tap';
import { startServer } from '../support/servers/env-server.js';

/** Uncollected garbage changes the RSS by tens of MiB. */
const TOLERANCE_MIB = 48;

const readResourceUsage = () => ({
  mebibytes: process.memoryUsage.rss() / 2 ** 20,
  threads: readdirSync('/proc/self/task').length,
  files: readdirSync('/proc/self/fd').length,
});

/**
 * Runs `body` `count` times, and compares the minimum resource usage in the last and second fifths of the
 * run.
 */
async function assertNoLeak(t, count, body) {
  const fifths = Array.from({ length: 5 }, () => []);
  for (let iteration = 0; iteration < count; iteration++) {
    await body(iteration);
    if (iteration % (count / 100) !== 0) continue;
    await setTimeout(5);
    fifths[Math.floor((5 * iteration) / count)].push(readResourceUsage());
  }
  const getMinimum = (samples, key) => Math.min(...samples.map((sample) => sample[key]));
  const getGrowth = (key) => getMinimum(fifths[4], key) - getMinimum(fifths[1], key);
  t.ok(getGrowth('mebibytes') < TOLERANCE_MIB, `memory: ${getGrowth('mebibytes').toFixed(1)} MiB`);
  t.ok(getGrowth('threads') <= 0, `threads: ${getGrowth('threads')}`);
  t.ok(getGrowth('files') <= 0, `file handles: ${getGrowth('files')}`);
}

t.test('a million steps', async (t) => {
  const envs = await makeVec({ type: 'gymnasium', task: 'Reacher-v5', numEnvs: 20, autoreset: 'same-step' });
  const actions = new Float32Array(20 * 2).fill(0.3);
  await envs.reset({ seed: 0 });
  await assertNoLeak(t, 50_000, () => envs.step(actions));
  await envs.close();
});

t.test('10,000 envs, of which half are never closed', async (t) => {
  await assertNoLeak(t, 10_000, (seed) => {
    const env = make({ type: 'toy', pixels: seed % 10 < 2 });
    env.reset({ seed });
    env.step([0.1]);
    if (seed % 2 === 0) env.close();
  });
});

t.test('1,000 served sessions', async (t) => {
  const { endpoint } = await startServer(t, { sim: { type: 'toy', kwargs: { pixels: true } } });
  await assertNoLeak(t, 1000, async (seed) => {
    const envs = await makeVec({ type: 'toy', pixels: true, numEnvs: 2, server: endpoint });
    await envs.reset({ seed });
    await envs.step([0.1, 0.2]);
    await envs.close();
  });
});
