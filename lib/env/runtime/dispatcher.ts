import { performance } from 'node:perf_hooks';
import { setImmediate as waitForImmediate } from 'node:timers/promises';
import type { Work } from '../../mujoco/index.js';
import { ADAPTIVE_COUNT, WorkQueue } from '../../mujoco/work-queue.js';

/** The longest time for which the event loop is blocked. A background wait costs about 0.1 ms more. */
const MAX_BLOCKING_MS = 8;
/** Vector envs that alternate gain more from running concurrently. */
const MAX_ALTERNATING_BLOCKING_MS = 3;
/** The largest number of works that are buffered for one native call. */
const MAX_BUFFERED_WORKS = 32;

/** The largest number of works that a blocking wait collects at a time, while they are still in the CPU cache. */
const MAX_BLOCKING_BATCH = 16;

/** Predicts the duration of one kind of wait from the previous ones. */
export class WaitEstimate {
  /** Per unit of work. */
  milliseconds = Infinity;

  constructor(readonly maxBlockingMs = MAX_BLOCKING_MS) {}

  /** It decays by halves, so that one short wait does not let a long one block. */
  update(milliseconds: number): void {
    this.milliseconds =
      this.milliseconds === Infinity ? milliseconds : Math.max(milliseconds, this.milliseconds / 2);
  }
}

export interface WorkSource {
  /** Called after env `index`'s work has run, with any failure in its `error`. Returns the next work, if any. */
  advance(index: number): Work | undefined;
  /** The number of envs that must still finish before the current `wait` ends. */
  countMissing(): number;
}

// Shared by all dispatchers, since they share one event loop and one thread pool.
let lastYieldTime = 0;
let lastDispatcherId = 0;
let dispatcherCount = 0;
let backgroundWaitCount = 0;

/**
 * Runs the works of many envs on the thread pool. An env's next work is submitted as soon as its previous one
 * has finished, so task code runs on this thread concurrently with the other envs' physics and rendering.
 */
export class WorkDispatcher {
  /** Thread time in seconds: [physics, rendering]. */
  readonly threadSeconds = new Float64Array(2);

  readonly #id = ++dispatcherCount;
  readonly #threadCount: number;
  readonly #source: WorkSource;
  #queue: WorkQueue | undefined;
  #resolveWait: (() => void) | undefined;
  #isPollScheduled = false;
  /** Whether a blocking caller has yielded to the event loop and is about to resume. */
  #isYielding = false;

  constructor(threadCount: number, source: WorkSource) {
    this.#threadCount = threadCount;
    this.#source = source;
  }

  get pendingCount(): number {
    return this.#queue?.pendingCount ?? 0;
  }

  /** Adds a work, which may stay buffered until `flush`. */
  submit(index: number, work: Work | undefined): void {
    if (!work) return;
    this.#queue ??= WorkQueue.open(work.core.engine, this.#threadCount, true, this.threadSeconds);
    const queue = this.#queue;
    try {
      queue.add(work, index);
    } catch (error) {
      // For example, the user has disposed of this env's data.
      work.clear();
      work.error = error as Error;
      this.submit(index, this.#source.advance(index));
    }
    // The longer the native queue is, the more works can be buffered without idling a thread.
    const queuedPerThread = (queue.pendingCount - queue.bufferedCount) / this.#threadCount;
    if (this.#threadCount > 1 && queue.bufferedCount >= Math.min(queuedPerThread, MAX_BUFFERED_WORKS))
      queue.flush();
  }

  flush(): void {
    this.#queue?.flush();
  }

  /** Keeps the envs advancing from the event loop, if the caller does not `wait` first. */
  schedulePoll(): void {
    if (this.#isPollScheduled) return;
    this.#isPollScheduled = true;
    setImmediate(() => {
      this.#isPollScheduled = false;
      if (this.#isYielding) this.schedulePoll();
      else this.poll();
    });
  }

  /**
   * Waits until `countMissing` is 0, and returns a promise only if it must. If the wait is predicted to be
   * short and `mayBlock` is set, this thread runs works too. `units` scales the estimate.
   */
  wait(estimate: WaitEstimate, units: number, mayBlock = true): Promise<void> | undefined {
    const startTime = performance.now();
    const isAlternating = lastDispatcherId !== this.#id;
    lastDispatcherId = this.#id;
    const limit = Math.min(estimate.maxBlockingMs, isAlternating ? MAX_ALTERNATING_BLOCKING_MS : Infinity);
    if (mayBlock && backgroundWaitCount === 0 && estimate.milliseconds * units <= limit) {
      for (
        let missingCount = this.#source.countMissing();
        missingCount > 0 && this.pendingCount > 0;
        missingCount = this.#source.countMissing()
      ) {
        // Task code runs faster in batches, and the other half of the queue keeps the threads busy meanwhile.
        const halfQueuedCount = (this.pendingCount - this.#threadCount) >> 1;
        this.#advanceFinished(Math.max(1, Math.min(missingCount, halfQueuedCount, MAX_BLOCKING_BATCH)), true);
        if (performance.now() - startTime > MAX_BLOCKING_MS) break;
      }
    }
    if (this.#source.countMissing() > 0) return this.#waitInBackground(estimate, units, startTime);
    this.#flushOrClose();
    const endTime = performance.now();
    estimate.update((endTime - startTime) / units);
    return endTime - lastYieldTime > MAX_BLOCKING_MS ? this.#yieldToEventLoop() : undefined;
  }

  /** Advances the envs whose works have finished, without blocking, and arranges to be called again. */
  readonly poll = (): void => {
    const deadline = performance.now() + MAX_BLOCKING_MS;
    for (let queue = this.#queue; queue && queue.pendingCount > 0; queue = this.#queue) {
      const missingCount = this.#resolveWait ? this.#source.countMissing() : Infinity;
      if (missingCount <= 0 || performance.now() > deadline) break;
      // Waiting for more than half of the queued works could leave threads idle.
      const isShortWait = missingCount <= (queue.pendingCount - this.#threadCount) / 2;
      if (this.#advanceFinished(isShortWait ? missingCount : ADAPTIVE_COUNT, false) > 0) continue;
      queue.waitUntilReady().then(this.poll);
      return;
    }
    this.#flushOrClose();
    if (this.#resolveWait && this.#source.countMissing() <= 0) this.#endWait();
  };

  /** Ends the current `wait`, and makes the works in flight fail before their next substep. */
  cancel(): void {
    this.#queue?.flush();
    this.#queue?.cancel();
    this.#endWait();
  }

  #endWait(): void {
    this.#resolveWait?.();
    this.#resolveWait = undefined;
  }

  async #waitInBackground(estimate: WaitEstimate, units: number, startTime: number): Promise<void> {
    backgroundWaitCount++;
    try {
      await new Promise<void>((resolve) => {
        this.#resolveWait = resolve;
        this.poll();
      });
    } finally {
      backgroundWaitCount--;
    }
    const endTime = performance.now();
    estimate.update((endTime - startTime) / units);
    if (endTime - lastYieldTime > MAX_BLOCKING_MS) await this.#yieldToEventLoop();
  }

  async #yieldToEventLoop(): Promise<void> {
    this.#isYielding = true;
    await waitForImmediate();
    this.#isYielding = false;
    lastYieldTime = performance.now();
  }

  #advanceFinished(minCount: number, isBlocking: boolean): number {
    const queue = this.#queue as WorkQueue;
    const count = queue.take(minCount, isBlocking);
    for (let i = 0; i < count; i++) {
      const index = queue.finishedIds[i];
      this.submit(index, this.#source.advance(index));
    }
    return count;
  }

  #flushOrClose(): void {
    if (this.pendingCount > 0) {
      this.flush();
      this.schedulePoll();
    } else {
      this.#queue?.close();
      this.#queue = undefined;
    }
  }
}
