import fc from 'fast-check';
import t from 'tap';
import {
  createScale,
  MODES,
  normalize,
  prepareImages,
  unnormalize,
} from '#lib/policy/checkpoint/normalization.js';
import { TemporalEnsembler } from '#lib/policy/checkpoint/temporal-ensembler.js';

const createStatistics = (values) =>
  Object.fromEntries(Object.entries(values).map(([name, item]) => [name, Float32Array.from([item].flat())]));
const STATISTICS = createStatistics({ mean: 1, std: 4, min: -1, max: 7, q01: 0, q99: 4, q10: 1, q90: 2 });

t.test('each mode reads its own statistics, and unnormalize inverts it', async (t) => {
  const expected = { IDENTITY: 3, MEAN_STD: 0.5, MIN_MAX: 0, QUANTILES: 0.5, QUANTILE10: 3 };
  for (const mode of MODES) {
    const scale = createScale('x', 2, mode, STATISTICS, 1e-8);
    t.equal(normalize(scale, 3, 1), expected[mode], mode);
    t.equal(unnormalize(scale, expected[mode], 1), 3);
  }
  const constant = createStatistics({ mean: 2, std: 0, min: 2, max: 2 });
  t.same(
    ['MEAN_STD', 'MIN_MAX'].map((mode) => normalize(createScale('x', 1, mode, constant, 1e-8), 2, 0)),
    [0, -1],
  );
  t.throws(
    () => createScale('x', 1, 'QUANTILES', constant),
    /1 finite values of x.q01, and the checkpoint has none/,
  );
  t.throws(
    () => createScale('x', 1, 'MEAN_STD', createStatistics({ mean: Infinity, std: 1 })),
    /x.mean.*\[Infinity\]/,
  );
});

t.test('images become planes, each with its own statistics', async (t) => {
  const scale = createScale('x', 3, 'MEAN_STD', createStatistics({ mean: [0, 1, 0], std: [1, 1, 0.5] }));
  const twoImagesOfTwoPixels = Uint8Array.of(255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255);
  t.same([...prepareImages(scale, twoImagesOfTwoPixels, 2)], [1, 0, -1, 0, 0, 0, 0, 1, -1, 0, 2, 2]);
});

t.test("the ensemble is the weighted mean of each step's predictions, oldest first", async (t) => {
  const chunks = fc.array(fc.array(fc.integer({ min: -9, max: 9 }), { minLength: 8, maxLength: 8 }), {
    minLength: 6,
  });
  const property = fc.property(chunks, fc.double({ min: -2, max: 2, noNaN: true }), (chunks, coefficient) => {
    const ensembler = new TemporalEnsembler(coefficient, 4, 2);
    return chunks.every((chunk, step) => {
      const predictions = chunks
        .slice(Math.max(0, step - 3), step + 1)
        .map((item, index, all) => item[2 * (all.length - 1 - index) + 1]);
      const computeWeightedSum = (values) =>
        values.reduce((total, value, index) => total + value * Math.exp(-coefficient * index), 0);
      return (
        Math.abs(
          ensembler.update(Float32Array.from(chunk))[1] -
            computeWeightedSum(predictions) / computeWeightedSum(predictions.map(() => 1)),
        ) < 1e-9
      );
    });
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 8 }));
});
