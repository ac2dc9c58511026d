import { z } from '#zod';
import { createCallbackSchema, createSignalSchema, parseOptions } from '../common/options.js';
import type { BenchmarkConfig, WithEnv } from '../env/index.js';
import { encoderSchema } from '../media/codec.js';
import { type BaselineName, resolvePolicy } from '../policy/baselines.js';
import type { Policy } from '../policy/index.js';

/** Disjoint from the default evaluation seeds, so that training and test episodes do not overlap. */
export const RECORDING_SEED = 1_000_000;

/** Human input as a policy for one env. It limits its own rate to real time. */
export interface Teleoperator extends Policy {
  /** Called after each `act`. `keep` saves the episode, `redo` restarts it, `stop` discards it and ends the recording. */
  verdict(): 'keep' | 'redo' | 'stop' | undefined;
  /** Receives status messages such as `Episode 3 of 50`. */
  tell?(status: string): void;
}

/** The progress of `recordDataset`. The counts exclude episodes that were already in the dataset. */
export interface RecordProgress {
  /** Episodes committed to disk. */
  saved: number;
  wanted: number;
  played: number;
  successes: number;
}

const isPolicy = (value: unknown) => typeof (value as Policy | null)?.start === 'function';

export const recordOptions = z
  .strictObject({
    /** A `makeVec` config, with or without `server`. */
    env: z.custom<BenchmarkConfig>(),
    taskId: z
      .union([z.int().min(0), z.literal('all')], 'must be a task id, or all')
      .optional()
      .describe('Within the first suite, or all for every task. Default: the first'),
    /** Exactly one of `policy` and `teleop` is required. */
    policy: z.custom<Policy | BaselineName>().transform(resolvePolicy).optional(),
    teleop: z.custom<Teleoperator>(isPolicy, 'must have start()').optional(),
    /** The dataset's directory. */
    root: z.string().min(1),
    /** Episodes to add, for each task. Default: 50. */
    nEpisodes: z.int().min(1).default(50),
    seed: z
      .int()
      .min(0)
      .default(RECORDING_SEED)
      .describe('Attempt e at a task gets seed + e, and a resumed run continues the count'),
    successesOnly: z.boolean().default(false),
    /** Per task. Default: 10 times `nEpisodes`. */
    maxAttempts: z.int().min(1).optional(),
    /** The maximum episode duration, in simulated seconds. */
    episodeSeconds: z.number().positive().optional(),
    /** Replaces each task's instruction, for the policy and in the dataset. */
    instruction: z.string().optional(),
    /** Must equal the env's fps. */
    fps: z.number().optional(),
    /** False stores PNG images. Default: true. */
    video: z.boolean().default(true),
    encoder: encoderSchema.optional(),
    /** Adds `next.reward`, `next.success` and `next.done`. */
    rewards: z.boolean().default(false),
    resume: z.boolean().default(false).describe('Appends to an existing dataset'),
    batchSize: z.int().min(0).default(0).describe('Envs that step together; 0 chooses from the thread count'),
    threads: z.int().min(1).optional().describe('Simulation threads. Default: all cores'),
    /** Stops at the next step and rejects. Saved episodes are kept. */
    signal: createSignalSchema().optional(),
    onProgress: createCallbackSchema<(progress: RecordProgress) => void>().optional(),
    /** Default: `console.warn`. */
    onNotice: createCallbackSchema<(message: string) => void>().default(() => console.warn),
  })
  .refine(({ policy, teleop }) => !policy !== !teleop, 'Exactly one of `policy` and `teleop` is required');

/** Options of `recordDataset`. */
export type RecordOptions<Type extends string = string> = WithEnv<z.input<typeof recordOptions>, Type>;
export type RecordSettings = z.output<typeof recordOptions>;

export function checkRecordOptions(options: RecordOptions): RecordSettings {
  return parseOptions('recordDataset()', recordOptions, options);
}
