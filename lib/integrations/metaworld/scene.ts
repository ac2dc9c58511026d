import { ContactList, type Data, type Model } from '../../mujoco/index.js';
import { FLOAT64 } from './shaping.js';
import { Vec, vec } from './vec.js';

export type Frame = 'body' | 'geom' | 'site';

/** Physics steps in one control step. */
export const SUBSTEPS = 5;

/**
 * The 39 observed values: the hand, its opening, and a position and quaternion for each of two objects;
 * then those 18 from the step before; then the goal.
 */
export const STATE = {
  gripperOpening: 3,
  object: 4,
  secondObject: 11,
  previous: 18,
  goal: 36,
  size: 39,
} as const;

/** The largest contact margin of any geom in these models, in metres. */
const CONTACT_MARGIN = 0.001;

const scratchLeft = new Vec();
const scratchRight = new Vec();

/** One env's simulation, as tasks read and edit it. */
export class Scene {
  readonly state = new Float64Array(STATE.size);

  // Components of the observation.
  readonly hand = new Vec();
  /** From 0 (closed) to 1 (open). */
  gripperOpening = 0;
  readonly object = new Vec();
  readonly secondObject = new Vec();
  readonly goal = new Vec();

  // Reward inputs, updated at each step.
  /** The midpoint of the fingertips. */
  readonly tcp = new Vec();
  /** From `tcp` to `object`. */
  tcpDistance = 0;
  readonly leftPad = new Vec();
  readonly rightPad = new Vec();
  /** The action's gripper command, not clipped, and the action's precision. */
  gripperCommand = 0;
  actionMath = FLOAT64;
  /** The current precision of this step's reward: `actionMath` once a term depends on the gripper command. */
  math = FLOAT64;

  // References from the episode's start, against which progress is measured.
  readonly tcpStart = new Vec();
  /** In most tasks, the object's initial position. */
  readonly objectStart = new Vec();
  /** A task-specific reference point and distance. */
  readonly referencePoint = new Vec();
  referenceDistance = 0;

  /** Whether `data` holds the contact forces of the current poses, and whether this step requested them. */
  hasForces = false;
  forcesRequested = false;

  readonly #objects: readonly ObservedObject[];
  readonly #contacts = new ContactList();
  // Each getter of `data` checks that it is usable, which reads memory that the physics step has evicted from the CPU cache.
  readonly #poses: Pick<Data, 'xpos' | 'geom_xpos' | 'site_xpos' | 'xmat' | 'geom_xmat' | 'site_xmat'>;
  readonly #radii: Float64Array;
  readonly bodyQuaternions: Float64Array;
  /** Offsets into `xpos` and `site_xpos`, cached because every step reads them. */
  readonly #robotOffsets: Record<'hand' | `${'left' | 'right'}${'Claw' | 'Pad' | 'Tip'}`, number>;

  constructor(
    readonly model: Model,
    readonly data: Data,
    objects: readonly ObservedObject[],
  ) {
    this.#objects = objects;
    const { xpos, geom_xpos, site_xpos, xmat, geom_xmat, site_xmat } = data;
    this.#poses = { xpos, geom_xpos, site_xpos, xmat, geom_xmat, site_xmat };
    this.#radii = model.geom_rbound;
    this.bodyQuaternions = data.xquat;
    const getOffset = (frame: Frame, name: string) => 3 * model.id(frame, name);
    this.#robotOffsets = {
      hand: getOffset('body', 'hand'),
      leftClaw: getOffset('body', 'leftclaw'),
      rightClaw: getOffset('body', 'rightclaw'),
      leftPad: getOffset('body', 'leftpad'),
      rightPad: getOffset('body', 'rightpad'),
      leftTip: getOffset('site', 'leftEndEffector'),
      rightTip: getOffset('site', 'rightEndEffector'),
    };
  }

  getId(frame: Frame, name: string): number {
    return this.model.id(frame, name);
  }

  getPosition(frame: Frame, name: string): Vec {
    const poses = this.#poses;
    const positions = frame === 'body' ? poses.xpos : frame === 'geom' ? poses.geom_xpos : poses.site_xpos;
    return vec(0, 0, 0).read(positions, 3 * this.getId(frame, name));
  }

  getRotationMatrices(frame: Frame): Float64Array {
    const poses = this.#poses;
    return frame === 'body' ? poses.xmat : frame === 'geom' ? poses.geom_xmat : poses.site_xmat;
  }

  getBodyPosition(name: string): Vec {
    return this.getPosition('body', name);
  }

  getSitePosition(name: string): Vec {
    return this.getPosition('site', name);
  }

  getFingertipMidpoint(): Vec {
    return this.#readFingertipMidpoint(new Vec());
  }

  /** Writes the hand's current position to the first three values of `target`. */
  writeHandPosition(target: Float64Array): void {
    for (let axis = 0; axis < 3; axis++) target[axis] = this.#poses.xpos[this.#robotOffsets.hand + axis];
  }

  getClawDistance(): number {
    const { xpos } = this.#poses;
    const { leftClaw, rightClaw } = this.#robotOffsets;
    return scratchRight.read(xpos, rightClaw).distanceTo(scratchLeft.read(xpos, leftClaw));
  }

  /** Updates `tcp`, `tcpDistance` and the pads, once `object` is current. */
  updateGripper(): void {
    const { xpos } = this.#poses;
    this.tcpDistance = this.#readFingertipMidpoint(this.tcp).distanceTo(this.object);
    this.leftPad.read(xpos, this.#robotOffsets.leftPad);
    this.rightPad.read(xpos, this.#robotOffsets.rightPad);
  }

  #readFingertipMidpoint(target: Vec): Vec {
    const right = scratchRight.read(this.#poses.site_xpos, this.#robotOffsets.rightTip);
    const left = scratchLeft.read(this.#poses.site_xpos, this.#robotOffsets.leftTip);
    return target.set((right.x + left.x) / 2, (right.y + left.y) / 2, (right.z + left.z) / 2);
  }

  /** The first object's current position. `object` is not set until the layout is complete. */
  getObjectPosition(): Vec {
    return this.#objects[0].position(this);
  }

  /** One of the four components of the first object's observed quaternion. */
  getObjectQuaternionComponent(component: number): number {
    return this.state[STATE.object + 3 + component];
  }

  moveBody(name: string, position: Vec): void {
    position.write(this.model.body_pos, 3 * this.getId('body', name));
  }

  moveSite(name: string, position: Vec): void {
    position.write(this.model.site_pos, 3 * this.getId('site', name));
  }

  /** Recomputes the poses. The original runs `mj_forward`, but reads only the poses. */
  updateKinematics(): void {
    this.data.call('kinematics');
  }

  /** Advances the physics by one control step. */
  stepPhysics(): void {
    this.data.step(SUBSTEPS);
  }

  /** Whether each pad pushes on this geom. Forces are solved for only if the geom is near both. */
  isPressedByPads(geom: string): boolean {
    if (!this.#mayCollide('leftpad_geom', geom) || !this.#mayCollide('rightpad_geom', geom)) return false;
    this.forcesRequested = true;
    if (!this.hasForces) this.data.forward();
    this.hasForces = true;
    this.#contacts.read(this.data);
    return this.#getNormalForce('leftpad_geom', geom) > 0 && this.#getNormalForce('rightpad_geom', geom) > 0;
  }

  #mayCollide(pad: string, geom: string): boolean {
    const radii = this.#radii;
    const maxDistance = radii[this.getId('geom', pad)] + radii[this.getId('geom', geom)] + 2 * CONTACT_MARGIN;
    return this.getPosition('geom', pad).distanceTo(this.getPosition('geom', geom)) <= maxDistance;
  }

  #getNormalForce(pad: string, geom: string): number {
    const contacts = this.#contacts;
    const padId = this.getId('geom', pad);
    const geomId = this.getId('geom', geom);
    let force = 0;
    for (let index = 0; index < contacts.count; index++) {
      const first = contacts.geom1(index);
      const second = contacts.geom2(index);
      if ((first === padId && second === geomId) || (first === geomId && second === padId))
        force += contacts.normalForce(index);
    }
    return force;
  }
}

export type PositionReader = (scene: Scene) => Vec;
export type OrientationReader = (scene: Scene, state: Float64Array, offset: number) => void;

export interface ObservedObject {
  readonly position: PositionReader;
  /** If absent, the four quaternion values are 0. */
  readonly orientation?: OrientationReader;
}
