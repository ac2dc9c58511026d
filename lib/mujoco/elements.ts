// Named access: `model.body('hand').pos` and `data.joint('elbow').qpos`.
import { assignArray, findField, getArray, getColumnCount, type Owner } from './arrays.js';
import type { Catalog } from './catalog.js';
import { CORE, type Core } from './core.js';
import type { ElementKind } from './generated/fields.js';
import type { NumberArray } from './structs.js';

export const CATALOG = Symbol('mjgym.catalog');
export const ELEMENTS = Symbol('mjgym.elements');

export interface ElementOwner extends Owner {
  readonly [CATALOG]: Catalog;
  readonly [ELEMENTS]: Map<string, Map<string | number, object>>;
}

function createElementClass(kind: ElementKind, members: Record<string, string>) {
  class Element {
    readonly id: number;
    readonly name: string;
    readonly #owner: ElementOwner;
    readonly #views: (NumberArray | undefined)[] = [];

    constructor(owner: ElementOwner, nameOrId: string | number) {
      const model = getModelCore(owner[CORE]);
      this.#owner = owner;
      this.id = owner[CATALOG].getId(model, kind, nameOrId);
      this.name = owner[CATALOG].listNames(model, kind)[this.id];
    }

    #getRows(arrays: string[], slot: number): NumberArray | undefined {
      const core = this.#owner[CORE];
      const field = arrays.map((name) => findField(core, name)).find(Boolean);
      if (field === undefined) return undefined;
      const [start, count] = this.#owner[CATALOG].getRowRange(getModelCore(core), field.rows, this.id);
      const columns = getColumnCount(core, field);
      const rows = getArray(core, field.name).subarray(start * columns, (start + count) * columns);
      if (field.access !== 'live') return rows.slice();
      this.#views[slot] = rows;
      return rows;
    }

    static {
      for (const [slot, name] of [...new Set(Object.values(members))].entries()) {
        const arrays = Object.keys(members).filter((array) => members[array] === name);
        Object.defineProperty(Element.prototype, name, {
          get(this: Element) {
            this.#owner[CORE].getHandle();
            return this.#views[slot] ?? this.#getRows(arrays, slot);
          },
          set(this: Element, values: unknown) {
            assignArray(this.#owner[CORE], arrays[0], this.#getRows(arrays, slot) as NumberArray, values);
          },
        });
      }
    }
  }
  return Element;
}

const getModelCore = (core: Core): Core => core.model ?? core;

/** Defines one accessor method per element kind. `rows` maps each kind's arrays to their short names. */
export function defineElements(prototype: object, rows: Record<string, Record<string, string>>): void {
  for (const [kind, members] of Object.entries(rows)) {
    let Element: ReturnType<typeof createElementClass> | undefined;
    Object.defineProperty(prototype, kind, {
      value(this: ElementOwner, nameOrId: string | number) {
        this[CORE].getHandle();
        const cached = this[ELEMENTS].get(kind)?.get(nameOrId);
        if (cached) return cached;
        Element ??= createElementClass(kind as ElementKind, members);
        const element = new Element(this, nameOrId);
        this[ELEMENTS].set(kind, (this[ELEMENTS].get(kind) ?? new Map()).set(nameOrId, element));
        return element;
      },
    });
  }
}
