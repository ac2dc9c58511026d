// Measures the overhead of the bindings over the engine: `node bench/bindings.js`.
import { Batch, Data, ENGINES, Model } from 'mjgym';
import { getAssetPath } from '#lib/common/paths.js';
import { formatRatio, printTable } from './support/table.js';

const STEPS = 200;
const HINGE_XML =
  '<mujoco><worldbody><body><joint axis="0 1 0"/><geom size=".1" pos="1 0 0"/></body></worldbody></mujoco>';

/** Returns each function's minimum time over `rounds` interleaved runs, in microseconds. */
function measureMinTimes(rounds, ...functions) {
  const minTimes = functions.map(() => Number.POSITIVE_INFINITY);
  for (let round = 0; round < rounds; round++) {
    for (const [index, run] of functions.entries()) {
      const start = performance.now();
      run();
      minTimes[index] = Math.min(minTimes[index], 1000 * (performance.now() - start));
    }
  }
  return minTimes;
}

// data.step(n) is a C loop of mj_step, so n single calls differ from it by the cost of a call.
const overheads = ENGINES.map((engine) => {
  const data = new Data(Model.fromString(HINGE_XML, { engine }));
  const stepIndividually = () => {
    for (let step = 0; step < STEPS; step++) data.step();
  };
  const [singleCallTime, nativeLoopTime] = measureMinTimes(2000, stepIndividually, () =>
    data.step(STEPS),
  ).map((time) => time / STEPS);
  return [engine, nativeLoopTime, singleCallTime, singleCallTime - nativeLoopTime, 'under 0.2'];
});
printTable(
  'Microseconds per step of one hinge',
  ['Engine', 'mj_step', 'data.step()', 'Added', 'Target'],
  overheads,
);

const humanoid = Model.fromFile(getAssetPath('gymnasium/humanoid.xml'));
const createBatchStepper = (threads) => {
  const batch = new Batch(humanoid, { size: 64, threads });
  return () => batch.run((work) => work.call('resetData').step(20));
};
const [oneThreadRate, twoThreadRate] = measureMinTimes(40, createBatchStepper(1), createBatchStepper(2)).map(
  (time) => (64 * 20 * 1e6) / time,
);
printTable(
  'Steps per second of a Batch of 64 humanoids',
  ['1 thread', '2 threads', 'Ratio', 'Target'],
  [[oneThreadRate, twoThreadRate, formatRatio(twoThreadRate, oneThreadRate, 1.8), '1.8x']],
);
