// mjgym's extension of the format: three columns of meta/episodes with the parameters for replaying an episode.

import { z } from '#zod';
import { createInvalidArgumentError } from '../common/errors.js';
import { digestSecrets } from '../common/secrets.js';
import type { EpisodeRow } from './format.js';

const ORIGIN_VERSION = 1;

/** The parameters for replaying a recorded episode. */
export interface EpisodeOrigin {
  /** The `makeVec` config, including default values. */
  env: Record<string, unknown>;
  suite: string;
  taskId: number;
  /** Undefined for a remote env. */
  taskName?: string;
  /** The reset's episode index, which selects LIBERO's stored initial state. Not the index in the dataset. */
  episode: number;
  seed: number;
  success: boolean;
  /** The policy's `identity`. */
  policy?: Record<string, unknown>;
}

export const ORIGIN_COLUMNS = {
  'mjgym/seed': 'int64',
  'mjgym/success': 'bool',
  'mjgym/origin': 'string',
} as const;

const storedSchema = z.object({
  version: z.literal(ORIGIN_VERSION, 'written by a newer version of mjgym; upgrade to read it'),
  env: z.record(z.string(), z.unknown()),
  task_group: z.string(),
  task_id: z.int(),
  task_name: z.string().optional(),
  episode_ix: z.int(),
  policy: z.record(z.string(), z.unknown()).optional(),
});

export function serializeOrigin(origin: EpisodeOrigin | undefined): EpisodeRow {
  if (!origin) return {};
  const { env, suite, taskId, taskName, episode, seed, success, policy } = origin;
  const stored = {
    version: ORIGIN_VERSION,
    env: digestSecrets(env),
    task_group: suite,
    task_id: taskId,
    task_name: taskName,
    episode_ix: episode,
    policy: digestSecrets(policy),
  };
  if (!Number.isSafeInteger(seed) || !storedSchema.safeParse(stored).success)
    throw createInvalidArgumentError(
      'origin',
      'an object { env, suite, taskId, episode, seed, success }',
      origin,
    );
  return { 'mjgym/seed': seed, 'mjgym/success': Boolean(success), 'mjgym/origin': JSON.stringify(stored) };
}

export function parseOrigin(row: EpisodeRow): EpisodeOrigin | undefined {
  if (typeof row['mjgym/origin'] !== 'string') return undefined;
  const { env, task_group, task_id, task_name, episode_ix, policy } = storedSchema.parse(
    JSON.parse(row['mjgym/origin']),
  );
  const [seed, success] = [Number(row['mjgym/seed']), row['mjgym/success'] === true];
  return {
    env,
    suite: task_group,
    taskId: task_id,
    taskName: task_name,
    episode: episode_ix,
    seed,
    success,
    policy,
  };
}
