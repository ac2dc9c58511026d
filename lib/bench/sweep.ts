// Selects the settings to measure within a time budget, and recommends one.
import type { Measurement, RendererChoice, Setting } from './measure.js';

/** Relative throughput difference that counts as a tie: about the run-to-run variance of one case. */
const NOISE_TOLERANCE = 0.05;

export interface SweepOptions {
  renderers: RendererChoice[];
  /** `batchSizes` and `threadCounts` are in ascending order. */
  batchSizes: number[];
  threadCounts: number[];
  seconds: number;
  measure(setting: Setting, seconds: number): Promise<Measurement>;
  onCase?(completedCount: number, total: number, next: Setting): void;
}

/** Returns the powers of two below `maxThreads`, followed by `maxThreads`. */
export function getDefaultThreadCounts(maxThreads: number): number[] {
  return [...Array.from({ length: Math.ceil(Math.log2(maxThreads)) }, (_, power) => 2 ** power), maxThreads];
}

export function getDefaultBatchSizes(threads: number): number[] {
  return [...new Set([1, threads, 4 * threads, 16 * threads])];
}

/**
 * Among cases tied for fastest, returns the one with the fewest threads, then the fewest envs, then the first
 * renderer.
 */
export function recommendSetting(cases: Measurement[]): Measurement {
  const fastest = Math.max(...cases.map((measurement) => measurement.steps_per_second));
  const [best] = cases
    .filter((measurement) => measurement.steps_per_second >= (1 - NOISE_TOLERANCE) * fastest)
    .sort((a, b) => a.threads - b.threads || a.num_envs - b.num_envs);
  return best;
}

/** Estimates the time for setup and two steps, assuming that it is proportional to envs per thread. */
function estimateMinSeconds(setting: Setting, baseline: Measurement): number {
  const getEnvsPerThread = ({ num_envs, threads }: Setting) => num_envs / Math.min(num_envs, threads);
  return (
    (getEnvsPerThread(setting) / getEnvsPerThread(baseline)) *
    (baseline.setup_s + (2 * baseline.num_envs) / baseline.steps_per_second)
  );
}

/**
 * For each renderer, measures every batch size at the highest thread count, then the lower thread counts at
 * the fastest size. Skips a case estimated at over twice its budget, except each renderer's first.
 */
export async function runSweep(options: SweepOptions): Promise<{ cases: Measurement[]; skipped: Setting[] }> {
  const { renderers, batchSizes, threadCounts } = options;
  const [maxThreads, ...lowerThreadCounts] = threadCounts.toReversed();
  const total = renderers.length * (batchSizes.length + lowerThreadCounts.length);
  const deadline = performance.now() + 1000 * options.seconds;
  const cases: Measurement[] = [];
  const skipped: Setting[] = [];

  const measureOrSkip = async (setting: Setting, baseline: Measurement | undefined) => {
    const completedCount = cases.length + skipped.length;
    const remainingSeconds = Math.max(0, deadline - performance.now()) / 1000;
    const caseBudget = remainingSeconds / (total - completedCount);
    options.onCase?.(completedCount, total, setting);
    if (baseline && estimateMinSeconds(setting, baseline) > Math.min(2 * caseBudget, remainingSeconds))
      skipped.push(setting);
    else cases.push(await options.measure(setting, caseBudget));
  };

  for (const renderer of renderers) {
    const getRendererCases = () => cases.filter((measurement) => measurement.renderer === renderer);
    for (const size of batchSizes)
      await measureOrSkip({ renderer, num_envs: size, threads: maxThreads }, getRendererCases().at(-1));
    const [fastest] = getRendererCases().sort((a, b) => b.steps_per_second - a.steps_per_second);
    for (const threads of lowerThreadCounts)
      await measureOrSkip({ renderer, num_envs: fastest.num_envs, threads }, fastest);
  }
  return { cases, skipped };
}
