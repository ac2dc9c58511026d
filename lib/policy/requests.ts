// The caller's side of `Policy.infer`: builds requests and validates the returned chunks.
import { createInvalidArgumentError } from '../common/errors.js';
import { isTensor, rowOf, type Tensor } from '../common/tensor.js';
import { readNumbers } from '../env/contract/arguments.js';
import type { Policy, PolicyRequest } from './policy.js';

let lastEpisodeId = 0;

export function createEpisodeId(): number {
  return ++lastEpisodeId;
}

/** One row of batched observations, as views of the same memory. */
export function getObservationRow(obs: Record<string, Tensor>, row: number): Record<string, Tensor> {
  const result: Record<string, Tensor> = {};
  for (const key in obs) result[key] = rowOf(obs[key], row);
  return result;
}

/** Calls `policy.infer`, and returns a float32 copy of each request's chunk, [T, A] flattened. */
export async function inferChunks(
  policy: Policy,
  requests: readonly PolicyRequest[],
): Promise<Float32Array[]> {
  const count = requests.length;
  const [actionSize] = requests[0].descriptor.actionFeature.shape;
  const chunks = await policy.infer?.(requests);
  if (!Array.isArray(chunks) || chunks.length !== count)
    throw createInvalidArgumentError(
      'The result of infer()',
      `an array of ${count} tensors, one for each request`,
      chunks,
    );
  return chunks.map((chunk: unknown) => {
    const shape = isTensor(chunk) ? chunk.shape : [];
    if (shape.length !== 2 || !Number.isInteger(shape[0]) || shape[0] < 1 || shape[1] !== actionSize)
      throw createInvalidArgumentError(
        'Each result of infer()',
        `a tensor { data: Float32Array, shape: [steps, ${actionSize}] }`,
        chunk,
      );
    return new Float32Array(readNumbers('A chunk of actions', chunk, shape[0] * actionSize));
  });
}
