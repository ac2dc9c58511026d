// Reads eval_info.json, as written by mjgym or by LeRobot 0.6.1 and later.

import { statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from '#zod';
import { MjgymError } from '../../common/errors.js';
import { readTextFile } from '../../common/text.js';
import { redactRunRecord } from './identity.js';
import { INFO_FILE, type RunRecord, type TaskRecord } from './run-record.js';

const evalInfoSchema = z.object({
  per_task: z.array(
    z.object({
      task_group: z.string(),
      task_id: z.int(),
      metrics: z.object({
        successes: z.array(z.boolean()),
        per_episode: z
          .array(z.object({ episode_ix: z.int().optional(), seed: z.int().nullable(), success: z.boolean() }))
          .optional(),
      }),
    }),
  ),
  mjgym: z
    .looseObject({
      env: z.looseObject({}),
      policy: z.looseObject({}),
      tasks: z.array(z.looseObject({})),
      errors: z.array(z.unknown()),
    })
    .optional(),
});

export interface Results {
  path: string;
  /** Each task's episodes, keyed by index and seed: either can determine the initial state. */
  tasks: (TaskRecord & { episodes: Map<string, { index: number; success: boolean }> })[];
  /** Absent in LeRobot's files. */
  record?: RunRecord;
  errors: number;
  /** Whether the file lacks seeds, so that they were counted from `firstSeed`. */
  seedsAssumed: boolean;
}

/** Matches a JSON string, which is preserved, or one of Python's non-finite number literals. */
const STRING_OR_NON_FINITE = /("[^"\\]*(?:\\.[^"\\]*)*")|-?Infinity|NaN/g;

function parseEvalInfo(path: string): z.output<typeof evalInfoSchema> {
  const text = readTextFile(path, 'BAD_RESULTS');
  try {
    return evalInfoSchema.parse(
      JSON.parse(text.replace(STRING_OR_NON_FINITE, (_, string) => string ?? 'null')),
    );
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const cause = issue
      ? `${issue.path.join('.')}: ${issue.message}`
      : `invalid UTF-8 JSON: ${(error as Error).message}`;
    throw new MjgymError(
      'BAD_RESULTS',
      `${path} is not an ${INFO_FILE} of mjgym or LeRobot 0.6.1 or later (${cause}).`,
    );
  }
}

/** `path` is an eval_info.json or its directory. */
export function readResults(path: string, firstSeed: number): Results {
  const { per_task, mjgym } = parseEvalInfo(statSync(path).isDirectory() ? join(path, INFO_FILE) : path);
  const record = mjgym && redactRunRecord(mjgym as unknown as RunRecord);
  const tasks = per_task.map(({ task_group, task_id, metrics }) => {
    const rows =
      metrics.per_episode ??
      metrics.successes.map((success, index) => ({ episode_ix: index, seed: firstSeed + index, success }));
    const episodes = new Map(
      rows.map(({ episode_ix, seed, success }, position) => {
        const index = episode_ix ?? position;
        return [`episode ${index} with seed ${seed}`, { index, success }];
      }),
    );
    if (episodes.size < rows.length || rows.some(({ seed }) => seed === null))
      throw new MjgymError(
        'BAD_RESULTS',
        `${path} has unseeded or repeated episodes, which cannot be paired.`,
      );
    const name = record?.tasks.find(
      (task) => task.task_group === task_group && task.task_id === task_id,
    )?.name;
    return { task_group, task_id, name, episodes };
  });
  const seedsAssumed = per_task.some(({ metrics }) => !metrics.per_episode);
  return { path, tasks, record, errors: mjgym?.errors.length ?? 0, seedsAssumed };
}
