import { createInvalidArgumentError } from '../../common/errors.js';
import { ARRAY_TYPES, getElementCount, isTensor, type NumberArray } from '../../common/tensor.js';
import { Rng } from '../random/rng.js';

export type BoxDType = 'uint8' | 'float32' | 'float64';
type BoxArray<D extends BoxDType> = InstanceType<(typeof ARRAY_TYPES)[D]>;
type Bound = number | ArrayLike<number>;

/** Arrays of one shape and type, with bounds for each element. */
export class Box<D extends BoxDType = BoxDType> {
  readonly shape: number[];
  /** The number of elements. */
  readonly size: number;
  readonly dtype: D;
  readonly #bounds: [Bound, Bound];
  #low: BoxArray<D> | undefined;
  #high: BoxArray<D> | undefined;
  #random: Rng | undefined;

  constructor(low: Bound, high: Bound, shape: readonly number[], dtype: D = 'float32' as D) {
    this.shape = [...shape];
    this.size = getElementCount(shape);
    this.dtype = dtype;
    this.#bounds = [low, high].map((bound) => {
      if (typeof bound === 'number') return bound;
      if (bound?.length === this.size) return Array.from(bound);
      throw createInvalidArgumentError('A bound', `a number or an array of ${this.size}`, bound);
    }) as [Bound, Bound];
  }

  /** An unbounded float64 vector, the typical state observation. */
  static unbounded(length: number): Box<'float64'> {
    return new Box(-Infinity, Infinity, [length], 'float64');
  }

  // Broadcast on first use, since an image's bounds are as large as the image.
  get low(): BoxArray<D> {
    this.#low ??= this.#broadcastBound(this.#bounds[0]);
    return this.#low;
  }

  get high(): BoxArray<D> {
    this.#high ??= this.#broadcastBound(this.#bounds[1]);
    return this.#high;
  }

  /** Seeds the generator that `sample` uses by default. */
  seed(seed: number): void {
    this.#random = new Rng(seed);
  }

  /** A random sample. With finite float bounds, it equals Gymnasium's for the same seed. */
  sample(random: Rng = this.#getDefaultRandom()): BoxArray<D> {
    const { low, high } = this;
    const values = this.#broadcastBound(0);
    const highOffset = this.dtype === 'uint8' ? 1 : 0; // the cast rounds down
    for (let i = 0; i < this.size; i++) {
      const hasLow = low[i] > -Infinity;
      const hasHigh = high[i] < Infinity;
      if (hasLow && hasHigh) values[i] = random.uniform(low[i], high[i] + highOffset);
      else if (hasLow) values[i] = low[i] - Math.log1p(-random.random());
      else if (hasHigh) values[i] = high[i] + Math.log1p(-random.random());
      else values[i] = random.normal();
    }
    return values;
  }

  /** Whether a flat array or a tensor has this size or shape, and lies within the bounds. */
  contains(value: unknown): boolean {
    if (isTensor(value)) return value.shape.join() === this.shape.join() && this.contains(value.data);
    if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return false;
    const { low, high } = this;
    const values = value as NumberArray;
    return (
      values.length === this.size &&
      values.every((component, i) => component >= low[i] && component <= high[i])
    );
  }

  #getDefaultRandom(): Rng {
    this.#random ??= new Rng();
    return this.#random;
  }

  #broadcastBound(bound: Bound): BoxArray<D> {
    const array: NumberArray = new ARRAY_TYPES[this.dtype as BoxDType](this.size);
    if (typeof bound === 'number') array.fill(bound);
    else array.set(bound);
    return array as BoxArray<D>;
  }
}

export type Space = Box | Dict;

/** A dictionary of spaces. */
export class Dict {
  constructor(readonly spaces: Readonly<Record<string, Space>>) {}

  /** Whether `value` has exactly these keys, each within its space. */
  contains(value: unknown): boolean {
    if (typeof value !== 'object' || value === null) return false;
    const entries = Object.entries(value);
    return (
      entries.length === Object.keys(this.spaces).length &&
      entries.every(([key, entry]) => Object.hasOwn(this.spaces, key) && this.spaces[key].contains(entry))
    );
  }
}
