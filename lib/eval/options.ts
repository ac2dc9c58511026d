// The options of `evaluate`, and the run record derived from them.

import { z } from '#zod';
import { checkInteger, createInvalidArgumentError, INT_MAX, MjgymError } from '../common/errors.js';
import { createCallbackSchema, createSignalSchema, parseOptions } from '../common/options.js';
import { VERSION } from '../common/paths.js';
import type { BenchmarkConfig, WithEnv, Wrapper } from '../env/index.js';
import { type BaselineName, resolvePolicy } from '../policy/baselines.js';
import type { Policy } from '../policy/index.js';
import type { EnvSource } from './env-source.js';
import { getDefaultFilmstripCount } from './report/images.js';
import { getPolicyIdentity } from './results/identity.js';
import { type EpisodeResult, parseShard, type RunRecord } from './results/run-record.js';

/** Over all tasks. Every result is held in memory, and eval_info.json must fit in one string. */
const MAX_EPISODES = 500_000;
const MAX_PARALLEL_TASKS = 1024;

/** The progress of a running evaluation. */
export interface EvalProgress {
  /** Episodes with a result, those of an earlier run included. */
  done: number;
  total: number;
  successes: number;
  errors: number;
  /** The episode that just ended. The first call has none. */
  result?: EpisodeResult;
}

const index = z.int().min(0).max(INT_MAX);

export const evaluateOptions = z
  .strictObject({
    /** A `makeVec` config, but `task` may list several tasks. */
    env: z.custom<BenchmarkConfig>(),
    policy: z.custom<Policy | BaselineName>().transform(resolvePolicy),
    nEpisodes: z.int().min(1).default(50).describe('Episodes for each task'),
    episodes: z
      .array(
        z
          .int()
          .min(0)
          .max(MAX_EPISODES - 1),
      )
      .min(1)
      .readonly()
      .optional()
      .describe('Only these episode indices of each task, such as [7]'),
    taskIds: z
      .array(index)
      .min(1)
      .readonly()
      .optional()
      .describe('Only these tasks of each suite, such as [3]'),
    /** Equivalent to `taskIds: [taskId]`. */
    taskId: index.optional(),
    /**
     * Innermost first. Wrappers have no identity hash, so they cannot be combined with `resume`, `shard` and
     * `queue`.
     */
    wrappers: z.array(z.custom<Wrapper>()).readonly().optional(),
    seed: z
      .int()
      .min(0)
      .max(Number.MAX_SAFE_INTEGER - MAX_EPISODES)
      .default(1000)
      .describe('Episode e of every task gets seed + e'),
    maxEpisodeSteps: z.int().min(1).max(INT_MAX).nullish().describe('Caps each episode, for quick checks'),
    batchSize: index
      .default(0)
      .describe('Envs that run at once; 0 follows the policy, the threads and the memory'),
    maxParallelTasks: z
      .int()
      .min(1)
      .max(MAX_PARALLEL_TASKS)
      .optional()
      .describe(
        'Single-task batches that a start/act policy runs at once; otherwise a factor on the batch size',
      ),
    threads: z.int().min(1).max(INT_MAX).optional().describe('Simulation threads. Default: all cores'),
    /** The directory for the journal, results and videos. Without it, nothing is written. */
    outputDir: z.string().optional(),
    nVideos: index
      .optional()
      .describe('Videos of each task, failures first. Default: up to 10, within 15% of the time'),
    nFilmstrips: index
      .optional()
      .describe(
        'Episodes of each task with a filmstrip in the report. Default: all, or 0 if nothing else needs frames',
      ),
    /** @internal The flags that named the env and the policy, for the report's commands. */
    rerunFlags: z.array(z.string()).readonly().optional(),
    recording: z.boolean().default(false).describe('Saves each task as a LeRobotDataset, in recordings/'),
    resume: z
      .boolean()
      .default(false)
      .describe('Runs only the episodes with no score in the output directory'),
    shard: z.string().optional().describe('i/n: run part i, from 0, of n; join the parts with mjgym merge'),
    /** Runs the episodes on `mjgym worker` processes. It needs the optional packages bullmq and ioredis. */
    queue: z
      .strictObject({
        /** `redis://[user:password@]host[:port][/db]`, or `rediss://` for TLS. */
        url: z.string(),
        /** Separates evaluations that share a server. Default: `eval`. */
        name: z.string().optional(),
      })
      .optional(),
    /** On abort, the call rejects within a second. Finished episodes stay in the journal. */
    signal: createSignalSchema().optional(),
    onProgress: createCallbackSchema<(progress: EvalProgress) => void>().optional(),
    /** For failures that change no score, such as a missing ffmpeg. Default: `console.warn`. */
    onNotice: createCallbackSchema<(message: string) => void>().default(() => console.warn),
  })
  .refine(
    ({ taskId, taskIds }) => taskId === undefined || !taskIds,
    '`taskId` and `taskIds` exclude each other',
  )
  .refine(
    ({ wrappers, resume, shard, queue }) => !wrappers?.length || !(resume || shard || queue),
    '`wrappers` cannot be combined with `resume`, `shard` or `queue`, which need an identity for the env',
  )
  .refine(({ resume, outputDir }) => !resume || outputDir, '`outputDir` is required when `resume` is true')
  .refine(
    ({ recording, outputDir }) => !recording || outputDir,
    '`outputDir` is required when `recording` is true',
  );

/** Options of `evaluate`. */
export type EvaluateOptions<Type extends string = string> = WithEnv<z.input<typeof evaluateOptions>, Type>;

/** `env` may hold `taskId` and `wrappers`, as it does for `makeVec`. */
function hoistVectorOptions(options: EvaluateOptions): unknown {
  if (typeof options?.env !== 'object' || options.env === null) return options;
  const {
    taskId = options.taskId,
    wrappers = options.wrappers,
    ...env
  } = options.env as Record<string, unknown>;
  return { ...options, env, taskId, wrappers };
}

/** Validates the options that need no env, and applies the defaults. */
export function checkEvaluateOptions(options: EvaluateOptions) {
  const settings = parseOptions('evaluate()', evaluateOptions, hoistVectorOptions(options));
  const { outputDir, policy, nVideos, nFilmstrips = getDefaultFilmstripCount(policy, nVideos) } = settings;
  if (settings.recording && settings.queue)
    throw new MjgymError(
      'UNSUPPORTED',
      "A queue's workers cannot record. Use shards, which each write their own datasets.",
    );
  return { ...settings, nVideos: outputDir ? nVideos : 0, nFilmstrips: outputDir ? nFilmstrips : 0 };
}

export type Settings = ReturnType<typeof checkEvaluateOptions>;

const sortUnique = (indices: readonly number[]) => [...new Set(indices)].sort((a, b) => a - b);

function selectTasks(tasks: RunRecord['tasks'], taskIds: readonly number[]): RunRecord['tasks'] {
  const ids = sortUnique(taskIds);
  const validIds = [...new Set(tasks.map((task) => task.task_id))];
  if (!ids.every((id) => validIds.includes(id)))
    throw createInvalidArgumentError('taskIds', `among ${validIds.join(', ')}`, taskIds);
  return tasks.filter((task) => ids.includes(task.task_id));
}

export function createRunRecord(source: EnvSource, options: Settings): RunRecord {
  const { policy, seed, maxEpisodeSteps = null, shard, taskId, wrappers } = options;
  const taskIds = taskId === undefined ? options.taskIds : [taskId];
  const { tasks: allTasks, ...envs } = source.record;
  const tasks = taskIds === undefined ? allTasks : selectTasks(allTasks, taskIds);
  const episodes = options.episodes && sortUnique(options.episodes);
  const count = episodes?.length ?? options.nEpisodes;
  return {
    version: VERSION,
    ...envs,
    ...(wrappers?.length && { env: { ...envs.env, wrapper_count: wrappers.length } }),
    policy: getPolicyIdentity(policy),
    seed,
    n_episodes: checkInteger(
      episodes ? 'The length of `episodes`' : 'nEpisodes',
      count,
      1,
      Math.floor(MAX_EPISODES / tasks.length),
    ),
    ...(episodes && { episodes }),
    max_episode_steps: maxEpisodeSteps,
    shard: shard === undefined ? null : parseShard(shard),
    tasks,
  };
}
