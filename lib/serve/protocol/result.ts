// Encodes and decodes the result of a reset or step in LeRobot's wire format.

import { z } from '#zod';
import type { MjgymErrorCode } from '../../common/error-codes.js';
import { MjgymError } from '../../common/errors.js';
import { type DType, getElementCount, type NumberArray, rowOf, type Tensor } from '../../common/tensor.js';
import type { Descriptor, Feature } from '../../env/contract/descriptor.js';
import type { StepResult } from '../../env/contract/results.js';
import { createMalformedError } from '../../wire/errors.js';
import { decodeJpeg, encodeJpeg } from '../../wire/jpeg.js';
import { isMap } from '../../wire/msgpack.js';
import {
  createJpegRecord,
  createTensorRecord,
  formatWireValue,
  toPlainValue,
  WireJpeg,
  WireTensor,
} from '../../wire/records.js';

const MAX_FAILURE_LENGTH = 512;

/** An mjgym extension: the envs whose episode ended in an error. */
const wireFailuresSchema = z
  .array(z.object({ index: z.int(), code: z.string(), message: z.string() }))
  .default([]);

function mapValues<From, To>(
  map: Record<string, From>,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, convert(value, key)]));
}

function encodeFrames(batch: Tensor, quality: number): Promise<object[]> {
  const frames = Array.from({ length: batch.shape[0] }, (_, index) => rowOf(batch, index));
  return Promise.all(
    frames.map(async ({ data, shape }) =>
      createJpegRecord(shape, await encodeJpeg(data as Uint8Array, shape, quality)),
    ),
  );
}

/** Frames are raw unless there is a `jpegQuality`. The records share the result's memory. */
export async function encodeResult(
  result: StepResult,
  features: readonly Feature[],
  jpegQuality?: number,
): Promise<object> {
  const obs: Record<string, object> = {};
  for (const { name, kind, dtype } of features) {
    const batch = result.obs[name];
    obs[name] =
      kind === 'rgb' && jpegQuality
        ? await encodeFrames(batch, jpegQuality)
        : createTensorRecord(dtype, batch.shape, batch.data);
  }
  const shape = [result.reward.length];
  const failures = result.failures.map(({ index, error }) => ({
    index,
    code: error instanceof MjgymError ? error.code : 'TASK_FAILED',
    message: error.message.slice(0, MAX_FAILURE_LENGTH),
  }));
  return {
    obs,
    task: result.task,
    reward: createTensorRecord('float32', shape, result.reward),
    terminated: createTensorRecord('bool', shape, result.terminated),
    truncated: createTensorRecord('bool', shape, result.truncated),
    is_success: createTensorRecord('bool', shape, result.isSuccess),
    elapsed_steps: createTensorRecord('int64', shape, BigInt64Array.from(result.elapsedSteps, BigInt)),
    metrics: mapValues(result.metrics, (values) => createTensorRecord('float32', shape, values)),
    ...(failures.length > 0 && { failures }),
  };
}

function expectTensor<T>(label: string, value: unknown, dtype: DType, shape: readonly number[]): T {
  if (value instanceof WireTensor && value.matches(dtype, shape)) return value.toTypedArray() as T;
  throw createMalformedError(
    `${label} must be ${dtype} [${shape.join(', ')}]; got ${formatWireValue(value)}.`,
  );
}

async function decodeFeature(
  { name, dtype, kind, shape }: Feature,
  value: unknown,
  numEnvs: number,
): Promise<Tensor> {
  const batchShape = [numEnvs, ...shape];
  if (kind !== 'rgb' || !Array.isArray(value) || value.length !== numEnvs) {
    return { data: expectTensor<NumberArray>(name, value, dtype, batchShape), shape: batchShape };
  }
  const frames = await Promise.all(
    value.map(async (frame) =>
      frame instanceof WireJpeg && frame.shape.join() === shape.join()
        ? decodeJpeg(frame)
        : expectTensor<Uint8Array>(`A frame of ${name}`, frame, dtype, shape),
    ),
  );
  const data = new Uint8Array(getElementCount(batchShape));
  for (const [index, frame] of frames.entries()) data.set(frame, index * frame.length);
  return { data, shape: batchShape };
}

/** Checks every field against the descriptor and the batch size. */
export async function decodeResult(
  value: unknown,
  { features }: Descriptor,
  numEnvs: number,
): Promise<StepResult> {
  if (!isMap(value) || !isMap(value.obs))
    throw createMalformedError('A result must be a map with observations.');
  const { obs: receivedObs, task, metrics = {} } = value;
  if (Object.keys(receivedObs).length !== features.length) {
    const expectedNames = features.map(({ name }) => name);
    throw createMalformedError(
      `The observations are ${formatWireValue(Object.keys(receivedObs))}, not ${formatWireValue(expectedNames)}.`,
    );
  }
  if (!Array.isArray(task) || task.length !== numEnvs || task.some((entry) => typeof entry !== 'string')) {
    throw createMalformedError(
      `task must be a list of ${numEnvs} instructions; got ${formatWireValue(task)}.`,
    );
  }
  if (!isMap(metrics)) throw createMalformedError(`metrics must be a map; got ${formatWireValue(metrics)}.`);
  const failures = wireFailuresSchema.safeParse(toPlainValue(value.failures)).data ?? [];

  const obs: [string, Tensor][] = [];
  for (const feature of features)
    obs.push([feature.name, await decodeFeature(feature, receivedObs[feature.name], numEnvs)]);
  const readPerEnvField = <T>(field: string, dtype: DType) =>
    expectTensor<T>(field, value[field], dtype, [numEnvs]);
  return {
    obs: Object.fromEntries(obs) as StepResult['obs'],
    reward: readPerEnvField('reward', 'float32'),
    terminated: readPerEnvField('terminated', 'bool'),
    truncated: readPerEnvField('truncated', 'bool'),
    isSuccess: readPerEnvField('is_success', 'bool'),
    elapsedSteps: Int32Array.from(readPerEnvField<BigInt64Array>('elapsed_steps', 'int64'), Number),
    task,
    metrics: mapValues(metrics, (entry, name) =>
      expectTensor<Float32Array>(`The metric ${name}`, entry, 'float32', [numEnvs]),
    ),
    failures: failures.map(({ index, code, message }) => ({
      index,
      error: new MjgymError(code as MjgymErrorCode, message),
    })),
  };
}
