// Samples layouts, and applies them to the scene.
import type { Scene } from './scene.js';
import { type Triple, type Vec, vec } from './vec.js';

/** Some of the original's constants are float32, and contacts amplify the rounding difference. */
export function toFloat32([x, y, z]: Triple): Triple {
  return [Math.fround(x), Math.fround(y), Math.fround(z)];
}

/** The hand's common home positions: over the table's center, and retracted from tall fixtures. */
export const HOME_CENTER: Triple = [0, 0.6, 0.2];
export const HOME_BACK: Triple = [0, 0.4, 0.2];

interface UniformSource {
  uniform(low: number, high: number): number;
}

/** A fixed coordinate, or its range. */
type CoordinateRange = number | readonly [low: number, high: number];
export type Region = Readonly<Record<'x' | 'y' | 'z', CoordinateRange>>;

/** For a point that the original samples and then ignores. */
export const UNUSED: Region = { x: 0, y: 0, z: 0 };

/** One or two points, uniform in their regions. */
export interface SamplingSpec {
  readonly first: Region;
  readonly second?: Region;
  /** Rejection sampling repeats until the points' xy distance is at least this. */
  readonly minDistance?: number;
  /** The point that `minDistance` is measured from. Default: the second point. */
  readonly referencePoint?: Triple;
}

function sampleCoordinate(random: UniformSource, range: CoordinateRange): number {
  // A fixed coordinate still consumes a random number.
  return typeof range === 'number' ? random.uniform(range, range) : random.uniform(range[0], range[1]);
}

function samplePoint(random: UniformSource, { x, y, z }: Region): Vec {
  return vec(sampleCoordinate(random, x), sampleCoordinate(random, y), sampleCoordinate(random, z));
}

export function samplePoints(random: UniformSource, sampling: SamplingSpec): [first: Vec, second: Vec] {
  for (;;) {
    const first = samplePoint(random, sampling.first);
    const second = sampling.second ? samplePoint(random, sampling.second) : first;
    if (
      first.distanceToXY(sampling.referencePoint ? vec(...sampling.referencePoint) : second) >=
      (sampling.minDistance ?? 0)
    )
      return [first, second];
  }
}

/** The arm has 7 joints and 2 fingers. In most models, the task's own joints come next. */
export const OBJECT_JOINT = 9;

/** Sets the free object's position and zeroes its velocity. It keeps its settled orientation. */
export function setObjectPosition(scene: Scene, position: Vec): void {
  position.write(scene.data.qpos, OBJECT_JOINT);
  scene.data.qvel.fill(0, OBJECT_JOINT, OBJECT_JOINT + 6);
  scene.updateKinematics();
}

/** Sets the fixture's hinge or slide to `value` and zeroes its velocity. */
export function setJointPosition(scene: Scene, value: number): void {
  scene.data.qpos[OBJECT_JOINT] = value;
  scene.data.qvel[OBJECT_JOINT] = 0;
  scene.updateKinematics();
}

/** Sets the goal and moves its marker there. */
export function setGoal(scene: Scene, goal: Vec, marker = 'goal'): void {
  scene.goal.copy(goal);
  scene.moveSite(marker, goal);
}

/** The most common layout: a free object and a goal marker. */
export function placeObjectAndGoal(scene: Scene, object: Vec, goal: Vec): void {
  scene.objectStart.copy(object);
  setObjectPosition(scene, object);
  setGoal(scene, goal);
}
