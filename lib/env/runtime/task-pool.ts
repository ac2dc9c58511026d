// The loaded tasks of one env or vector env.
import { performance } from 'node:perf_hooks';
import { isDeepStrictEqual } from 'node:util';
import { formatValue, MjgymError } from '../../common/errors.js';
import { listFields } from '../contract/observation.js';
import type { LoadedTask } from '../contract/task.js';
import type { BenchmarkTask } from '../registry/benchmark.js';

interface PoolEntry {
  readonly loaded: LoadedTask;
  /** The number of slots that run the task. */
  referenceCount: number;
  wasUsed: boolean;
}

/** The properties that all tasks of a batch must share. */
function describeSpaces(loaded: LoadedTask): Record<string, unknown> {
  const { shape, low, high } = loaded.actionSpace;
  return {
    'action shape': shape,
    'action bounds': [Array.from(low), Array.from(high)],
    'observation shapes': listFields(loaded).map(({ key, space }) => `${key} [${space.shape}]`),
    'metric names': [...loaded.metricNames],
  };
}

/** Shares each loaded task among the slots that run it, and frees it once none does. */
export class TaskPool {
  /** The first task, which defines the spaces. */
  readonly reference: { readonly spec: BenchmarkTask; readonly loaded: LoadedTask };
  loadSeconds = 0;

  /** In order of loading. */
  readonly #entries = new Map<BenchmarkTask, PoolEntry>();
  readonly #pendingLoads = new Map<BenchmarkTask, Promise<void>>();
  readonly #maxUnusedCount: number;
  #isDisposed = false;

  /** `maxUnusedCount` limits the preloaded tasks that no slot has run yet. */
  constructor(spec: BenchmarkTask, maxUnusedCount: number) {
    const startTime = performance.now();
    const loaded = spec.load();
    this.loadSeconds = (performance.now() - startTime) / 1000;
    this.reference = { spec, loaded };
    this.#maxUnusedCount = maxUnusedCount;
    this.#entries.set(spec, { loaded, referenceCount: 0, wasUsed: false });
  }

  /** Loads a task, compiling off the main thread if it supports that. Undefined if it is already loaded. */
  loadAsync(spec: BenchmarkTask): Promise<void> | undefined {
    if (this.#entries.has(spec)) return undefined;
    const pendingLoad =
      this.#pendingLoads.get(spec) ??
      this.#preloadAndLoad(spec).finally(() => this.#pendingLoads.delete(spec));
    this.#pendingLoads.set(spec, pendingLoad);
    return pendingLoad;
  }

  /** Loads the task now if necessary. Pair it with `release`. */
  acquire(spec: BenchmarkTask): LoadedTask {
    const entry = this.#entries.get(spec) ?? this.#load(spec, performance.now());
    entry.referenceCount++;
    entry.wasUsed = true;
    return entry.loaded;
  }

  /** The task stays loaded until `trim`, so that another slot of the same call can reuse it. */
  release(spec: BenchmarkTask): void {
    (this.#entries.get(spec) as PoolEntry).referenceCount--;
  }

  /** Frees the released tasks, and the oldest preloaded ones beyond `maxUnusedCount`. */
  trim(): void {
    let unusedCount = 0;
    for (const [spec, { loaded, referenceCount, wasUsed }] of [...this.#entries].reverse()) {
      if (referenceCount > 0 || (!wasUsed && ++unusedCount <= this.#maxUnusedCount)) continue;
      this.#entries.delete(spec);
      loaded.dispose?.();
    }
  }

  dispose(): void {
    this.#isDisposed = true;
    for (const { loaded } of this.#entries.values()) loaded.dispose?.();
    this.#entries.clear();
  }

  async #preloadAndLoad(spec: BenchmarkTask): Promise<void> {
    const startTime = performance.now();
    using _preloaded = await spec.preload?.();
    if (this.#isDisposed) throw new MjgymError('CLOSED', 'This vector env is closed.');
    if (!this.#entries.has(spec)) this.#load(spec, startTime);
  }

  #load(spec: BenchmarkTask, startTime: number): PoolEntry {
    const loaded = spec.load();
    this.loadSeconds += (performance.now() - startTime) / 1000;
    try {
      const { reference } = this;
      checkSameSpaces(
        [reference.spec.name, spec.name],
        describeSpaces(reference.loaded),
        describeSpaces(loaded),
      );
    } catch (error) {
      loaded.dispose?.();
      throw error;
    }
    const entry = { loaded, referenceCount: 0, wasUsed: false };
    this.#entries.set(spec, entry);
    return entry;
  }
}

/** Throws SPACE_MISMATCH, naming both tasks and the first property that differs. */
export function checkSameSpaces(
  [firstName, secondName]: readonly string[],
  first: Record<string, unknown>,
  second: Record<string, unknown>,
): void {
  const property = Object.keys(first).find((key) => !isDeepStrictEqual(first[key], second[key]));
  if (property === undefined) return;
  throw new MjgymError(
    'SPACE_MISMATCH',
    `${firstName} and ${secondName} cannot share a vector env: they differ in ${property} (${formatValue(first[property])} vs. ${formatValue(second[property])}). Select one task with taskId, or make a vector env for each.`,
  );
}
