// Samples the objects' initial poses. Random numbers are consumed in LIBERO's order, so that a seed gives the
// same scene as in LIBERO.
import type { RandomState } from '../../env/index.js';
import { quatMultiply, wxyzToXyzw } from '../../math/index.js';
import { roundedQuatToMatrix } from '../../mujoco/control/rotation.js';
import type { AxisRotation, Range } from './catalog.js';
import type { Problem, Relation, SceneObject, Site } from './problem.js';
import type { Extent, Scene } from './scene.js';

const MAX_ATTEMPTS = 5000;
const DROP_HEIGHT = 0.01;
const ZERO_RANGE: Range = [0, 0];

export interface Pose {
  readonly pos: readonly number[];
  readonly quat: ArrayLike<number>;
}

/** A site's world position and half-sizes while its owner is still at the origin. */
export type SiteLookup = (site: Site) => { pos: ArrayLike<number>; size: ArrayLike<number> };

/** The area from which one object's position is sampled. */
interface Area {
  readonly rectangles: readonly { readonly x: Range; readonly y: Range }[];
  /** The minimum distance from a rectangle's edges. */
  readonly margin: number;
  /** Added to the sampled point, in order. */
  readonly offsets: readonly ArrayLike<number>[];
  readonly height: number;
  readonly avoidsOthers: boolean;
}

/** Samples the poses of all objects, or returns the relation for which every attempt overlapped. */
export function samplePoses(
  problem: Problem,
  scene: Scene,
  getSite: SiteLookup,
  random: RandomState,
): Map<SceneObject, Pose> | Relation {
  const poses = new Map<SceneObject, Pose>();
  const getExtent = (object: SceneObject) => scene.extents.get(object) as Extent;

  function getArea({ subject, predicate, target }: Relation): Area {
    const { arena } = problem;
    const { radius } = getExtent(subject);
    if (target.kind === 'surfaceRegion') {
      const isObject = subject.kind === 'object';
      const margin = isObject && arena.keepsWholeObjectInRegion ? radius : 0;
      const height = isObject ? DROP_HEIGHT : arena.fixtureHeight;
      return {
        rectangles: target.rectangles,
        margin,
        offsets: [arena.origin],
        height,
        avoidsOthers: isObject,
      };
    }
    const support = target.kind === 'site' ? target.owner : target;
    const { pos, quat } = poses.get(support) as Pose;
    const base = predicate === 'on' ? [pos[0], pos[1], pos[2] + getExtent(support).top] : pos;
    const center = [{ x: ZERO_RANGE, y: ZERO_RANGE }];
    if (target.kind !== 'site')
      return { rectangles: center, margin: 0, offsets: [base], height: DROP_HEIGHT, avoidsOthers: false };

    const { pos: local, size } = getSite(target);
    const rotation = roundedQuatToMatrix(quat);
    const offsets = [
      base,
      [0, 3, 6].map(
        (row) => rotation[row] * local[0] + rotation[row + 1] * local[1] + rotation[row + 2] * local[2],
      ),
    ];
    if (predicate === 'in') return { rectangles: center, margin: 0, offsets, height: 0, avoidsOthers: true };
    const getCentralRange = (axis: number): Range => [-size[axis] / 2, size[axis] / 2];
    return {
      rectangles: [{ x: getCentralRange(0), y: getCentralRange(1) }],
      margin: radius,
      offsets,
      height: 0,
      avoidsOthers: true,
    };
  }

  function samplePosition(
    { rectangles, margin, offsets, height, avoidsOthers }: Area,
    extent: Extent,
  ): number[] | undefined {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const { x, y } = rectangles[random.integers(rectangles.length)];
      const sample = [...[x, y].map(([low, high]) => random.uniform(low + margin, high - margin)), height];
      const pos = sample.map((value, axis) => offsets.reduce((sum, offset) => sum + offset[axis], value));
      pos[2] -= extent.bottom;
      const overlapsObject = ([object, { pos: other }]: [SceneObject, Pose]) =>
        Math.hypot(pos[0] - other[0], pos[1] - other[1]) <= getExtent(object).radius + extent.radius &&
        pos[2] - other[2] <= getExtent(object).top - extent.bottom;
      if (!avoidsOthers || ![...poses].some(overlapsObject)) return pos;
    }
    return undefined;
  }

  for (const relation of problem.placements) {
    const { subject, target } = relation;
    const pos = samplePosition(getArea(relation), getExtent(subject));
    if (!pos) return relation;
    const isFixture = subject.kind === 'fixture' && target.kind === 'surfaceRegion';
    const quat = isFixture
      ? sampleRotation({ axis: 2, angle: target.yaw }, random)
      : sampleObjectQuat(subject.category.rotations, random);
    poses.set(subject, { pos, quat });
  }
  return poses;
}

function sampleRotation({ axis, angle }: AxisRotation, random: RandomState): number[] {
  const halfAngle = random.uniform(...angle) / 2;
  const quat = [Math.cos(halfAngle), 0, 0, 0];
  quat[1 + axis] = Math.sin(halfAngle);
  return quat;
}

/** LIBERO passes these to the engine in x, y, z, w order, which its objects need to stand upright. */
function sampleObjectQuat(rotations: readonly AxisRotation[], random: RandomState): ArrayLike<number> {
  const quats = rotations.map((rotation) => sampleRotation(rotation, random));
  if (quats.length === 1) return wxyzToXyzw(quats[0]);
  return wxyzToXyzw(
    quats.reduce(
      (total, next) => quatMultiply(next, total, new Float32Array(4)),
      new Float32Array([1, 0, 0, 0]),
    ),
  );
}
