import { checkInteger, createInvalidArgumentError } from '../../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../../common/options.js';
import { type Core, getCore } from '../core.js';
import { Data } from '../data.js';
import { getSignatures, type Signature } from '../functions/signatures.js';
import { checkFinite } from '../model-edits.js';
import { computeCrossProduct, FrameTask } from './frame-task.js';
import { type DifferentialIkOptions, findPositionServo, resolveIkOptions, type Servo } from './ik-options.js';

/** The fraction of its distance to a limit that a joint may move in one step, as in mink. */
const LIMIT_GAIN = 0.95;
/** mju_boxQP stops at an absolute gradient of 1e-8, so the Hessian's largest diagonal element is scaled to this. */
const HESSIAN_SCALE = 1e6;
/** mju_boxQP requires lower < upper. */
const MIN_BOUND_GAP = 1e-14;
/** `solve` stops when no joint moves further than this, in radians or meters. */
const MIN_STEP = 1e-10;

const getSolveSchema = createLazySchema((z) =>
  z.strictObject({
    /** In meters and radians, for the components of the error whose weight is not zero. */
    tolerance: z.number().positive().default(1e-5),
    maxIterations: z.int().min(1).max(1_000_000).default(200),
  }),
);

export type IkSolveOptions = OptionsInput<typeof getSolveSchema>;

export interface IkSolution {
  /** A copy of the Data's `qpos` with the joints at the solution. */
  qpos: Float64Array;
  /** Whether `error` is within the tolerance. Otherwise `qpos` is a local minimum or the last iterate. */
  converged: boolean;
  /** The largest component of any frame's error, in meters or radians. */
  error: number;
  iterations: number;
}

const [axis, linearVelocity, ZERO] = [0, 1, 2].map(() => new Float64Array(3));

/**
 * Differential inverse kinematics: each step solves mink's quadratic program for the joint motion that best
 * moves the frames toward their targets, within the joints' ranges and velocity limits.
 */
export class DifferentialIk {
  readonly #core: Core;
  /** The configuration at which a step is computed, so that the user's Data is only read. */
  readonly #scratch: Data;
  readonly #settings: ReturnType<typeof resolveIkOptions>;
  readonly #tasks: FrameTask[];
  /** For each frame and joint, whether the joint moves the frame. */
  readonly #dependencies: boolean[][];
  /** One frame's weighted Jacobian, by columns. */
  readonly #jacobian: Float64Array;
  readonly #problem: Record<'step' | 'hessian' | 'gradient' | 'lower' | 'upper', Float64Array>;
  readonly #solveProblem: () => void;
  #servos: Servo[] | undefined;

  constructor(
    readonly data: Data,
    options: DifferentialIkOptions,
  ) {
    this.#core = getCore(data, 'Data');
    this.#settings = resolveIkOptions(data, options);
    this.#scratch = new Data(data.model);
    const { frames, joints } = this.#settings;
    this.#tasks = frames.map(({ kind, id }) => {
      const { xpos, xmat } = this.#scratch[kind](id);
      return new FrameTask(xpos, xmat);
    });
    this.#dependencies = frames.map(({ chain }) => joints.map((joint) => chain.includes(joint)));

    const size = joints.length;
    const [step, gradient, lower, upper] = [0, 1, 2, 3].map(() => new Float64Array(size));
    const hessian = new Float64Array(size * size);
    this.#jacobian = new Float64Array(6 * size);
    this.#problem = { step, hessian, gradient, lower, upper };
    const { engine } = this.#core;
    const { index } = getSignatures(engine).mju_boxQP as Signature;
    const args = [step, new Float64Array(size * (size + 7)), null, hessian, gradient, size, lower, upper];
    this.#solveProblem = () => engine.native.invoke(index, args);
    this.#targetCurrentPoses();
  }

  /** Sets each frame's target to its current pose, and each servo's control to its joint's position. */
  reset(): void {
    this.#targetCurrentPoses();
    this.#writeControls();
  }

  /**
   * Sets a frame's target, in the world frame. `orientation` is a rotation vector, a quaternion (w first) or a
   * row-major matrix; without it, only the position is tracked.
   */
  setTarget(position: ArrayLike<number>, orientation?: ArrayLike<number>, frameIndex = 0): void {
    checkInteger('frameIndex', frameIndex, 0, this.#tasks.length - 1);
    if (orientation !== undefined) {
      const length = orientation?.length === 9 || orientation?.length === 4 ? orientation.length : 3;
      checkFinite('orientation', orientation, length);
      if (length > 3 && Array.prototype.every.call(orientation, (value) => value === 0))
        throw createInvalidArgumentError('orientation', 'a rotation', orientation);
    }
    this.#tasks[frameIndex].setTarget(checkFinite('position', position, 3), orientation);
  }

  /** The joints' velocities over the next `seconds`, from their positions in the Data. It is mink's `solve_ik`. */
  computeVelocity(seconds: number): Float64Array {
    checkDuration(seconds);
    this.#loadConfiguration();
    this.#updateTasks();
    const velocity = this.#computeStep(seconds).slice();
    for (let column = 0; column < velocity.length; column++) velocity[column] /= seconds;
    return velocity;
  }

  /**
   * Moves the position servos' controls one step of `seconds` toward the targets. The step starts from the
   * controls, not from the joints, so that a servo's lag does not slow it.
   */
  updateControls(seconds: number): void {
    checkDuration(seconds);
    this.#loadConfiguration();
    const [{ qpos }, { ctrl }, { addresses }] = [this.#scratch, this.data, this.#settings];
    for (const [column, { control, ratio }] of this.#getServos().entries())
      qpos[addresses[column]] = ctrl[control] / ratio;
    this.#updateTasks();
    this.#applyStep(this.#computeStep(seconds));
    this.#writeControls();
  }

  /** Iterates from the joints' positions in the Data, without velocity limits. The Data is not changed. */
  solve(options?: IkSolveOptions): IkSolution {
    const { tolerance, maxIterations } = parseOptions('solve()', getSolveSchema, options);
    this.#loadConfiguration();
    for (let iterations = 0, hasMoved = true; ; iterations++) {
      const error = this.#updateTasks();
      const converged = error <= tolerance;
      if (converged || !hasMoved || iterations === maxIterations)
        return { qpos: this.#scratch.qpos.slice(), converged, error, iterations };
      const step = this.#computeStep(Infinity);
      hasMoved = step.some((value) => Math.abs(value) > MIN_STEP);
      this.#applyStep(step);
    }
  }

  #getServos(): Servo[] {
    this.#servos ??= this.#settings.joints.map((joint) => findPositionServo(this.data.model, joint));
    return this.#servos;
  }

  #writeControls(): void {
    const [{ qpos }, { ctrl }, { addresses }] = [this.#scratch, this.data, this.#settings];
    for (const [column, { control, ratio }] of this.#getServos().entries())
      ctrl[control] = ratio * qpos[addresses[column]];
  }

  #loadConfiguration(): void {
    const { data } = this;
    const scratch = this.#scratch;
    scratch.qpos.set(data.qpos);
    scratch.mocap_pos.set(data.mocap_pos);
    scratch.mocap_quat.set(data.mocap_quat);
  }

  #targetCurrentPoses(): void {
    this.#loadConfiguration();
    this.#scratch.call('kinematics');
    for (const task of this.#tasks) task.setTarget(task.position, task.matrix);
  }

  #applyStep(step: Float64Array): void {
    const { qpos } = this.#scratch;
    for (let column = 0; column < step.length; column++)
      qpos[this.#settings.addresses[column]] += step[column];
  }

  /** Returns the largest component of the errors whose weight is not zero. */
  #updateTasks(): number {
    this.#scratch.call('kinematics');
    let maxError = 0;
    for (let index = 0; index < this.#tasks.length; index++) {
      const task = this.#tasks[index];
      const { weights } = this.#settings.frames[index];
      task.update();
      for (let row = 0; row < 6; row++)
        if (weights[row] > 0) maxError = Math.max(maxError, Math.abs(task.error[row]));
    }
    if (!Number.isFinite(maxError))
      throw createInvalidArgumentError("The Data's `qpos` and `ctrl`", 'finite', this.#scratch.qpos);
    return maxError;
  }

  /** Adds one frame's term to the objective, and returns its squared weighted error. */
  #addFrameTerm(index: number): number {
    const { joints, isHinge, frames } = this.#settings;
    const { hessian, gradient } = this.#problem;
    const { xanchor, xaxis } = this.#scratch;
    const { weights } = frames[index];
    const task = this.#tasks[index];
    const jacobian = this.#jacobian;
    const size = joints.length;
    for (let column = 0; column < size; column++) {
      if (!this.#dependencies[index][column]) {
        jacobian.fill(0, 6 * column, 6 * column + 6);
        continue;
      }
      for (let k = 0; k < 3; k++) {
        axis[k] = xaxis[3 * joints[column] + k];
        linearVelocity[k] = task.position[k] - xanchor[3 * joints[column] + k];
      }
      if (isHinge[column])
        task.computeErrorRate(
          computeCrossProduct(axis, linearVelocity, linearVelocity),
          axis,
          jacobian,
          6 * column,
        );
      else task.computeErrorRate(axis, ZERO, jacobian, 6 * column);
      for (let row = 0; row < 6; row++) {
        jacobian[6 * column + row] *= weights[row];
        gradient[column] += jacobian[6 * column + row] * weights[row] * task.error[row];
      }
      for (let other = 0; other <= column; other++) {
        let sum = hessian[column * size + other];
        for (let row = 0; row < 6; row++) sum += jacobian[6 * column + row] * jacobian[6 * other + row];
        hessian[column * size + other] = hessian[other * size + column] = sum;
      }
    }
    let squaredError = 0;
    for (let row = 0; row < 6; row++) squaredError += (weights[row] * task.error[row]) ** 2;
    return squaredError;
  }

  /** Minimizes step' H step / 2 + g' step within the limits. The result is reused by the next call. */
  #computeStep(seconds: number): Float64Array {
    const { joints, addresses, posture, postureWeights, maxVelocities, damping, lmDamping } = this.#settings;
    const { step, hessian, gradient, lower, upper } = this.#problem;
    const { qpos, model } = this.#scratch;
    const { jnt_limited, jnt_range } = model;
    const size = joints.length;
    hessian.fill(0);
    gradient.fill(0);
    let diagonal = damping;
    for (let index = 0; index < this.#tasks.length; index++)
      diagonal += lmDamping * this.#addFrameTerm(index);

    let maxDiagonal = 0;
    for (let column = 0; column < size; column++) {
      const joint = joints[column];
      const position = qpos[addresses[column]];
      const squaredWeight = postureWeights[column] ** 2;
      hessian[column * size + column] += diagonal + squaredWeight;
      gradient[column] += squaredWeight * (position - posture[column]);
      maxDiagonal = Math.max(maxDiagonal, hessian[column * size + column]);

      // A joint that is outside its range returns as fast as its velocity limit allows.
      const maxStep = maxVelocities[column] === 0 ? 0 : maxVelocities[column] * seconds;
      const toLower = jnt_limited[joint] ? LIMIT_GAIN * (jnt_range[2 * joint] - position) : -Infinity;
      const toUpper = jnt_limited[joint] ? LIMIT_GAIN * (jnt_range[2 * joint + 1] - position) : Infinity;
      lower[column] = Math.min(Math.max(toLower, -maxStep), maxStep);
      upper[column] = Math.max(Math.min(toUpper, maxStep), lower[column] + MIN_BOUND_GAP);
      step[column] = 0;
    }
    const scale = HESSIAN_SCALE / maxDiagonal;
    for (let index = 0; index < hessian.length; index++) hessian[index] *= scale;
    for (let column = 0; column < size; column++) gradient[column] *= scale;
    this.#solveProblem();
    return step;
  }
}

function checkDuration(seconds: number): void {
  if (!(Number.isFinite(seconds) && seconds > 0))
    throw createInvalidArgumentError('seconds', 'a positive number', seconds);
}
