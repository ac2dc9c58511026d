// Transfers a simulation's state from one compilation of a Spec to the next.
import { createInvalidArgumentError } from '../../common/errors.js';
import { getArray } from '../arrays.js';
import { CORE, getCore } from '../core.js';
import type { Data } from '../data.js';
import { CATALOG } from '../elements.js';
import type { Model } from '../model.js';
import type { ElementRef, SpecTree } from './tree.js';
import { toTypeSuffix } from './tree.js';

const STATEFUL_KINDS = ['joint', 'actuator', 'body'] as const;

/** By catalog, which a model shares with its clones: its Spec, and the id that each element had in it. */
// No WeakRef, which would keep every spec of a synchronous loop alive until the loop ends.
const compilations = new WeakMap<object, { trees: WeakSet<SpecTree>; ids: WeakMap<ElementRef, number> }>();

function* listIds(tree: SpecTree): Generator<[ElementRef, number]> {
  tree.getAddress();
  for (const kind of STATEFUL_KINDS) {
    for (const address of tree.listAddresses(kind)) {
      const ref = tree.getRef(address, `mjs${toTypeSuffix(kind)}`);
      yield [ref, tree.call('mjs_getId', ref.getElementAddress()) as number];
    }
  }
}

/** Call right after `tree` is compiled to `model`. */
export function recordElementIds(tree: SpecTree, model: Model): void {
  compilations.set(model[CATALOG], { trees: new WeakSet([tree]), ids: new WeakMap(listIds(tree)) });
}

export function checkCompiledFrom(tree: SpecTree, data: Data): void {
  getCore(data, 'Data').getHandle();
  if (compilations.get(data[CATALOG])?.trees.has(tree) !== true)
    throw createInvalidArgumentError('data', 'a Data of a model that this Spec compiled', data);
}

/** Returns a function that lists the live views of one element's state. */
function createStateReader(data: Data): (kind: string, id: number) => Float64Array[] {
  const { model } = data;
  const { body_mocapid, actuator_actadr, actuator_actnum } = model;
  const sliceArray = (name: string, start: number, length: number) =>
    getArray(data[CORE], name).subarray(start, start + length) as Float64Array;
  return (kind, id) => {
    if (kind === 'joint') return [data.joint(id).qpos, data.joint(id).qvel];
    if (kind === 'actuator')
      return [data.actuator(id).ctrl, sliceArray('act', actuator_actadr[id], actuator_actnum[id])];
    const mocap = body_mocapid[id];
    return mocap < 0 ? [] : [sliceArray('mocap_pos', 3 * mocap, 3), sliceArray('mocap_quat', 4 * mocap, 4)];
  };
}

/** Copies the time, and the state of each element that is in both models with the same size. */
export function transferState(tree: SpecTree, source: Data, target: Data): void {
  const sourceIds = compilations.get(source[CATALOG])?.ids;
  const [readSource, readTarget] = [source, target].map(createStateReader);
  for (const [ref, id] of listIds(tree)) {
    const sourceId = sourceIds?.get(ref) ?? -1;
    if (sourceId < 0 || id < 0) continue;
    const values = readSource(ref.kind, sourceId);
    for (const [index, view] of readTarget(ref.kind, id).entries())
      if (view.length === values[index]?.length) view.set(values[index]);
  }
  target.time = source.time;
}
