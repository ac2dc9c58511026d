import t from 'tap';
import { OutOfDistributionMonitor } from '#lib/policy/checkpoint/out-of-distribution.js';

const KEY = 'observation.state';
/** The training range of the hand's x, y and z, in metres. */
const [LOW, HIGH] = [
  [-0.3, 0.4, 0.05],
  [0.3, 0.9, 0.3],
];

/** Returns the components reported for the initial states `starts`. The training unit is 1/`scale` m. */
function getReportedComponents(starts, scale = 1) {
  const [min, max] = [LOW, HIGH].map((bound) => Float32Array.from(bound, (value) => scale * value));
  const monitor = new OutOfDistributionMonitor(new Map([[KEY, { min, max }]]));
  const sources = new Map([[KEY, { name: KEY, names: ['x', 'y', 'z'], shape: [3] }]]);
  for (const data of starts) monitor.observe(sources, { [KEY]: { data } }, true);
  return [
    ...monitor
      .findings()
      .join()
      .matchAll(/\((\w)\)/g),
  ]
    .map(([, name]) => name)
    .sort();
}

const STARTS = [
  [0, 0.6, 0.2],
  [0.1, 0.62, 0.19],
];

t.test('correct states give no finding, even if an initial state is slightly out of range', async (t) => {
  t.same(getReportedComponents(STARTS), []);
  t.same(getReportedComponents([...STARTS, [0.45, 0.3, 0.4]]), []);
  t.same(getReportedComponents([[0.31, 0.91, 0.31]]), []);
});

t.test('wrong units are reported, whether larger or smaller', async (t) => {
  t.same(getReportedComponents(STARTS, 1000), ['y', 'z']);
  t.same(getReportedComponents(STARTS, 0.001), ['x', 'y', 'z']);
});

t.test('a wrong component order is reported', async (t) => {
  t.same(getReportedComponents(STARTS.map(([x, y, z]) => [y, x, z])), ['x', 'y']);
  t.same(getReportedComponents(STARTS.map(([x, y, z]) => [x, z, y])), ['y', 'z']);
});
