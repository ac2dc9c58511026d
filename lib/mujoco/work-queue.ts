// Submits recorded work to the native thread pool and collects the results. native/addon/work.cc decodes it.
import { createInvalidArgumentError } from '../common/errors.js';
import type { Core } from './core.js';
import type { Engine } from './engine.js';

const HEADER_WORDS = 3;
const INSTRUCTION_WORDS = 4;

/** A `minCount` for `take`: 1 if blocking, and otherwise clamp(queued works, 1, 64), which limits wake-ups. */
export const ADAPTIVE_COUNT = 0;

const UNUSED_SECONDS = new Float64Array(2);

/** The members of `Work` that a queue uses. */
interface QueuedWork {
  error: Error | undefined;
  readonly data: object;
  readonly core: Core;
  readonly words: number[];
  readonly outputs: (ArrayBufferView | undefined)[];
  readonly count: number;
  clear(): void;
}

/** Native queues live as long as their addon, so closed ones are reused. */
const idleQueues = new Map<Engine, WorkQueue[]>();

function getIdleQueues(engine: Engine): WorkQueue[] {
  if (!idleQueues.has(engine)) idleQueues.set(engine, []);
  return idleQueues.get(engine) as WorkQueue[];
}

/** Works in flight. More can be added at any time, and each can be taken as soon as it finishes. */
export class WorkQueue {
  /** The ids of the works that the last `take` returned. */
  finishedIds = new Int32Array(16);
  /** The number of works added and not yet taken, and how many of those await `flush`. */
  pendingCount = 0;
  bufferedCount = 0;

  readonly #engine: Engine;
  readonly #id: number;
  readonly #works: (QueuedWork | undefined)[] = [];
  readonly #errors: Error[] = [];
  #words = new Int32Array(256);
  #wordCount = 0;
  /** Of the works that await `flush`. */
  #outputs: ArrayBufferView[] = [];
  /** By id: the outputs that native threads write to, which must not be collected. */
  readonly #retainedOutputs: (ArrayBufferView[] | undefined)[] = [];
  #threadSeconds: Float64Array = UNUSED_SECONDS;
  #isAwaited = false;
  #threadCount = 1;
  #isBlocking = true;

  /**
   * If `isBlocking`, this thread counts toward `threads` and runs works while it waits. Call `close`
   * afterwards. The works' durations are added to `threadSeconds`: [physics, rendering].
   */
  static open(
    engine: Engine,
    threads: number,
    isBlocking: boolean,
    threadSeconds: Float64Array = UNUSED_SECONDS,
  ): WorkQueue {
    const queue = getIdleQueues(engine).pop() ?? new WorkQueue(engine);
    queue.#threadCount = threads;
    queue.#isBlocking = isBlocking;
    queue.#threadSeconds = threadSeconds;
    return queue;
  }

  private constructor(engine: Engine) {
    this.#engine = engine;
    this.#id = engine.native.makeWorkQueue();
  }

  /**
   * Moves the work's instructions into the queue and marks its simulation busy. `id` is small and not in
   * flight.
   */
  add(work: QueuedWork, id: number): void {
    const { core, count, words: instructions, outputs } = work;
    if (core.engine !== this.#engine)
      throw createInvalidArgumentError('The works of one run', 'on one engine', core.engine.version);
    if (core.isBusy && this.#works.some((other) => other?.core === core))
      throw createInvalidArgumentError('Each Data', 'in a run only once', work.data);
    const handle = core.getHandle();

    let offset = this.#wordCount;
    this.#wordCount += HEADER_WORDS + INSTRUCTION_WORDS * count;
    if (this.#wordCount > this.#words.length) this.#words = growArray(this.#words, this.#wordCount);
    const words = this.#words;
    words[offset++] = id;
    words[offset++] = handle;
    words[offset++] = count;
    for (let index = 0; index < count; index++) {
      const output = outputs[index];
      words[offset++] = instructions[3 * index];
      words[offset++] = instructions[3 * index + 1];
      words[offset++] = instructions[3 * index + 2];
      words[offset++] = output === undefined ? -1 : this.#outputs.push(output) - 1;
    }
    work.clear();

    while (this.#works.length < id) this.#works.push(undefined);
    this.#works[id] = work;
    if (this.#outputs.length > 0) this.#retainedOutputs[id] = this.#outputs;
    core.isBusy = true;
    (core.model as Core).readerCount++;
    this.bufferedCount++;
    if (++this.pendingCount > this.finishedIds.length)
      this.finishedIds = growArray(this.finishedIds, this.pendingCount);
  }

  /** Submits the added works to the thread pool. */
  flush(): void {
    if (this.bufferedCount === 0) return;
    this.#engine.native.addWork(this.#id, this.#words, this.#wordCount, this.#outputs, this.#threadCount);
    this.#wordCount = this.bufferedCount = 0;
    if (this.#outputs.length > 0) this.#outputs = [];
  }

  /**
   * Takes at least `minCount` finished works, sets their `error`, and returns their number. A non-blocking
   * call returns 0 if too few have finished: then await `waitUntilReady`.
   */
  take(minCount: number, isBlocking = this.#isBlocking): number {
    this.flush();
    const errors = this.#errors;
    const { native } = this.#engine;
    const count = isBlocking
      ? native.takeWork(this.#id, this.finishedIds, errors, minCount || 1, 1, this.#threadSeconds)
      : native.takeWork(this.#id, this.finishedIds, errors, minCount, 0, this.#threadSeconds);
    const hasErrors = errors.length > 0;
    for (let offset = 0; offset < count; offset++)
      this.#release(this.finishedIds[offset]).error = hasErrors ? errors[offset] : undefined;
    if (hasErrors) errors.length = 0;
    return count;
  }

  waitUntilReady(): Promise<void> {
    this.#isAwaited = true;
    return this.#engine.waitForQueue(this.#id, this);
  }

  /** Makes each flushed work fail with ABORTED before its next substep. It must still be taken. */
  cancel(): void {
    this.#engine.native.cancelWork(this.#id);
  }

  /** Discards the works that were never flushed. */
  close(): void {
    // Works are still running only after an exception in the caller. The native queue is then not reused.
    const isClean = this.pendingCount === this.bufferedCount;
    if (!isClean) this.#engine.native.drain();
    for (let id = 0; this.pendingCount > 0; id++) if (this.#works[id]) this.#release(id);
    this.#wordCount = this.bufferedCount = 0;
    if (this.#outputs.length > 0) this.#outputs = [];
    // A wait that a later `take` made obsolete would keep the event loop alive.
    if (this.#isAwaited) this.#engine.onQueueReady(this.#id);
    this.#isAwaited = false;
    if (isClean) getIdleQueues(this.#engine).push(this);
  }

  #release(id: number): QueuedWork {
    const work = this.#works[id] as QueuedWork;
    this.#works[id] = undefined;
    if (id < this.#retainedOutputs.length) this.#retainedOutputs[id] = undefined;
    work.core.isBusy = false;
    (work.core.model as Core).readerCount--;
    this.pendingCount--;
    return work;
  }
}

function growArray(array: Int32Array, length: number): Int32Array<ArrayBuffer> {
  const grownArray = new Int32Array(2 * length);
  grownArray.set(array);
  return grownArray;
}
