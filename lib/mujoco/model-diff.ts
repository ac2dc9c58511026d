// The differences between a model and its compiled form, for snapshots.
import { isDeepStrictEqual } from 'node:util';
import { createInvalidArgumentError } from '../common/errors.js';
import { findField } from './arrays.js';
import { CORE } from './core.js';
import { OBJECT_TYPES } from './generated/fields.js';
import type { Model } from './model.js';
import { checkFinite, isSettableIndex, writeItems } from './model-edits.js';
import { readSettings, writeSettings } from './settings.js';
import { ARRAY_TYPES, type ArrayType, type NumberArray } from './structs.js';

/** The elements of one array from `start` on. */
interface ArrayRange {
  readonly name: string;
  readonly start: number;
  readonly values: NumberArray;
}

export interface ModelDiff {
  /** The bytes of `opt`, `vis` and `stat`. */
  readonly settings: Uint8Array;
  readonly arrays: readonly ArrayRange[];
}

/** The arrays that renderers cache: their element kind, its address array, and the values at each address. */
const ASSET_ARRAYS = {
  tex_data: ['texture', 'tex_adr', 1],
  mesh_vert: ['mesh', 'mesh_vertadr', 3],
  mesh_normal: ['mesh', 'mesh_normaladr', 3],
  hfield_data: ['hfield', 'hfield_adr', 1],
} as const;

const NON_INDEX_TYPES = ['mjtNum', 'double', 'float', 'mjtByte', 'mjtBool'];

/** The ranges in which `model` differs from its compiled form, with the values of either. */
function listEditedRanges(model: Model, readsCompiled: boolean): ArrayRange[] {
  const core = model[CORE];
  const fields = [...core.engine.modelArrays.values()];
  return core.engine.native
    .diffModel(core.getHandle(), readsCompiled ? 1 : 0)
    .map(([index, byteOffset, buffer]) => {
      const { name, type } = fields[index];
      const TypedArray = ARRAY_TYPES[type] as ArrayType;
      return { name, start: byteOffset / TypedArray.BYTES_PER_ELEMENT, values: new TypedArray(buffer) };
    });
}

function writeRange(model: Model, { name, start, values }: ArrayRange): void {
  const core = model[CORE];
  if (findField(core, name)?.access === 'live') {
    (model[name as 'qpos0'] as NumberArray).set(values, start);
    return;
  }
  writeItems(core, name, start, values);
  if (!Object.hasOwn(ASSET_ARRAYS, name)) return;
  const [kind, addressName, stride] = ASSET_ARRAYS[name as keyof typeof ASSET_ARRAYS];
  const starts = Array.from<number | bigint, number>(
    model[addressName],
    (address) => Number(address) * stride,
  );
  const objectType = model.enums.mjtObj[OBJECT_TYPES[kind]];
  for (const [id, assetStart] of starts.entries()) {
    if (assetStart < start + values.length && start < (starts[id + 1] ?? Infinity))
      core.engine.native.bumpAssetRevision(core.getMutableHandle(), objectType, id);
  }
}

/** A diff may come from a file, so indices pass the checks of `setIndex`, and other index arrays are rejected. */
function writeCheckedRange(model: Model, range: ArrayRange): void {
  const { name, start, values } = range;
  const field = findField(model[CORE], name);
  if (isSettableIndex(name)) {
    for (const [offset, value] of values.entries()) model.setIndex(name, start + offset, value);
    return;
  }
  if (field?.access !== 'live') {
    if (!NON_INDEX_TYPES.includes(field?.type ?? ''))
      throw createInvalidArgumentError('Each edited array', 'one that a model can change', name);
    checkFinite(name, values, values.length);
  }
  writeRange(model, range);
}

export function computeModelDiff(model: Model): ModelDiff {
  return { settings: readSettings(model[CORE]), arrays: listEditedRanges(model, false) };
}

/** Makes `model` equal to the one that `diff` was computed from, which also reverts its other edits. */
export function applyModelDiff(model: Model, diff: ModelDiff): void {
  writeSettings(model[CORE], diff.settings);
  const compiledRanges = listEditedRanges(model, true);
  // Rewriting an unchanged texture or mesh would make the renderer prepare it again.
  const unchangedNames = listEditedRanges(model, false)
    .filter((current) => diff.arrays.some((saved) => isDeepStrictEqual(saved, current)))
    .map(({ name }) => name);
  for (const range of compiledRanges) if (!unchangedNames.includes(range.name)) writeRange(model, range);
  for (const range of diff.arrays) if (!unchangedNames.includes(range.name)) writeCheckedRange(model, range);
}
