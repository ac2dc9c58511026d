import fc from 'fast-check';
import t from 'tap';
import {
  applyHolmCorrection,
  computeMcnemarPValue,
  computePairedDifferenceInterval,
  wilsonInterval,
} from '#lib/eval/results/statistics.js';

t.test("Wilson intervals are bit-identical to LeRobot's", async (t) => {
  const computePercentInterval = (successes, trials) =>
    wilsonInterval(successes, trials).map((bound) => 100 * bound);
  t.strictSame(computePercentInterval(0, 1), [0, 79.34506856227625]);
  t.strictSame(computePercentInterval(9, 10), [59.58499732047616, 98.2123786904927]);
  t.strictSame(computePercentInterval(415, 500), [79.45883013993367, 86.03796338960387]);
  t.ok(computePercentInterval(0, 0).every(Number.isNaN));
});

t.test('small cases match their closed forms', async (t) => {
  t.ok(Math.abs(computeMcnemarPValue(9, 1) - (2 * (1 + 10)) / 2 ** 10) < 1e-15);
  t.equal(computeMcnemarPValue(0, 0), 1);
  t.equal(computeMcnemarPValue(4, 3), 1);
  t.strictSame(applyHolmCorrection([0.25, 0.125, 0.1875, 0.75]), [0.5625, 0.5, 0.5625, 0.75]);
});

t.test('a paired interval contains the estimate, and is negated when A and B are swapped', async (t) => {
  const property = fc.property(
    fc.nat(300),
    fc.nat(300),
    fc.integer({ min: 1, max: 300 }),
    (gains, losses, ties) => {
      const pairs = gains + losses + ties;
      const [low, high] = computePairedDifferenceInterval(gains, losses, pairs);
      const [otherLow] = computePairedDifferenceInterval(losses, gains, pairs);
      const estimate = (gains - losses) / pairs;
      return -1 < low && low < estimate && estimate < high && high < 1 && otherLow === -high;
    },
  );
  t.equal(fc.check(property, { seed: 1 }).counterexample, null);
});
