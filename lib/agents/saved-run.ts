// Reads a run's directory. The schemas are lenient, so that runs of vf-eval and of later releases open too.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from '#zod';
import { MjgymError } from '../common/errors.js';
import { decodeText, readTextFile } from '../common/text.js';
import { METADATA_FILE, RESULTS_FILE } from './results.js';

function parseJson(text: unknown): unknown {
  try {
    return typeof text === 'string' ? JSON.parse(text) : text;
  } catch {
    return undefined;
  }
}

const lenientString = z
  .unknown()
  .optional()
  .transform((value) => (typeof value === 'string' ? value : value == null ? '' : JSON.stringify(value)));
const callSchema = z.preprocess(
  parseJson,
  z.object({ function: z.object({ name: lenientString, arguments: lenientString }) }),
);
const messagesSchema = z.preprocess(
  (value) => (typeof value === 'string' ? [{ role: 'text', content: value }] : value),
  z.array(z.object({ role: z.string(), content: lenientString, tool_calls: z.array(callSchema).nullish() })),
);
const labelSchema = z.string().optional().catch(undefined);
const savedRowSchema = z.object({
  example_id: z.number(),
  prompt: messagesSchema,
  completion: messagesSchema,
  reward: z.number().nullable(),
  answer: lenientString,
  info: z.object({ id: labelSchema, category: labelSchema, difficulty: labelSchema }).catch({}),
  ...{
    final_answer: lenientString,
    verdict: lenientString,
    judge_reasoning: lenientString,
    stop_condition: lenientString,
  },
  efficiency_metric: z.number().nullish(),
  num_commands: z.number().optional(),
  error: z.object({ cause: z.string(), message: z.string() }).optional().catch(undefined),
});
const savedMetadataSchema = z.object({
  ...{ env_id: lenientString, model: z.string(), base_url: lenientString, date: lenientString },
  ...{ env_args: lenientString, sampling_args: lenientString },
  avg_reward: z.number().nullish(),
});

export type SavedRow = z.output<typeof savedRowSchema>;
export type SavedMetadata = z.output<typeof savedMetadataSchema>;

export interface SavedRun {
  metadata: SavedMetadata;
  rows: SavedRow[];
  /** Lines of results.jsonl that could not be read. */
  skipped: number;
}

/** Only the last line can be a torn write, which may end inside a character: it then fails to parse. */
function readLines(path: string): string[] {
  const bytes = readFileSync(path);
  const end = bytes.lastIndexOf('\n') + 1;
  const completeLines = decodeText(bytes.subarray(0, end), path, 'BAD_RESULTS').split('\n');
  return [...completeLines, new TextDecoder().decode(bytes.subarray(end))];
}

export function readMetadata(directory: string): SavedMetadata {
  const path = join(directory, METADATA_FILE);
  const { data } = savedMetadataSchema.safeParse(parseJson(readTextFile(path, 'BAD_RESULTS')));
  if (data) return data;
  throw new MjgymError('BAD_RESULTS', `${path} is not the UTF-8 JSON that eval-agent or vf-eval writes.`);
}

export function readRun(directory: string): SavedRun {
  const lines = readLines(join(directory, RESULTS_FILE)).filter((line) => line.trim() !== '');
  const rows = lines.flatMap((line) => savedRowSchema.safeParse(parseJson(line)).data ?? []);
  return { metadata: readMetadata(directory), rows, skipped: lines.length - rows.length };
}
