// The page that lists the runs under a directory, and the table that replaces a missing report.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { readMetadata } from '../agents/saved-run.js';
import { formatReward } from '../agents/summary.js';
import { getErrorMessage } from '../common/errors.js';
import { formatPercent, formatPolicyName, formatTaskLabel } from '../eval/report/format.js';
import { CONTROLS_STYLE, escapeHtml, renderPage, renderTable } from '../eval/report/page.js';
import { type Results, readResults } from '../eval/results/read-results.js';
import { INFO_FILE } from '../eval/results/run-record.js';
import { wilsonInterval } from '../eval/results/statistics.js';
import type { Run } from './runs.js';

export const LIST_PATH = '/runs';
export const LIST_LINK = `<p><a href="${LIST_PATH}">← All runs</a></p>`;

const COLUMNS = ['Policy', 'Benchmark', 'Date', 'Episodes', 'Score', '95% interval', 'Errors'] as const;
type RunSummary = Partial<Record<(typeof COLUMNS)[number], string>> & { isComparable?: boolean };

const LIST_STYLE = `${CONTROLS_STYLE}
table { font-size: .9rem } form > button { margin-top: 1rem }
th, td { text-align: left; white-space: normal } a { overflow-wrap: anywhere }
label { white-space: nowrap; padding: .3rem .5rem .3rem 0 }
[data-column=Errors] { color: var(--bad); font-weight: 600 }
@media (max-width: 48rem) {
  thead, td:empty { display: none } tr { display: block; padding: .6rem 0; border-bottom: 1px solid var(--rule) }
  td { display: flex; border: 0; padding: .1rem 0 } td[data-column]:empty { display: none }
  td[data-column]::before { content: attr(data-column); flex: 0 0 7rem; color: var(--none); font-weight: 400 }
}`;

function summarizeSuccess(tasks: Results['tasks']) {
  const episodes = tasks.flatMap((task) => [...task.episodes.values()]);
  const [successCount, count] = [episodes.filter(({ success }) => success).length, episodes.length];
  const bounds = wilsonInterval(successCount, count).map((bound) => formatPercent(100 * bound));
  const rate = formatPercent((100 * successCount) / count);
  return { successCount, count, rate, interval: count > 0 ? bounds.join(' to ') : '-' };
}

/** For LeRobot's results, which have no report. */
export function renderScoresPage(directory: string): string {
  const { tasks, errors } = readResults(directory, 0);
  const renderRow = (label: string, group: Results['tasks']) => {
    const { successCount, count, rate, interval } = summarizeSuccess(group);
    return [escapeHtml(label), `${successCount}/${count}`, rate, interval];
  };
  const table = renderTable(
    ['Task', 'Successes', 'Rate', '95% interval'],
    [renderRow('Overall', tasks), ...tasks.map((task) => renderRow(formatTaskLabel(task), [task]))],
  );
  const note = errors > 0 ? `<p>Episodes that ended in an error, and are left out: ${errors}.</p>` : '';
  return renderPage(directory, '', `${LIST_LINK}\n<h1>${escapeHtml(directory)}</h1>\n${table}\n${note}`);
}

function summarizePolicyRun(directory: string): RunSummary {
  const { tasks, errors, record } = readResults(directory, 0);
  const { successCount, count, rate, interval } = summarizeSuccess(tasks);
  const suites = [...new Set(tasks.map((task) => task.task_group))].join(', ');
  const summary = {
    Policy: record?.policy ? formatPolicyName(record.policy) : 'not recorded',
    Benchmark: `${record?.env?.type ?? ''} ${suites}`.trim(),
    // The Swedish locale formats dates as ISO 8601. eval_info.json is written last, and stores no date.
    Date: statSync(join(directory, INFO_FILE)).mtime.toLocaleString('sv').slice(0, 16),
    Episodes: String(count + errors),
    Errors: errors > 0 ? String(errors) : '',
  };
  if (record?.has_success === false) return { ...summary, Score: 'returns, in its report' };
  if (errors === 0)
    return { ...summary, Score: `success ${rate}`, '95% interval': interval, isComparable: true };
  // Errors have no outcome, so the rate has bounds: counting all errors as failures, and all as successes.
  const bounds = [0, errors].map((errorSuccessCount) =>
    formatPercent((100 * (successCount + errorSuccessCount)) / (count + errors)),
  );
  return { ...summary, Score: `incomplete: ${bounds.join(' to ')}`, isComparable: true };
}

/** A run that cannot be read is listed with its error. */
function summarizeRun(directory: string, kind: Run['kind']): RunSummary {
  try {
    if (kind === 'policy') return summarizePolicyRun(directory);
    const { model, env_id, date, avg_reward } = readMetadata(directory);
    return { Policy: model, Benchmark: env_id, Date: date, Score: `reward ${formatReward(avg_reward)}` };
  } catch (error) {
    return { Errors: getErrorMessage(error) };
  }
}

export function renderListPage(root: string, runs: Run[]): string {
  const summaries = runs.map(({ path, kind }) => summarizeRun(join(root, path), kind));
  const canCompare = summaries.filter(({ isComparable }) => isComparable).length > 1;
  const rows = runs.map(({ path }, index) => {
    const renderChoice = (name: string) =>
      `<label><input type="radio" required name="${name}" value="${escapeHtml(path)}"> ${name.toUpperCase()}</label>`;
    const choices = summaries[index].isComparable ? renderChoice('a') + renderChoice('b') : '';
    const cells = [
      `<td><a href="/run?path=${escapeHtml(encodeURIComponent(path))}">${escapeHtml(path)}</a></td>`,
      ...COLUMNS.map((name) => `<td data-column="${name}">${escapeHtml(summaries[index][name] ?? '')}</td>`),
      canCompare ? `<td data-column="Compare">${choices}</td>` : '',
    ];
    return `<tr>${cells.join('')}</tr>`;
  });
  const headers = ['Directory', ...COLUMNS, ...(canCompare ? ['Compare'] : [])];
  const title = `Runs in ${root}`;
  const body = `<h1>${escapeHtml(title)}</h1>
<form action="/compare">
<table>
<thead><tr>${headers.map((name) => `<th>${name}</th>`).join('')}</tr></thead>
<tbody>
${rows.join('\n')}
</tbody>
</table>
${canCompare ? '<button>Compare A with B</button>' : ''}
</form>`;
  return renderPage(title, LIST_STYLE, body);
}
