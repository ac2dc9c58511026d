// Shared by the evaluator and its workers: the Redis connection and the job types.
import type { RedisClient } from 'bullmq';
import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { describeMissingLabel, needsLabel } from '../results/identity.js';
import {
  type EpisodeId,
  type EpisodeResult,
  getTaskKey,
  type RunRecord,
  type TaskRecord,
} from '../results/run-record.js';

export interface QueueAddress {
  /** `redis://[user:password@]host[:port][/db]`, or `rediss://` for TLS. */
  url: string;
  /** Separates evaluations that share a Redis server. Default: `eval`. */
  name?: string;
}

/** The settings that must be equal on the evaluator and on a worker. */
export type WorkerSettings = Pick<
  RunRecord,
  'version' | 'engine' | 'renderer' | 'renderer_device' | 'env' | 'env_identity' | 'policy'
>;

/** Data only: a worker loads just the modules that its command line names. */
export interface JobData {
  /** Identifies the evaluation that created the job. */
  run: string;
  settings: WorkerSettings;
  /** A contiguous range of the run's episodes, which may span tasks. */
  episodes: EpisodeId[];
  /** By task key, for the tasks of `episodes`. */
  stepLimits: Record<string, number | undefined>;
  maxEpisodeSteps: number | null;
  /** Whether results include their actions, from which the evaluator renders videos. */
  returnsActions: boolean;
  /** The keys of the episodes that get a filmstrip. */
  filmstripEpisodes: string[];
}

export interface JobResult {
  /**
   * The files of `getImagePaths` are sent with the results, in base64, so the machines need no shared disk.
   */
  results: (EpisodeResult & { media?: string[] })[];
  /** The findings of the worker's policy, over all its jobs so far. */
  findings: readonly string[];
}

const RECONNECT_MS = 250;

export function getStepLimits(
  tasks: readonly TaskRecord[],
  episodes: readonly EpisodeId[],
): JobData['stepLimits'] {
  const keys = new Set(episodes.map(getTaskKey));
  const jobTasks = tasks.filter((task) => keys.has(getTaskKey(task)));
  return Object.fromEntries(jobTasks.map((task) => [getTaskKey(task), task.max_episode_steps]));
}

export function getWorkerSettings(record: WorkerSettings): WorkerSettings {
  if (needsLabel(record))
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `The policy cannot be identified, so workers might run different ones. Give the evaluator and every worker the same ${describeMissingLabel()}.`,
    );
  const { version, engine, renderer, renderer_device, env, env_identity, policy } = record;
  return JSON.parse(
    JSON.stringify({ version, engine, renderer, renderer_device, env, env_identity, policy }),
  );
}

interface QueueConnection {
  bullmq: typeof import('bullmq');
  name: string;
  /** For BullMQ's constructors. */
  options: { connection: RedisClient; prefix: string };
  /** Also stops the reconnection attempts of the connections that BullMQ duplicated. */
  disconnect(): void;
}

/** @internal Rejects if Redis is unreachable now. After later outages it reconnects indefinitely. */
export async function connectQueue(
  { url, name = 'eval' }: QueueAddress,
  onNotice: (message: string) => void,
): Promise<QueueConnection> {
  // The URL may hold a password, so messages give only its host.
  const { protocol, host } = URL.canParse(url) ? new URL(url) : { protocol: '', host: '' };
  if (!/^rediss?:$/.test(protocol) || !host)
    throw new MjgymError('INVALID_ARGUMENT', 'The queue must be a URL like redis://127.0.0.1:6379.');
  if (!/^[\w.-]+$/.test(name))
    throw createInvalidArgumentError("The queue's name", 'letters, digits, _, . and -', name);

  const bullmq = await import('bullmq').catch((cause) => {
    throw new MjgymError('MISSING_PACKAGE', 'The queue needs optional packages: npm install bullmq ioredis', {
      cause,
    });
  });
  let retryMs: number | null = null;
  const pendingConnection = new bullmq.RedisConnection({ url, retryStrategy: () => retryMs }).on(
    'error',
    () => {},
  );
  const connection = await pendingConnection.client.catch(async (cause) => {
    await pendingConnection.close(true).catch(() => {}); // throws on BullMQ 6 if ioredis is not installed
    throw new MjgymError('QUEUE_UNREACHABLE', `Cannot use Redis at ${host}: ${cause.message}`, { cause });
  });
  retryMs = RECONNECT_MS;
  const reportNextOutage = () =>
    connection.once('reconnecting', () => {
      onNotice(`Lost the connection to Redis at ${host}; reconnecting.`);
      connection.once('ready', reportNextOutage);
    });
  reportNextOutage();
  const disconnectClients = () => {
    retryMs = null;
    connection.disconnect();
  };
  return { bullmq, name, options: { connection, prefix: 'mjgym' }, disconnect: disconnectClients };
}
