// Runs episodes on the scheduler while their frames are encoded and committed.
import { getCpuCount } from '../common/cpu-count.js';
import type { EpisodeWriter } from '../dataset/index.js';
import type { Descriptor } from '../env/index.js';
import type { EpisodeSpec } from '../rollout/batch.js';
import type { EpisodeId, EpisodeOutcome } from '../rollout/episode-result.js';
import type { EpisodeObserver, ObserverFactory } from '../rollout/observer.js';
import { runEpisodes, type SchedulerOptions } from '../rollout/scheduler.js';

/** Each env runs one encoder of about 100 MB per camera. */
const VIDEO_ENVS_PER_THREAD = 2;
const MAX_VIDEO_ENVS = 32;
const MAX_PENDING_SAVES = 256;

export interface EpisodeRecording {
  episode: EpisodeWriter;
  onStep: EpisodeObserver['onStep'];
  /** Saves or discards `episode`. */
  end(outcome: EpisodeOutcome): Promise<void>;
}

export interface RecordedRunOptions extends Omit<SchedulerOptions, 'observers'> {
  encodesVideo: boolean;
  beginEpisode(id: EpisodeId, descriptor: Descriptor): EpisodeRecording;
}

/** Resolves when every episode is saved or discarded. A failed save stops the run. */
export async function runRecordedEpisodes(
  episodes: readonly EpisodeSpec[],
  { encodesVideo, beginEpisode, ...options }: RecordedRunOptions,
): Promise<void> {
  const failure = new AbortController();
  const signal = AbortSignal.any([failure.signal, options.signal ?? failure.signal]);
  const pendingSaves = new Set<Promise<unknown>>();
  const createObserver: ObserverFactory = (id, descriptor) => {
    const { onStep, episode, end } = beginEpisode(id, descriptor);
    return {
      onStep,
      // On abort, later episodes are discarded too, so that a resumed run equals an uninterrupted one.
      discard: () => episode.discard(signal.aborted ? { reason: signal.reason } : undefined),
      needsFrame: () => true,
      finish: async (outcome) => {
        const pendingSave = end(outcome)
          .catch((error) => failure.abort(error))
          .finally(() => pendingSaves.delete(pendingSave));
        pendingSaves.add(pendingSave);
        // An encoded episode that waits for an earlier one uses little memory, so new episodes may start.
        await ((encodesVideo && pendingSaves.size <= MAX_PENDING_SAVES && episode.encoded) || pendingSave);
        return undefined;
      },
    };
  };
  const videoEnvCount = Math.min(VIDEO_ENVS_PER_THREAD * (options.threads ?? getCpuCount()), MAX_VIDEO_ENVS);
  const batchSize = options.batchSize || (encodesVideo ? videoEnvCount : 0);
  try {
    await runEpisodes(episodes, {
      ...options,
      batchSize,
      maxParallelTasks: 1,
      signal,
      observers: [createObserver],
    });
  } finally {
    await Promise.all(pendingSaves);
  }
  signal.throwIfAborted();
}
