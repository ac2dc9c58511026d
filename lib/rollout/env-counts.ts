// Default numbers of envs. None of them affects a result.
import { freemem } from 'node:os';
import { getCpuCount } from '../common/cpu-count.js';
import { checkInteger, INT_MAX } from '../common/errors.js';
import type { Policy } from '../policy/index.js';
import { getBatchLimits } from './infer-planner.js';

const ENVS_PER_THREAD = 4;
/** Two batches overlap simulation with inference. Two more start long episodes early, which shortens the tail. */
const BATCHES_IN_FLIGHT = 4;
/** An env server's default limit. */
const MAX_SERVED_ENVS = 32;
const MAX_LOCAL_ENVS = 4096;
const MIN_MEMORY_BUDGET = 4 * 2 ** 30;
const MEMORY_BUDGET_PER_THREAD = 256 * 2 ** 20;

export interface EnvCountOptions {
  policy: Policy;
  /** The envs in one vector env. 0 or absent selects the default. */
  batchSize?: number;
  /** The vector envs that run at once; for an `infer` policy, a factor on `batchSize`. */
  maxParallelTasks?: number;
  threads?: number;
  /** Whether each env feeds encoder processes, whose memory `getMemoryLimit` cannot observe. */
  hasEncoders?: boolean;
}

/** For `episodeCount` episodes: the envs in one vector env, and the vector envs that run at once. */
export function getEnvCounts(
  options: EnvCountOptions,
  episodeCount: number,
  isServed: boolean,
  mixesTasks: boolean,
) {
  const { policy, batchSize, maxParallelTasks, threads = getCpuCount() } = options;
  const maxEnvs = checkInteger("A policy's maxEnvs", policy.maxEnvs ?? INT_MAX, 1, INT_MAX);
  let defaultSize = Math.min(ENVS_PER_THREAD * threads, isServed ? MAX_SERVED_ENVS : MAX_LOCAL_ENVS);

  if (policy.infer && !isServed) {
    const { maxBatchSize, maxConcurrentCalls } = getBatchLimits(policy);
    if (!options.hasEncoders)
      defaultSize = Math.max(
        defaultSize,
        Math.min(BATCHES_IN_FLIGHT * maxBatchSize * maxConcurrentCalls, MAX_LOCAL_ENVS),
      );
    const size = batchSize ? batchSize * (maxParallelTasks ?? 1) : defaultSize;
    return { numEnvs: Math.min(size, episodeCount, maxEnvs), groupCount: 1 };
  }
  // Two actors alternate between inference and simulation, unless one batch holds all episodes of all tasks.
  const isSingleBatch = mixesTasks && episodeCount <= 2 * defaultSize;
  const overlaps = policy.actsInBackground && !isServed && (batchSize || !isSingleBatch);
  const groupCount = Math.min(maxParallelTasks ?? (overlaps ? 2 : 1), maxEnvs);
  const evenSize = isSingleBatch
    ? episodeCount
    : Math.ceil(episodeCount / Math.ceil(episodeCount / defaultSize));
  return {
    numEnvs: Math.min(batchSize || evenSize, episodeCount, Math.floor(maxEnvs / groupCount)),
    groupCount,
  };
}

/** The resident set size, in bytes, above which no further env is built for an `infer` policy. */
export function getMemoryLimit(threads = getCpuCount()): number {
  // Without a cgroup limit, some Node versions report 0.
  const availableBytes = process.availableMemory() || freemem();
  const budget = Math.max(MIN_MEMORY_BUDGET, MEMORY_BUDGET_PER_THREAD * threads);
  return process.memoryUsage.rss() + Math.min(budget, availableBytes / 2);
}
