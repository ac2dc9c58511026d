import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import * as mjgym from 'mjgym';
import t from 'tap';
import { computeChunk, createActorPolicy, getEpisodeResults, WORKLOADS } from './fixtures/workloads.js';

const expected = JSON.parse(readFileSync(new URL('fixtures/released-results.json', import.meta.url), 'utf8'));

function createInferPolicy({ chunkLength, history }, waitRandomDelay) {
  const infer = async (requests) => {
    await waitRandomDelay();
    return requests.map(({ earlierObs, obs, descriptor, ...inputs }) => {
      const [size] = descriptor.actionFeature.shape;
      const data = computeChunk({ ...inputs, observations: [...earlierObs, obs] }, chunkLength * size);
      return { data, shape: [chunkLength, size] };
    });
  };
  return { history, infer };
}

const settings = fc.record({
  usesInfer: fc.boolean(),
  actsInBackground: fc.boolean(),
  batchSize: fc.constantFrom(0, 0, 1, 2, 5, 13),
  maxParallelTasks: fc.constantFrom(undefined, undefined, 1, 3),
  threads: fc.constantFrom(1, 2, 7, 64),
  maxBatchSize: fc.integer({ min: 1, max: 40 }),
  maxConcurrentCalls: fc.integer({ min: 1, max: 4 }),
  delaySeed: fc.nat(),
});

for (const [index, { chunkLength, history, ...workload }] of WORKLOADS.entries()) {
  t.test(
    `${workload.env.task}: results equal the release's at any batch size, thread count and delay`,
    async (t) => {
      const property = fc.asyncProperty(settings, async (values) => {
        const { usesInfer, batchSize, maxParallelTasks, threads, delaySeed, ...members } = values;
        const random = new mjgym.Rng(delaySeed);
        const waitRandomDelay = () =>
          random.uniform(0, 1) < 0.5 ? setTimeout(random.uniform(0, 4)) : undefined;
        const policy = usesInfer
          ? createInferPolicy({ chunkLength, history }, waitRandomDelay)
          : createActorPolicy(mjgym, { chunkLength, history }, waitRandomDelay);
        const options = {
          ...workload,
          batchSize,
          maxParallelTasks,
          threads,
          policy: { ...policy, ...members },
        };
        t.strictSame(
          getEpisodeResults(await mjgym.evaluate(options)),
          expected[index],
          JSON.stringify(values),
        );
      });
      await fc.assert(property, { seed: 17 + index, numRuns: 12 });
    },
  );
}
