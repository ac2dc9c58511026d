// The options of envs and of their methods.
import { createLazySchema, type OptionsInput } from '../../common/options.js';
import type { Wrapper } from '../wrappers/wrapper.js';

export const MAX_ENVS = 16_384;

export const getEnvSchema = createLazySchema((z) =>
  z.strictObject({
    /** Default: every core. Results do not depend on it. */
    threads: z.int().min(1).optional(),
    /** Innermost first. */
    wrappers: z
      .custom<readonly Wrapper[]>(
        (value) => Array.isArray(value) && value.every((wrapper) => typeof wrapper?.attach === 'function'),
        'must be a list such as [frameStack(4)]',
      )
      .default([]),
  }),
);
export type EnvOptions = OptionsInput<typeof getEnvSchema>;

export const getVectorSchema = createLazySchema((z) =>
  getEnvSchema().extend({
    /** Default: 1. */
    numEnvs: z.int().min(1).max(MAX_ENVS).default(1),
    /** By default a finished env freezes until the next reset. */
    autoreset: z.enum(['disabled', 'next-step', 'same-step']).default('disabled'),
    /** Reuses the previous result's arrays, which avoids allocation. */
    reuseBuffers: z.boolean().default(false),
  }),
);
export type VectorOptions = OptionsInput<typeof getVectorSchema>;
export type AutoresetMode = NonNullable<VectorOptions['autoreset']>;

export const getResetSchema = createLazySchema((z) =>
  z.strictObject({
    /** If omitted, the env's generator is not reseeded. */
    seed: z.int().min(0).nullish(),
    /** Selects the start state where a benchmark stores them. Default: the number of earlier resets. */
    episode: z.int().min(0).optional(),
  }),
);
export type ResetOptions = OptionsInput<typeof getResetSchema>;

export const getVectorResetSchema = createLazySchema((z) =>
  z.strictObject({
    /** Env i gets `seed + i`, or entry i of a list. Null, or no seed, continues that env's generator. */
    seed: z
      .union([
        z.int().min(0),
        z.preprocess(convertTypedArray<number | null>, z.array(z.int().min(0).nullable())),
      ])
      .nullish(),
    /** Episode indices. Default: env i of B runs episode i + k × B at its k-th reset. */
    episodes: z.preprocess(convertTypedArray<number>, z.array(z.int().min(0))).nullish(),
  }),
);
export type VectorResetOptions = OptionsInput<typeof getVectorResetSchema>;

function convertTypedArray<Element>(values: ArrayLike<Element>): ArrayLike<Element> {
  return ArrayBuffer.isView(values) ? Array.from(values) : values;
}

export const getTaskRefSchema = createLazySchema((z) =>
  z.strictObject({
    /** Default: the env's current suite. */
    suite: z.string().optional(),
    /** Default: the env's current task, or the first task of another suite. */
    taskId: z.int().min(0).optional(),
  }),
);
export type TaskRef = OptionsInput<typeof getTaskRefSchema>;

export const getSlotResetSchema = createLazySchema((z) =>
  getResetSchema().extend({
    ...getTaskRefSchema().shape,
    index: z.int().min(0),
    /** Flat [time, qpos, qvel]. It replaces the state that the task's reset produces. */
    state: z.preprocess(convertTypedArray<number>, z.array(z.number())).optional(),
  }),
);
export type SlotReset = OptionsInput<typeof getSlotResetSchema>;

/** The envs whose images are rendered: all, none, or those whose entry is truthy. */
export type FrameChoice = boolean | ArrayLike<number | boolean>;

export const getFrameSchema = createLazySchema((z) =>
  z.strictObject({
    /** Default: true. Images that are not selected are zeros, and `false` omits their keys. */
    frames: z.custom<FrameChoice>().default(true),
  }),
);
export type FrameOptions = OptionsInput<typeof getFrameSchema>;

export const getChunkSchema = createLazySchema((z) =>
  getFrameSchema().extend({
    /** Steps of the chunk, counted from 0, whose observations are returned in `stepObs`. */
    observeSteps: z.array(z.int().min(0)).optional(),
  }),
);
export type ChunkOptions = OptionsInput<typeof getChunkSchema>;

export const getRecvSchema = createLazySchema((z) =>
  z.strictObject({
    /** Default: 1. It is clamped to the number of envs in flight. */
    minCount: z.int().min(1).default(1),
    /** Default: all that have finished. The earliest are returned first. */
    maxCount: z.int().min(1).optional(),
    /** Default: true, which lets the main thread run physics during a short wait, as `step` does. */
    mayBlock: z.boolean().default(true),
  }),
);
export type RecvOptions = OptionsInput<typeof getRecvSchema>;
