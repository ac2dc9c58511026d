// A task, as a BDDL file states it.
import type { Arena } from './arenas.js';
import type { Category, JointRule, JointState, Range } from './catalog.js';
import type { SourceLocation } from './s-expression.js';

/** A movable object or a fixture. */
export interface SceneObject extends SourceLocation {
  readonly kind: 'object' | 'fixture';
  readonly name: string;
  readonly category: Category;
}

/** A region of the arena's surface. */
export interface SurfaceRegion extends SourceLocation {
  readonly kind: 'surfaceRegion';
  readonly name: string;
  readonly rectangles: readonly { readonly x: Range; readonly y: Range }[];
  /** The yaw range of a fixture placed in this region, in radians. */
  readonly yaw: Range;
  readonly rgba: readonly number[];
}

/** A box that an object's model defines, such as the inside of a drawer. */
export interface Site extends SourceLocation {
  readonly kind: 'site';
  readonly name: string;
  readonly owner: SceneObject;
}

export type Entity = SceneObject | SurfaceRegion | Site;

export interface Relation extends SourceLocation {
  readonly predicate: 'on' | 'in';
  readonly subject: SceneObject;
  readonly target: Entity;
}

export interface JointFact extends SourceLocation {
  readonly predicate: JointState;
  readonly subject: SceneObject | Site;
  readonly rule: JointRule;
}

export type Fact =
  Relation | JointFact | (SourceLocation & { readonly predicate: 'up'; readonly subject: Entity });

export interface Problem {
  readonly arena: Arena;
  readonly language: string;
  /** In the model's order: objects, then fixtures. */
  readonly objects: readonly SceneObject[];
  readonly surfaceRegions: readonly SurfaceRegion[];
  /** The joints that `:init` sets. */
  readonly initialJointFacts: readonly JointFact[];
  /** One for each object, in sampling order. */
  readonly placements: readonly Relation[];
  readonly goal: readonly Fact[];
}

export function getOwner(entity: SceneObject | Site): SceneObject {
  return entity.kind === 'site' ? entity.owner : entity;
}
