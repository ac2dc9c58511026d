import fc from 'fast-check';
import t from 'tap';
import {
  FLOAT32,
  gaussianTolerance,
  hamacherProduct,
  longTailTolerance,
} from '#lib/integrations/metaworld/shaping.js';

const unit = fc.double({ min: 1e-6, max: 1, noNaN: true });
const assertProperty = (t, name, arbitraries, predicate) =>
  t.doesNotThrow(() => fc.assert(fc.property(...arbitraries, predicate), { seed: 1 }), name);

for (const toleranceFunction of [longTailTolerance, gaussianTolerance]) {
  t.test(toleranceFunction.name, async (t) => {
    assertProperty(
      t,
      '1 within its radius',
      [unit, unit, unit],
      (fraction, radius, margin) => toleranceFunction(fraction * radius, radius, margin) === 1,
    );
    assertProperty(
      t,
      '0.1 at its margin',
      [unit, unit],
      (radius, margin) => Math.abs(toleranceFunction(radius + margin, radius, margin) - 0.1) < 1e-9,
    );
    assertProperty(
      t,
      'monotonically non-increasing',
      [unit, unit, unit],
      (distance, increment, margin) =>
        toleranceFunction(distance + increment, 0.1, margin) <= toleranceFunction(distance, 0.1, margin),
    );
    t.equal(toleranceFunction(0.2, 0.1, 0), 0, 'a step when there is no margin');
  });
}

t.test('the Hamacher product is a t-norm', async (t) => {
  assertProperty(t, 'symmetric', [unit, unit], (a, b) => hamacherProduct(a, b) === hamacherProduct(b, a));
  assertProperty(
    t,
    'at most the smaller',
    [unit, unit],
    (a, b) => hamacherProduct(a, b) <= Math.min(a, b) + 1e-15,
  );
  assertProperty(t, '1 is the identity', [unit], (a) => Math.abs(hamacherProduct(a, 1) - a) < 1e-15);
  assertProperty(
    t,
    'float32 only rounds it',
    [unit, unit],
    (a, b) => Math.abs(FLOAT32.hamacherProduct(a, b) - hamacherProduct(a, b)) < 1e-6,
  );
  t.equal(hamacherProduct(0, 0), 0);
  t.equal(FLOAT32.hamacherProduct(0, 0), 0);
});
