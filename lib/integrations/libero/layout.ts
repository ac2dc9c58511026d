// The ids and addresses of a problem's objects in its compiled model.
import type { Model } from '../../mujoco/index.js';
import type { JointFact, Problem, SceneObject } from './problem.js';
import { createParseError } from './s-expression.js';
import { getBodyName } from './scene.js';

const FREE_JOINT = 0;

export class ModelIndex {
  /** By geom id: the object whose contacts that geom counts toward. */
  readonly colliderOwners: readonly (SceneObject | undefined)[];
  readonly #model: Model;

  constructor(problem: Problem, model: Model) {
    this.#model = model;
    const { body_rootid, geom_group } = model;
    const byRoot = new Map(problem.objects.map((object) => [this.getBodyId(object), object]));
    this.colliderOwners = Array.from(model.geom_bodyid, (body, geom) =>
      geom_group[geom] === 0 ? byRoot.get(body_rootid[body]) : undefined,
    );
  }

  getBodyId(object: SceneObject): number {
    return this.#model.id('body', getBodyName(object));
  }

  /** The qpos addresses of an object's hinges and slides, or of those of the body that a site is on. */
  getJointAddresses(fact: JointFact): number[] {
    const { subject: entity } = fact;
    const { jnt_bodyid, jnt_type, body_rootid, site_bodyid, jnt_qposadr } = this.#model;
    const isOwnedBody = (body: number) =>
      entity.kind === 'site'
        ? body === site_bodyid[this.#model.id('site', entity.name)]
        : body_rootid[body] === this.getBodyId(entity);
    const addresses = [...jnt_qposadr].filter(
      (_, joint) => jnt_type[joint] !== FREE_JOINT && isOwnedBody(jnt_bodyid[joint]),
    );
    if (addresses.length > 0) return addresses;
    throw createParseError(fact, `${entity.name} has no joint. Name a movable region, or the whole object.`);
  }
}
