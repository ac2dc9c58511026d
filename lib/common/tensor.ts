/** The typed array behind each NumPy dtype. Booleans are bytes, 0 or 1. */
export const ARRAY_TYPES = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float32: Float32Array,
  float64: Float64Array,
} as const;

export type DType = keyof typeof ARRAY_TYPES;
export type NumberArray = Uint8Array | Int32Array | Uint32Array | Float32Array | Float64Array;
export type TypedArray = NumberArray | BigInt64Array;

/** An array in row-major order. */
export interface Tensor<T extends TypedArray = NumberArray> {
  data: T;
  shape: number[];
}

/** The number of elements in an array of this shape. */
export function getElementCount(shape: readonly number[]): number {
  return shape.reduce((size, length) => size * length, 1);
}

export function isTensor(value: unknown): value is Tensor {
  const tensor = value as Partial<Tensor> | null | undefined;
  return ArrayBuffer.isView(tensor?.data) && Array.isArray(tensor.shape);
}

/** Entry `index` along the first axis, as a view of the same memory. */
export function rowOf<T extends TypedArray>(batch: Tensor<T>, index: number): Tensor<T> {
  const shape = batch.shape.slice(1);
  const size = getElementCount(shape);
  return { data: batch.data.subarray(index * size, (index + 1) * size) as T, shape };
}
