import { checkInteger } from '../../common/errors.js';

const STATE_WORDS = 624;
const TWIST_OFFSET = 397;

/** NumPy's legacy `RandomState(seed)` and `np.random.seed(seed)`: MT19937, giving the same draws. */
export class RandomState {
  readonly #words = new Uint32Array(STATE_WORDS);
  #wordIndex = STATE_WORDS;
  #cachedNormal: number | undefined;

  constructor(seed: number) {
    this.seed(seed);
  }

  seed(seed: number): void {
    const words = this.#words;
    words[0] = checkInteger('A seed', seed, 0, 2 ** 32 - 1);
    for (let i = 1; i < STATE_WORDS; i++) {
      words[i] = Math.imul(1812433253, words[i - 1] ^ (words[i - 1] >>> 30)) + i;
    }
    this.#wordIndex = STATE_WORDS;
    this.#cachedNormal = undefined;
  }

  /** Uniform in [0, 1). */
  random(): number {
    return ((this.#generateWord() >>> 5) * 2 ** 26 + (this.#generateWord() >>> 6)) / 2 ** 53;
  }

  uniform(low = 0, high = 1): number {
    return low + (high - low) * this.random();
  }

  /** `randint(count)`: from 0 to `count - 1`. A count of 1 uses no draw. */
  integers(count: number): number {
    const maxValue = checkInteger('count', count, 1, 2 ** 32) - 1;
    if (maxValue === 0) return 0;
    const mask = 0xffffffff >>> Math.clz32(maxValue);
    for (;;) {
      const value = (this.#generateWord() & mask) >>> 0;
      if (value <= maxValue) return value;
    }
  }

  normal(mean = 0, deviation = 1): number {
    return mean + deviation * this.standardNormal();
  }

  /** `randn()`. Marsaglia's polar method generates two values at a time. */
  standardNormal(): number {
    const cached = this.#cachedNormal;
    this.#cachedNormal = undefined;
    if (cached !== undefined) return cached;
    for (;;) {
      const x = 2 * this.random() - 1;
      const y = 2 * this.random() - 1;
      const radiusSquared = x * x + y * y;
      if (radiusSquared >= 1 || radiusSquared === 0) continue;
      const scale = Math.sqrt((-2 * Math.log(radiusSquared)) / radiusSquared);
      this.#cachedNormal = scale * x;
      return scale * y;
    }
  }

  #generateWord(): number {
    if (this.#wordIndex === STATE_WORDS) this.#twist();
    let word = this.#words[this.#wordIndex++];
    word ^= word >>> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return (word ^ (word >>> 18)) >>> 0;
  }

  #twist(): void {
    const words = this.#words;
    for (let i = 0; i < STATE_WORDS; i++) {
      const combined = (words[i] & 0x80000000) | (words[(i + 1) % STATE_WORDS] & 0x7fffffff);
      words[i] = words[(i + TWIST_OFFSET) % STATE_WORDS] ^ (combined >>> 1) ^ (combined & 1 ? 0x9908b0df : 0);
    }
    this.#wordIndex = 0;
  }
}
