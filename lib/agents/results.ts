// The stored results: results.jsonl and metadata.json in vf-eval's format, with additional fields.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { EnvironmentSettings } from './arguments.js';
import type { Message } from './chat.js';
import type { Question, Repository } from './questions.js';
import type { Grade } from './rewards.js';
import type { Transcript } from './rollout.js';
import type { Summary } from './summary.js';

export const RESULTS_FILE = 'results.jsonl';
export const METADATA_FILE = 'metadata.json';
export const REPORT_FILE = 'report.html';

/** One rollout. After an error its scores are null. */
export interface ResultRow extends Transcript {
  example_id: number;
  /** The index among the question's rollouts. */
  rollout: number;
  task: string;
  prompt: Message[];
  /** The reference answer. */
  answer: string;
  info: Omit<Question, 'question' | 'answer'>;
  reward: number | null;
  judge_reward: number | null;
  efficiency_metric: number | null;
  verdict: Grade['verdict'] | null;
  judge_reasoning: string | null;
  scoring_ms: number;
  total_ms: number;
}

export interface Metadata {
  env_id: string;
  env_args: EnvironmentSettings;
  model: string;
  base_url: string;
  num_examples: number;
  rollouts_per_example: number;
  sampling_args: Record<string, unknown>;
  /** Local time, as YYYY-MM-DD HH:MM:SS. */
  date: string;
  time_ms: number;
  avg_reward: number | null;
  avg_metrics: Record<'judge_reward' | 'efficiency_metric', number | null>;
  state_columns: string[];
  mjgym: Summary & { format: 1; version: string; repository: Repository; questions_sha256: string };
}

/** A new directory path in vf-eval's layout. */
export function createOutputPath(envId: string, model: string): string {
  const environmentDirectory = join('environments', envId.replaceAll('-', '_'));
  const name = `${envId}--${model.replace(/[/\\]/g, '--')}`;
  return join(
    existsSync(environmentDirectory) ? environmentDirectory : '',
    'outputs',
    'evals',
    name,
    randomBytes(4).toString('hex'),
  );
}

/** vf-eval saves each tool call as a JSON string. */
export function formatResultLine(row: ResultRow): string {
  const completion = row.completion.map((message) =>
    'tool_calls' in message
      ? { ...message, tool_calls: message.tool_calls?.map((call) => JSON.stringify(call)) }
      : message,
  );
  return `${JSON.stringify({ ...row, completion })}\n`;
}
