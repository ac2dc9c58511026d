import type { MjgymError } from '../common/errors.js';
import type { Policy } from '../policy/index.js';
import { type Episode, EpisodeFailure } from './episode.js';
import { awaitPolicy, type WatchdogOptions } from './policy-watchdog.js';

/** Totals over all calls of `infer` or `act`. */
export interface PolicyStatistics {
  policySeconds: number;
  callCount: number;
  requestCount: number;
}

export interface PlannerOptions extends WatchdogOptions {
  policy: Policy;
  statistics?: PolicyStatistics;
}

interface Request {
  episode: Episode;
  resolve(): void;
  reject(error: unknown): void;
}

/** Collects the episodes whose action queue is empty, and refills them with batched policy calls. */
export abstract class Planner {
  protected readonly episodes = new Set<Episode>();
  /** In arrival order. */
  protected readonly requests: Request[] = [];
  protected pendingCallCount = 0;
  #isScheduled = false;

  constructor(protected readonly options: PlannerOptions) {}

  /** Whether new episodes are accepted; otherwise they wait for the next planner. */
  abstract readonly acceptsEpisodes: boolean;
  /** Starts the policy calls whose batches are ready. */
  protected abstract dispatch(): void;
  abstract close(): void;

  get isIdle(): boolean {
    return this.pendingCallCount === 0;
  }

  add(episode: Episode): void {
    this.episodes.add(episode);
  }

  remove(episode: Episode): void {
    this.episodes.delete(episode);
    this.schedule();
  }

  /** Resolves when `episode.actions` is refilled. */
  plan(episode: Episode): Promise<void> {
    this.schedule();
    return new Promise((resolve, reject) => this.requests.push({ episode, resolve, reject }));
  }

  /** A tick runs after all microtasks, so `dispatch` sees every episode that was resumed with this one. */
  protected schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    process.nextTick(() => {
      this.#isScheduled = false;
      this.dispatch();
    });
  }

  /** Resolves the first `count` requests with the chunks from `getChunks`. Resolves to its duration in ms. */
  protected async call(
    count: number,
    getChunks: (episodes: Episode[]) => Promise<Float32Array[]>,
  ): Promise<number> {
    const { signal, statistics } = this.options;
    const requests = this.requests.splice(0, count);
    const startTime = performance.now();
    this.pendingCallCount++;
    try {
      signal?.throwIfAborted();
      const chunks = await getChunks(requests.map(({ episode }) => episode));
      for (const [row, { episode, resolve }] of requests.entries()) {
        episode.actions = chunks[row];
        resolve();
      }
    } catch (error) {
      // After these errors, every remaining episode would fail too.
      const isFatal =
        signal?.aborted || ['POLICY_LOST', 'POLICY_STALLED'].includes((error as MjgymError)?.code);
      const failure = isFatal ? error : new EpisodeFailure('policy', error, true);
      for (const { reject } of requests) reject(failure);
    }
    this.pendingCallCount--;
    this.schedule();
    const durationMs = performance.now() - startTime;
    if (statistics) {
      statistics.policySeconds += durationMs / 1000;
      statistics.callCount++;
      statistics.requestCount += requests.length;
    }
    return durationMs;
  }

  protected awaitPolicy<T>(method: string, result: T | Promise<T>): T | Promise<T> {
    return awaitPolicy(method, result, this.options);
  }
}
