// Formats results for the terminal and for HTML pages.
import type { PairedSummary } from '../results/compare.js';
import { getTaskKey, type RunRecord, type TaskRecord } from '../results/run-record.js';

export function formatTaskLabel({ task_group, task_id, name }: TaskRecord): string {
  return name && task_group.endsWith(name) ? task_group : `${task_group} ${task_id} ${name ?? ''}`.trim();
}

/** Returns a function that labels a result, which has its task's suite and id but not its name. */
export function createTaskLabeler(tasks: readonly TaskRecord[]): (task: TaskRecord) => string {
  const tasksByKey = new Map(tasks.map((task) => [getTaskKey(task), task]));
  return (task) => formatTaskLabel(tasksByKey.get(getTaskKey(task)) ?? task);
}

export function formatPolicyName({ name, id, module, repo, type }: RunRecord['policy']): string {
  return String(name ?? id ?? module ?? repo ?? type ?? 'A policy');
}

export function formatPercent(value: number): string {
  return Number.isNaN(value) ? '-' : `${value.toFixed(1)}%`;
}

function formatPoints(value: number): string {
  return `${value > 0 ? '+' : ''}${value.toFixed(1)}`;
}

function formatPValue(value: number): string {
  return value < 0.001 ? '<0.001' : value.toFixed(3);
}

export const COMPARISON_HEADERS = [
  'Task',
  'Pairs',
  'A',
  'B',
  'Only A',
  'Only B',
  'B - A',
  '95% interval',
  'p',
  'p (Holm)',
];

export function formatComparisonRow(label: string, row: PairedSummary & { p_holm?: number }): string[] {
  return [
    label,
    String(row.n_pairs),
    formatPercent(row.pc_success_a),
    formatPercent(row.pc_success_b),
    String(row.n_only_a),
    String(row.n_only_b),
    formatPoints(row.difference),
    row.difference_ci95.map(formatPoints).join(' to '),
    formatPValue(row.p_value),
    row.p_holm === undefined ? '' : formatPValue(row.p_holm),
  ];
}

export function formatConclusion({ difference, difference_ci95, p_value, n_pairs }: PairedSummary): string {
  const conclusion = difference > 0 ? 'B succeeds more often than A' : 'A succeeds more often than B';
  const finding = p_value < 0.05 ? conclusion : 'These episodes do not show a difference';
  const interval = difference_ci95.map(formatPoints).join(' to ');
  const test = `exact McNemar p ${formatPValue(p_value)
    .replace(/^(?!<)/, '= ')
    .replace('<', '< ')}`;
  return `${finding}: B - A is ${formatPoints(difference)} points over ${n_pairs} pairs (95% interval ${interval}; ${test}).`;
}
