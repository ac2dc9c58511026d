// The static part of the report: the score, errors and findings, and success by task.

import { redactSecrets } from '../../common/secrets.js';
import type { EvalInfo, SuccessSummary, TaskInfo } from '../results/eval-info.js';
import { getTaskKey, groupBy, type RunRecord } from '../results/run-record.js';
import { computeMean } from '../results/statistics.js';
import { formatPercent, formatPolicyName, formatTaskLabel } from './format.js';
import { escapeHtml } from './page.js';
import { formatReturnRows, RETURN_HEADERS } from './returns.js';

const MAX_ERROR_KINDS = 5;
const MAX_ERROR_LENGTH = 300; // characters; each episode's card has the full message

export function formatReportTitle({ policy, env }: RunRecord): string {
  return `${formatPolicyName(policy)} on ${env.type} ${String(env.task).replaceAll(',', ', ')}`;
}

const formatCount = (value: number) => value.toLocaleString('en-US');

function formatInterval({ n_episodes, pc_success_ci95 }: SuccessSummary): string {
  return n_episodes > 0 ? pc_success_ci95.map(formatPercent).join(' to ') : '-';
}

function renderHeader({ overall, per_task, mjgym: run }: EvalInfo): string {
  const details = [
    `${formatCount(per_task.length)} task${per_task.length === 1 ? '' : 's'}`,
    `seed ${run.seed}`,
    run.shard && `shard ${run.shard.index}/${run.shard.count}`,
    run.max_episode_steps && `capped at ${run.max_episode_steps} steps`,
    run.engine && `MuJoCo ${run.engine}`,
    run.renderer && `${run.renderer} renderer${run.renderer_device ? ` on ${run.renderer_device}` : ''}`,
    `mjgym ${run.version}`,
    `${overall.eval_s.toFixed(1)} s`,
  ];
  const score = `<div class="score"><b>${formatPercent(overall.pc_success)}</b>
<small>${formatCount(overall.n_success)} of ${formatCount(overall.n_episodes)} succeeded${overall.n_errors ? `, and ${formatCount(overall.n_errors)} more ended in errors` : ''}<br>95% interval ${formatInterval(overall)}</small></div>`;
  return `<p id="back" hidden><a href="/runs">← All runs</a></p>
<header>
<div><h1>${escapeHtml(formatReportTitle(run))}</h1><small>${escapeHtml(details.filter(Boolean).join(' · '))}</small></div>
${run.has_success === false ? '' : score}
</header>`;
}

function renderCallout(kind: string, heading: string, lines: readonly string[]): string {
  if (lines.length === 0) return '';
  const items = lines.map((line) => `<li>${escapeHtml(line)}</li>`).join('');
  return `<aside class="${kind}"><b>${heading}</b><ul>${items}</ul></aside>`;
}

function summarizeErrors({ errors }: EvalInfo['mjgym']): string[] {
  const kinds = [
    ...groupBy(errors, ({ cause, message }) => `${cause}: ${message.slice(0, MAX_ERROR_LENGTH)}`),
  ];
  const lines = kinds
    .slice(0, MAX_ERROR_KINDS)
    .map(([kind, occurrences]) => `${formatCount(occurrences.length)} × ${kind}`);
  return kinds.length > lines.length
    ? [...lines, `${formatCount(kinds.length - lines.length)} other messages`]
    : lines;
}

/** The rate and its interval, on an axis from 0 to 100%. */
function renderIntervalPlot({
  n_episodes,
  pc_success,
  pc_success_ci95: [low, high],
}: SuccessSummary): string {
  const formatPosition = (value: number) => `"${value.toFixed(2)}%"`;
  const marks = `<line x1=${formatPosition(low)} x2=${formatPosition(high)} y1="50%" y2="50%"/><circle cx=${formatPosition(pc_success)} cy="50%" r="4.5"/>`;
  return `<svg aria-hidden="true">${n_episodes > 0 ? marks : ''}</svg>`;
}

function renderRow(attributes: string, label: string, summary: SuccessSummary, meanReturn: number): string {
  const errors = summary.n_errors
    ? ` <span class="error" title="Errors">+${formatCount(summary.n_errors)}</span>`
    : '';
  const cells = [
    label,
    `${formatCount(summary.n_success)}/${formatCount(summary.n_episodes)}${errors}`,
    formatPercent(summary.pc_success),
    renderIntervalPlot(summary),
    `<small>${formatInterval(summary)}</small>`,
    summary.n_episodes > 0 ? meanReturn.toFixed(1) : '-',
  ];
  return `<tr ${attributes}>${cells.map((cell) => `<td>${cell}</td>`).join('')}</tr>`;
}

/** Suites, and the tasks of each, in ascending order of success rate. */
function renderSuccessTable({ per_task, per_group, mjgym: run }: EvalInfo): string {
  const names = new Map(run.tasks.map((task) => [getTaskKey(task), task.name]));
  const taskIndices = new Map(per_task.map((task, index) => [task, index]));
  const compareByRate = (a: SuccessSummary, b: SuccessSummary) => (a.pc_success || 0) - (b.pc_success || 0);
  const renderTaskRow = (task: TaskInfo, isOnlyTask: boolean) => {
    const name = names.get(getTaskKey(task));
    const label = isOnlyTask
      ? escapeHtml(formatTaskLabel({ ...task, name }))
      : `<small>${task.task_id}</small> <span>${escapeHtml(name ?? '').replaceAll('_', '_<wbr>')}</span>`;
    const link = `<button>${label}</button>`;
    return renderRow(
      `data-task="${taskIndices.get(task)}"`,
      link,
      task,
      computeMean(task.metrics.sum_rewards),
    );
  };
  const rows = [...groupBy(per_task, (task) => task.task_group)]
    .sort(([a], [b]) => compareByRate(per_group[a], per_group[b]))
    .flatMap(([suite, tasks]) =>
      tasks.length === 1
        ? renderTaskRow(tasks[0], true)
        : [
            renderRow('class="suite"', escapeHtml(suite), per_group[suite], per_group[suite].avg_sum_reward),
            ...tasks.sort(compareByRate).map((task) => renderTaskRow(task, false)),
          ],
    );
  return `<table>
<thead><tr><th>Task</th><th>Successes</th><th>Rate</th>
<th><span class="axis"><span>0</span><span>50%</span><span>100</span></span></th><th>95% interval</th><th>Return</th></tr></thead>
<tbody>
${rows.join('\n')}
</tbody>
</table>`;
}

function renderReturnTable(info: EvalInfo): string {
  const rows = formatReturnRows(info).map(([label, ...statistics], index) => {
    const cells = [`<button>${escapeHtml(label)}</button>`, ...statistics];
    return `<tr data-task="${index}">${cells.map((cell) => `<td>${cell}</td>`).join('')}</tr>`;
  });
  const headers = RETURN_HEADERS.map((name) => `<th>${name}</th>`).join('');
  return `<table class="returns"><thead><tr>${headers}</tr></thead><tbody>\n${rows.join('\n')}\n</tbody></table>`;
}

export function renderSummary(info: EvalInfo): string {
  const { mjgym: run } = info;
  const settings = JSON.stringify(redactSecrets({ env: run.env, policy: run.policy }), null, 2);
  const [heading, scores, method] =
    run.has_success === false
      ? ['Return by task', renderReturnTable(info), 'Sample standard deviations']
      : ['Success by task', renderSuccessTable(info), 'Wilson intervals; mean returns'];
  return `${renderHeader(info)}
${renderCallout('error', 'Episodes that ended in an error, and are in no rate', summarizeErrors(run))}
${renderCallout('finding', 'The policy reports', run.findings ?? [])}
<div class="overview">
<section><h2>${heading}</h2>${scores}
<details><summary><small>${method}. Settings</small></summary><pre>${escapeHtml(settings)}</pre></details></section>
<section id="first" hidden><h2>First frame, as the policy received it</h2><div></div></section>
</div>`;
}
