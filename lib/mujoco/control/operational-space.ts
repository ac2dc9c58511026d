import { checkInteger, createInvalidArgumentError } from '../../common/errors.js';
import { type Core, getCore } from '../core.js';
import { type Data, MAX_STEPS } from '../data.js';
import { checkFinite } from '../model-edits.js';
import type { Native } from '../native.js';
import { Work } from '../work.js';
import { type OperationalSpaceOptions, packOptions } from './options.js';
import { roundedAxisAngleToMatrix } from './rotation.js';

interface ControlNative extends Native {
  makeOperationalSpace(owner: object, ...settings: ReturnType<typeof packOptions>): number;
}

// The layout of the native Command.
const HAS_GOAL = 0;
const POSITION_IS_OFFSET = 1;
const ROTATION_IS_OFFSET = 2;
const POSITION = 3;
const ROTATION = 6;
const GRIP_DIRECTION = 15;
const GRIP_COMMAND = 16;
const STATE_LENGTH = 17;

const ZERO = [0, 0, 0];
const IDENTITY = [1, 0, 0, 0, 1, 0, 0, 0, 1];

/**
 * Operational-space control: drives a site to a goal pose by setting the arm's motor torques natively in
 * every substep. The initial goal is the current pose. Positions and rotations are in the world frame.
 */
export class OperationalSpaceController {
  /**
   * The goal and the gripper's state, as a live view. Save it with the simulation's state to resume exactly.
   */
  readonly state = new Float64Array(STATE_LENGTH);
  readonly #rotation = this.state.subarray(ROTATION, GRIP_DIRECTION);
  readonly #core: Core;
  readonly #operation: number;
  readonly #work: Work;

  constructor(
    readonly data: Data,
    options: OperationalSpaceOptions,
  ) {
    this.#core = getCore(data, 'Data');
    const native = this.#core.engine.native as ControlNative;
    this.#operation = native.makeOperationalSpace(this.state, ...packOptions(data, options));
    this.#work = new Work(data);
    this.reset();
  }

  /** Holds the pose of the next substep, and centres the gripper's controls. Call it after resetting the data. */
  reset(): void {
    this.#core.getHandle();
    this.state.fill(0);
    this.moveBy(ZERO);
  }

  /**
   * Sets the goal to the current pose plus a translation (m) and a rotation vector (rad). With a zero
   * rotation the goal orientation is unchanged, so that orientation errors do not accumulate.
   */
  moveBy(translation: ArrayLike<number>, rotation: ArrayLike<number> = ZERO): void {
    this.#core.getHandle();
    const { state } = this;
    checkFinite('rotation', rotation, 3);
    state.set(checkFinite('translation', translation, 3), POSITION);
    if (rotation[0] !== 0 || rotation[1] !== 0 || rotation[2] !== 0) {
      this.#setRotation(rotation);
      state[ROTATION_IS_OFFSET] = 1;
    } else if (state[HAS_GOAL] === 0) {
      this.#setRotation(IDENTITY);
      state[ROTATION_IS_OFFSET] = 1;
    }
    state[HAS_GOAL] = state[POSITION_IS_OFFSET] = 1;
  }

  /** Sets the goal. `orientation` is a rotation vector, or 9 values of a matrix such as a site's `xmat`. */
  moveTo(position: ArrayLike<number>, orientation: ArrayLike<number>): void {
    this.#core.getHandle();
    const { state } = this;
    checkFinite('orientation', orientation, orientation?.length === 9 ? 9 : 3);
    state.set(checkFinite('position', position, 3), POSITION);
    this.#setRotation(orientation);
    state[HAS_GOAL] = 1;
    state[POSITION_IS_OFFSET] = state[ROTATION_IS_OFFSET] = 0;
  }

  /** Clears the goal. Until the next one, the motors apply only gravity compensation. */
  release(): void {
    this.#core.getHandle();
    this.state[HAS_GOAL] = 0;
  }

  /** Closes the gripper while `direction` is positive, opens it while negative, and holds it at 0. */
  grip(direction: number): void {
    this.#core.getHandle();
    if (!Number.isFinite(direction))
      throw createInvalidArgumentError('direction', 'a finite number', direction);
    this.state[GRIP_DIRECTION] = Math.sign(direction);
  }

  /** @internal Sets the gripper's current target at once: -1 is fully open and 1 fully closed. */
  setGripCommand(command: number): void {
    this.state[GRIP_COMMAND] = command;
  }

  /** Advances the simulation by `substeps` timesteps, in place of `data.step`. */
  step(substeps = 1): void {
    this.record(this.#work, substeps).run(1);
  }

  /** Adds those substeps to a Work, to run with other simulations. They use the goal that is set when it runs. */
  record(work: Work, substeps = 1): Work {
    if (work?.data !== this.data)
      throw createInvalidArgumentError('work', "a Work of this controller's Data", work);
    return work.addOperation(this.#operation, checkInteger('substeps', substeps, 0, MAX_STEPS), this.state);
  }

  #setRotation(values: ArrayLike<number>): void {
    if (values.length === 9) this.#rotation.set(values);
    else
      roundedAxisAngleToMatrix(
        values[0],
        values[1],
        values[2],
        values instanceof Float32Array,
        this.#rotation,
      );
  }
}
