// Validates the actions and env indices that callers pass.
import { checkInteger, createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { isTensor, type Tensor } from '../../common/tensor.js';

export type ActionInput = ArrayLike<number> | Tensor;
/** [B, A]: flat, as a tensor, or as one array for each env. */
export type ActionsInput = ActionInput | readonly ArrayLike<number>[];
/** [B, T, A]: as a tensor, or as a list of actions for each env. `stepChunk` also takes it flat. */
export type ChunkInput = ActionsInput | readonly (readonly ArrayLike<number>[])[];

/** Returns the elements of an array or tensor, if there are exactly `length` of them. */
export function readNumbers(name: string, input: unknown, length: number): ArrayLike<number> {
  const values = (ArrayBuffer.isView(input) || !isTensor(input) ? input : input.data) as ArrayLike<number>;
  const isNumeric = Array.isArray(values)
    ? values.findIndex((value) => typeof value !== 'number') < 0
    : ArrayBuffer.isView(values) && (values.length === 0 || typeof values[0] === 'number');
  if (!isNumeric) throw createInvalidArgumentError(name, `an array of ${length} numbers`, input);
  if (values.length !== length) {
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `${name} must have length ${length}; got length ${values.length}.`,
    );
  }
  return values;
}

/** Returns a batch of actions as flat float32, without copying one that already is. */
export function readActions(input: ActionsInput, numEnvs: number, size: number): Float32Array {
  if (input instanceof Float32Array && input.length === numEnvs * size) return input;
  const name = `The actions of ${numEnvs} envs with ${size} values each`;
  if (isTensor(input) && input.shape.length > 1 && input.shape.join() !== `${numEnvs},${size}`) {
    throw createInvalidArgumentError(`${name}: the shape`, `[${numEnvs}, ${size}]`, input.shape);
  }
  if (!Array.isArray(input) || typeof input[0] !== 'object') {
    return Float32Array.from(readNumbers(name, input, numEnvs * size));
  }
  if (input.length !== numEnvs)
    throw createInvalidArgumentError(`${name}: the number of rows`, String(numEnvs), input.length);
  const flat = new Float32Array(numEnvs * size);
  for (let env = 0; env < numEnvs; env++) {
    flat.set(readNumbers(`The action of env ${env}`, input[env], size), env * size);
  }
  return flat;
}

/** T, given the flat length of [B, T, A] actions. An empty action counts as one step. */
export function getChunkLength(length: number, numEnvs: number, size: number): number {
  return length === 0 && numEnvs * size === 0 ? 1 : length / (numEnvs * size);
}

/** Whether `input` has rank 3. */
export function isChunk(input: ChunkInput): boolean {
  if (ArrayBuffer.isView(input)) return false;
  return isTensor(input)
    ? input.shape.length === 3
    : Array.isArray(input) && typeof input[0]?.[0] === 'object';
}

/** Returns [B, T, A] actions as flat float32, without copying an array that already is. */
export function readChunk(input: ChunkInput, numEnvs: number, size: number): Float32Array {
  const expectedShape = `[${numEnvs}, T, ${size}] with T >= 1`;
  if (isTensor(input)) {
    const { shape } = input;
    if (shape.length !== 3 || shape[0] !== numEnvs || shape[2] !== size || !(shape[1] >= 1))
      throw createInvalidArgumentError('The shape of actions', expectedShape, shape);
    return toFloat32(readNumbers('actions.data', input, numEnvs * Math.floor(shape[1]) * size));
  }
  if (!isChunk(input)) {
    const chunkLength = getChunkLength(input?.length, numEnvs, size);
    if (!Number.isInteger(chunkLength) || chunkLength < 1)
      throw createInvalidArgumentError('actions', `an array or tensor of shape ${expectedShape}`, input);
    return toFloat32(readNumbers('actions', input, input.length));
  }
  const chunks = input as readonly (readonly ArrayLike<number>[])[];
  const chunkLength = chunks[0].length;
  if (chunks.length !== numEnvs || chunks.findIndex((chunk) => chunk?.length !== chunkLength) >= 0)
    throw createInvalidArgumentError('actions', `nested arrays of shape ${expectedShape}`, input);
  const flat = new Float32Array(numEnvs * chunkLength * size);
  for (const [row, chunk] of chunks.entries()) {
    for (let step = 0; step < chunkLength; step++)
      flat.set(readNumbers(`actions[${row}][${step}]`, chunk[step], size), (row * chunkLength + step) * size);
  }
  return flat;
}

function toFloat32(values: ArrayLike<number>): Float32Array {
  return values instanceof Float32Array ? values : Float32Array.from(values);
}

/** Throws if an action contains NaN or an infinity. `actions` is [envs, chunkLength, size]. */
export function checkFinite(
  actions: Float32Array | Float64Array,
  size: number,
  chunkLength = 1,
  envIds?: ArrayLike<number>,
): void {
  for (let i = 0; i < actions.length; i++) {
    if (Number.isFinite(actions[i])) continue;
    const actionIndex = Math.floor(i / size);
    const row = Math.floor(actionIndex / chunkLength);
    const envSuffix = envIds || actions.length > size ? ` of env ${envIds?.[row] ?? row}` : '';
    const stepSuffix = chunkLength > 1 ? ` at step ${actionIndex % chunkLength}` : '';
    throw createInvalidArgumentError(
      `Component ${i % size} of the action${envSuffix}${stepSuffix}`,
      'a finite number',
      actions[i],
    );
  }
}

/** Validates lists of distinct env indices, without allocating. */
export class EnvIdValidator {
  /** By env: the sequence number of the last call that listed it. */
  readonly #lastCalls: Float64Array;
  #callCount = 0;

  constructor(numEnvs: number) {
    this.#lastCalls = new Float64Array(numEnvs);
  }

  check(name: string, envIds: ArrayLike<number>): void {
    if (!Array.isArray(envIds) && !(ArrayBuffer.isView(envIds) && 'length' in envIds))
      throw createInvalidArgumentError(name, 'an array of env indices', envIds);
    const lastCalls = this.#lastCalls;
    const call = ++this.#callCount;
    for (let i = 0; i < envIds.length; i++) {
      const index = checkInteger("An env's index", envIds[i], 0, lastCalls.length - 1);
      if (lastCalls[index] === call) throw createInvalidArgumentError(name, 'different', envIds);
      lastCalls[index] = call;
    }
  }
}
