import type { EpisodeOutcome } from './episode-result.js';
import type { EpisodeObserver } from './observer.js';

/** Reports each episode once its observers have finished, while other episodes keep running. */
export class Reporter {
  readonly #pending = new Set<Promise<void>>();
  #isClosed = false;

  constructor(
    readonly onResult: (result: EpisodeOutcome) => void,
    readonly onError: (error: unknown) => void,
  ) {}

  add(outcome: EpisodeOutcome, observers: readonly EpisodeObserver[] = []): void {
    const report = Promise.allSettled(observers.map(async (observer) => observer.finish?.(outcome)))
      .then((results) => {
        for (const result of results) {
          if (result.status === 'rejected') throw result.reason;
          Object.assign(outcome, result.value);
        }
        if (!this.#isClosed) this.onResult(outcome);
      })
      .catch(this.onError)
      .finally(() => this.#pending.delete(report));
    this.#pending.add(report);
  }

  /** If more than `maxPendingCount` reports are pending, resolves when one completes. */
  getBackpressure(maxPendingCount: number): Promise<void> | undefined {
    return this.#pending.size > maxPendingCount ? Promise.race(this.#pending) : undefined;
  }

  async flush(): Promise<void> {
    await Promise.all(this.#pending);
  }

  /** Drops the reports that are still pending. */
  close(): void {
    this.#isClosed = true;
  }
}
