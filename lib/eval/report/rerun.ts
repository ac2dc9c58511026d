// Builds the command that reruns one episode of an evaluation.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { stringify } from 'yaml';
import { z } from '#zod';
import { redactSecrets } from '../../common/secrets.js';
import { toSnakeCase } from '../../env/registry/options.js';
import { BASELINES } from '../../policy/baselines.js';
import type { RunRecord, TaskRecord } from '../results/run-record.js';

/** Stores the env and policy flags, whose paths and endpoints the journal lacks. */
export const RERUN_FILE = 'rerun.json';

const rerunFileSchema = z.object({ format: z.literal(1), flags: z.array(z.string()) });

function formatFlag(name: string, value: unknown): string[] {
  if (value === undefined) return [];
  const toFlowYaml = () =>
    stringify(value, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 });
  return [`--${toSnakeCase(name)}=${typeof value === 'string' ? value : toFlowYaml().trimEnd()}`];
}

function formatNestedFlags(prefix: string, values: object): string[] {
  return Object.entries(values).flatMap(([name, value]) =>
    formatFlag(`${prefix}.${name}`, redactSecrets(value, name)),
  );
}

/** Takes the parsed flags of `mjgym eval`. */
export function formatRerunFlags(flags: { env: object; policy: object; renameMap?: object }): string[] {
  return [
    ...formatNestedFlags('env', { ...flags.env, task: undefined, maxParallelTasks: undefined }),
    ...formatNestedFlags('policy', flags.policy),
    ...formatFlag('renameMap', flags.renameMap),
  ];
}

export function saveRerunFlags(directory: string, flags: readonly string[]): Promise<void> {
  return writeFileAtomic(join(directory, RERUN_FILE), JSON.stringify({ format: 1, flags }, null, 2));
}

/** Flags for a run of `evaluate()`, which saves none. A custom policy's path is unknown, so it gets a placeholder. */
function deriveFlags({ env, engine, renderer, policy }: RunRecord): string[] {
  const isBaseline = Object.hasOwn(BASELINES, String(policy.type));
  return formatRerunFlags({
    env: { ...env, engine: engine ?? undefined, renderer: renderer ?? undefined },
    policy: isBaseline ? { type: policy.type } : { module: 'YOUR_POLICY.js' },
  });
}

/** Quotes one argument for a POSIX shell. */
export function quoteForShell(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Returns a function that formats a task's rerun command, without `--eval.episodes`. */
export async function createRerunCommandFormatter(
  record: RunRecord,
  directory: string,
): Promise<(task: TaskRecord) => string> {
  const saved = await readFile(join(directory, RERUN_FILE), 'utf8')
    .then((text) => rerunFileSchema.parse(JSON.parse(text)).flags)
    .catch(() => undefined);
  return (task) =>
    [
      'mjgym',
      'eval',
      ...(saved ?? [...deriveFlags(record), ...formatFlag('env.maxEpisodeSteps', task.max_episode_steps)]),
      ...formatFlag('env.task', task.task_group),
      ...formatFlag('seed', record.seed),
      ...formatNestedFlags('eval', {
        maxEpisodeSteps: record.max_episode_steps ?? undefined,
        taskIds: [task.task_id],
      }),
    ]
      .map(quoteForShell)
      .join(' ');
}
