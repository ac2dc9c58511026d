import { createInvalidArgumentError, createUnknownNameError, MjgymError } from '../../common/errors.js';
import { type Field, listFields } from '../contract/observation.js';
import type { TaskRef } from '../contract/options.js';
import type { LoadedTask } from '../contract/task.js';
import type { BenchmarkTask } from '../registry/benchmark.js';
import { type Wrapper, WrapperStack } from '../wrappers/wrapper.js';
import { checkStateLength, Slot } from './slot.js';
import { TaskPool } from './task-pool.js';

/** The size limit for one batch of one observation. Node 20's maximum typed array length is twice this. */
const MAX_BATCH_BYTES = 2 ** 31;
const MIN_PRELOADED_TASKS = 4;

/** The state that `Env` and `LocalVectorEnv` have in common: loaded tasks, slots and wrappers. */
export class EnvGroup {
  readonly pool: TaskPool;
  /** The first task. Only its spaces, cameras and metric names stay valid once no slot runs it. */
  readonly loaded: LoadedTask;
  /** The observations before any wrapper: the cameras, then the states. */
  readonly fields: readonly Field[];
  /** The camera indices of the image fields. */
  readonly observedCameras: readonly number[];
  readonly wrappers: WrapperStack;
  readonly slots: readonly Slot[];
  #hasExpert: boolean | undefined;

  /** Slot i starts with task i modulo the task count. Only the first task is loaded. */
  constructor(
    readonly specs: readonly BenchmarkTask[],
    size: number,
    wrappers?: readonly Wrapper[],
  ) {
    this.pool = new TaskPool(specs[0], Math.max(size, MIN_PRELOADED_TASKS));
    this.loaded = this.pool.reference.loaded;
    try {
      this.fields = listFields(this.loaded);
      checkBatchBytes(this.fields, size);
      this.wrappers = new WrapperStack(wrappers, size, this.fields, Infinity);
    } catch (error) {
      this.pool.dispose();
      throw error;
    }
    this.observedCameras = this.fields.flatMap((field) => field.camera ?? []);
    // One [B, size] array for each key keeps the slots' states contiguous.
    const batches = Object.entries(this.loaded.states).map(
      ([name, space]) => [name, space.size, new Float64Array(size * space.size)] as const,
    );
    this.slots = Array.from({ length: size }, (_, index) => {
      const rows = batches.map(([name, length, batch]) => [
        name,
        batch.subarray(index * length, (index + 1) * length),
      ]);
      const spec = specs[index % specs.length];
      return new Slot(spec, this.pool, this.fields, Object.fromEntries(rows), this.wrappers.stepLimit);
    });
  }

  /** Whether the task of the first env has a scripted expert. */
  get hasExpert(): boolean {
    this.#hasExpert ??= this.slots[0].instance.task.expert !== undefined;
    return this.#hasExpert;
  }

  getStepLimit(spec: BenchmarkTask): number {
    return Math.min(spec.maxEpisodeSteps, this.wrappers.stepLimit);
  }

  /** The task that `suite` and `taskId` select. Both default to those of `current`. */
  findTask({ suite, taskId }: TaskRef, current: BenchmarkTask): BenchmarkTask {
    const isCurrentSuite = suite === undefined || suite === current.suite;
    if (isCurrentSuite && (taskId === undefined || taskId === current.id)) return current;
    const matchingTask = current.benchmark.find(suite ?? current.suite, taskId);
    return (
      this.specs.find((spec) => spec.suite === matchingTask.suite && spec.id === matchingTask.id) ??
      matchingTask
    );
  }

  /** Throws unless `state` fits the task's model. It changes no slot. */
  checkState(state: ArrayLike<number>, spec: BenchmarkTask): void {
    const existing = this.slots.find((slot) => slot.spec === spec);
    const slot = existing ?? new Slot(spec, this.pool, [], {}, Infinity);
    try {
      checkStateLength(state, slot.instance.task, spec);
    } finally {
      if (!existing) slot.dispose();
    }
  }

  /** Writes the scripted expert's next action for one slot. */
  writeExpertAction(slot: Slot, action: Float32Array): void {
    const { task } = slot.instance;
    if (!task.expert) throw new MjgymError('NO_EXPERT', `${slot.spec.name} has no scripted expert.`);
    task.expert(action);
  }

  /** The index of a slot's named camera, or of its main one. */
  findCamera(slot: Slot, name: string | undefined): number {
    const names = slot.instance.loaded.cameras.map((camera) => camera.name ?? '');
    if (names.length === 0) throw new MjgymError('NO_CAMERA', `${slot.spec.name} has no camera.`);
    if (name !== undefined && !names.includes(name)) throw createUnknownNameError('camera', name, names);
    return name === undefined ? 0 : names.indexOf(name);
  }

  dispose(): void {
    for (const slot of this.slots) slot.dispose();
    this.pool.dispose();
  }
}

function checkBatchBytes(fields: readonly Field[], size: number): void {
  for (const { key, camera, space } of fields) {
    const maxSize = Math.floor(MAX_BATCH_BYTES / (space.size * (camera === undefined ? 8 : 1)));
    if (size > maxSize)
      throw createInvalidArgumentError(
        `With ${key} of shape [${space.shape}], numEnvs`,
        `at most ${maxSize}`,
        size,
      );
  }
}
