import { getRandomValues } from 'node:crypto';
import { createInvalidArgumentError } from '../../common/errors.js';

export type Seed = number | bigint;

const POOL_WORDS = 4;

/** A multiplicative hash whose constant advances at each call. */
function createHash(start: number, multiplier: number): (word: number) => number {
  let constant = start;
  return (word) => {
    const mixed = word ^ constant;
    constant = Math.imul(constant, multiplier);
    const product = Math.imul(mixed, constant);
    return product ^ (product >>> 16);
  };
}

function mixWords(target: number, source: number): number {
  const difference = Math.imul(0xca01f9dd, target) - Math.imul(0x4973f715, source);
  return difference ^ (difference >>> 16);
}

/** The 32-bit words of each non-negative integer, lowest first. */
function splitIntoWords(seed: Seed | readonly Seed[]): number[] {
  if (Array.isArray(seed)) return seed.flatMap(splitIntoWords);
  if (!(typeof seed === 'bigint' || (typeof seed === 'number' && Number.isSafeInteger(seed))) || seed < 0) {
    throw createInvalidArgumentError('A seed', 'a non-negative integer', seed);
  }
  if (seed < 2 ** 32) return [Number(seed)];
  return [Number(BigInt.asUintN(32, BigInt(seed))), ...splitIntoWords(BigInt(seed) >> 32n)];
}

/** NumPy's `SeedSequence`: expands a seed, or a list of them, into a generator's state. */
export class SeedSequence {
  readonly #pool: number[] = [];

  /** Without `seed`, uses entropy from the operating system. */
  constructor(seed?: Seed | readonly Seed[]) {
    const entropy = seed === undefined ? getRandomValues(new Uint32Array(POOL_WORDS)) : splitIntoWords(seed);
    const hash = createHash(0x43b0d7e5, 0x931e8875);
    const pool = this.#pool;
    for (let i = 0; i < POOL_WORDS; i++) pool.push(hash(entropy[i] ?? 0));

    // Every pool word, then any entropy that did not fit, is mixed into every other pool word.
    for (let source = 0; source < Math.max(POOL_WORDS, entropy.length); source++) {
      const word = source < POOL_WORDS ? pool[source] : entropy[source];
      for (let target = 0; target < POOL_WORDS; target++) {
        if (target !== source) pool[target] = mixWords(pool[target], hash(word));
      }
    }
  }

  generateState(words: number): Uint32Array {
    const hash = createHash(0x8b51f9dd, 0x58f38ded);
    const state = new Uint32Array(words);
    for (let i = 0; i < words; i++) state[i] = hash(this.#pool[i % POOL_WORDS]);
    return state;
  }
}
