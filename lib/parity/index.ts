import { parseOptions } from '../common/options.js';
import type { ParityReport } from './comparison.js';
import type { ParityOptions } from './options.js';

export type { Mismatch } from './comparison.js';
export type { Cause } from './diagnose/cause.js';
export type { ParityOptions, ParityReport };

/**
 * Replays seeded resets and actions on two backends, like `check-sim-parity`. A mismatch is reported, not
 * thrown.
 */
export async function checkParity(options: Omit<ParityOptions, 'record'>): Promise<ParityReport> {
  const { parityOptions } = await import('./options.js');
  const { runParityCheck } = await import('./check.js');
  return runParityCheck(parseOptions('checkParity()', parityOptions.omit({ record: true }), options));
}
