// Reads and writes the fields of a Spec's structs, by their C types.
import {
  checkInteger,
  createInvalidArgumentError,
  createUnknownNameError,
  INT_MAX,
} from '../../common/errors.js';
import type { Enums } from '../generated/fields.js';
import { ARRAY_TYPES, type ArrayType, checkNumbers, createMemberView, type Member } from '../structs.js';
import type { SpecTree } from './tree.js';

/** Returns a struct's address, and throws if it has been deleted. */
export type GetAddress = () => number;

// The engine has no getter for most of its vectors. In every C++ standard library a vector starts with its
// begin and end pointers; only the element sizes differ.
const VECTOR_BYTES = 24;
const STRING_BYTES = process.platform === 'win32' ? 32 : 24;

const NUMBER_VECTORS: Record<string, [item: string, setter: string] | undefined> = {
  'mjDoubleVec*': ['double', 'mjs_setDouble'],
  'mjFloatVec*': ['float', 'mjs_setFloat'],
  'mjIntVec*': ['int', 'mjs_setInt'],
  'mjByteVec*': ['mjtByte', 'mjs_setBuffer'],
};
const NESTED_VECTORS: Record<string, [item: string, appender: string] | undefined> = {
  'mjFloatVecVec*': ['float', 'mjs_appendFloatVec'],
  'mjIntVecVec*': ['int', 'mjs_appendIntVec'],
};
const HIDDEN = new Set(['element', 'authored']);

function listItemAddresses(tree: SpecTree, vector: number, itemBytes: number): number[] {
  const beginAddress = tree.readPointer(vector);
  return Array.from(
    { length: (tree.readPointer(vector + 8) - beginAddress) / itemBytes },
    (_, index) => beginAddress + index * itemBytes,
  );
}

function readNumbers(tree: SpecTree, vector: number, item: string): readonly number[] {
  const beginAddress = tree.readPointer(vector);
  return Object.freeze([
    ...new (ARRAY_TYPES[item] as ArrayType)(
      tree.read(beginAddress, tree.readPointer(vector + 8) - beginAddress),
    ),
  ]);
}

/** The names of an enum's values: mjGEOM_BOX is 'box'. */
function getEnumChoices(tree: SpecTree, type: string): Map<string, number> | undefined {
  const values = tree.engine.enums[type as keyof Enums];
  const named = values && Object.entries(values).filter(([key]) => key.includes('_'));
  return (
    named && new Map(named.map(([key, value]) => [key.slice(key.indexOf('_') + 1).toLowerCase(), value]))
  );
}

const isFlag = ({ type, count }: Member) => count === 0 && (type === 'mjtBool' || type === 'mjtByte');
const getByteSize = ({ type, count }: Member) =>
  (ARRAY_TYPES[type]?.BYTES_PER_ELEMENT ?? 4) * Math.max(count, 1);

function readField(tree: SpecTree, address: number, member: Member): unknown {
  if (member.type.endsWith('*')) {
    const target = tree.readPointer(address);
    const readString = (string: number) => tree.call('mjs_getString', string);
    const [item] = NUMBER_VECTORS[member.type] ?? NESTED_VECTORS[member.type] ?? [];
    if (member.type === 'mjString*') return readString(target);
    if (item === undefined)
      return Object.freeze(listItemAddresses(tree, target, STRING_BYTES).map(readString));
    if (member.type in NUMBER_VECTORS) return readNumbers(tree, target, item);
    return Object.freeze(
      listItemAddresses(tree, target, VECTOR_BYTES).map((row) => readNumbers(tree, row, item)),
    );
  }
  const values = createMemberView({ ...member, offset: 0 }, tree.read(address, getByteSize(member)), 0);
  if (member.type === 'char') return Buffer.from(values).toString('latin1').replace(/\0.*/s, '');
  if (member.count > 0) return Object.freeze([...values]);
  if (isFlag(member)) return values[0] !== 0;
  return (
    [...(getEnumChoices(tree, member.type) ?? [])].find(([, value]) => value === values[0])?.[0] ??
    Number(values[0])
  );
}

function toItems(label: string, values: unknown, item: string, maxLength = INT_MAX) {
  const length = Math.min((values as ArrayLike<number> | undefined)?.length ?? 1, maxLength);
  const numbers = checkNumbers(label, values, length);
  const TypedArray = ARRAY_TYPES[item] as ArrayType;
  const items = new TypedArray(new ArrayBuffer(length * TypedArray.BYTES_PER_ELEMENT));
  items.set(numbers);
  return items;
}

function writeVector(tree: SpecTree, target: number, { type }: Member, label: string, value: unknown): void {
  const [item, write] = NUMBER_VECTORS[type] ?? NESTED_VECTORS[type] ?? [];
  if (type === 'mjString*') {
    if (typeof value !== 'string') throw createInvalidArgumentError(label, 'a string', value);
    tree.call('mjs_setString', target, value);
  } else if (item === undefined || write === undefined) {
    if (!Array.isArray(value) || value.findIndex((element) => typeof element !== 'string') >= 0)
      throw createInvalidArgumentError(label, 'a list of strings', value);
    // A material's textures and a cube texture's files have a fixed length.
    const slotCount = /\.(textures|cubefiles)$/.test(label)
      ? listItemAddresses(tree, target, STRING_BYTES).length
      : value.length;
    if (value.length > slotCount)
      throw createInvalidArgumentError(label, `at most ${slotCount} names`, value);
    tree.call('mjs_setStringVec', target, '');
    for (let index = 0; index < slotCount; index++) tree.call('mjs_appendString', target, value[index] ?? '');
  } else if (type in NUMBER_VECTORS) {
    const items = toItems(label, value, item);
    tree.call(write, target, items, items.length);
  } else {
    if (!Array.isArray(value) || listItemAddresses(tree, target, VECTOR_BYTES).length > 0) {
      throw createInvalidArgumentError(
        label,
        'a list of lists, set only once (the engine cannot clear it)',
        value,
      );
    }
    for (const row of Array.from(value, (element) => toItems(label, element, item)))
      tree.call(write, target, row, row.length);
  }
}

function toScalar(tree: SpecTree, member: Member, label: string, value: unknown): number {
  const choices = getEnumChoices(tree, member.type);
  if (choices) {
    const number = typeof value === 'number' ? value : choices.get(String(value).toLowerCase());
    if (number === undefined || ![...choices.values()].includes(number))
      throw createUnknownNameError(label, value, choices.keys());
    return number;
  }
  const number = typeof value === 'boolean' ? Number(value) : value;
  if (isFlag(member)) return checkInteger(label, number, 0, 1);
  // The engine passes the value to qhull, which crashes on 0 to 3.
  if (member.name === 'maxhullvert' && number !== -1) return checkInteger(label, number, 4, INT_MAX);
  if (member.type === 'int') return checkInteger(label, number, -INT_MAX, INT_MAX);
  if (getByteSize(member) === 8 && !/^(mjtNum|double)$/.test(member.type))
    return checkInteger(label, number, -1, Number.MAX_SAFE_INTEGER);
  if (typeof number !== 'number') throw createInvalidArgumentError(label, 'a number', value);
  return number;
}

function writeField(
  tree: SpecTree,
  getAddress: GetAddress,
  member: Member,
  label: string,
  value: unknown,
): void {
  const getFieldAddress = () => getAddress() + member.offset;
  if (member.type.endsWith('*')) {
    writeVector(tree, tree.readPointer(getFieldAddress()), member, label, value);
    return;
  }
  const bytes = tree.read(getFieldAddress(), getByteSize(member));
  const view = createMemberView({ ...member, offset: 0 }, bytes, 0);
  if (member.type === 'char') {
    if (typeof value !== 'string' || value.length > member.count)
      throw createInvalidArgumentError(label, `at most ${member.count} letters`, value);
    view.fill(0).set(Buffer.from(value, 'latin1'));
  } else if (member.count > 0) {
    // As in MJCF, a short list sets the first values.
    view.set(toItems(label, value, member.type, member.count));
  } else {
    const number = toScalar(tree, member, label, value);
    view[0] = (typeof view[0] === 'bigint' ? BigInt(number) : number) as number;
  }
  tree.engine.native.writeMemory(getFieldAddress(), bytes);
}

/** Sets each of `values` on an object made by `defineFields`. */
export function assignFields(target: object, label: string, values: unknown): void {
  if (typeof values !== 'object' || values === null)
    throw createInvalidArgumentError(label, 'an object', values);
  for (const [name, value] of Object.entries(values)) {
    if (!Object.hasOwn(target, name))
      throw createUnknownNameError(`field of ${label}`, name, Object.keys(target));
    if (value !== undefined) (target as Record<string, unknown>)[name] = value;
  }
}

function defineGroup(target: object, name: string, label: string, fill: (group: object) => void): void {
  let group: object | undefined;
  const getValue = () => {
    if (group === undefined) {
      group = {};
      fill(group);
      Object.preventExtensions(group);
    }
    return group;
  };
  Object.defineProperty(target, name, {
    enumerable: true,
    get: getValue,
    set: (values) => assignFields(getValue(), label, values),
  });
}

function defineMembers(
  target: object,
  tree: SpecTree,
  members: Member[],
  getAddress: GetAddress,
  path: string,
): void {
  for (const member of members) {
    const [name, nestedName] = member.name.split('.');
    if (HIDDEN.has(name) || Object.hasOwn(target, name)) continue;
    const label = `${path}.${name}`;
    const struct = member.type.replace('*', '');
    if (nestedName !== undefined) {
      const siblings = members.filter((element) => element.name.startsWith(`${name}.`));
      const renamed = siblings.map((element) => ({ ...element, name: element.name.slice(name.length + 1) }));
      defineGroup(target, name, label, (group) => defineMembers(group, tree, renamed, getAddress, label));
    } else if (struct in tree.engine.layouts) {
      const getMemberAddress = () => getAddress() + member.offset;
      const getStructAddress =
        member.type === struct ? getMemberAddress : () => tree.readPointer(getMemberAddress());
      defineGroup(target, name, label, (group) => defineFields(group, tree, struct, getStructAddress, label));
    } else {
      Object.defineProperty(target, name, {
        enumerable: true,
        get: () => readField(tree, getAddress() + member.offset, member),
        set: (value) => writeField(tree, getAddress, member, label, value),
      });
    }
  }
}

/** Defines an accessor on `target` for each field of `struct`. `path` is its name in error messages. */
export function defineFields(
  target: object,
  tree: SpecTree,
  struct: string,
  getAddress: GetAddress,
  path: string,
): void {
  defineMembers(target, tree, tree.engine.layouts[struct].members, getAddress, path);
}
