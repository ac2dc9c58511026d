// The immutable sizes and names of a compiled model, shared by all its clones.
import { checkInteger, createInvalidArgumentError, createUnknownNameError } from '../common/errors.js';
import { getArray } from './arrays.js';
import type { Core } from './core.js';
import { type ElementKind, MODEL_ROWS, OBJECT_TYPES } from './generated/fields.js';
import type { ModelSource } from './source.js';
import { decodeStructs } from './structs.js';

interface NameTable {
  list: string[];
  ids: Map<string, number>;
}

export class Catalog {
  readonly sizes: Record<string, number>;
  source: ModelSource | undefined;
  private readonly names = new Map<ElementKind, NameTable>();

  constructor(model: Core) {
    const layout = model.engine.layouts.mjModel;
    const bytes = new ArrayBuffer(layout.bytes);
    model.engine.native.readStruct(model.getHandle(), 0, bytes);
    this.sizes = decodeStructs(layout, bytes)[0] as Record<string, number>;
  }

  private getNameTable(model: Core, kind: ElementKind): NameTable {
    let names = this.names.get(kind);
    if (names === undefined) {
      if (!Object.hasOwn(OBJECT_TYPES, kind))
        throw createUnknownNameError('kind of element', kind, Object.keys(OBJECT_TYPES));
      const { native, enums, modelArrays } = model.engine;
      // A kind's first array has one row for each element.
      const firstArray = Object.keys(MODEL_ROWS[kind]).find(
        (name) => !/^qpos/.test(name) && modelArrays.has(name),
      );
      const count = this.sizes[modelArrays.get(firstArray as string)?.rows as string];
      const list = native.getNames(model.getHandle(), enums.mjtObj[OBJECT_TYPES[kind]], count);
      names = { list, ids: new Map(list.map((name, id) => [name, id])) };
      names.ids.delete('');
      this.names.set(kind, names);
    }
    return names;
  }

  listNames(model: Core, kind: ElementKind): readonly string[] {
    return this.getNameTable(model, kind).list;
  }

  getId(model: Core, kind: ElementKind, nameOrId: string | number): number {
    const { list, ids } = this.getNameTable(model, kind);
    if (typeof nameOrId !== 'string') {
      if (list.length === 0)
        throw createInvalidArgumentError(`A ${kind}`, 'in the model, which has none', nameOrId);
      return checkInteger(`A ${kind} id`, nameOrId, 0, list.length - 1);
    }
    const id = ids.get(nameOrId);
    if (id === undefined) throw createUnknownNameError(kind, nameOrId, list);
    return id;
  }

  /** The rows of element `id` in the arrays whose row count is the size field `size`. */
  getRowRange(model: Core, size: string, id: number): [start: number, count: number] {
    const starts = ADDRESS_ARRAYS[size] && getArray(model, ADDRESS_ARRAYS[size]);
    if (!starts) return [id, 1];
    return [starts[id], (id + 1 < starts.length ? starts[id + 1] : this.sizes[size]) - starts[id]];
  }
}

/** The array of start rows, for each size field with several rows per element. Older engines lack some. */
const ADDRESS_ARRAYS: Record<string, string | undefined> = {
  nq: 'jnt_qposadr',
  nv: 'jnt_dofadr',
  nu: 'actuator_ctrladr',
  nout: 'actuator_outadr',
  nsensordata: 'sensor_adr',
  nnumericdata: 'numeric_adr',
  ntupledata: 'tuple_adr',
};
