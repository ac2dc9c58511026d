// Checks a controller's options against its model, and packs them for the addon.

import { createInvalidArgumentError, formatValue, MjgymError } from '../../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../../common/options.js';
import type { Data } from '../data.js';
import type { Model } from '../model.js';
import { checkFinite } from '../model-edits.js';

const MAX_JOINTS = 32;
const MAX_WARM_UP_SOLVES = 16;

type Name = string | number;

const getControllerSchema = createLazySchema((z) => {
  const name = z.union([z.string(), z.int().min(0)]);
  const names = z.array(name).min(1).max(MAX_JOINTS).readonly();
  const gain = z.custom<number | ArrayLike<number>>();
  return z.strictObject({
    /** The frame to control. */
    site: name,
    /** Hinges and slides, each driven by a motor. */
    joints: names,
    /** One for each joint. Needed only where a joint has several motors. */
    actuators: names.optional(),
    /** In 1/s^2: one value, or three for position and three for rotation. Default: 150. */
    stiffness: gain.default(150),
    /** One value or six. Default: 1, which is critical damping. */
    dampingRatio: gain.default(1),
    /** The null-space reference joint positions for a redundant arm. Default: the current ones. */
    posture: z.custom<ArrayLike<number>>().optional(),
    /** In 1/s^2. Default: 10. */
    postureStiffness: z.number().min(0).default(10),
    gripper: z
      .strictObject({
        /** Position actuators, each with a `ctrlrange`. */
        actuators: names,
        /**
         * Per actuator: 1 if the upper bound of its range closes the gripper, or -1 (the default) if the
         * lower does.
         */
        closing: z.custom<readonly number[]>().optional(),
        /** The fraction of half its range that each control moves in a substep. Default: 0.01. */
        speed: z.number().min(0).default(0.01),
      })
      .optional(),
    /**
     * The number of constraint solves with the previous controls before each substep. robosuite uses 2.
     * Default: 0.
     */
    warmUpSolves: z.int().min(0).max(MAX_WARM_UP_SOLVES).default(0),
  });
});

export type OperationalSpaceOptions = OptionsInput<typeof getControllerSchema>;
export type GripperOptions = NonNullable<OperationalSpaceOptions['gripper']>;

export function checkNonNegative(label: string, value: number | ArrayLike<number>, count: number): number[] {
  const values = Array.from(
    checkFinite(label, typeof value === 'number' ? Array(count).fill(value) : value, count),
  );
  if (values.some((element) => element < 0)) throw createInvalidArgumentError(label, 'zero or more', value);
  return values;
}

export function resolveIds(
  model: Model,
  kind: 'joint' | 'actuator',
  label: string,
  names: readonly Name[],
): number[] {
  const ids = names.map((name) => model.id(kind, name));
  if (new Set(ids).size < ids.length) throw createInvalidArgumentError(label, 'all different', names);
  return ids;
}

/** On newer engines an actuator can have several controls, so its id is not its index in `ctrl`. */
export const getControlIndex = (model: Model, actuator: number) =>
  model.actuator_ctrladr?.[actuator] ?? actuator;

/** The actuators that act directly on `joint`, with a fixed gain. */
export function listJointActuators(model: Model, joint: number): number[] {
  const { mjtTrn, mjtGain } = model.enums;
  const { actuator_trntype, actuator_trnid, actuator_gaintype } = model;
  return [...actuator_trntype.keys()].filter(
    (id) =>
      [mjtTrn.mjTRN_JOINT, mjtTrn.mjTRN_JOINTINPARENT].includes(actuator_trntype[id]) &&
      actuator_trnid[2 * id] === joint &&
      actuator_gaintype[id] === mjtGain.mjGAIN_FIXED,
  );
}

/** Returns the actuator in `candidates` whose torque on this joint is proportional to its control. */
function findMotor(model: Model, joint: number, candidates?: number[]): { control: number; gain: number } {
  const { mjtJoint, mjtBias, mjtDyn } = model.enums;
  const jointName = formatValue(model.name('joint', joint) || joint);
  if (![mjtJoint.mjJNT_HINGE, mjtJoint.mjJNT_SLIDE].includes(model.jnt_type[joint])) {
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `The joint ${jointName} is not a hinge or a slide, so it cannot be controlled.`,
    );
  }
  const gainParameterCount = model.actuator_gainprm.length / model.actuator_gaintype.length;
  const getGain = (id: number) =>
    model.actuator_gear[6 * (model.actuator_outadr?.[id] ?? id)] *
    model.actuator_gainprm[gainParameterCount * id];
  const motors = listJointActuators(model, joint).filter(
    (id) =>
      (candidates?.includes(id) ?? true) &&
      model.actuator_biastype[id] === mjtBias.mjBIAS_NONE &&
      model.actuator_dyntype[id] === mjtDyn.mjDYN_NONE &&
      getGain(id) !== 0,
  );
  if (motors.length === 1) return { control: getControlIndex(model, motors[0]), gain: getGain(motors[0]) };
  const hint =
    motors.length > 1
      ? 'Choose one with `actuators`'
      : 'It needs a <motor>; for a position servo, use DifferentialIk';
  throw new MjgymError(
    'INVALID_ARGUMENT',
    `Found ${motors.length} motors for the joint ${jointName}. ${hint}.`,
  );
}

function packJoints({ model, qpos }: Data, options: OperationalSpaceOptions): number[] {
  const joints = resolveIds(model, 'joint', 'joints', options.joints);
  const actuatorIds = options.actuators && resolveIds(model, 'actuator', 'actuators', options.actuators);
  const posture = checkFinite(
    'posture',
    options.posture ?? joints.map((joint) => qpos[model.jnt_qposadr[joint]]),
    joints.length,
  );
  return joints.flatMap((joint, index) => {
    const { control, gain } = findMotor(model, joint, actuatorIds);
    return [joint, control, gain, posture[index]];
  });
}

function packFingers(model: Model, gripper: GripperOptions): number[] {
  const actuators = resolveIds(model, 'actuator', 'gripper.actuators', gripper.actuators);
  const closing = checkFinite(
    'gripper.closing',
    gripper.closing ?? actuators.map(() => -1),
    actuators.length,
  );
  return actuators.flatMap((actuator, index) => {
    const control = getControlIndex(model, actuator);
    if (Math.abs(closing[index]) !== 1)
      throw createInvalidArgumentError('Each of gripper.closing', '1 or -1', closing[index]);
    if (!model.actuator_ctrllimited[control])
      throw createInvalidArgumentError(
        "A gripper's actuator",
        'one with a ctrlrange',
        gripper.actuators[index],
      );
    return [control, closing[index]];
  });
}

/** The arguments of `makeOperationalSpace`, after its owner. */
export function packOptions(data: Data, input: OperationalSpaceOptions) {
  const options = parseOptions('OperationalSpaceController', getControllerSchema, input);
  const { gripper } = options;
  const stiffness = checkNonNegative('stiffness', options.stiffness, 6);
  const damping = checkNonNegative('dampingRatio', options.dampingRatio, 6).map(
    (ratio, axis) => 2 * Math.sqrt(stiffness[axis]) * ratio,
  );
  return [
    data.model.id('site', options.site),
    Float64Array.from(packJoints(data, options)),
    Float64Array.from(gripper ? packFingers(data.model, gripper) : []),
    Float64Array.of(...stiffness, ...damping),
    options.postureStiffness,
    gripper?.speed ?? 0,
    options.warmUpSolves,
  ] as const;
}
