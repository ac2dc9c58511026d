// One env's step in internal form, and the conversions between it and the public results.
import { ARRAY_TYPES, getElementCount, type NumberArray, type Tensor } from '../../common/tensor.js';
import type { Phase, Transition } from '../wrappers/wrapper.js';
import type { Feature } from './descriptor.js';
import type { CanonicalObservation } from './observation.js';
import type { EnvFailure, SlotStep, StepResult } from './results.js';
import type { Outcome } from './task.js';

export interface StepRecord {
  readonly phase: Phase;
  readonly isNextStepReset?: boolean;
  readonly outcome: Readonly<Omit<Outcome, 'metrics'>> & { readonly metrics: ArrayLike<number> };
  readonly metricNames: readonly string[];
  readonly elapsedSteps: number;
  readonly error: Error | undefined;
  readonly instruction: string;
  /** Indexed like the features. An image that was not rendered is undefined. */
  readonly observations: readonly (NumberArray | undefined)[];
}

/** An env without an episode. */
export const IDLE_RECORD: StepRecord = {
  phase: 'unchanged',
  outcome: { reward: 0, terminated: false, truncated: true, isSuccess: false, metrics: [] },
  metricNames: [],
  elapsedSteps: 0,
  error: undefined,
  instruction: '',
  observations: [],
};

/** The fields of a wrapper's `Transition` that a `StepResult` lacks. */
export function getPhases(records: readonly StepRecord[]): Pick<Transition, 'phases' | 'isNextStepReset'> {
  return {
    phases: records.map(({ phase }) => phase),
    isNextStepReset: records.map(({ isNextStepReset = false }) => isNextStepReset),
  };
}

/** Returns `record` as repeated for a frozen env: identical, but with reward 0. */
export function repeatRecord(record: StepRecord): StepRecord {
  const { outcome, metricNames, elapsedSteps, error, instruction, observations } = record;
  return {
    phase: 'unchanged',
    outcome: { ...outcome, reward: 0 },
    metricNames,
    elapsedSteps,
    error,
    instruction,
    observations,
  };
}

/** The arrays of one `StepResult`, which can be preallocated or reused. */
export type ResultArrays = Pick<
  StepResult,
  'reward' | 'terminated' | 'truncated' | 'isSuccess' | 'elapsedSteps'
> & {
  metricColumns: Float32Array[];
  /** Indexed like the features. Images are undefined. */
  states: (NumberArray | undefined)[];
};

/** Up to this length a loop is faster than a call of `set`. */
const MAX_LOOP_COPY_LENGTH = 64;

interface Column {
  readonly key: string;
  readonly shape: readonly number[];
  readonly size: number;
  readonly isImage: boolean;
  readonly ArrayType: new (length: number) => NumberArray;
}

/** Converts records with the given features to and from results. */
export class RecordLayout {
  readonly #columns: readonly Column[];

  constructor(features: readonly Pick<Feature, 'name' | 'shape' | 'dtype'>[]) {
    this.#columns = features.map(({ name, shape, dtype }) => ({
      key: name,
      shape,
      size: getElementCount(shape),
      isImage: dtype === 'uint8',
      ArrayType: ARRAY_TYPES[dtype] as Column['ArrayType'],
    }));
  }

  allocate(rowCount: number, metricCount: number): ResultArrays {
    const metricColumns: Float32Array[] = [];
    while (metricColumns.length < metricCount) metricColumns.push(new Float32Array(rowCount));
    return {
      reward: new Float32Array(rowCount),
      terminated: new Uint8Array(rowCount),
      truncated: new Uint8Array(rowCount),
      isSuccess: new Uint8Array(rowCount),
      elapsedSteps: new Int32Array(rowCount),
      metricColumns,
      states: this.#columns.map(({ isImage, size, ArrayType }) =>
        isImage ? undefined : new ArrayType(rowCount * size),
      ),
    };
  }

  /** `images` are batches, indexed like the features, that already contain the records' images. */
  stack(
    records: readonly StepRecord[],
    metricNames: readonly string[],
    images?: readonly Uint8Array[],
    arrays = this.allocate(records.length, metricNames.length),
  ): StepResult {
    const { reward, terminated, truncated, isSuccess, elapsedSteps, metricColumns, states } = arrays;
    const task = new Array<string>(records.length);
    const failures: EnvFailure[] = [];
    for (let row = 0; row < records.length; row++) {
      const record = records[row];
      const { outcome, error } = record;
      reward[row] = outcome.reward;
      terminated[row] = outcome.terminated ? 1 : 0;
      truncated[row] = outcome.truncated ? 1 : 0;
      isSuccess[row] = outcome.isSuccess ? 1 : 0;
      elapsedSteps[row] = record.elapsedSteps;
      task[row] = record.instruction;
      const metricCount = Math.min(metricNames.length, outcome.metrics.length);
      for (let metric = 0; metric < metricCount; metric++)
        metricColumns[metric][row] = outcome.metrics[metric];
      if (error) failures.push({ index: row, error });
    }
    const metrics: StepResult['metrics'] = {};
    for (let metric = 0; metric < metricNames.length; metric++)
      metrics[metricNames[metric]] = metricColumns[metric];
    const obs = this.stackObservations(records, images, states);
    return { obs, reward, terminated, truncated, isSuccess, elapsedSteps, task, metrics, failures };
  }

  /** A missing row is zeros, and a feature that is missing in every row has no key. */
  stackObservations(
    records: readonly StepRecord[],
    images?: readonly Uint8Array[],
    states?: ResultArrays['states'],
  ): CanonicalObservation {
    const obs: Record<string, Tensor> = {};
    for (let feature = 0; feature < this.#columns.length; feature++) {
      const { key, shape, size, ArrayType } = this.#columns[feature];
      const isFilled = images !== undefined && feature < images.length;
      let data = isFilled ? images[feature] : states?.[feature];
      for (let row = 0; !isFilled && row < records.length; row++) {
        const values = records[row].observations[feature];
        if (values === undefined) continue;
        data ??= new ArrayType(records.length * size);
        if (size > MAX_LOOP_COPY_LENGTH) data.set(values, row * size);
        else for (let i = 0; i < size; i++) data[row * size + i] = values[i];
      }
      if (data)
        obs[key] = { data, shape: shape.length === 1 ? [records.length, size] : [records.length, ...shape] };
    }
    return obs as CanonicalObservation;
  }

  /** Adds zero-filled images to `obs` if it has none because every row failed to render. */
  addMissingImages(obs: CanonicalObservation, rowCount: number): CanonicalObservation {
    if (!this.#columns[0]?.isImage || this.#columns[0].key in obs) return obs;
    const images = this.#columns
      .filter(({ isImage }) => isImage)
      .map(({ key, shape, size }) => [
        key,
        { data: new Uint8Array(rowCount * size), shape: [rowCount, ...shape] },
      ]);
    return { ...Object.fromEntries(images), ...obs };
  }

  /** One row of a result. Its observations are views of the result's. */
  extractRecord(result: StepResult, row: number, phase: Phase): StepRecord {
    const metricNames = Object.keys(result.metrics);
    return {
      phase,
      outcome: {
        reward: phase === 'unchanged' ? 0 : result.reward[row],
        terminated: result.terminated[row] !== 0,
        truncated: result.truncated[row] !== 0,
        isSuccess: result.isSuccess[row] !== 0,
        metrics: metricNames.map((name) => result.metrics[name][row]),
      },
      metricNames,
      elapsedSteps: result.elapsedSteps[row],
      error: result.failures.find(({ index }) => index === row)?.error,
      instruction: result.task[row],
      observations: this.#columns.map(({ key, size }) =>
        result.obs[key]?.data.subarray(row * size, (row + 1) * size),
      ),
    };
  }

  /** Copies float64 observations, which are the env's live arrays, and transfers the others. */
  toSlotStep(record: StepRecord): SlotStep {
    const { phase, outcome, metricNames, elapsedSteps, error, observations } = record;
    const obs: Record<string, Tensor> = {};
    for (let feature = 0; feature < this.#columns.length; feature++) {
      const { key, shape } = this.#columns[feature];
      const values = observations[feature];
      if (values === undefined) continue;
      obs[key] = {
        data: values instanceof Float64Array ? new Float32Array(values) : values,
        shape: [...shape],
      };
    }
    const metrics: SlotStep['metrics'] = {};
    for (let metric = 0; phase !== 'reset' && metric < metricNames.length; metric++)
      metrics[metricNames[metric]] = Math.fround(outcome.metrics[metric]);
    const { terminated, truncated, isSuccess } = outcome;
    const reward = Math.fround(outcome.reward);
    return {
      obs: obs as CanonicalObservation,
      reward,
      terminated,
      truncated,
      isSuccess,
      elapsedSteps,
      metrics,
      error,
    };
  }
}
