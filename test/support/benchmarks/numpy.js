import { RandomState, Rng, SeedSequence } from 'mjgym';

const drawSamples = (count, draw) => Array.from({ length: count }, draw);
const sum = (values) => values.reduce((total, value) => total + value);

/** Compares mjgym's generators with one entry printed by test/env/fixtures/record_numpy.py. */
export function compareDraws(t, { seed: text, legacyNormal, normalSum, ...expected }) {
  const seed = Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
  const generator = new Rng(seed);
  const randomState = new RandomState(Number(BigInt(text) % 2n ** 32n));
  const { normalSum: actualNormalSum, ...actual } = {
    state: [...new SeedSequence(seed).generateState(5)],
    listState: [...new SeedSequence([seed, 1, 2, 3, 4]).generateState(2)],
    uniform: drawSamples(3, () => generator.uniform(-0.3, 2)),
    integers: [1, 7, 50, 3 * 2 ** 30, 2 ** 32].map((count) => generator.integers(-2, count - 2)),
    normal: drawSamples(3, () => generator.normal(1, 0.1)),
    normalSum: sum(drawSamples(100_000, () => generator.standardNormal())),
    integerSum: sum(drawSamples(1000, () => generator.integers(3 * 2 ** 30))),
    legacyUniform: drawSamples(1000, () => randomState.uniform(-0.3, 2)).slice(-3),
  };
  t.strictSame(actual, expected, `seed ${text}`);

  // These values use a logarithm, whose last bit differs between V8 and the C library.
  t.ok(Math.abs(actualNormalSum - normalSum) < 1e-12, 'a long run of normals');
  const normals = drawSamples(1001, () => randomState.standardNormal()).slice(-3);
  t.ok(
    normals.every((value, index) => Math.abs(value - legacyNormal[index]) < 1e-15),
    'legacy normals',
  );
}
