// The evaluator's side of the queue. The journal is authoritative: Redis may lose or duplicate jobs.
import { createHash } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Job } from 'bullmq';
import writeFileAtomic from 'write-file-atomic';
import { raceWithAbort } from '../../common/abort.js';
import { MjgymError } from '../../common/errors.js';
import { DEFAULT_MAX_BATCH_SIZE, type Policy } from '../../policy/policy.js';
import { getImagePaths } from '../media/paths.js';
import {
  type EpisodeId,
  type EpisodeResult,
  getEpisodeKey,
  isAmongFirst,
  type RunRecord,
} from '../results/run-record.js';
import {
  connectQueue,
  getStepLimits,
  getWorkerSettings,
  type JobData,
  type JobResult,
  type QueueAddress,
} from './connection.js';

const MIN_JOB_SIZE = 8;
/**
 * Jobs exceed `MIN_JOB_SIZE` only if at least this many result, so that a short run still uses several
 * workers.
 */
const MIN_JOB_COUNT = 16;
const POLL_MS = 50;
const JOBS_PER_POLL = 32;
/** The time for which a dead evaluator's lease blocks other evaluations from its queue. */
const LEASE_MS = 10_000;

export interface DispatchOptions {
  record: RunRecord;
  policy: Policy;
  /** Episodes per job; 0 selects a default. */
  batchSize: number;
  nVideos?: number;
  nFilmstrips: number;
  outputDir: string;
  resume: boolean;
  signal?: AbortSignal;
  onResult(result: EpisodeResult): void;
  onNotice(message: string): void;
}

/** A job limits a worker's batch size, so a policy on an accelerator needs large jobs. */
export function chooseJobSize(policy: Policy, episodeCount: number): number {
  const maxSize = policy.actsInBackground ? (policy.maxBatchSize ?? DEFAULT_MAX_BATCH_SIZE) : 0;
  return Math.max(MIN_JOB_SIZE, Math.min(maxSize, Math.ceil(episodeCount / MIN_JOB_COUNT)));
}

function createJobs(
  pending: readonly EpisodeId[],
  run: string,
  { record, policy, batchSize, nVideos, nFilmstrips }: DispatchOptions,
): { name: string; data: JobData }[] {
  const size = batchSize || chooseJobSize(policy, pending.length);
  const settings = getWorkerSettings(record);
  const shared = { run, maxEpisodeSteps: record.max_episode_steps, returnsActions: nVideos !== 0 };
  return Array.from({ length: Math.ceil(pending.length / size) }, (_, index) => {
    const episodes = pending.slice(index * size, (index + 1) * size);
    const stepLimits = getStepLimits(record.tasks, episodes);
    // Only this job's hashes, since Redis stores a copy of the settings for each job.
    const digests = Object.entries(settings.env_identity?.tasks ?? {}).filter(([key]) => key in stepLimits);
    const env_identity = { ...settings.env_identity, tasks: Object.fromEntries(digests) };
    const filmstripEpisodes = episodes.filter(isAmongFirst(nFilmstrips, record)).map(getEpisodeKey);
    return {
      name: getEpisodeKey(episodes[0]),
      data: { ...shared, settings: { ...settings, env_identity }, stepLimits, episodes, filmstripEpisodes },
    };
  });
}

function getJobResults(job: Job<JobData, JobResult>): JobResult['results'] {
  const error = { cause: 'worker', message: job.failedReason } as const;
  return job.returnvalue?.results ?? job.data.episodes.map((episode) => ({ ...episode, steps: 0, error }));
}

/** Runs `episodes` on workers and calls `onResult` exactly once for each. Resolves to the latest findings. */
export async function dispatchEpisodes(
  address: QueueAddress,
  episodes: readonly EpisodeId[],
  options: DispatchOptions,
): Promise<readonly string[]> {
  const { record, outputDir, resume, signal, onResult, onNotice } = options;
  getWorkerSettings(record); // throws before connecting if the policy needs a label
  const { bullmq, name, options: redis, disconnect } = await connectQueue(address, onNotice);
  const queue = new bullmq.Queue<JobData, JobResult>(name, redis).on('error', () => {}); // outages go to `onNotice`
  const run = createHash('sha256')
    .update(JSON.stringify([record, hostname(), resolve(outputDir)]))
    .digest('hex');
  const leaseKey = `${redis.prefix}:${name}:evaluator`;
  const pending = new Map(episodes.map((episode) => [getEpisodeKey(episode), episode]));
  let findings: readonly string[] = [];

  const collectJob = async (job: Job<JobData, JobResult>) => {
    for (const { media = [], ...result } of job.data.run === run ? getJobResults(job) : []) {
      if (!pending.delete(getEpisodeKey(result))) continue;
      for (const [index, path] of outputDir ? getImagePaths(result).entries() : []) {
        await mkdir(dirname(join(outputDir, path)), { recursive: true });
        await writeFileAtomic(join(outputDir, path), Buffer.from(media[index], 'base64'));
      }
      signal?.throwIfAborted();
      onResult(result);
    }
    if (job.data.run === run && job.returnvalue?.findings.length) findings = job.returnvalue.findings;
    await job.remove();
  };

  const pollUntilComplete = async () => {
    if (((await redis.connection.get(leaseKey)) ?? run) !== run)
      throw new MjgymError(
        'BUSY',
        `Another evaluation is using the queue '${name}'. Choose another --queue_name.`,
      );
    // On resume, keep the jobs that workers completed while the evaluator was down.
    const [existingJob] = await queue.getJobs(undefined, 0, 0);
    if (!resume || existingJob?.data.run !== run) await queue.obliterate({ force: true });

    while (pending.size > 0) {
      await redis.connection.set(leaseKey, run, { PX: LEASE_MS });
      const finishedJobs = (await queue.getJobs(['completed', 'failed'], 0, JOBS_PER_POLL - 1, true)).filter(
        Boolean,
      );
      for (const job of finishedJobs) await collectJob(job);
      if (finishedJobs.length > 0) continue;
      // Empty at the start, and whenever Redis has lost jobs.
      if ((await queue.getJobCountByTypes()) === 0)
        await queue.addBulk(createJobs([...pending.values()], run, options));
      await setTimeout(POLL_MS, undefined, { signal });
    }
    await queue.obliterate({ force: true });
    await redis.connection.del(leaseKey);
  };

  try {
    await raceWithAbort(pollUntilComplete(), signal); // a Redis command blocks while Redis is down
    return findings;
  } finally {
    disconnect();
  }
}
