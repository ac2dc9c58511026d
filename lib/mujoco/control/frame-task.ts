// One frame's pose error, and its derivative by joint motion, in the convention of mink's FrameTask.
import {
  axisAngleToQuat,
  matrixToQuat,
  quatConjugate,
  quatMultiply,
  quatRotate,
  quatToAxisAngle,
} from '../../math/index.js';

/** Below this angle, in radians, series replace expressions that cancel. */
const SERIES_ANGLE = 0.1;

/** Writes a x b to `out`, which may be an input. */
export function computeCrossProduct(
  a: ArrayLike<number>,
  b: ArrayLike<number>,
  out: Float64Array,
): Float64Array {
  const x = a[1] * b[2] - a[2] * b[1];
  const y = a[2] * b[0] - a[0] * b[2];
  out[2] = a[0] * b[1] - a[1] * b[0];
  out[1] = y;
  out[0] = x;
  return out;
}

const createVector = () => new Float64Array(3);
const [linear, angular, first, second, third] = Array.from({ length: 5 }, createVector);
const quat = new Float64Array(4);

/**
 * With (R, p) the frame's pose in the target's frame, the error is the SE(3) logarithm [V^-1 p, w], where
 * w = log R and V^-1 = I - [w]/2 + beta [w]^2. A target without an orientation has the error [p, 0], in world axes.
 */
export class FrameTask {
  readonly error = new Float64Array(6);
  readonly #targetPosition = createVector();
  readonly #worldToTarget = Float64Array.of(1, 0, 0, 0);
  #hasOrientation = false;
  readonly #offset = createVector();
  readonly #rotation = createVector();
  /** w x p, and w x (w x p). */
  readonly #singleCross = createVector();
  readonly #doubleCross = createVector();
  #beta = 0;
  /** d(beta)/d(angle), divided by the angle. */
  #betaSlope = 0;

  /** `position` and `matrix` are live views of the frame's pose. */
  constructor(
    readonly position: Float64Array,
    readonly matrix: Float64Array,
  ) {}

  /** `orientation` is a rotation vector, a quaternion or a matrix. */
  setTarget(position: ArrayLike<number>, orientation?: ArrayLike<number>): void {
    this.#targetPosition.set(position);
    this.#hasOrientation = orientation !== undefined;
    if (orientation?.length === 9) matrixToQuat(orientation, quat);
    else if (orientation?.length === 4) quat.set(orientation);
    else axisAngleToQuat(orientation ?? first.fill(0), quat);
    const norm = Math.hypot(quat[0], quat[1], quat[2], quat[3]);
    for (let index = 0; index < 4; index++) quat[index] /= norm;
    quatConjugate(quat, this.#worldToTarget);
  }

  /** Computes `error` from the frame's pose. */
  update(): void {
    const [p, w] = [this.#offset, this.#rotation];
    for (let axis = 0; axis < 3; axis++) p[axis] = this.position[axis] - this.#targetPosition[axis];
    quatRotate(this.#worldToTarget, p, p);
    if (this.#hasOrientation) {
      quatMultiply(this.#worldToTarget, matrixToQuat(this.matrix, quat), quat);
      if (quat[0] < 0) for (let index = 0; index < 4; index++) quat[index] = -quat[index];
      quatToAxisAngle(quat, w);
    } else w.fill(0);

    const squared = w[0] * w[0] + w[1] * w[1] + w[2] * w[2];
    const angle = Math.sqrt(squared);
    if (angle < SERIES_ANGLE) {
      this.#beta = 1 / 12 + squared / 720 + squared ** 2 / 30_240;
      this.#betaSlope = 1 / 360 + squared / 7560 + squared ** 2 / 201_600;
    } else {
      const cotangent = 1 / Math.tan(angle / 2);
      this.#beta = 1 / squared - cotangent / (2 * angle);
      this.#betaSlope = (cotangent / (2 * angle) + (1 + cotangent * cotangent) / 4 - 2 / squared) / squared;
    }
    computeCrossProduct(w, computeCrossProduct(w, p, this.#singleCross), this.#doubleCross);
    for (let axis = 0; axis < 3; axis++) {
      this.error[axis] = p[axis] - this.#singleCross[axis] / 2 + this.#beta * this.#doubleCross[axis];
      this.error[3 + axis] = w[axis];
    }
  }

  /** Writes the rate of `error` under the frame's velocity, in world axes, to `out` from `offset` on. */
  computeErrorRate(
    linearVelocity: Float64Array,
    angularVelocity: Float64Array,
    out: Float64Array,
    offset: number,
  ): void {
    if (!this.#hasOrientation) {
      for (let axis = 0; axis < 3; axis++) {
        out[offset + axis] = linearVelocity[axis];
        out[offset + 3 + axis] = 0;
      }
      return;
    }
    const w = this.#rotation;
    this.#applyInverseV(quatRotate(this.#worldToTarget, linearVelocity, linear));
    this.#applyInverseV(quatRotate(this.#worldToTarget, angularVelocity, angular));
    // `angular` is now dw/dt. The remaining term is d(V^-1)/dt times p.
    computeCrossProduct(w, computeCrossProduct(angular, this.#offset, first), second);
    computeCrossProduct(angular, this.#singleCross, third);
    const betaRate = this.#betaSlope * (w[0] * angular[0] + w[1] * angular[1] + w[2] * angular[2]);
    for (let axis = 0; axis < 3; axis++) {
      out[offset + axis] =
        linear[axis] -
        first[axis] / 2 +
        this.#beta * (second[axis] + third[axis]) +
        betaRate * this.#doubleCross[axis];
      out[offset + 3 + axis] = angular[axis];
    }
  }

  #applyInverseV(vector: Float64Array): void {
    computeCrossProduct(this.#rotation, computeCrossProduct(this.#rotation, vector, first), second);
    for (let axis = 0; axis < 3; axis++) vector[axis] += this.#beta * second[axis] - first[axis] / 2;
  }
}
