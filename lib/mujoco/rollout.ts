// Open-loop trajectories on native threads, as in Python's `mujoco.rollout`.
import { createInvalidArgumentError } from '../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../common/options.js';
import type { Tensor } from '../common/tensor.js';
import { CORE, getCore } from './core.js';
import { Data, MAX_STEPS, resolveStateSignature, type StatePart } from './data.js';
import type { Model } from './model.js';
import { resolveThreadCount, runWork, Work } from './work.js';

/** 16 GiB of doubles. */
const MAX_OUTPUT_LENGTH = 2 ** 31;

const getRolloutSchema = createLazySchema((z) => {
  const numbers = z.custom<Float64Array | Float32Array | readonly number[]>(
    (value) =>
      value instanceof Float64Array ||
      value instanceof Float32Array ||
      (Array.isArray(value) && value.findIndex((item) => typeof item !== 'number') < 0),
    'must be a flat array of numbers',
  );
  return z.strictObject({
    /** `[B, nstate]`, or one state for all trajectories. Each is a `data.getState('fullphysics')`. */
    initialState: numbers,
    /** T, the timesteps of each trajectory. */
    steps: z.int().min(1).max(MAX_STEPS),
    /** `[B, T, ncontrol]`, or one sequence for all trajectories. Without it, inputs have their defaults. */
    control: numbers.optional(),
    /** The state components in each row of `control`: any subset of the `'user'` state. */
    controlSpec: z.union([z.string(), z.number()]).default('ctrl'),
    /** `[B, nv]`, or one `qacc_warmstart` for all trajectories. The default is zero. */
    initialWarmstart: numbers.optional(),
    /** The default is one per usable CPU. Results do not depend on it. */
    threads: z.int().min(1).optional(),
  });
});

export type RolloutOptions = OptionsInput<typeof getRolloutSchema>;

export interface RolloutResult {
  /** `[B, T, nstate]`: the `'fullphysics'` state after each timestep. */
  state: Tensor<Float64Array>;
  /** `[B, T, nsensordata]` */
  sensordata: Tensor<Float64Array>;
  /** The indices of the trajectories that diverged. Their outputs are NaN. */
  diverged: number[];
}

/** One simulation per thread, reused by later calls with the same model. */
const worksByModel = new WeakMap<Model, Work[]>();

function getWorks(model: Model, count: number): Work[] {
  const works = worksByModel.get(model) ?? [];
  worksByModel.set(model, works);
  while (works.length < count) works.push(new Work(new Data(model)));
  return works.slice(0, count);
}

/** The number of trajectories. Each input has that many rows, or one. */
function resolveBatchSize(
  inputs: [name: string, values: ArrayLike<number> | undefined, rowLength: number][],
): number {
  let batchSize = 1;
  for (const [name, values, rowLength] of inputs) {
    if (values === undefined || values.length === rowLength) continue;
    const rowCount = values.length / rowLength;
    if (!Number.isInteger(rowCount) || rowCount === 0 || (batchSize > 1 && rowCount !== batchSize)) {
      const expected = `${rowLength}, or ${batchSize > 1 ? batchSize : 'B'} x ${rowLength}`;
      throw createInvalidArgumentError(`The length of \`${name}\``, expected, values.length);
    }
    batchSize = rowCount;
  }
  return batchSize;
}

const toDoubles = (values: ArrayLike<number> = []) =>
  values instanceof Float64Array ? values : new Float64Array(values);

/** Steps `model` from each initial state under each control sequence, in parallel, and returns the trajectories. */
export function rollout(model: Model, options: RolloutOptions): RolloutResult {
  const { native } = getCore(model, 'Model').engine;
  const { initialState, steps, control, controlSpec, initialWarmstart, threads } = parseOptions(
    'rollout()',
    getRolloutSchema,
    options,
  );
  const { mjSTATE_FULLPHYSICS, mjSTATE_USER } = model.enums.mjtState;
  const controlSignature = resolveStateSignature(model, controlSpec as StatePart);
  if ((controlSignature & ~mjSTATE_USER) !== 0)
    throw createInvalidArgumentError(
      'controlSpec',
      "a part of the 'user' state, such as 'ctrl'",
      controlSpec,
    );

  const dataHandle = getWorks(model, 1)[0].data[CORE].getHandle();
  const stateSize = native.getStateSize(dataHandle, mjSTATE_FULLPHYSICS);
  const batchSize = resolveBatchSize([
    ['initialState', initialState, stateSize],
    ['control', control, steps * native.getStateSize(dataHandle, controlSignature)],
    ['initialWarmstart', initialWarmstart, model.nv],
  ]);
  const outputLength = batchSize * steps * (stateSize + model.nsensordata);
  if (outputLength > MAX_OUTPUT_LENGTH)
    throw createInvalidArgumentError(
      'The number of output values',
      `at most ${MAX_OUTPUT_LENGTH}`,
      outputLength,
    );

  const [state, sensordata] = [stateSize, model.nsensordata].map((size) => ({
    data: new Float64Array(batchSize * steps * size),
    shape: [batchSize, steps, size],
  }));
  const hasDiverged = new Uint8Array(batchSize);
  const arrays = [
    ...[initialState, initialWarmstart, control].map(toDoubles),
    state.data,
    sensordata.data,
    hasDiverged,
  ];
  const works = getWorks(model, Math.min(resolveThreadCount(threads), batchSize));
  const operation = native.makeOpenLoopBatch(arrays, steps, control ? controlSignature : 0, ...arrays);
  try {
    runWork(
      works.map((work) => work.addOperation(operation, 0)),
      works.length,
    );
  } finally {
    native.release(operation);
    // This reference keeps the arrays from being garbage-collected while threads access them.
    arrays.length = 0;
  }
  for (const { error } of works) if (error) throw error;
  const diverged = hasDiverged.includes(1)
    ? [...hasDiverged.keys()].filter((index) => hasDiverged[index])
    : [];
  return { state, sensordata, diverged };
}
