// A run as one page: its summary, then every transcript. All text from models and files is escaped.
import { escapeHtml, renderPage, renderTable } from '../eval/report/page.js';
import { groupBy } from '../eval/results/run-record.js';
import type { SavedRow, SavedRun } from './saved-run.js';
import { formatReward, formatSummaryRows, SUMMARY_HEADER, summarizeRows } from './summary.js';
import { type Block, toTranscriptBlocks } from './transcript-text.js';

const STYLE = `
tbody tr:first-child { font-weight: 600; background: #8881 }
h2 { font-size: 1.1rem; margin: 2rem 0 .25rem } h2 small { font-weight: 400 }
h2 + p { margin: 0 0 .5rem; white-space: pre-wrap }
p, dt, dd { overflow-wrap: anywhere }
details { border-top: 1px solid var(--rule) }
summary { padding: .35rem 0; cursor: pointer }
summary b { display: inline-block; min-width: 12rem; font-variant-numeric: tabular-nums }
.full { color: #1f9d55 } .part { color: var(--a) } .zero { color: #d64545 } .error { color: var(--none) }
dl { display: grid; grid-template-columns: minmax(0, 11rem) minmax(0, 1fr); gap: .35rem 1rem; margin: .5rem 0 1rem }
dt { color: var(--none); text-align: right }
dd { margin: 0; white-space: pre-wrap }
.call, .output { font: 13px/1.5 ui-monospace, monospace; padding: .15rem .5rem }
.call { border-left: 3px solid var(--b) }
.output { background: #8881; max-height: 20rem; overflow: auto }`;

function renderBlocks(blocks: Block[]): string {
  const renderBlock = ({ kind, label, text }: Block) =>
    `<dt>${escapeHtml(label)}</dt><dd class="${kind}">${escapeHtml(text)}</dd>`;
  return `<dl>${blocks.map(renderBlock).join('\n')}</dl>`;
}

/** Omits empty values. */
function renderFields(values: Record<string, string | undefined>): string {
  return renderBlocks(
    Object.entries(values).flatMap(([label, text]) => (text ? { kind: 'message', label, text } : [])),
  );
}

function renderRollout(row: SavedRow, isOpen: boolean): string {
  const { reward, error, num_commands: commands } = row;
  const className = reward === null ? 'error' : reward >= 1 ? 'full' : reward > 0 ? 'part' : 'zero';
  const result =
    reward === null ? `${error?.cause ?? ''} error` : `${reward.toFixed(1)} ${row.verdict.replace('_', ' ')}`;
  const notes = [
    commands !== undefined && `${commands} ${commands === 1 ? 'command' : 'commands'}`,
    row.stop_condition && `stopped by ${row.stop_condition}`,
    typeof row.efficiency_metric === 'number' && `efficiency ${formatReward(row.efficiency_metric)}`,
  ];
  return `<details${isOpen ? ' open' : ''}>
<summary><b class="${className}">${escapeHtml(result)}</b> <small>${escapeHtml(notes.filter(Boolean).join(', '))}</small></summary>
${renderBlocks(toTranscriptBlocks([...row.prompt, ...row.completion]))}
${renderFields({ reference: row.answer, verdict: row.verdict, "judge's reasons": row.judge_reasoning, error: error?.message })}
</details>`;
}

function renderQuestion(rows: SavedRow[], isFirst: boolean): string {
  const [{ info, example_id, prompt }] = rows;
  const labels = [info.category, info.difficulty].filter(Boolean).join(', ');
  return `<h2>${escapeHtml(info.id ?? `Question ${example_id}`)} <small>${escapeHtml(labels)}</small></h2>
<p>${escapeHtml(prompt.at(-1)?.content ?? '')}</p>
${rows.map((row, index) => renderRollout(row, isFirst && index === 0)).join('\n')}`;
}

export function renderReportPage({ metadata, rows, skipped }: SavedRun): string {
  const title = `${metadata.model} on ${metadata.env_id}`;
  const table = formatSummaryRows(summarizeRows(rows)).map((cells) => cells.map(escapeHtml));
  const questions = [...groupBy(rows, (row) => row.example_id).values()];
  const { date, base_url: endpoint, sampling_args: sampling, env_args: settings } = metadata;
  return renderPage(
    title,
    STYLE,
    `<h1>${escapeHtml(title)}</h1>
${renderFields({ date, endpoint, sampling, arguments: settings, 'unreadable lines': skipped > 0 ? String(skipped) : '' })}
${renderTable(SUMMARY_HEADER, table)}
<p><small>Each question weighs the same and counts as one trial in the interval, since its rollouts are correlated.
Rollouts that ended in an error have no score and are in no mean.</small></p>
${questions.map((group, index) => renderQuestion(group, index === 0)).join('\n')}`,
  );
}
