// Validated writes to the arrays that are exposed to JavaScript only as copies.
import { checkInteger, createInvalidArgumentError, createUnknownNameError } from '../common/errors.js';
import { findField, getArray, getCacheSlot } from './arrays.js';
import type { Core } from './core.js';
import type { ArrayField } from './engine.js';
import { ARRAY_TYPES, type ArrayType, checkNumbers } from './structs.js';

type Sizes = Record<string, number>;
/** Returns a predicate for the valid values at `index`, and their description for the error message. */
type Rule = (model: Core, sizes: Sizes, index: number) => [(value: number) => boolean, string];

const allowRange = (low: number, high: number): ReturnType<Rule> => [
  (value) => value >= low && value <= high,
  `an integer from ${low} to ${high}`,
];
const allowIdOrNone =
  (size: string): Rule =>
  (_, sizes) =>
    allowRange(-1, sizes[size] - 1);
const allowContactDimension: Rule = () => [(value) => [1, 3, 4, 6].includes(value), '1, 3, 4 or 6'];
const allowTrackingMode: Rule = ({ engine }) =>
  allowRange(0, Object.keys(engine.enums.mjtCamLight).length - 1);

const RULES = {
  geom_matid: allowIdOrNone('nmat'),
  site_matid: allowIdOrNone('nmat'),
  tendon_matid: allowIdOrNone('nmat'),
  skin_matid: allowIdOrNone('nmat'),
  flex_matid: allowIdOrNone('nmat'),
  mat_texid: allowIdOrNone('ntex'),
  geom_condim: allowContactDimension,
  pair_dim: allowContactDimension,
  cam_mode: allowTrackingMode,
  light_mode: allowTrackingMode,
  cam_targetbodyid: allowIdOrNone('nbody'),
  light_targetbodyid: allowIdOrNone('nbody'),
  cam_orthographic: () => allowRange(0, 1),
  cam_projection: () => allowRange(0, 1),
  light_type: () => allowRange(0, 2),
} satisfies Record<string, Rule>;

export function isSettableIndex(name: string): name is SettableIndex {
  return Object.hasOwn(RULES, name);
}

export type SettableIndex = keyof typeof RULES;

/** Writes `values` into an array from item `start` on. */
export function writeItems(model: Core, name: string, start: number, values: ArrayLike<number>): void {
  const field = findField(model, name) as ArrayField;
  const TypedArray = ARRAY_TYPES[field.type] as ArrayType;
  const items = new TypedArray(new ArrayBuffer(values.length * TypedArray.BYTES_PER_ELEMENT));
  items.set(values);
  model.engine.native.writeModel(
    model.getMutableHandle(),
    field.index,
    start * TypedArray.BYTES_PER_ELEMENT,
    items,
  );
  if (getCacheSlot(name) < model.cache.length) model.cache[getCacheSlot(name)] = undefined;
}

export function setIndex(model: Core, sizes: Sizes, name: SettableIndex, index: number, value: number): void {
  const settable = Object.keys(RULES).filter((candidate) => findField(model, candidate));
  if (!settable.includes(name)) throw createUnknownNameError('settable index array', name, settable);
  checkInteger(`An index into ${name}`, index, 0, getArray(model, name).length - 1);
  const [isAllowed, expected] = (RULES[name] as Rule)(model, sizes, index);
  if (!Number.isInteger(value) || !isAllowed(value))
    throw createInvalidArgumentError(`${name}[${index}]`, expected, value);
  writeItems(model, name, index, [value]);
}

export function checkFinite(label: string, values: unknown, length: number): ArrayLike<number> {
  const numbers = checkNumbers(label, values, length);
  if (!Array.prototype.every.call(numbers, Number.isFinite))
    throw createInvalidArgumentError(label, 'finite', values);
  return numbers;
}
