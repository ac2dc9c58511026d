// The timing loop of `mjgym bench` and of the scripts in bench/.
import { type Box, Rng } from '../env/index.js';

// Actions may be position deltas, so the nonzero mean of a short table would make each env drift.
const ACTION_ROWS = 16_384;

export interface TimingOptions {
  seconds?: number;
  /** Continues past `seconds` until this many calls have been made. */
  minCalls?: number;
  /** Seconds of untimed calls, and at least one call. Default: a fifth of `seconds`. */
  warmUp?: number;
}

/** Calls per second of a plain or async function. */
export async function measureCallRate(
  call: () => unknown,
  { seconds = 1, minCalls = 1, warmUp = seconds / 5 }: TimingOptions = {},
): Promise<number> {
  const runCalls = async (milliseconds: number, minCallCount: number) => {
    const start = performance.now();
    for (let callCount = 1; ; callCount++) {
      const result = call();
      if (result instanceof Promise) await result;
      const elapsed = performance.now() - start;
      if (elapsed >= milliseconds && callCount >= minCallCount) return (1000 * callCount) / elapsed;
    }
  };
  await runCalls(1000 * warmUp, 1);
  return runCalls(1000 * seconds, minCalls);
}

/**
 * Returns a cheap sampler of random actions, flat [numEnvs, A]: each result is a view of one precomputed
 * table.
 */
export function createActionSampler(space: Box, numEnvs = 1): () => Float32Array {
  const random = new Rng(0);
  const { size } = space;
  const table = new Float32Array((ACTION_ROWS + numEnvs) * size);
  for (let offset = 0; offset < table.length; offset += size) table.set(space.sample(random), offset);
  return () => {
    const row = random.integers(ACTION_ROWS);
    return table.subarray(row * size, (row + numEnvs) * size);
  };
}
