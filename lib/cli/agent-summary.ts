import { join } from 'node:path';
import type { AgentResults } from '../agents/index.js';
import { REPORT_FILE, RESULTS_FILE, type ResultRow } from '../agents/results.js';
import { formatReward, formatSummaryRows, SUMMARY_HEADER } from '../agents/summary.js';
import { toTranscriptBlocks } from '../agents/transcript-text.js';
import { formatDifferences } from '../common/json-diff.js';
import { groupBy } from '../eval/results/run-record.js';
import { computeMean } from '../eval/results/statistics.js';
import { formatTable } from './table.js';

/** Exit code of a completed run in which some rollouts have an error instead of a score. */
const EXIT_ROLLOUT_ERRORS = 2;
const MAX_PREVIEW_CHARS = 400;

/** Replaces control characters, so that model output cannot inject terminal escape sequences. */
function sanitizeTerminalText(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, '\ufffd');
}

function formatTranscript(row: ResultRow, isVerbose: boolean): string {
  const blocks = toTranscriptBlocks([...row.prompt.slice(1), ...row.completion]).map(({ label, text }) => {
    const displayText =
      isVerbose || text.length <= MAX_PREVIEW_CHARS ? text : `${text.slice(0, MAX_PREVIEW_CHARS)}...`;
    return `  ${label}: ${displayText.replaceAll('\n', '\n    ')}`;
  });
  const result = `${row.verdict ?? 'error'}, stopped by ${row.stop_condition}`;
  return sanitizeTerminalText(
    [`${row.info.id}, rollout ${row.rollout + 1}: ${result}`, ...blocks, ''].join('\n'),
  );
}

/** Uses vf-eval's format: the mean, the population standard deviation, and the values per rollout index. */
function formatMetricLines(rows: ResultRow[], name: 'judge_reward' | 'efficiency_metric'): string {
  const values = rows.flatMap((row) => row[name] ?? []);
  if (values.length === 0) return `${name}: no scores`;
  const meanValue = computeMean(values);
  const deviation = Math.sqrt(computeMean(values.map((value) => (value - meanValue) ** 2)));
  const rolloutLines = [...groupBy(rows, (row) => row.rollout)].map(
    ([rolloutIndex, group]) =>
      `  r${rolloutIndex + 1}: ${group.map((row) => row[name]?.toFixed(2) ?? '   -').join(' ')}`,
  );
  return [
    `${name}: mean ${formatReward(meanValue)}, deviation ${formatReward(deviation)}`,
    ...rolloutLines,
  ].join('\n');
}

/** Prints an agent evaluation's results and returns the exit code. */
export function printAgentSummary(
  { metadata, rows }: AgentResults,
  directory: string | undefined,
  isVerbose: boolean,
): number {
  for (const row of isVerbose ? rows : rows.slice(0, 1)) console.log(formatTranscript(row, isVerbose));
  console.log(
    `${formatMetricLines(rows, 'judge_reward')}\n${formatMetricLines(rows, 'efficiency_metric')}\n`,
  );
  console.log(formatTable(SUMMARY_HEADER, formatSummaryRows(metadata.mjgym)));

  const stopConditionCounts = [...groupBy(rows, (row) => row.stop_condition)].map(
    ([name, { length }]) => `${name} ${length}`,
  );
  console.log(`\nStopped by: ${stopConditionCounts.join(', ')}. ${(metadata.time_ms / 1000).toFixed(1)} s.`);
  if (directory)
    console.log(`Results: ${join(directory, RESULTS_FILE)}\nTranscripts: ${join(directory, REPORT_FILE)}`);
  else console.log('Nothing was saved: pass -s to save the results.');

  const errors = rows.flatMap(({ error }) => (error ? `${error.cause}: ${error.message}` : []));
  if (errors.length === 0) return 0;
  const errorGroups = [...groupBy(errors, sanitizeTerminalText)].map(
    ([description, { length }]) => `${description} (${length})`,
  );
  const hint = directory ? ` To try them again, add --resume --output-dir=${directory}` : '';
  console.error(
    `\n${errors.length} of ${rows.length} rollouts ended in an error and are not in the means.${hint}${formatDifferences(errorGroups)}`,
  );
  return EXIT_ROLLOUT_ERRORS;
}
