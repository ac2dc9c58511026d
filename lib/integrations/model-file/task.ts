// A bare model as a task: the action is `ctrl`, and the state is `qpos` followed by the servos' targets.
import { type Action, Box, type Steps, type Task } from '../../env/index.js';
import { Data, type Model, Work } from '../../mujoco/index.js';

/** The names of a joint's `qpos` components, by `mjtJoint`: free, ball, slide and hinge. */
const QPOS_SUFFIXES = [
  ['.x', '.y', '.z', '.qw', '.qx', '.qy', '.qz'],
  ['.qw', '.qx', '.qy', '.qz'],
  [''],
  [''],
];

export const createRange = (length: number) => Array.from({ length }, (_, index) => index);

/** Prefixes each name with its index if any name occurs twice. */
function deduplicateNames(names: string[]): string[] {
  return new Set(names).size === names.length ? names : names.map((name, index) => `${index} ${name}`);
}

/** A servo's action name is also a state name, so that the live view treats it as a position target. */
export function describeModel(model: Model) {
  const { mjBIAS_AFFINE } = model.enums.mjtBias;
  const actuatorIds = createRange(model.nu);
  const actionNames = deduplicateNames(
    actuatorIds.map((id) => `${model.name('actuator', id) || `actuator${id}`}.ctrl`),
  );
  const biasTypes = model.actuator_biastype;
  const servoIds = actuatorIds.filter((id) => biasTypes[id] === mjBIAS_AFFINE);
  const qposNames = [...model.jnt_type].flatMap((type, id) =>
    QPOS_SUFFIXES[type].map((suffix) => (model.name('joint', id) || `joint${id}`) + suffix),
  );
  const stateNames = deduplicateNames([...qposNames, ...servoIds.map((id) => actionNames[id])]);
  return { actionNames, stateNames, servoIds };
}

/** Uses each actuator's `ctrlrange`, or -1 to 1 if it has none. */
export function createActionSpace({
  nu,
  actuator_ctrllimited: isLimited,
  actuator_ctrlrange: range,
}: Model): Box {
  const getBounds = (side: number) =>
    createRange(nu).map((id) => (isLimited[id] ? range[2 * id + side] : 2 * side - 1));
  return new Box(getBounds(0), getBounds(1), [nu]);
}

/** Resets to the model's first keyframe, if it has one. */
export class ModelTask implements Task {
  readonly data: Data;
  readonly #work: Work;

  constructor(
    readonly model: Model,
    readonly substeps: number,
    readonly servoIds: readonly number[],
  ) {
    this.data = new Data(model);
    this.#work = new Work(this.data);
  }

  *reset(): Steps {
    this.data.reset(this.model.nkey > 0 ? 0 : undefined);
    yield this.#work.call('forward');
  }

  *step(action: Action): Steps {
    this.data.ctrl.set(action);
    yield this.#work.step(this.substeps);
  }

  observe({ agent_pos: state }: Record<string, Float64Array>): void {
    if (!state) return;
    const { qpos, ctrl } = this.data;
    state.set(qpos);
    for (let i = 0; i < this.servoIds.length; i++) state[qpos.length + i] = ctrl[this.servoIds[i]];
  }
}
