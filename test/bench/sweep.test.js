import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { Box } from 'mjgym';
import t from 'tap';
import {
  getDefaultBatchSizes,
  getDefaultThreadCounts,
  recommendSetting,
  runSweep,
} from '#lib/bench/sweep.js';
import { createActionSampler, measureCallRate } from '#lib/bench/throughput.js';

const formatSetting = ({ renderer, num_envs, threads }) => `${renderer} ${num_envs}/${threads}`;

t.test('measureCallRate counts awaited calls and excludes the warm-up', async (t) => {
  let now = 0;
  t.capture(performance, 'now', () => now);
  const advanceClock = async () => {
    await null;
    now += now === 0 ? 5000 : 4;
  };
  t.equal(await measureCallRate(advanceClock, { seconds: 1 }), 250);
});

t.test('random actions have the mean of their bounds for every env', async (t) => {
  const sampleActions = createActionSampler(new Box([-1, 10], [1, 11], [2]), 3);
  const means = new Float64Array(6);
  for (let step = 0; step < 20_000; step++)
    for (const [index, value] of sampleActions().entries()) means[index] += value / 20_000;
  t.ok(
    means.every((mean, index) => Math.abs(mean - (index % 2 ? 10.5 : 0)) < 0.02),
    String(means),
  );
});

t.test('the default settings follow the cores', async (t) => {
  t.strictSame([1, 2, 6, 8].map(getDefaultThreadCounts), [[1], [1, 2], [1, 2, 4, 6], [1, 2, 4, 8]]);
  t.strictSame([1, 6].map(getDefaultBatchSizes), [
    [1, 4, 16],
    [1, 6, 24, 96],
  ]);
});

t.test('a sweep varies the threads at the fastest size, and skips cases over budget', async (t) => {
  const rates = { none: { 1: 1e4, 8: 7e4, 64: 6e4 }, egl: { 1: 5 } };
  const budgets = [];
  const { cases, skipped } = await runSweep({
    renderers: ['none', 'egl'],
    batchSizes: [1, 8, 64],
    threadCounts: [1, 2],
    seconds: 1,
    async measure(setting, seconds) {
      budgets.push(seconds);
      await setTimeout(1);
      return { ...setting, setup_s: 0, steps_per_second: rates[setting.renderer][setting.num_envs] };
    },
  });
  t.strictSame(cases.map(formatSetting), [
    'none 1/2',
    'none 8/2',
    'none 64/2',
    'none 8/1',
    'egl 1/2',
    'egl 1/1',
  ]);
  t.strictSame(skipped.map(formatSetting), ['egl 8/2', 'egl 64/2']);
  t.ok(budgets[0] <= 1 / 8 && budgets[1] > 0, 'each case gets a fraction of the remaining time');
});

t.test('the recommendation is within 5% of the fastest, and nothing smaller is', async (t) => {
  const countArbitrary = fc.integer({ min: 1, max: 4 });
  const measurementArbitrary = fc.record({
    num_envs: countArbitrary,
    threads: countArbitrary,
    steps_per_second: fc.integer({ min: 85, max: 100 }),
  });
  const isValidRecommendation = (cases) => {
    const best = recommendSetting(cases);
    const isFast = (measurement) =>
      cases.every((other) => measurement.steps_per_second >= 0.95 * other.steps_per_second);
    const getCost = (measurement) => 10 * measurement.threads + measurement.num_envs;
    return (
      isFast(best) &&
      !cases.some((measurement) => isFast(measurement) && getCost(measurement) < getCost(best))
    );
  };
  t.doesNotThrow(() =>
    fc.assert(fc.property(fc.array(measurementArbitrary, { minLength: 1 }), isValidRecommendation), {
      seed: 1,
    }),
  );
});
