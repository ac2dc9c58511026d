import { createInvalidArgumentError } from '../../common/errors.js';
import { type Seed, SeedSequence } from './seed-sequence.js';
import { ACCEPT_FRACTIONS, HEIGHTS, TAIL_START, WIDTHS } from './ziggurat.js';

// 128-bit numbers are four 32-bit words, lowest first. These are offsets into `Rng.state`.
const VALUE = 0;
const INCREMENT = 4;
const HAS_CACHED_WORD = 8;
const CACHED_WORD = 9; // the unused half of a 64-bit draw
const OUTPUT_LOW = 10;
const OUTPUT_HIGH = 11;

const MULTIPLIER = Uint32Array.of(0x9fccf645, 0x4385df64, 0x1fc65da4, 0x2360ed05);
const WORD_MODULUS = 2 ** 32;
const SUMS = new Float64Array(4); // scratch for the multiplication

/**
 * The upper word of a 32 x 32 bit product, given its lower word. The double's rounding error is far below
 * 2^32.
 */
function multiplyHigh(a: number, b: number, lower: number): number {
  return Math.floor((a * b - lower) / WORD_MODULUS + 0.5);
}

/** NumPy's `default_rng(seed)`: PCG64, giving the same draws. */
export class Rng {
  /** A live view of the generator state: save and restore it to repeat a stream. */
  readonly state = new Uint32Array(12);

  /** Without `seed`, uses entropy from the operating system. */
  constructor(seed?: Seed | readonly Seed[]) {
    this.seed(seed);
  }

  seed(seed?: Seed | readonly Seed[]): void {
    // Two 128-bit numbers, each with its upper 64 bits first: the initial state and the stream.
    const words = new SeedSequence(seed).generateState(8);
    const { state } = this;
    state.fill(0);
    let shiftCarry = 1;
    let carry = 0;
    for (let i = 0; i < 4; i++) {
      const stream = words[4 + (i ^ 2)];
      state[INCREMENT + i] = (stream << 1) | shiftCarry;
      shiftCarry = stream >>> 31;
      const sum = state[INCREMENT + i] + words[i ^ 2] + carry;
      state[VALUE + i] = sum;
      carry = sum >= WORD_MODULUS ? 1 : 0;
    }
    this.#advance();
  }

  /** Uniform in [0, 1). */
  random(): number {
    this.#advance();
    return (this.state[OUTPUT_HIGH] * 2 ** 21 + (this.state[OUTPUT_LOW] >>> 11)) / 2 ** 53;
  }

  /** One draw. NumPy fills an array with one draw for each element, in order. */
  uniform(low = 0, high = 1): number {
    return low + (high - low) * this.random();
  }

  /** An integer in [`low`, `high`), a range of at most 2^32; or in [0, `low`) without `high`. */
  integers(low: number, high?: number): number {
    if (high === undefined) return this.integers(0, low);
    const count = high - low;
    if (!Number.isInteger(low) || !Number.isInteger(count) || count < 1 || count > WORD_MODULUS) {
      throw createInvalidArgumentError('The bounds of a draw', 'integers from 1 to 2^32 apart', [low, high]);
    }
    if (count === 1) return low;
    if (count === WORD_MODULUS) return low + this.#generateWord();

    // Lemire's method: scale a word to the range, and reject the values that would bias it.
    const rejectionThreshold = WORD_MODULUS % count;
    for (;;) {
      const word = this.#generateWord();
      const lower = Math.imul(word, count) >>> 0;
      if (lower >= rejectionThreshold) return low + multiplyHigh(word, count, lower);
    }
  }

  normal(mean = 0, deviation = 1): number {
    return mean + deviation * this.standardNormal();
  }

  standardNormal(): number {
    for (;;) {
      // One draw gives a layer (8 bits), a sign (1) and a position in the layer (52).
      this.#advance();
      const low = this.state[OUTPUT_LOW];
      const layer = low & 0xff;
      const fraction = ((this.state[OUTPUT_HIGH] & 0x1fffffff) * 2 ** 23 + (low >>> 9)) / 2 ** 52;
      const x = (low & 0x100 ? -fraction : fraction) * WIDTHS[layer];
      if (fraction < ACCEPT_FRACTIONS[layer]) return x;
      if (layer === 0) return (low >>> 17) & 1 ? -this.#sampleTail() : this.#sampleTail();
      const height = (HEIGHTS[layer - 1] - HEIGHTS[layer]) * this.random() + HEIGHTS[layer];
      if (height < Math.exp(-0.5 * x * x)) return x;
    }
  }

  #sampleTail(): number {
    for (;;) {
      const tailOffset = -(1 / TAIL_START) * Math.log1p(-this.random());
      if (-2 * Math.log1p(-this.random()) > tailOffset * tailOffset) return TAIL_START + tailOffset;
    }
  }

  #generateWord(): number {
    const { state } = this;
    state[HAS_CACHED_WORD] ^= 1;
    if (!state[HAS_CACHED_WORD]) return state[CACHED_WORD];
    this.#advance();
    state[CACHED_WORD] = state[OUTPUT_HIGH];
    return state[OUTPUT_LOW];
  }

  /** Sets value = value x multiplier + increment, and leaves 64 bits of output in the state. */
  #advance(): void {
    const { state } = this;
    const sums = SUMS;
    for (let i = 0; i < 4; i++) sums[i] = state[INCREMENT + i];
    for (let i = 0; i < 4; i++) {
      for (let j = 0; i + j < 4; j++) {
        const lower = Math.imul(state[VALUE + i], MULTIPLIER[j]) >>> 0;
        sums[i + j] += lower;
        if (i + j < 3) sums[i + j + 1] += multiplyHigh(state[VALUE + i], MULTIPLIER[j], lower);
      }
    }
    for (let i = 0, carry = 0; i < 4; i++) {
      const sum = sums[i] + carry;
      state[VALUE + i] = sum;
      carry = Math.floor(sum / WORD_MODULUS);
    }

    // The output is the two halves xor-ed, rotated right by the top six bits.
    const rotation = state[VALUE + 3] >>> 26;
    const wordOffset = rotation >>> 5;
    const low = state[VALUE + wordOffset] ^ state[VALUE + wordOffset + 2];
    const high = state[VALUE + 1 - wordOffset] ^ state[VALUE + 3 - wordOffset];
    const bits = rotation & 31;
    state[OUTPUT_LOW] = bits === 0 ? low : (low >>> bits) | (high << (32 - bits));
    state[OUTPUT_HIGH] = bits === 0 ? high : (high >>> bits) | (low << (32 - bits));
  }
}
