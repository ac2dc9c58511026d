// Finds the convention change that maps the expected state to the actual one over several steps.
import { axisAngleToQuat } from '../../math/index.js';
import type { Cause } from './cause.js';

/** One row for each step. */
export type Series = readonly (readonly number[])[];

const DEGREES_PER_RADIAN = 180 / Math.PI;
const UNIT_NORM_TOLERANCE = 1e-3;

const computeNorm = (values: readonly number[]) => Math.hypot(...values);
const dot = (a: ArrayLike<number>, b: ArrayLike<number>) =>
  Array.from(a).reduce((sum, value, index) => sum + value * b[index], 0);

/** A rule for `width` adjacent components, which must hold at every step. */
interface Rule {
  width: number;
  id: Cause['id'];
  description: string;
  matches(expected: number[], actual: number[], isClose: (a: number[], b: number[]) => boolean): boolean;
}

const createQuaternionRule = (id: Cause['id'], description: string, order: number[]): Rule => ({
  width: 4,
  id,
  description,
  matches(expected, actual, isClose) {
    const reordered = order.map((index) => expected[index]);
    const negated = reordered.map((value) => -value);
    return (
      Math.abs(computeNorm(expected) - 1) < UNIT_NORM_TOLERANCE &&
      (isClose(reordered, actual) || isClose(negated, actual))
    );
  },
});

const createScaleRule = (description: string, factor: number): Rule => ({
  width: 1,
  id: 'degrees',
  description,
  matches: ([expected], actual, isClose) => isClose([expected * factor], actual),
});

const RULES: Rule[] = [
  createQuaternionRule('quaternion_sign', 'a quaternion has the opposite sign (-q for q)', [0, 1, 2, 3]),
  createQuaternionRule(
    'quaternion_order',
    'a quaternion is in the order x, y, z, w, not w, x, y, z',
    [1, 2, 3, 0],
  ),
  createQuaternionRule(
    'quaternion_order',
    'a quaternion is in the order w, x, y, z, not x, y, z, w',
    [3, 0, 1, 2],
  ),
  {
    width: 3,
    id: 'quaternion_sign',
    description:
      'an axis-angle is the same rotation the long way round, as from a quaternion of the opposite sign',
    matches: (expected, actual, isClose) =>
      isClose(expected, actual) ||
      isClose(
        [...axisAngleToQuat(expected)].map((value) => -value),
        [...axisAngleToQuat(actual)],
      ),
  },
  createScaleRule('angles are in degrees, not radians', DEGREES_PER_RADIAN),
  createScaleRule('angles are in radians, not degrees', 1 / DEGREES_PER_RADIAN),
];

export class StateAnalyzer {
  readonly #expected: Series;
  readonly #actual: Series;
  readonly #tolerance: number;
  readonly #getName: (index: number) => string;

  constructor(expected: Series, actual: Series, tolerance: number, getName: (index: number) => string) {
    this.#expected = expected;
    this.#actual = actual;
    this.#tolerance = Math.max(tolerance, 1e-6); // allows for float32 rounding in a conversion
    this.#getName = getName;
  }

  /** Returns causes that together explain every differing component, or none if any remains unexplained. */
  findCauses(): Cause[] {
    const mismatchedIndices = new Set(
      [...this.#expected[0].keys()].filter((index) => !this.#isColumnClose(index, index)),
    );
    const causes = RULES.flatMap((rule) => this.#applyRule(rule, mismatchedIndices));
    if (mismatchedIndices.size > 0) causes.push(...this.#findPermutation(mismatchedIndices));
    return mismatchedIndices.size === 0 ? causes : [];
  }

  /** Returns 1 if the actual values lag by one step, -1 if they lead by one step, and 0 otherwise. */
  detectLag(): number {
    const lagsBehind = (lagging: Series, leading: Series) =>
      lagging.length > 2 && lagging.slice(1).every((row, step) => this.#isClose(leading[step], row));
    if (lagsBehind(this.#actual, this.#expected)) return 1;
    return lagsBehind(this.#expected, this.#actual) ? -1 : 0;
  }

  /**
   * Returns the actual/expected ratio of first-step displacements, if they share a start and a similar
   * direction.
   */
  computeDisplacementRatio(): number | undefined {
    if (this.#expected.length < 2 || !this.#isClose(this.#expected[0], this.#actual[0])) return undefined;
    const [expected, actual] = [this.#expected, this.#actual].map(([start, next]) =>
      next.map((value, index) => value - start[index]),
    );
    const cosine = dot(expected, actual) / (computeNorm(expected) * computeNorm(actual));
    return cosine > 0.9 ? computeNorm(actual) / computeNorm(expected) : undefined;
  }

  /** Returns the largest difference at `step`, scaled like the tolerance. */
  computeMaxError(step: number): number {
    const actual = this.#actual[step];
    return this.#expected[step].reduce(
      (maxError, value, index) =>
        Math.max(maxError, Math.abs(value - actual[index]) / Math.max(1, Math.abs(value))),
      0,
    );
  }

  readonly #isClose = (a: readonly number[], b: readonly number[]): boolean =>
    a.every((value, index) => Math.abs(value - b[index]) <= this.#tolerance * Math.max(1, Math.abs(value)));

  #isColumnClose(expected: number, actual: number): boolean {
    return this.#expected.every((row, step) => this.#isClose([row[expected]], [this.#actual[step][actual]]));
  }

  /** Removes the components that the rule explains from `mismatchedIndices`. */
  #applyRule({ width, id, description, matches }: Rule, mismatchedIndices: Set<number>): Cause[] {
    const ranges: string[] = [];
    for (let start = 0; start + width <= this.#expected[0].length; start++) {
      const window = Array.from({ length: width }, (_, index) => start + index);
      const sliceWindow = (row: readonly number[]) => row.slice(start, start + width);
      if (!window.some((index) => mismatchedIndices.has(index))) continue;
      if (
        !this.#expected.every((row, step) =>
          matches(sliceWindow(row), sliceWindow(this.#actual[step]), this.#isClose),
        )
      )
        continue;
      for (const index of window) mismatchedIndices.delete(index);
      ranges.push(
        width === 1 ? this.#getName(start) : `${this.#getName(start)} to ${this.#getName(start + width - 1)}`,
      );
    }
    return ranges.length > 0 ? [{ id, message: `${description}, at ${ranges.join(', ')}` }] : [];
  }

  #findPermutation(mismatchedIndices: Set<number>): Cause[] {
    const sources = new Set(mismatchedIndices);
    const mappings: string[] = [];
    for (const actual of mismatchedIndices) {
      const source = [...sources].find((expected) => this.#isColumnClose(expected, actual));
      if (source === undefined) return [];
      sources.delete(source);
      mappings.push(`${this.#getName(source)} is at ${actual}`);
    }
    mismatchedIndices.clear();
    return [{ id: 'permuted', message: `the components are in another order: ${mappings.join(', ')}` }];
  }
}
