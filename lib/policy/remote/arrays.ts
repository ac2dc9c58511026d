// NumPy arrays in openpi's messages.

import { formatValue, MjgymError } from '../../common/errors.js';
import { getElementCount, type Tensor } from '../../common/tensor.js';
import { BinaryKeyMap, isMap } from '../../wire/msgpack.js';
import { toPlainValue } from '../../wire/records.js';

const ARRAY_TYPES = new Map<unknown, new (buffer: ArrayBuffer) => Tensor['data']>([
  ['|u1', Uint8Array],
  ['<i4', Int32Array],
  ['<f4', Float32Array],
  ['<f8', Float64Array],
]);

export function encodeArray({ data, shape }: Tensor): BinaryKeyMap {
  const dtype = [...ARRAY_TYPES].find(([, type]) => data instanceof type)?.[0];
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return new BinaryKeyMap({ __ndarray__: true, data: bytes, dtype, shape });
}

function decodeArray(value: unknown): Tensor | undefined {
  if (!isMap(value) || !value.__ndarray__) return undefined;
  const [type, shape, bytes] = [ARRAY_TYPES.get(value.dtype), toPlainValue(value.shape), value.data];
  if (!type || !Array.isArray(shape) || !(bytes instanceof Uint8Array)) return undefined;
  if (bytes.length !== getElementCount(shape) * type.prototype.BYTES_PER_ELEMENT) return undefined;
  return { data: new type(bytes.slice().buffer), shape };
}

/** The `actions` of a reply, which must have the shape [...leading, T, size]. A single action has T = 1. */
export function decodeChunk(reply: Record<string, unknown>, leading: number[], size: number): Tensor {
  const actions = decodeArray(reply.actions);
  const shape = actions?.shape.length === 1 ? [1, ...actions.shape] : (actions?.shape ?? []);
  const steps = shape.at(-2) ?? 0;
  if (actions && steps > 0 && shape.join() === [...leading, steps, size].join()) return { ...actions, shape };

  const { dtype, shape: actualShape } = toPlainValue(reply.actions ?? {}) as Record<string, unknown>;
  const actual = dtype
    ? `${formatValue(dtype)} ${formatValue(actualShape)}`
    : formatValue(toPlainValue(reply));
  throw new MjgymError(
    'POLICY_LOST',
    `The policy server must answer with "actions", a float32 or float64 NumPy array of shape [${[...leading, 'steps', size].join(', ')}]; got ${actual}. Check that it serves a policy for this env.`,
  );
}

/** The first `stepCount` steps of a [T, A] chunk. */
export function truncateChunk(chunk: Tensor, stepCount = chunk.shape[0]): Tensor {
  const [length, actionSize] = chunk.shape;
  if (stepCount <= length)
    return { data: chunk.data.subarray(0, stepCount * actionSize), shape: [stepCount, actionSize] };
  throw new MjgymError(
    'POLICY_LOST',
    `The policy server plans ${length} steps, but ${stepCount} are to be played. Lower --policy.n_action_steps.`,
  );
}
