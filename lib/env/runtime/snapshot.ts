import { isDeepStrictEqual } from 'node:util';
import { createInvalidArgumentError, formatValue, MjgymError } from '../../common/errors.js';
import type { NumberArray } from '../../common/tensor.js';
import { applyModelDiff, computeModelDiff, type ModelDiff } from '../../mujoco/model-diff.js';
import type { TaskRef } from '../contract/options.js';
import type { BenchmarkTask } from '../registry/benchmark.js';
import type { EnvGroup } from './env-group.js';
import type { Slot } from './slot.js';

/** Version 1 has neither `task` nor `model` in its envs. */
const FORMAT_VERSION = 2;

// After a step these lag the state by one substep, so `forward` would not reproduce them.
const POSE_FIELDS = [
  'xpos',
  'xquat',
  'xmat',
  'xipos',
  'ximat',
  'subtree_com',
  'geom_xpos',
  'geom_xmat',
  'site_xpos',
  'site_xmat',
  'cam_xpos',
  'cam_xmat',
  'light_xpos',
  'light_xdir',
  'sensordata',
] as const;

interface SavedSlot {
  task?: TaskRef & { name: string };
  progress: Pick<Slot, 'status' | 'error' | 'elapsedSteps' | 'seed' | 'episode'> & { resets: number };
  outcome: Omit<Slot['outcome'], 'metrics'>;
  engine: Float64Array;
  model?: ModelDiff;
  arrays: NumberArray[];
  /** The result of the task's `snapshot`. */
  own: unknown;
}

/** An env's complete state, as plain data for `structuredClone` or `v8.serialize`. */
export interface Snapshot {
  readonly format: number;
  /** Identifies the envs that it can be restored into. */
  readonly source: Readonly<Record<string, unknown>>;
  readonly envs: readonly SavedSlot[];
  readonly wrappers: readonly NumberArray[];
}

function describeSource({ specs: [spec], slots }: EnvGroup): Record<string, unknown> {
  const { type, engine, options } = spec.benchmark;
  return structuredClone({ type, task: spec.name, engine, numEnvs: slots.length, options });
}

function listStateArrays({ instance: { task }, random, outcome, states }: Slot): NumberArray[] {
  const poses = POSE_FIELDS.map((name) => task.data[name]);
  return [random.state, outcome.metrics, ...Object.values(states), ...poses, ...(task.memory ?? [])];
}

function copyArrays(arrays: readonly NumberArray[]): NumberArray[] {
  return arrays.map((array) => array.slice());
}

function writeArrays(targets: readonly NumberArray[], sources: readonly NumberArray[]): void {
  for (const [index, target] of targets.entries()) target.set(sources[index]);
}

function haveSameLengths(live: readonly NumberArray[], saved: readonly NumberArray[] | undefined): boolean {
  return live.length === saved?.length && live.every((array, index) => array.length === saved[index]?.length);
}

function createMismatchError(reason: string): MjgymError {
  return new MjgymError('SNAPSHOT_MISMATCH', `The snapshot does not fit this env: ${reason}.`);
}

export function takeSnapshot(group: EnvGroup): Snapshot {
  const envs = group.slots.map((slot): SavedSlot => {
    const { status, error, elapsedSteps, resetCount, seed, episode, spec, instance } = slot;
    const { metrics: _, ...outcome } = slot.outcome;
    return {
      task: { suite: spec.suite, taskId: spec.id, name: spec.name },
      progress: { status, error, elapsedSteps, resets: resetCount, seed, episode },
      outcome,
      engine: instance.task.data.getState(),
      arrays: copyArrays(listStateArrays(slot)),
      model: computeModelDiff(instance.task.model),
      own: instance.task.snapshot?.(),
    };
  });
  return {
    format: FORMAT_VERSION,
    source: describeSource(group),
    envs,
    wrappers: copyArrays(group.wrappers.memory),
  };
}

/** The task in which an env was saved. The same task may have another suite and id in this env. */
function findSavedTask(
  group: EnvGroup,
  { task }: SavedSlot,
  slot: Slot,
  canChangeTask: boolean,
): BenchmarkTask {
  const name = task?.name ?? group.specs[0].name;
  if (slot.spec.name === name && (!canChangeTask || task?.taskId === slot.spec.id)) return slot.spec;
  const candidates = canChangeTask ? [...group.specs, ...slot.spec.benchmark.tasks] : [];
  const spec =
    candidates.find((spec) => spec.name === name && spec.suite === task?.suite && spec.id === task.taskId) ??
    candidates.find((spec) => spec.name === name);
  if (!spec)
    throw createMismatchError(`its task is ${formatValue(name)}, not ${formatValue(slot.spec.name)}`);
  return spec;
}

/** Returns each env's task, or throws before anything is changed. */
function checkCompatible(group: EnvGroup, snapshot: Snapshot, canChangeTasks: boolean): BenchmarkTask[] {
  if (!Number.isInteger(snapshot?.format) || !snapshot.source || !Array.isArray(snapshot.envs))
    throw createInvalidArgumentError('snapshot', 'the result of snapshot()', snapshot);
  if (snapshot.format > FORMAT_VERSION)
    throw createMismatchError(`its format version is ${snapshot.format}, which needs a newer mjgym`);
  for (const [key, expected] of Object.entries(describeSource(group))) {
    const actual = snapshot.source[key];
    if (!isDeepStrictEqual(actual, expected))
      throw createMismatchError(`its ${key} is ${formatValue(actual)}, not ${formatValue(expected)}`);
  }
  if (!haveSameLengths(group.wrappers.memory, snapshot.wrappers))
    throw createMismatchError('it was taken with other wrappers');
  return group.slots.map((slot, index) => {
    const saved = snapshot.envs[index] ?? {};
    const spec = findSavedTask(group, saved, slot, canChangeTasks);
    // An env that changes its task has no arrays to compare yet.
    const isValid =
      spec === slot.spec
        ? haveSameLengths(listStateArrays(slot), saved.arrays)
        : ArrayBuffer.isView(saved.engine);
    if (!isValid)
      throw createMismatchError('its arrays have other sizes. Save snapshots with v8.serialize, not as JSON');
    return spec;
  });
}

function restoreSlot(slot: Slot, saved: SavedSlot): void {
  const { task, cameras } = slot.instance;
  if (saved.model) applyModelDiff(task.model, saved.model);
  const loadState = () => {
    task.data.setState(saved.engine);
    writeArrays(listStateArrays(slot), saved.arrays);
  };
  // `forward` needs the task's model fields, and overwrites the poses and the solver's warm start.
  loadState();
  task.data.forward();
  loadState();
  const { status, error, elapsedSteps, resets, seed, episode } = saved.progress;
  Object.assign(slot, { status, error, elapsedSteps, resetCount: resets, seed, episode });
  Object.assign(slot.outcome, saved.outcome);
  cameras.startEpisode();
  task.restore?.(structuredClone(saved.own));
}

export function restoreSnapshot(group: EnvGroup, snapshot: Snapshot, canChangeTasks: boolean): void {
  const specs = checkCompatible(group, snapshot, canChangeTasks);
  writeArrays(group.wrappers.memory, snapshot.wrappers);
  for (const [index, slot] of group.slots.entries()) {
    slot.setTask(specs[index]);
    restoreSlot(slot, snapshot.envs[index]);
  }
  group.pool.trim();
}
