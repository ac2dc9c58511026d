import { groupBy } from '../eval/results/run-record.js';
import { computeMean, type Interval, wilsonInterval } from '../eval/results/statistics.js';

export interface ScoredRow {
  example_id: number;
  /** Null after an error. */
  reward: number | null;
  info?: { category?: string; difficulty?: string };
}

export interface GroupSummary {
  /** This count and the next exclude unscored questions and rollouts. */
  n_questions: number;
  n_rollouts: number;
  n_errors: number;
  /** Null if nothing has a score. */
  avg_reward: number | null;
  avg_reward_ci95: Interval | null;
}

export interface Summary {
  overall: GroupSummary;
  by_category: Record<string, GroupSummary>;
  by_difficulty: Record<string, GroupSummary>;
}

const DIFFICULTIES = ['easy', 'medium', 'hard'];

/** One mean for each question that has a score, so that errors do not change a question's weight. */
export function computeQuestionMeans<Row extends ScoredRow>(
  rows: readonly Row[],
  getValue: (row: Row) => number | null,
): number[] {
  const scored = rows.filter((row) => row.reward !== null);
  return [...groupBy(scored, (row) => row.example_id).values()].map((group) =>
    computeMean(group.map(getValue) as number[]),
  );
}

function summarizeGroup(rows: readonly ScoredRow[]): GroupSummary {
  const means = computeQuestionMeans(rows, (row) => row.reward);
  const errors = rows.filter((row) => row.reward === null).length;
  const count = means.length;
  // A question is one trial. Its mean lies from 0 to 1, so its variance is at most the p(1 - p) that Wilson's
  // interval assumes, however its rollouts are correlated. An estimated variance is often 0 for a few questions.
  const isBounded = count > 0 && means.every((value) => value >= 0 && value <= 1);
  return {
    n_questions: count,
    n_rollouts: rows.length - errors,
    n_errors: errors,
    avg_reward: count > 0 ? computeMean(means) : null,
    avg_reward_ci95: isBounded ? wilsonInterval(computeMean(means) * count, count) : null,
  };
}

export function summarizeRows(rows: readonly ScoredRow[]): Summary {
  const summarizeBy = (key: 'category' | 'difficulty') => {
    const groups = [...groupBy(rows, (row) => row.info?.[key] ?? '')].filter(([name]) => name !== '');
    groups.sort(([a], [b]) => DIFFICULTIES.indexOf(a) - DIFFICULTIES.indexOf(b) || (a < b ? -1 : 1));
    return Object.fromEntries(groups.map(([name, group]) => [name, summarizeGroup(group)]));
  };
  return {
    overall: summarizeGroup(rows),
    by_category: summarizeBy('category'),
    by_difficulty: summarizeBy('difficulty'),
  };
}

export const SUMMARY_HEADER = ['Group', 'Questions', 'Rollouts', 'Errors', 'Mean reward', '95% interval'];

export function formatReward(reward: number | null | undefined): string {
  return reward?.toFixed(3) ?? '-';
}

/** The summary's table, for the terminal and for pages. */
export function formatSummaryRows({ overall, by_category, by_difficulty }: Summary): string[][] {
  const groups: [string, GroupSummary][] = [
    ['Overall', overall],
    ...Object.entries(by_category),
    ...Object.entries(by_difficulty),
  ];
  return groups.map(([name, group]) => [
    name,
    ...[group.n_questions, group.n_rollouts, group.n_errors].map(String),
    formatReward(group.avg_reward),
    group.avg_reward_ci95?.map(formatReward).join(' to ') ?? '-',
  ]);
}
