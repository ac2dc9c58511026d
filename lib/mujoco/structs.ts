// Typed-array access to C values and structs.
import { createInvalidArgumentError } from '../common/errors.js';

export interface Member {
  /** Dotted within an anonymous struct. */
  readonly name: string;
  readonly type: string;
  readonly offset: number;
  /** 0 for a scalar. */
  readonly count: number;
}

export interface Layout {
  readonly bytes: number;
  readonly members: Member[];
}

export type NumberArray = Float64Array | Float32Array | Int32Array | Uint8Array;

export interface ArrayType {
  new (buffer: ArrayBuffer, byteOffset?: number, length?: number): NumberArray;
  readonly BYTES_PER_ELEMENT: number;
}

/** By C type. A struct has none. */
export const ARRAY_TYPES = {
  mjtNum: Float64Array,
  double: Float64Array,
  float: Float32Array,
  int: Int32Array,
  mjtByte: Uint8Array,
  mjtBool: Uint8Array,
  char: Uint8Array,
  mjtSize: BigInt64Array,
  size_t: BigUint64Array,
  uintptr_t: BigUint64Array,
  uint64_t: BigUint64Array,
} as Record<string, unknown> as Record<string, ArrayType | undefined>;

export function createMemberView(
  { type, offset, count }: Member,
  buffer: ArrayBuffer,
  base: number,
): NumberArray {
  // A type without an entry in ARRAY_TYPES is an enum.
  return new (ARRAY_TYPES[type] ?? Int32Array)(buffer, base + offset, Math.max(count, 1));
}

/** An array of structs as plain objects, whose own arrays are views of `buffer`. */
export function decodeStructs({ bytes, members }: Layout, buffer: ArrayBuffer): Record<string, unknown>[] {
  const numeric = members.filter(({ type }) => type in ARRAY_TYPES);
  return Array.from({ length: buffer.byteLength / bytes }, (_, index) => {
    const struct: Record<string, unknown> = {};
    for (const member of numeric) {
      const view = createMemberView(member, buffer, index * bytes);
      struct[member.name] = member.count === 0 ? Number(view[0]) : view;
    }
    return struct;
  });
}

/** Returns `values` if it is a list of exactly `length` numbers; throws otherwise. */
export function checkNumbers(label: string, values: unknown, length: number): ArrayLike<number> {
  const isTyped = ArrayBuffer.isView(values) && typeof (values as NumberArray)[0] !== 'bigint';
  const isList =
    isTyped || (Array.isArray(values) && values.findIndex((value) => typeof value !== 'number') < 0);
  if (isList && (values as number[]).length === length) return values as number[];
  throw createInvalidArgumentError(label, `a list of ${length} numbers`, values);
}

/** A struct's bytes, from an object with some of its fields. The rest are zero. */
export function encodeStruct(
  { bytes, members }: Layout,
  fields: Record<string, unknown>,
  label: string,
): ArrayBuffer {
  const buffer = new ArrayBuffer(bytes);
  for (const member of members) {
    const value = fields[member.name];
    if (value === undefined) continue;
    const values = checkNumbers(
      `${label}.${member.name}`,
      member.count === 0 ? [value] : value,
      Math.max(member.count, 1),
    );
    createMemberView(member, buffer, 0).set(values);
  }
  return buffer;
}
