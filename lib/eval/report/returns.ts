// The results of a benchmark without a success criterion.
import type { EvalInfo } from '../results/eval-info.js';
import { computeMean } from '../results/statistics.js';
import { createTaskLabeler } from './format.js';

export const RETURN_HEADERS = ['Task', 'Episodes', 'Mean return', 'Deviation', 'Lowest', 'Highest'];

/** One row for each task. Returns of different tasks have different scales, so there is no aggregate row. */
export function formatReturnRows({ per_task, mjgym: run }: EvalInfo): string[][] {
  const getLabel = createTaskLabeler(run.tasks);
  return per_task.map((task) => {
    const sorted = task.metrics.sum_rewards.toSorted((a, b) => a - b);
    const mean = computeMean(sorted);
    const sumOfSquares = sorted.reduce((sum, value) => sum + (value - mean) ** 2, 0);
    const standardDeviation = sorted.length > 1 ? Math.sqrt(sumOfSquares / (sorted.length - 1)) : Number.NaN;
    const statistics = [mean, standardDeviation, sorted[0], sorted[sorted.length - 1]];
    return [
      getLabel(task),
      String(sorted.length),
      ...statistics.map((value) => (Number.isFinite(value) ? value.toFixed(2) : '-')),
    ];
  });
}
