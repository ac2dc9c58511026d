import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import {
  computeMcnemarPValue,
  computePairedDifferenceInterval,
  wilsonInterval,
} from '#lib/eval/results/statistics.js';
import { runPython } from '../../support/process/python.js';

const createCountArbitrary = (max) =>
  fc.tuple(fc.nat(max), fc.nat(max), fc.nat(max)).map(([a, b, ties]) => [a, b, a + b + ties || 1]);
const cases = [
  ...[
    [0, 0, 1],
    [1, 0, 1],
    [0, 50, 50],
    [0, 0, 2000],
    [5000, 5200, 100_000],
  ],
  ...[6, 60, 600].flatMap((max) => fc.sample(createCountArbitrary(max), { seed: max, numRuns: 40 })),
];
const script = join(import.meta.dirname, 'scipy_statistics.py');
const expected = JSON.parse(runPython('aloha', script, [], { input: JSON.stringify(cases) }));

const maxErrors = { wilson: 0, mcnemar: 0, tango: 0 };
const updateMaxError = (kind, actual, reference) => {
  maxErrors[kind] = Math.max(
    maxErrors[kind],
    ...actual.map((value, index) => Math.abs(value - reference[index])),
  );
};
for (const [index, [gains, losses, pairs]] of cases.entries()) {
  updateMaxError('wilson', wilsonInterval(gains, pairs), expected[index].wilson);
  updateMaxError('mcnemar', [computeMcnemarPValue(gains, losses) / expected[index].mcnemar], [1]);
  updateMaxError('tango', computePairedDifferenceInterval(gains, losses, pairs), expected[index].tango);
}
t.ok(maxErrors.wilson < 1e-14, `Wilson intervals within ${maxErrors.wilson}`);
t.ok(maxErrors.mcnemar < 1e-9, `McNemar p-values within a relative ${maxErrors.mcnemar}`);
t.ok(maxErrors.tango < 1e-6, `Tango intervals within ${maxErrors.tango}, the precision of SciPy's minimiser`);
