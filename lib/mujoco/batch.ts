import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../common/options.js';
import { getCore } from './core.js';
import { Data } from './data.js';
import type { Model } from './model.js';
import { type AsyncWorkOptions, resolveThreadCount, runWork, runWorkAsync, Work } from './work.js';

const MAX_BATCH_SIZE = 65_536;

const getBatchSchema = createLazySchema((z) =>
  z.strictObject({
    /** The number of simulations. */
    size: z.int().min(1).max(MAX_BATCH_SIZE),
    /** The default is one per core. Results do not depend on it. */
    threads: z.int().min(1).optional(),
  }),
);

export type BatchOptions = OptionsInput<typeof getBatchSchema>;

/** Some simulations of a batch failed. All others completed their work. */
export class BatchError extends MjgymError {
  constructor(
    /** By index in the batch. */
    readonly failures: ReadonlyMap<number, Error>,
  ) {
    const [[index, first]] = failures;
    const overflowSuffix = failures.size > 1 ? ` (and ${failures.size - 1} more)` : '';
    super('BATCH_FAILED', `Simulation ${index}${overflowSuffix} failed: ${first.message}`, { cause: first });
  }
}

/** Throws a BatchError if any of these works failed in its last run. */
export function throwFailures(works: readonly Work[]): void {
  if (!works.some((work) => work.error)) return;
  throw new BatchError(new Map(works.flatMap(({ error }, index) => (error ? [[index, error]] : []))));
}

/** Records one simulation's instructions. */
export type Recorder = (work: Work, index: number) => void;

/** Many simulations of one model on native threads. Each has its own clone of the model: `data[i].model`. */
export class Batch {
  readonly data: readonly Data[];
  readonly threads: number;
  readonly #works: Work[];

  constructor(model: Model, options: BatchOptions) {
    getCore(model, 'Model');
    const { size: length, threads } = parseOptions('Batch', getBatchSchema, options);
    this.threads = resolveThreadCount(threads);
    this.data = Object.freeze(Array.from({ length }, () => new Data(model.clone())));
    this.#works = this.data.map((data) => new Work(data));
  }

  get size(): number {
    return this.data.length;
  }

  /** Advances every simulation by `count` timesteps. */
  step(count = 1): void {
    this.run((work) => work.step(count));
  }

  /**
   * Like `step`, without blocking the event loop. Until it settles, accessing one of the simulations throws.
   */
  stepAsync(count = 1, options?: AsyncWorkOptions): Promise<void> {
    return this.runAsync((work) => work.step(count), options);
  }

  forward(): void {
    this.run((work) => work.call('forward'));
  }

  reset(): void {
    this.run((work) => work.call('resetData'));
  }

  /**
   * Runs the work that `record` adds for each simulation (steps, pipeline stages, frames) in one native call.
   */
  run(record: Recorder): void {
    runWork(this.#record(record), this.threads);
    throwFailures(this.#works);
  }

  async runAsync(record: Recorder, options?: AsyncWorkOptions): Promise<void> {
    await runWorkAsync(this.#record(record), this.threads, options);
    throwFailures(this.#works);
  }

  /** Frees every simulation now, after any running step. Optional. */
  dispose(): void {
    for (const data of this.data) {
      data.dispose();
      data.model.dispose();
    }
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #record(record: Recorder): Work[] {
    if (typeof record !== 'function') throw createInvalidArgumentError('record', 'a function', record);
    for (const work of this.#works) work.clear();
    this.#works.forEach((work, index) => void record(work, index));
    return this.#works;
  }
}
