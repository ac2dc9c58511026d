import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { Box, Dict, RandomState, Rng } from 'mjgym';
import t from 'tap';
import { compareDraws } from '../support/benchmarks/numpy.js';

t.test("draws equal NumPy's", async (t) => {
  for (const draws of JSON.parse(readFileSync(new URL('fixtures/numpy.json', import.meta.url))))
    compareDraws(t, draws);
});

t.test('copying the state repeats the stream, a pending half word included', async (t) => {
  const original = new Rng(3);
  original.integers(10);
  const copy = new Rng();
  copy.state.set(original.state);
  t.strictSame([copy.integers(1000), copy.normal()], [original.integers(1000), original.normal()]);
  t.not(new Rng().random(), new Rng().random(), 'unseeded generators differ');
});

t.test('invalid seeds and bounds are rejected', async (t) => {
  for (const seed of [-1, 0.5, Number.NaN, '3', 2 ** 53, null])
    t.throws(() => new Rng(seed), /non-negative integer/);
  t.throws(() => new RandomState(2 ** 32), /from 0 to 4294967295/);
  t.throws(() => new Rng(0).integers(3, 3), /bounds/);
});

t.test('a box contains its samples', async (t) => {
  const boundPair = fc.tuple(fc.constantFrom(-Infinity, -3, 0), fc.constantFrom(0, 0.25, Infinity));
  const containsSample = (bounds, dtype, seed) => {
    const box = new Box(
      bounds.map(([low]) => low),
      bounds.map(([, high]) => high),
      [bounds.length],
      dtype,
    );
    const sample = box.sample(new Rng(seed));
    return box.contains(sample) && sample.every(Number.isFinite);
  };
  const property = fc.property(
    fc.array(boundPair, { minLength: 1 }),
    fc.constantFrom('float32', 'float64'),
    fc.nat(),
    containsSample,
  );
  t.doesNotThrow(() => fc.assert(property, { seed: 1 }));
  t.equal(new Set(new Box(0, 255, [100, 100], 'uint8').sample(new Rng(0))).size, 256, 'every byte is drawn');
});

t.test('spaces reject other shapes, keys and values', async (t) => {
  const box = new Box(-1, [1, 2], [2]);
  for (const nonMember of [[0], [0, 3], [0, Number.NaN], 'ab', { data: new Float32Array(2), shape: [1, 2] }])
    t.notOk(box.contains(nonMember));
  const dict = new Dict({ box });
  t.ok(dict.contains({ box: [1, 2] }));
  for (const nonMember of [{}, { other: [0, 0] }, { box: [0, 0], other: [0, 0] }, null])
    t.notOk(dict.contains(nonMember));
  t.throws(() => new Box([0], 1, [2]), /array of 2/);
});
