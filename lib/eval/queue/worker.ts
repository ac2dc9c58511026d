import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Job } from 'bullmq';
import { raceWithAbort } from '../../common/abort.js';
import { MjgymError } from '../../common/errors.js';
import { formatDifferences } from '../../common/json-diff.js';
import { VERSION } from '../../common/paths.js';
import { redactStrings, registerEnvironmentSecrets } from '../../common/secrets.js';
import type { BenchmarkConfig } from '../../env/index.js';
import { applyPolicyImageSize } from '../../policy/image-size.js';
import type { Policy } from '../../policy/index.js';
import { runEpisodes } from '../../rollout/scheduler.js';
import { createEnvSource } from '../env-source.js';
import { getImagePaths, resolveMedia } from '../media/paths.js';
import { createActionLog } from '../media/video-selection.js';
import { createImageObserver } from '../report/images.js';
import { computeEnvIdentity } from '../results/env-identity.js';
import { diffRunRecords, getPolicyIdentity } from '../results/identity.js';
import { type EpisodeId, type EpisodeResult, getEpisodeKey } from '../results/run-record.js';
import {
  connectQueue,
  getStepLimits,
  getWorkerSettings,
  type JobData,
  type JobResult,
  type QueueAddress,
} from './connection.js';

/** After this many stalls the job is assumed to crash its workers, and its episodes become errors. */
const MAX_STALLED_COUNT = 10;
const REQUEUE_TIMEOUT_MS = 2000;

export interface WorkerOptions {
  queue: QueueAddress;
  env: BenchmarkConfig;
  policy: Policy;
  batchSize: number;
  threads?: number;
  /** The worker exits after this long without a job. */
  idleTimeoutS: number;
  /** A job is reassigned if this worker does not renew its lock for this long. */
  stallTimeoutS: number;
  signal: AbortSignal;
  onNotice(message: string): void;
}

/** Runs jobs until the idle timeout. On abort or failure, it requeues the current job and rejects. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { policy, batchSize, threads, idleTimeoutS, stallTimeoutS, signal, onNotice } = options;
  registerEnvironmentSecrets();
  const env = applyPolicyImageSize(options.env, policy, onNotice);
  const source = await createEnvSource(env, threads);
  const localSettings = getWorkerSettings({
    version: VERSION,
    ...source.record,
    env_identity: await raceWithAbort(computeEnvIdentity(env, source.record.tasks, signal), signal),
    policy: getPolicyIdentity(policy),
  });
  const { bullmq, name, options: redis, disconnect } = await connectQueue(options.queue, onNotice);
  const outputDir = await mkdtemp(join(tmpdir(), 'mjgym-worker-'));

  const runJob = async (job: JobData): Promise<JobResult> => {
    const { settings, episodes, stepLimits, maxEpisodeSteps } = job;
    const settingDifferences = diffRunRecords(
      { env_identity: {}, ...settings, step_limits: stepLimits },
      { ...localSettings, step_limits: getStepLimits(source.record.tasks, episodes) },
    );
    if (settingDifferences.length > 0)
      throw new MjgymError(
        'SETTINGS_DIFFER',
        `This worker is refused. Differences (evaluator against worker):${formatDifferences(settingDifferences)}`,
      );
    const results: EpisodeResult[] = [];
    const hasFilmstrip = (episode: EpisodeId) => job.filmstripEpisodes.includes(getEpisodeKey(episode));
    await runEpisodes(episodes, {
      ...{ source, policy, batchSize, threads, maxEpisodeSteps, signal, onNotice },
      observers: [
        createImageObserver({ outputDir, hasFilmstrip, maxEpisodeSteps, onNotice }),
        ...(job.returnsActions ? [createActionLog] : []),
      ],
      onResult: (result) => results.push(resolveMedia(result, outputDir)),
    });
    onNotice(`Played ${episodes.length} episodes of ${Object.keys(stepLimits).join(', ')}.`);
    const readAndRemove = (path: string) => readFile(path, 'base64').finally(() => rm(path));
    const attachMedia = async (result: EpisodeResult) => ({
      ...result,
      media: await Promise.all(getImagePaths(result).map((path) => readAndRemove(join(outputDir, path)))),
    });
    return {
      results: await Promise.all(redactStrings(results, 'message').map(attachMedia)),
      findings: redactStrings(policy.findings?.() ?? []),
    };
  };

  const shutdown = new AbortController();
  const IDLE = Symbol('idle');
  const startIdleTimer = () => setTimeout(() => shutdown.abort(IDLE), 1000 * idleTimeoutS);
  let idleTimer = startIdleTimer();
  let runningJob: Promise<JobResult> | undefined;
  let pendingHandler: Promise<JobResult> | undefined;

  const handleJob = async (job: Job<JobData, JobResult>, token?: string) => {
    clearTimeout(idleTimer);
    try {
      runningJob = runJob(job.data);
      return await runningJob;
    } catch (error) {
      shutdown.abort(error);
      await worker.pause(true);
      await job.moveToWait(token);
      throw new bullmq.WaitingError();
    } finally {
      idleTimer = startIdleTimer().unref();
    }
  };
  const worker = new bullmq.Worker<JobData, JobResult>(
    name,
    (job, token) => (pendingHandler = handleJob(job, token)),
    {
      ...redis,
      lockDuration: 1000 * stallTimeoutS,
      stalledInterval: 1000 * stallTimeoutS,
      maxStalledCount: MAX_STALLED_COUNT,
      runRetryDelay: 1000,
    },
  ).on('error', () => {}); // outages go to `onNotice`, and the evaluator resends lost jobs

  try {
    await raceWithAbort(new Promise(() => {}), AbortSignal.any([signal, shutdown.signal]));
  } catch (reason) {
    if (reason !== IDLE) throw reason;
  } finally {
    await runningJob?.catch(() => {});
    await raceWithAbort(pendingHandler, AbortSignal.timeout(REQUEUE_TIMEOUT_MS)).catch(() => {});
    await worker.close(true); // a graceful close waits for Redis, even if it is down
    clearTimeout(idleTimer);
    disconnect();
    for (const finding of policy.findings?.() ?? []) onNotice(finding);
    await rm(outputDir, { recursive: true, force: true });
  }
}
