import { checkInteger } from '../common/errors.js';
import { getCore } from './core.js';
import type { Data } from './data.js';

const COLUMNS = 4;

/** The geom pairs in contact, read without allocating. `data.contact` has every field of each contact. */
export class ContactList {
  #rows = new Float64Array(64 * COLUMNS);
  #count = 0;

  /** Replaces the list with the contacts that `data` has now. */
  read(data: Data): this {
    const core = getCore(data, 'Data');
    this.#count = core.engine.native.readContacts(core.getHandle(), this.#rows);
    if (this.#count * COLUMNS <= this.#rows.length) return this;
    this.#rows = new Float64Array(2 * this.#count * COLUMNS);
    return this.read(data);
  }

  get count(): number {
    return this.#count;
  }

  geom1(index: number): number {
    return this.#readCell(index, 0) | 0;
  }

  geom2(index: number): number {
    return this.#readCell(index, 1) | 0;
  }

  /** The contact's first row in `efc_*`; -1 if it is excluded from the solver. */
  efcAddress(index: number): number {
    return this.#readCell(index, 2) | 0;
  }

  /**
   * `efc_force` at that row, or 0 without one. It is the normal force under an elliptic cone, and one edge's
   * force under a pyramidal one; `mj.mj_contactForce` decodes both.
   */
  normalForce(index: number): number {
    return this.#readCell(index, 3);
  }

  #readCell(index: number, column: number): number {
    return this.#rows[checkInteger('A contact index', index, 0, this.#count - 1) * COLUMNS + column];
  }
}
