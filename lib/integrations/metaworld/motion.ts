// Scripted experts: a proportional controller that follows waypoints, and a rule for the gripper.
import type { Scene } from './scene.js';
import type { Triple, Vec } from './vec.js';

/** Returns the hand's target, or undefined once this phase is complete. */
export type WaypointRule = (scene: Scene, graspPoint: Vec) => Vec | undefined;
type GripperRule = (scene: Scene, graspPoint: Vec) => number;

/** An expert is stateless and reads only observed values. */
export interface Expert {
  /** Action per metre of error, or one gain for each waypoint rule. */
  readonly gain: number | readonly number[];
  /** The grasp point, or its offset from the object. Default: the object's position. */
  readonly graspPoint?: Triple | ((scene: Scene) => Vec);
  /** The first rule that returns a waypoint applies; the last always returns one. */
  readonly waypoints: readonly WaypointRule[];
  readonly gripperCommand: number | GripperRule;
}

export const OPEN = -1;
export const CLOSE = 1;
/** The offset of the object's own origin. */
export const ORIGIN: Triple = [0, 0, 0];

/** Writes the expert's action, which like the original's is not clipped. */
export function writeExpertAction(expert: Expert, scene: Scene, action: Float32Array): void {
  const { waypoints, gripperCommand, graspPoint: graspPointSource = ORIGIN } = expert;
  const graspPoint =
    typeof graspPointSource === 'function'
      ? graspPointSource(scene)
      : scene.object.translateBy(graspPointSource);
  for (let ruleIndex = 0; ruleIndex < waypoints.length; ruleIndex++) {
    const waypoint = waypoints[ruleIndex](scene, graspPoint);
    if (!waypoint) continue;
    const gain = typeof expert.gain === 'number' ? expert.gain : expert.gain[ruleIndex];
    action[0] = gain * (waypoint.x - scene.hand.x);
    action[1] = gain * (waypoint.y - scene.hand.y);
    action[2] = gain * (waypoint.z - scene.hand.z);
    break;
  }
  action[3] = typeof gripperCommand === 'number' ? gripperCommand : gripperCommand(scene, graspPoint);
}

/** Targets `height` above the grasp point until the hand's xy distance is within `radius`. */
export function hoverAbove(radius: number, height: number): WaypointRule {
  return (scene, graspPoint) =>
    scene.hand.distanceToXY(graspPoint) > radius ? graspPoint.translate(0, 0, height) : undefined;
}

/** Targets the absolute height `z` above the table, until the hand's xy distance is within `radius`. */
export function hoverAtHeight(radius: number, z: number): WaypointRule {
  return (scene, graspPoint) =>
    scene.hand.distanceToXY(graspPoint) > radius ? graspPoint.withZ(z) : undefined;
}

/** Targets `height` above the grasp point until the hand's z distance is within `tolerance`. */
export function descendToGraspPoint(tolerance: number, height = 0): WaypointRule {
  return (scene, graspPoint) =>
    scene.hand.distanceToZ(graspPoint) > tolerance ? graspPoint.translate(0, 0, height) : undefined;
}

/** Moves vertically until the hand is within `tolerance` of the height that `z` returns. */
export function moveToHeight(tolerance: number, z: (scene: Scene) => number): WaypointRule {
  return (scene) => (Math.abs(scene.hand.z - z(scene)) > tolerance ? scene.hand.withZ(z(scene)) : undefined);
}

/** Always targets this offset from the grasp point. */
export function moveToOffset(x: number, y: number, z: number): WaypointRule {
  return (_, graspPoint) => graspPoint.translate(x, y, z);
}

/** Always targets this offset from the hand. */
export function moveAlong(x: number, y: number, z: number): WaypointRule {
  return (scene) => scene.hand.translate(x, y, z);
}

export const moveToGraspPoint: WaypointRule = (_, graspPoint) => graspPoint;
export const moveToGoal: WaypointRule = (scene) => scene.goal;

export function applyWhen(
  predicate: (scene: Scene, graspPoint: Vec) => boolean,
  rule: WaypointRule,
): WaypointRule {
  return (scene, graspPoint) => (predicate(scene, graspPoint) ? rule(scene, graspPoint) : undefined);
}

/** Applies `rule` only while the grasp point is below `z`, that is, until the object is lifted. */
export function applyUntilLifted(z: number, rule: WaypointRule): WaypointRule {
  return applyWhen((_, graspPoint) => graspPoint.z < z, rule);
}

interface GripperThresholds {
  /** The maximum xy distance and z distance that count as near. */
  readonly xy: number;
  readonly z: number;
  /** The commands while far and while near. */
  readonly farCommand: number;
  readonly nearCommand: number;
  /** The point that distances are measured from, relative to the object. Default: the grasp point. */
  readonly objectOffset?: Triple;
}

export function closeWhenNear({
  xy,
  z,
  farCommand,
  nearCommand,
  objectOffset,
}: GripperThresholds): GripperRule {
  return (scene, graspPoint) => {
    const center = objectOffset ? scene.object.translateBy(objectOffset) : graspPoint;
    return scene.hand.distanceToXY(center) > xy || scene.hand.distanceToZ(center) > z
      ? farCommand
      : nearCommand;
  };
}
