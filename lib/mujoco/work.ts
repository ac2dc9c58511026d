// Engine work is recorded per simulation, then run for many simulations at once.
import { getCpuCount } from '../common/cpu-count.js';
import { checkInteger, createInvalidArgumentError } from '../common/errors.js';
import { createLazySchema, createSignalSchema, type OptionsInput, parseOptions } from '../common/options.js';
import { type Core, getCore } from './core.js';
import { type Data, MAX_STEPS } from './data.js';
import type { PipelineStage } from './generated/fields.js';
import { WorkQueue } from './work-queue.js';

const MAX_THREADS = 1024;

const getAsyncSchema = createLazySchema((z) =>
  z.strictObject({
    /** Stops each simulation before its next timestep, and then rejects with the signal's reason. */
    signal: createSignalSchema().optional(),
  }),
);

/** Options for work that runs in the background. */
export type AsyncWorkOptions = OptionsInput<typeof getAsyncSchema>;

/** Checks a `threads` option. The default is one thread per usable CPU. */
export function resolveThreadCount(threads?: number): number {
  return threads === undefined
    ? Math.min(getCpuCount(), MAX_THREADS)
    : checkInteger('threads', threads, 1, MAX_THREADS);
}

// The values of the native Instruction::Kind.
const STEP = 0;
const PIPELINE_STAGE = 1;
const OPERATION = 2;

/** The instructions that one simulation runs next, in order. Each run clears them, so a Work can be reused. */
export class Work {
  /** The error that ended the last run, if any. */
  error: Error | undefined = undefined;
  /** @internal */ readonly core: Core;
  /** @internal Per instruction: kind, argument, operation handle. */ readonly words: number[] = [];
  /** @internal */ readonly outputs: (ArrayBufferView | undefined)[] = [];
  /** @internal */ count = 0;

  constructor(readonly data: Data) {
    this.core = getCore(data, 'Data');
  }

  step(count = 1): this {
    return this.add(STEP, checkInteger('count', count, 0, MAX_STEPS), 0, undefined);
  }

  /** Adds `mj_<stage>(model, data)`, such as `'forward'`. */
  call(stage: PipelineStage): this {
    return this.add(PIPELINE_STAGE, this.core.engine.getStageIndex(stage), 0, undefined);
  }

  /** @internal Adds a native Operation of this simulation's engine, by its handle. */
  addOperation(handle: number, argument: number, output?: ArrayBufferView): this {
    return this.add(OPERATION, argument, handle, output);
  }

  /** Discards the recorded instructions. */
  clear(): void {
    for (let index = 0; index < this.count; index++) this.outputs[index] = undefined;
    this.count = 0;
  }

  /** Runs this work synchronously, and throws if it fails. Only rendering uses more than one thread. */
  run(threads?: number): void {
    runWork([this], threads);
    if (this.error) throw this.error;
  }

  private add(kind: number, argument: number, operation: number, output: ArrayBufferView | undefined): this {
    const offset = 3 * this.count;
    this.words[offset] = kind;
    this.words[offset + 1] = argument;
    this.words[offset + 2] = operation;
    this.outputs[this.count++] = output;
    return this;
  }
}

/** A queue with all `works` added, or undefined if there are none. If one is rejected, none runs. */
function enqueueWorks(
  works: readonly Work[],
  threads: number | undefined,
  isBlocking: boolean,
): WorkQueue | undefined {
  if (!Array.isArray(works)) throw createInvalidArgumentError('works', 'an array of Work', works);
  for (const work of works)
    if (!(work instanceof Work)) throw createInvalidArgumentError('Each work', 'a Work', work);
  const count = resolveThreadCount(threads);
  if (works.length === 0) return undefined;
  const queue = WorkQueue.open(works[0].core.engine, count, isBlocking);
  try {
    for (let id = 0; id < works.length; id++) queue.add(works[id], id);
    return queue;
  } catch (error) {
    queue.close();
    for (const work of works) work.clear();
    throw error;
  }
}

/** Runs the works in parallel and returns when all are done. A failure is stored in that work's `error`. */
export function runWork(works: readonly Work[], threads?: number): void {
  const queue = enqueueWorks(works, threads, true);
  try {
    queue?.take(queue.pendingCount);
  } finally {
    queue?.close();
  }
}

/**
 * Like `runWork`, without blocking the event loop. Until it settles, accessing one of these simulations
 * throws.
 */
export async function runWorkAsync(
  works: readonly Work[],
  threads?: number,
  options?: AsyncWorkOptions,
): Promise<void> {
  const signal =
    options === undefined ? undefined : parseOptions('runWorkAsync()', getAsyncSchema, options).signal;
  const queue = enqueueWorks(works, threads, false);
  const cancelQueue = () => queue?.cancel();
  signal?.addEventListener('abort', cancelQueue);
  try {
    signal?.throwIfAborted();
    while (queue?.take(queue.pendingCount) === 0) await queue.waitUntilReady();
    signal?.throwIfAborted();
  } finally {
    signal?.removeEventListener('abort', cancelQueue);
    queue?.close();
  }
}
