import { join } from 'node:path';
import { formatDifferences } from '../common/json-diff.js';
import type { EvalInfo, EvalTiming, SuccessSummary } from '../eval/index.js';
import { createTaskLabeler, formatPercent } from '../eval/report/format.js';
import { formatReturnRows, RETURN_HEADERS } from '../eval/report/returns.js';
import { REPORT_FILE } from '../eval/report/write.js';
import { getEpisodeKey, groupBy, INFO_FILE } from '../eval/results/run-record.js';
import { computeMean } from '../eval/results/statistics.js';
import { formatTable } from './table.js';

/** Exit code of a completed run in which some episodes have an error instead of a score. */
const EXIT_EPISODE_ERRORS = 2;

function formatSuccessTable({ per_task, per_group, overall, mjgym: run }: EvalInfo): string {
  const hasErrors = run.errors.length > 0;
  const formatRow = (label: string, summary: SuccessSummary, reward: number) => [
    label,
    `${summary.n_success}/${summary.n_episodes}`,
    formatPercent(summary.pc_success),
    summary.n_episodes > 0 ? summary.pc_success_ci95.map(formatPercent).join(' to ') : '-',
    summary.n_episodes > 0 ? reward.toFixed(2) : '-',
    ...(hasErrors ? [summary.n_errors ?? 0] : []),
  ];
  const getTaskLabel = createTaskLabeler(run.tasks);
  const suites = groupBy(per_task, (task) => task.task_group);
  const rows = [...suites].flatMap(([suite, tasks]) => [
    ...tasks.map((task) => formatRow(getTaskLabel(task), task, computeMean(task.metrics.sum_rewards))),
    ...(suites.size > 1 && tasks.length > 1
      ? [formatRow(`${suite}, all`, per_group[suite], per_group[suite].avg_sum_reward)]
      : []),
  ]);
  const header = [
    'Task',
    'Successes',
    'Rate',
    '95% interval',
    'Mean return',
    ...(hasErrors ? ['Errors'] : []),
  ];
  return formatTable(header, [...rows, formatRow('Overall', overall, overall.avg_sum_reward)]);
}

function formatTiming(timing: EvalTiming): string {
  const { policy_s, physics_s, render_s, load_s, video_s, policy_calls, mean_batch_size } = timing;
  const [policy, physics, rendering, loading, video] = [policy_s, physics_s, render_s, load_s, video_s].map(
    (seconds) => `${seconds.toFixed(1)} s`,
  );
  const calls = `${policy_calls} calls, mean batch size ${mean_batch_size.toFixed(1)}`;
  return `Time: policy ${policy} (${calls}); physics ${physics} and rendering ${rendering} over all threads; loading ${loading}; then videos ${video}`;
}

/** Prints an evaluation's results and returns the exit code. */
export function printSummary(info: EvalInfo, directory: string): number {
  const { overall, mjgym: run } = info;
  console.log(
    run.has_success === false
      ? formatTable(RETURN_HEADERS, formatReturnRows(info))
      : formatSuccessTable(info),
  );

  const runDetails = [
    `mjgym ${run.version}`,
    run.engine && `MuJoCo ${run.engine}`,
    run.renderer && `${run.renderer} renderer${run.renderer_device ? ` on ${run.renderer_device}` : ''}`,
    run.shard && `shard ${run.shard.index}/${run.shard.count}`,
    run.max_episode_steps && `episodes capped at ${run.max_episode_steps} steps`,
    `${overall.eval_s.toFixed(1)} s`,
  ];
  console.log(`\n${runDetails.filter(Boolean).join(', ')}`);
  if (run.timing) console.log(formatTiming(run.timing));
  console.log(`Results: ${join(directory, INFO_FILE)}`);
  console.log(`Report: ${join(directory, REPORT_FILE)}`);
  if (overall.video_paths.length > 0)
    console.log(`Videos: ${overall.video_paths.length} in ${join(directory, 'videos')}`);
  for (const finding of run.findings) console.error(`\n${finding}`);
  if (run.errors.length === 0) return 0;

  const errorGroups = [...groupBy(run.errors, ({ cause, message }) => `${cause}: ${message}`)].map(
    ([description, [first, ...others]]) =>
      `${description} (${getEpisodeKey(first)}${others.length > 0 ? ` and ${others.length} more` : ''})`,
  );
  const errorSummary = `${run.errors.length} of ${run.errors.length + overall.n_episodes} episodes`;
  console.error(
    `\n${errorSummary} ended in an error and are not in the rates above. --resume runs them again.${formatDifferences(errorGroups)}`,
  );
  return EXIT_EPISODE_ERRORS;
}
