// Runs a comparison, with default tolerances that depend on the backends.

import type { ParityBackend } from './backend.js';
import { generateSeededCommands } from './commands.js';
import { ParityComparison, type ParityReport } from './comparison.js';
import { checkExclusiveOptions, openBackends } from './open-backends.js';
import type { ParityConfig } from './options.js';
import { TraceBackend } from './trace.js';

/** The tolerance of LeRobot's parity check. */
const EXTERNAL_TOLERANCE = 1e-6;
/** Two renderers of one scene differ at edges and in texture filtering. */
const EXTERNAL_MIN_PSNR = 30;
/**
 * Contacts amplify rounding differences between compilers, so WASM comparisons are limited to this many
 * steps.
 */
const WASM_STEPS = 100;

export async function runParityCheck(config: ParityConfig): Promise<ParityReport> {
  checkExclusiveOptions(config);
  const openedBackends: ParityBackend[] = [];
  const { expected, actual, createReplica } = await openBackends(config, openedBackends).catch(
    async (error) => {
      for (const backend of openedBackends) await backend.close();
      throw error;
    },
  );
  const renderers = [expected.metadata.renderer, actual.metadata.renderer];
  const comparison: ParityComparison = new ParityComparison(expected, actual, {
    tolerance: config.tolerance ?? (renderers.includes(undefined) ? EXTERNAL_TOLERANCE : 0),
    minPsnr: config.minPsnr ?? (renderers[0] && renderers[0] === renderers[1] ? Infinity : EXTERNAL_MIN_PSNR),
    outputDir: config.outputDir,
    createReplica,
  });
  const steps = config.steps ?? (config.against === 'wasm' ? WASM_STEPS : Infinity);
  return comparison.run(
    expected instanceof TraceBackend
      ? expected.readCommands(steps)
      : generateSeededCommands(expected, () => comparison.latestSample, { episodes: config.episodes, steps }),
  );
}
