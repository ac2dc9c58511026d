// LIBERO's predicates, over a simulation's poses, joints and contacts.
import { ContactList, type Data } from '../../mujoco/index.js';
import type { ModelIndex } from './layout.js';
import type { Fact, JointFact, Relation, SceneObject } from './problem.js';

// Metres.
const STACKING_RADIUS = 0.03;
const INSIDE_TOLERANCE = 0.01;
const ON_TOP_TOLERANCE = 0.005;
const MAX_HEIGHT_ABOVE = 0.1;
const UP_HEIGHT = 1;

export type Condition = () => boolean;

/** Compiles facts into predicates over one simulation's current state. */
export class ConditionCompiler {
  readonly #contacts = new ContactList();

  constructor(
    readonly layout: ModelIndex,
    readonly data: Data,
  ) {}

  compile(fact: Fact): Condition {
    if (fact.predicate === 'up') {
      const position = this.#getPosition(fact.subject);
      return () => position[2] >= UP_HEIGHT;
    }
    if (!('target' in fact)) return this.#compileJointCondition(fact);
    if (fact.predicate === 'in') return this.#compileInside(fact);
    return 'category' in fact.target
      ? this.#compileStacked(fact.subject, fact.target)
      : this.#compileOnTop(fact);
  }

  #getPosition(entity: Relation['target']): Float64Array {
    const { data } = this;
    return 'category' in entity ? data.body(this.layout.getBodyId(entity)).xpos : data.site(entity.name).xpos;
  }

  #getBox({ name }: Relation['target']) {
    const { xpos: center, xmat: axes } = this.data.site(name);
    return { centre: center, axes, size: this.data.model.site(name).size };
  }

  /** Open and turned-on require any joint to qualify; closed and turned-off require all. */
  #compileJointCondition(fact: JointFact): Condition {
    const { predicate, rule } = fact;
    const addresses = this.layout.getJointAddresses(fact);
    const { qpos } = this.data;
    const isSatisfied = (address: number) => rule.isSatisfied(qpos[address]);
    return predicate === 'open' || predicate === 'turnon'
      ? () => addresses.some(isSatisfied)
      : () => addresses.every(isSatisfied);
  }

  #compileInside({ subject, target }: Relation): Condition {
    const point = this.#getPosition(subject);
    const { centre: center, axes, size } = this.#getBox(target);
    return () => {
      for (let axis = 0; axis < 3; axis++) {
        const halfExtent = Math.abs(dotRow(axes, axis, size[0], size[1], size[2]));
        const low = center[axis] - halfExtent - (axis === 2 ? INSIDE_TOLERANCE : 0);
        if (!(point[axis] > low && point[axis] < center[axis] + halfExtent)) return false;
      }
      return true;
    };
  }

  #compileOnTop({ subject, target }: Relation): Condition {
    const point = this.#getPosition(subject);
    const { centre: center, axes, size } = this.#getBox(target);
    // LIBERO rotates the offset by the site's rotation, where its inverse would give the site's frame.
    const getOffset = (axis: number) =>
      dotRow(axes, axis, point[0] - center[0], point[1] - center[1], point[2] - center[2]);
    return () =>
      Math.abs(getOffset(0)) < size[0] &&
      Math.abs(getOffset(1)) < size[1] &&
      getOffset(2) > size[2] - ON_TOP_TOLERANCE &&
      getOffset(2) < size[2] + MAX_HEIGHT_ABOVE &&
      (target.kind !== 'site' || this.#areInContact(subject, target.owner));
  }

  #compileStacked(upper: SceneObject, lower: SceneObject): Condition {
    const [a, b] = [this.#getPosition(upper), this.#getPosition(lower)];
    return () =>
      a[2] >= b[2] &&
      Math.hypot(a[0] - b[0], a[1] - b[1]) < STACKING_RADIUS &&
      this.#areInContact(upper, lower);
  }

  #areInContact(objectA: SceneObject, objectB: SceneObject): boolean {
    const contacts = this.#contacts;
    const { colliderOwners } = this.layout;
    contacts.read(this.data);
    for (let index = 0; index < contacts.count; index++) {
      const first = colliderOwners[contacts.geom1(index)];
      const second = colliderOwners[contacts.geom2(index)];
      if ((first === objectA && second === objectB) || (first === objectB && second === objectA)) return true;
    }
    return false;
  }
}

function dotRow(matrix: Float64Array, row: number, x: number, y: number, z: number): number {
  return matrix[3 * row] * x + matrix[3 * row + 1] * y + matrix[3 * row + 2] * z;
}
