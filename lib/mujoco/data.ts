import { inspect } from 'node:util';
import { checkInteger, createInvalidArgumentError, createUnknownNameError } from '../common/errors.js';
import { defineArrays } from './arrays.js';
import type { Catalog } from './catalog.js';
import { CORE, Core, getCore } from './core.js';
import { CATALOG, defineElements, ELEMENTS } from './elements.js';
import type { Engine } from './engine.js';
import { DATA_ROWS, type DataElements, type DataFields, type PipelineStage } from './generated/fields.js';
import type { Model } from './model.js';
import { ARRAY_TYPES, checkNumbers, createMemberView, type Member } from './structs.js';

export const MAX_STEPS = 2 ** 31 - 1;

/** A part of the state: an `mjtState` name in lower case, or a mask of `model.enums.mjtState`. */
export type StatePart = 'integration' | 'fullphysics' | 'physics' | 'user' | (string & {}) | number;

export interface Data extends DataFields, DataElements {}

/**
 * The state of one simulation, with MuJoCo's own field names. Float and flag arrays are live views of the
 * engine's memory. Index arrays, contacts and `efc_*` are copied at each access.
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the fields are defined as each engine loads
export class Data {
  /** @internal */ readonly [CORE]: Core;
  /** @internal */ readonly [CATALOG]: Catalog;
  /** @internal */ readonly [ELEMENTS] = new Map();

  constructor(readonly model: Model) {
    const modelCore = getCore(model, 'Model');
    const { engine } = modelCore;
    defineFields(engine);
    const core = new Core('Data', engine, modelCore);
    core.handle = engine.native.makeData(core, core.allocate, modelCore.getHandle());
    this[CORE] = core;
    this[CATALOG] = model[CATALOG];
  }

  /**
   * Advances by `count` timesteps. Throws DIVERGED where MuJoCo would reset an invalid state and continue.
   */
  step(count = 1): void {
    const core = this[CORE];
    core.engine.native.step(core.getHandle(), checkInteger('count', count, 0, MAX_STEPS));
  }

  /** Computes all derived quantities from the state, without advancing time. */
  forward(): void {
    this.call('forward');
  }

  /** Runs `mj_<stage>(model, data)`, such as `'kinematics'`. */
  call(stage: PipelineStage): void {
    const core = this[CORE];
    core.engine.native.runPipelineStage(core.getHandle(), core.engine.getStageIndex(stage));
  }

  /** Resets to the model's defaults, or to a keyframe. */
  reset(keyframe?: string | number): void {
    const id = keyframe === undefined ? -1 : this.model.id('key', keyframe);
    this[CORE].engine.native.reset(this[CORE].getHandle(), id);
  }

  /** A copy of the state. The default part is everything that the next step depends on. */
  getState(part: StatePart = 'integration'): Float64Array {
    const { native } = this[CORE].engine;
    const signature = resolveStateSignature(this.model, part);
    const state = new Float64Array(native.getStateSize(this[CORE].getHandle(), signature));
    native.transferState(this[CORE].getHandle(), signature, state, false);
    return state;
  }

  /** Restores what `getState` returned for the same part. Derived fields change at the next `forward` or `step`. */
  setState(state: ArrayLike<number>, part: StatePart = 'integration'): void {
    const { native } = this[CORE].engine;
    const signature = resolveStateSignature(this.model, part);
    const values = checkNumbers(
      `The ${part} state`,
      state,
      native.getStateSize(this[CORE].getHandle(), signature),
    );
    const doubles = values instanceof Float64Array ? values : Float64Array.from(values);
    native.transferState(this[CORE].getHandle(), signature, doubles, true);
  }

  /** Copies every field, derived ones included, from a Data of this model or one of its clones. */
  copyFrom(source: Data): void {
    const handle = getCore(source, 'Data', 'source').getHandle();
    if (source[CATALOG] !== this[CATALOG])
      throw createInvalidArgumentError('source', 'a Data of this model or one of its clones', source);
    this[CORE].engine.native.copyData(this[CORE].getHandle(), handle);
  }

  /** Frees the data now and empties its views, after any running step. Optional. */
  dispose(): void {
    this[CORE].dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  [inspect.custom](): string {
    return `Data of ${inspect(this.model)}`;
  }
}

/** The `mjtState` mask of a part of the state. */
export function resolveStateSignature(model: Model, part: StatePart): number {
  const parts = model.enums.mjtState as unknown as Record<string, number | undefined>;
  if (typeof part !== 'string')
    return checkInteger('A state mask', part, 0, 2 ** model.enums.mjtState.mjNSTATE - 1);
  const signature = parts[`mjSTATE_${part.toUpperCase()}`];
  if (signature !== undefined) return signature;
  const names = Object.keys(parts).map((name) => /^mjSTATE_(.*)/.exec(name)?.[1].toLowerCase() ?? '');
  throw createUnknownNameError('part of the state', part, names);
}

defineElements(Data.prototype, DATA_ROWS);

const scratch = new ArrayBuffer(8);
const scalarReaders = new Map<Engine, Map<string, (handle: number) => number>>();

function createScalarReader({ native }: Engine, member: Member): (handle: number) => number {
  const value = createMemberView({ ...member, offset: 0 }, scratch, 0);
  return (handle) => {
    native.readStruct(handle, member.offset, scratch);
    return Number(value[0]);
  };
}

function setTime(this: Data, seconds: number): void {
  if (!Number.isFinite(seconds)) throw createInvalidArgumentError('time', 'a finite number', seconds);
  this[CORE].engine.native.setTime(this[CORE].getHandle(), seconds);
}

function defineFields(engine: Engine): void {
  if (scalarReaders.has(engine)) return;
  const scalars = engine.layouts.mjData.members.filter(
    ({ type, count }) => count === 0 && type in ARRAY_TYPES,
  );
  scalarReaders.set(
    engine,
    new Map(scalars.map((member) => [member.name, createScalarReader(engine, member)])),
  );
  defineArrays(Data.prototype, engine.dataArrays.keys());
  for (const { name } of scalars) {
    if (name in Data.prototype) continue;
    Object.defineProperty(Data.prototype, name, {
      get(this: Data) {
        return scalarReaders.get(this[CORE].engine)?.get(name)?.(this[CORE].getHandle());
      },
      set: name === 'time' ? setTime : undefined,
    });
  }
}
