// The evaluator and its dependencies are imported lazily, to reduce the time of `import 'mjgym'`.

import type { EvaluateOptions } from './options.js';
import type { CompareOptions, Comparison } from './results/compare.js';
import type { EvalInfo } from './results/eval-info.js';
import type { MergeOptions } from './results/merge.js';

export type { EvalProgress, EvaluateOptions } from './options.js';
export type { CompareOptions, Comparison, PairedSummary } from './results/compare.js';
export type { EvalInfo, EvalTiming, GroupInfo, SuccessSummary, TaskInfo } from './results/eval-info.js';
export type { MergeOptions } from './results/merge.js';
export type { EnvIdentity, EpisodeError, EpisodeResult, RunRecord } from './results/run-record.js';
export { wilsonInterval } from './results/statistics.js';

/**
 * Runs a policy on every task of a benchmark, and resolves to the contents of eval_info.json.
 * An episode that ends in an error gets no score and does not reject: see `mjgym.errors` in the result.
 */
export async function evaluate<Type extends string>(options: EvaluateOptions<Type>): Promise<EvalInfo> {
  return (await import('./evaluate.js')).evaluate(options);
}

/** Merges the output directories of all the shards of one evaluation into that of an unsharded run. */
export async function mergeShards(
  directories: readonly string[],
  outputDir: string,
  options?: MergeOptions,
): Promise<EvalInfo> {
  return (await import('./results/merge.js')).mergeShards(directories, outputDir, options);
}

/** Pairs the episodes of two evaluations by task, index and seed. Each is an output directory or an eval_info.json. */
export async function compareRuns(a: string, b: string, options?: CompareOptions): Promise<Comparison> {
  return (await import('./results/compare.js')).compareRuns(a, b, options);
}
