// The arrays of a Model or a Data: views of the live ones, copies of the rest.
import { MjgymError } from '../common/errors.js';
import { CORE, type Core } from './core.js';
import type { ArrayField } from './engine.js';
import { ARRAY_TYPES, checkNumbers, decodeStructs, type NumberArray } from './structs.js';

export interface Owner {
  readonly [CORE]: Core;
}

/** [rows, columns, byte offset in the live buffer] */
const arrayLayout = new Float64Array(3);
const slotsByName = new Map<string, number>();

/** The index of this array in `Core.cache`. */
export function getCacheSlot(name: string): number {
  if (!slotsByName.has(name)) slotsByName.set(name, slotsByName.size);
  return slotsByName.get(name) as number;
}

export function findField({ kind, engine }: Core, name: string): ArrayField | undefined {
  return (kind === 'Model' ? engine.modelArrays : engine.dataArrays).get(name);
}

export function getColumnCount(core: Core, field: ArrayField): number {
  core.engine.native.getArrayLayout(core.getHandle(), field.index, arrayLayout);
  return arrayLayout[1];
}

function readArray(core: Core, field: ArrayField): unknown {
  const { native, layouts } = core.engine;
  const TypedArray = ARRAY_TYPES[field.type];
  if (TypedArray && field.access === 'live') {
    native.getArrayLayout(core.getHandle(), field.index, arrayLayout);
    return new TypedArray(core.buffer, arrayLayout[2], arrayLayout[0] * arrayLayout[1]);
  }
  const copy = native.copyArray(core.getHandle(), field.index);
  return TypedArray ? new TypedArray(copy) : decodeStructs(layouts[field.type], copy);
}

function readAndCache(core: Core, name: string, slot: number): unknown {
  const field = findField(core, name);
  if (field === undefined) return undefined;
  const array = readArray(core, field);
  // A mesh or texture array is too large to copy at every access.
  if (field.access !== 'copy') {
    while (core.cache.length < slot) core.cache.push(undefined);
    core.cache[slot] = array;
  }
  return array;
}

export function getArray(core: Core, name: string, slot = getCacheSlot(name)): NumberArray {
  core.getHandle();
  return (core.cache[slot] ?? readAndCache(core, name, slot)) as NumberArray;
}

/** Copies `values` into a live view. */
export function assignArray(core: Core, name: string, view: NumberArray, values: unknown): void {
  if (findField(core, name)?.access !== 'live') {
    const hint =
      core.kind === 'Model' ? ' Use setIndex, setTexture, setMesh or setHeightField, or edit a Spec.' : '';
    throw new MjgymError('READ_ONLY', `${name} is read-only.${hint}`);
  }
  view.set(checkNumbers(name, values, view.length));
}

/** Defines an accessor for each array. It returns undefined on an engine that lacks the array. */
export function defineArrays(prototype: object, names: Iterable<string>): void {
  for (const name of names) {
    if (name in prototype) continue;
    const slot = getCacheSlot(name);
    Object.defineProperty(prototype, name, {
      get(this: Owner) {
        return getArray(this[CORE], name, slot);
      },
      set(this: Owner, values: unknown) {
        assignArray(this[CORE], name, getArray(this[CORE], name, slot), values);
      },
    });
  }
}
