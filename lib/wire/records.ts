// The protocol's typed records: maps that encode a tensor or an RGB image.

import { formatValue } from '../common/errors.js';
import { ARRAY_TYPES, type DType, getElementCount, type TypedArray } from '../common/tensor.js';
import { createMalformedError } from './errors.js';
import { isMap, MAX_DEPTH, type Unpacked, type UnpackedMap } from './msgpack.js';

const TYPE_KEY = '__lerobot_type__';
const MAX_RANK = 8;
const MAX_DIMENSION = 16384;
const MAX_IMAGE_PIXELS = 4096 * 4096;

const ITEM_BYTES = new Map(
  Object.entries({
    ...{ bool: 1, uint8: 1, int8: 1, uint16: 2, int16: 2, float16: 2 },
    ...{ uint32: 4, int32: 4, float32: 4, uint64: 8, int64: 8, float64: 8 },
  }),
);

/** The exponent's bits in the top two bytes of a float. All are set only in NaN and the infinities. */
const EXPONENT_MASKS: Record<string, number> = { float16: 0x7c00, float32: 0x7f80, float64: 0x7ff0 };

/** A received tensor or raw image. `bytes` are little-endian and may be unaligned. */
export class WireTensor {
  constructor(
    readonly dtype: string,
    readonly shape: number[],
    readonly bytes: Uint8Array,
  ) {}

  matches(dtype: string, shape: readonly number[]): boolean {
    return this.dtype === dtype && this.shape.join() === shape.join();
  }

  /** Requires a feature dtype. uint8 data is a view of the message; other dtypes are copied. */
  toTypedArray(): TypedArray {
    if (this.dtype === 'uint8') return this.bytes;
    return new ARRAY_TYPES[this.dtype as DType](this.bytes.slice().buffer);
  }
}

/** A received JPEG image, which is decoded on demand. */
export class WireJpeg {
  constructor(
    readonly shape: number[],
    readonly bytes: Uint8Array,
  ) {}
}

/** Formats a decoded value for an error message. */
export function formatWireValue(value: unknown): string {
  if (value instanceof WireTensor) return `${value.dtype} [${value.shape.join(', ')}]`;
  return value instanceof WireJpeg
    ? `a JPEG of [${value.shape.join(', ')}]`
    : formatValue(toPlainValue(value));
}

/** Converts bigints to numbers and prototype-less maps to plain objects, recursively. */
export function toPlainValue(value: unknown): unknown {
  if (typeof value === 'bigint') return Number(value);
  if (Array.isArray(value)) return value.map(toPlainValue);
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, toPlainValue(entry)]));
}

function checkValues(dtype: string, bytes: Uint8Array): void {
  if (dtype === 'bool' && bytes.some((byte) => byte > 1))
    throw createMalformedError('A bool tensor may hold only 0 and 1.');
  const mask = EXPONENT_MASKS[dtype];
  if (mask === undefined) return;
  const itemBytes = ITEM_BYTES.get(dtype) as number;
  for (let highByteOffset = itemBytes - 1; highByteOffset < bytes.length; highByteOffset += itemBytes) {
    if ((((bytes[highByteOffset] << 8) | bytes[highByteOffset - 1]) & mask) === mask)
      throw createMalformedError('A tensor holds NaN or infinity.');
  }
}

export function createTensorRecord(dtype: DType, shape: readonly number[], values: TypedArray): object {
  const data = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  checkValues(dtype, data);
  return { [TYPE_KEY]: 'tensor', dtype, shape, endianness: 'little', data };
}

export function createJpegRecord(shape: readonly number[], data: Uint8Array): object {
  return { [TYPE_KEY]: 'rgb', encoding: 'jpeg', shape, dtype: 'uint8', channel_order: 'RGB', data };
}

function readShape(shape: Unpacked): number[] {
  const isDimension = (dimension: Unpacked) =>
    typeof dimension === 'bigint' && dimension > 0 && dimension <= MAX_DIMENSION;
  if (Array.isArray(shape) && shape.length <= MAX_RANK && shape.every(isDimension)) return shape.map(Number);
  throw createMalformedError(
    `A shape must be at most ${MAX_RANK} integers from 1 to ${MAX_DIMENSION}; got ${formatWireValue(shape)}.`,
  );
}

function checkLength(data: Uint8Array, expected: number): void {
  if (data.length !== expected)
    throw createMalformedError(`A record has ${data.length} bytes, but its shape needs ${expected}.`);
}

function readTensor({ dtype, endianness }: UnpackedMap, shape: number[], data: Uint8Array): WireTensor {
  const itemBytes = ITEM_BYTES.get(dtype as string);
  if (!itemBytes) throw createMalformedError(`Unknown tensor dtype ${formatWireValue(dtype)}.`);
  if (endianness !== 'little' && endianness !== 'big')
    throw createMalformedError(`Unknown endianness ${formatWireValue(endianness)}.`);
  checkLength(data, getElementCount(shape) * itemBytes);
  // XOR reverses the byte order within each item, because item sizes are powers of two.
  const bytes = endianness === 'big' ? data.map((_, offset) => data[offset ^ (itemBytes - 1)]) : data;
  checkValues(dtype as string, bytes);
  return new WireTensor(dtype as string, shape, bytes);
}

function readImage(record: UnpackedMap, shape: number[], data: Uint8Array): WireTensor | WireJpeg {
  if (shape.length !== 3 || shape[2] !== 3 || record.dtype !== 'uint8' || record.channel_order !== 'RGB') {
    throw createMalformedError('An image must be uint8 RGB of shape [H, W, 3].');
  }
  if (shape[0] * shape[1] > MAX_IMAGE_PIXELS)
    throw createMalformedError(`An image has more than ${MAX_IMAGE_PIXELS} pixels.`);
  if (record.encoding === 'jpeg') return new WireJpeg(shape, data);
  if (record.encoding !== 'raw')
    throw createMalformedError(`Unknown image encoding ${formatWireValue(record.encoding)}.`);
  checkLength(data, getElementCount(shape));
  return new WireTensor('uint8', shape, data);
}

/** Validates a message body and decodes its records in place, up to `maxDecodedBytes` in total. */
export function readRecords(body: Unpacked, maxDecodedBytes: number): unknown {
  let remaining = maxDecodedBytes;

  function readRecord(record: UnpackedMap): WireTensor | WireJpeg {
    const { [TYPE_KEY]: type, data } = record;
    if (type !== 'tensor' && type !== 'rgb')
      throw createMalformedError(`Unknown record type ${formatWireValue(type)}.`);
    if (!(data instanceof Uint8Array)) throw createMalformedError("A record's data must be bytes.");
    const decoded = (type === 'tensor' ? readTensor : readImage)(record, readShape(record.shape), data);
    remaining -= decoded instanceof WireJpeg ? getElementCount(decoded.shape) : data.length;
    if (remaining < 0)
      throw createMalformedError(`The message decodes to more than ${maxDecodedBytes} bytes.`);
    return decoded;
  }

  function visitValue(value: unknown, depth: number): unknown {
    if (depth > MAX_DEPTH) throw createMalformedError(`The message nests deeper than ${MAX_DEPTH} levels.`);
    if (typeof value === 'number' && !Number.isFinite(value))
      throw createMalformedError(`The message holds ${value}.`);
    if (Array.isArray(value)) return value.map((item) => visitValue(item, depth + 1));
    if (!isMap(value)) return value;
    if (TYPE_KEY in value) return readRecord(value as UnpackedMap);
    for (const key in value) value[key] = visitValue(value[key], depth + 1);
    return value;
  }

  return visitValue(body, 0);
}
