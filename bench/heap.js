// The cost of frame allocation with a large JavaScript heap: node bench/heap.js [--heap-mib=N] [--seconds=S]
// Run it on each Node version of interest, since they collect ArrayBuffers differently.
import { constants, PerformanceObserver } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { makeVec } from 'mjgym';
import { printTable } from './support/table.js';
import { createActionSampler, measureCallRate } from './support/timing.js';

const { values } = parseArgs({
  options: { 'heap-mib': { type: 'string', default: '1500' }, seconds: { type: 'string', default: '8' } },
});
const numEnvs = 16;

const retainedObjects = [];
while (process.memoryUsage().heapUsed < Number(values['heap-mib']) * 2 ** 20)
  retainedObjects.push(Array.from({ length: 100_000 }, (_, index) => ({ index, values: [index] })));

let fullCollectionCount = 0;
new PerformanceObserver((list) => {
  for (const { detail } of list.getEntries())
    if (detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR) fullCollectionCount++;
}).observe({ entryTypes: ['gc'] });

const rows = [];
for (const reuseBuffers of [true, false]) {
  const envs = await makeVec({ type: 'metaworld', numEnvs, reuseBuffers, autoreset: 'same-step' });
  const sampleActions = createActionSampler(envs.actionSpace, numEnvs);
  await envs.reset({ seed: 0 });
  await measureCallRate(() => envs.step(sampleActions()), { seconds: 1 });
  const [startUsage, startCount] = [process.cpuUsage(), fullCollectionCount];
  let stepCount = 0;
  const stepEnvs = () => envs.step(sampleActions()).then(() => stepCount++);
  const rate = await measureCallRate(stepEnvs, { seconds: Number(values.seconds), warmUp: 0 });
  const { user, system } = process.cpuUsage(startUsage);
  await sleep(10); // the observer is called from the event loop
  const cpuMilliseconds = (user + system) / 1000 / (stepCount * numEnvs);
  rows.push([
    reuseBuffers ? 'reused' : 'fresh',
    rate * numEnvs,
    cpuMilliseconds,
    String(fullCollectionCount - startCount),
  ]);
  await envs.close();
}
printTable(
  `${numEnvs} Meta-World envs at 480 x 480 beside ${retainedObjects.length * 100_000} objects, on Node ${process.version}`,
  ['Frames', 'Env steps per second', 'CPU ms per env step', 'Full collections'],
  rows,
);
