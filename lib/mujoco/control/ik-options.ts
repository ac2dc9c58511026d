// The options of DifferentialIk, resolved against its model.
import { createInvalidArgumentError, formatValue, MjgymError } from '../../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../../common/options.js';
import type { Data } from '../data.js';
import type { Model } from '../model.js';
import { checkFinite } from '../model-edits.js';
import { checkNonNegative, getControlIndex, listJointActuators, resolveIds } from './options.js';

const MAX_JOINTS = 256;

const getIkSchema = createLazySchema((z) => {
  const name = z.union([z.string(), z.number()]);
  const numbers = z.custom<ArrayLike<number>>(
    (value) => Array.isArray(value) || ArrayBuffer.isView(value),
    'must be a list of numbers',
  );
  const numberOrList = z.union([z.number(), numbers]);
  const frame = z
    .strictObject({
      site: name.optional(),
      body: name.optional(),
      /** Per meter: one value, or one for each axis of the target. */
      positionWeight: numberOrList.default(1),
      /** Per radian: one value, or one for each axis of the target. */
      orientationWeight: numberOrList.default(1),
    })
    .refine(
      ({ site, body }) => (site === undefined) !== (body === undefined),
      'must have either site or body',
    );
  return z.strictObject({
    /** The frames to control, each with its own target. */
    frames: z.array(frame).min(1).max(MAX_JOINTS),
    /** The hinges and slides that may move. The default is all between the world and the frames. */
    joints: z.array(name).min(1).max(MAX_JOINTS).readonly().optional(),
    /** The reference joint positions of the posture task. Default: the current ones. */
    posture: numbers.optional(),
    /** One value, or one for each joint. */
    postureWeight: numberOrList.default(0),
    /** In rad/s or m/s: one value, or one for each joint. The default is no limit. */
    maxVelocity: numberOrList.optional(),
    /** Added to the diagonal of the Hessian. */
    damping: z.number().positive().default(1e-6),
    /** Levenberg-Marquardt damping: this times the frames' squared weighted error is added as well. */
    lmDamping: z.number().min(0).default(1),
  });
});

export type DifferentialIkOptions = OptionsInput<typeof getIkSchema>;

/** The hinges and slides between the world and `body`, in order. */
function listChainJoints(model: Model, body: number): number[] {
  const { body_parentid, jnt_bodyid, jnt_type } = model;
  const { mjJNT_HINGE, mjJNT_SLIDE } = model.enums.mjtJoint;
  const ancestors = new Set<number>();
  for (let ancestor = body; ancestor > 0; ancestor = body_parentid[ancestor]) ancestors.add(ancestor);
  return [...jnt_type.keys()].filter(
    (joint) => ancestors.has(jnt_bodyid[joint]) && [mjJNT_HINGE, mjJNT_SLIDE].includes(jnt_type[joint]),
  );
}

export function resolveIkOptions({ model, qpos }: Data, input: DifferentialIkOptions) {
  const options = parseOptions('DifferentialIk', getIkSchema, input);
  const frames = options.frames.map(({ site, body, positionWeight, orientationWeight }) => {
    const kind = site === undefined ? ('body' as const) : ('site' as const);
    const id = model.id(kind, site ?? (body as string));
    return {
      kind,
      id,
      chain: listChainJoints(model, kind === 'site' ? model.site_bodyid[id] : id),
      weights: Float64Array.of(
        ...checkNonNegative('positionWeight', positionWeight, 3),
        ...checkNonNegative('orientationWeight', orientationWeight, 3),
      ),
    };
  });
  const chainJoints = [...new Set(frames.flatMap(({ chain }) => chain))].sort((a, b) => a - b);
  if (chainJoints.length === 0)
    throw createInvalidArgumentError('frames', 'moved by a hinge or a slide', input.frames);
  const joints = options.joints ? resolveIds(model, 'joint', 'joints', options.joints) : chainJoints;
  const offChainIndex = joints.findIndex((joint) => !chainJoints.includes(joint));
  if (offChainIndex >= 0)
    throw createInvalidArgumentError(
      'Each of `joints`',
      'a hinge or slide that moves one of `frames`',
      options.joints?.[offChainIndex],
    );
  const addresses = joints.map((joint) => model.jnt_qposadr[joint]);
  const { maxVelocity, postureWeight, damping, lmDamping } = options;
  return {
    frames,
    joints,
    addresses,
    isHinge: joints.map((joint) => model.jnt_type[joint] === model.enums.mjtJoint.mjJNT_HINGE),
    posture: Float64Array.from(
      checkFinite('posture', options.posture ?? addresses.map((address) => qpos[address]), joints.length),
    ),
    postureWeights: Float64Array.from(checkNonNegative('postureWeight', postureWeight, joints.length)),
    maxVelocities: Float64Array.from(
      maxVelocity === undefined
        ? joints.map(() => Infinity)
        : checkNonNegative('maxVelocity', maxVelocity, joints.length),
    ),
    damping,
    lmDamping,
  };
}

export interface Servo {
  /** The index in `ctrl`. */
  readonly control: number;
  /** The control at which the servo is at rest, per unit of joint position. */
  readonly ratio: number;
}

export function findPositionServo(model: Model, joint: number): Servo {
  const { mjBIAS_AFFINE } = model.enums.mjtBias;
  const { mjDYN_INTEGRATOR } = model.enums.mjtDyn;
  const servos = listJointActuators(model, joint).flatMap((id) => {
    const { biastype, biasprm, dyntype, gainprm, gear } = model.actuator(id);
    const isServo = biastype[0] === mjBIAS_AFFINE && dyntype[0] !== mjDYN_INTEGRATOR && biasprm[1] !== 0;
    return isServo
      ? [{ control: getControlIndex(model, id), ratio: (-biasprm[1] * gear[0]) / gainprm[0] }]
      : [];
  });
  if (servos.length === 1) return servos[0];
  const name = formatValue(model.name('joint', joint) || joint);
  throw new MjgymError(
    'INVALID_ARGUMENT',
    `Found ${servos.length} position servos for the joint ${name}. It needs exactly one <position> actuator.`,
  );
}
