// The tolerance functions and arithmetic of the dense rewards.
import type { Vec } from './vec.js';

/** The reward of a solved task. */
export const MAX_REWARD = 10;

// Both sigmoids fall to 0.1 at one margin from the bounds.
const LONG_TAIL_SCALE = 3;
const GAUSSIAN_SCALE = Math.sqrt(-2 * Math.log(0.1));

/** dm_control's `tolerance`: 1 from `low` to `high`, with a long-tail sigmoid on either side. */
export function tolerance(value: number, low: number, high: number, margin: number): number {
  if (low <= value && value <= high) return 1;
  const scaledDistance = ((value < low ? low - value : value - high) / margin) * LONG_TAIL_SCALE;
  return 1 / (scaledDistance * scaledDistance + 1);
}

/** Maps a distance to 1 within `radius`, and 0.1 at `margin` beyond it. */
export type ToleranceFunction = (distance: number, radius: number, margin: number) => number;

export const longTailTolerance: ToleranceFunction = (distance, radius, margin) =>
  tolerance(distance, 0, radius, margin);

export const gaussianTolerance: ToleranceFunction = (distance, radius, margin) => {
  if (distance <= radius) return 1;
  const scaledDistance = ((distance - radius) / margin) * GAUSSIAN_SCALE;
  return Math.exp(-0.5 * scaledDistance * scaledDistance);
};

/** A tolerance whose margin maps `initialDistance` to 0.1. */
export function progressTolerance(
  distance: number,
  radius: number,
  initialDistance: number,
  toleranceFunction = longTailTolerance,
): number {
  return toleranceFunction(distance, radius, Math.abs(initialDistance - radius));
}

/** The Hamacher product: a soft "and" of two scores from 0 to 1. */
export function hamacherProduct(a: number, b: number): number {
  const denominator = a + b - a * b;
  return denominator > 0 ? (a * b) / denominator : 0;
}

/** The height of a funnel's wall at `radius` from its axis; 0 within `neckRadius`. */
export function computeFunnelHeight(radius: number, neckRadius: number, rimHeight: number): number {
  return radius > neckRadius ? (rimHeight / 10) * Math.log(radius - neckRadius) + rimHeight : 0;
}

/** 1 while `point` is above `minHeight`. */
export function clearanceTolerance(point: Vec, minHeight: number, margin: number): number {
  return point.z >= minHeight ? 1 : longTailTolerance(minHeight - point.z, 0.01, margin);
}

/**
 * Once a float32 gripper command enters a reward, NumPy continues in float32, whose rounding near 10 is as
 * large as the rewards' tolerance of 1e-6. Terms that depend on the command are combined through this.
 */
export interface Arithmetic {
  round(value: number): number;
  add(a: number, b: number): number;
  multiply(a: number, b: number): number;
  hamacherProduct(a: number, b: number): number;
}

export const FLOAT64: Arithmetic = {
  round: (value) => value,
  add: (a, b) => a + b,
  multiply: (a, b) => a * b,
  hamacherProduct,
};

const { fround } = Math;

export const FLOAT32: Arithmetic = {
  round: fround,
  add: (a, b) => fround(fround(a) + fround(b)),
  multiply: (a, b) => fround(fround(a) * fround(b)),
  hamacherProduct(a, b) {
    const product = FLOAT32.multiply(a, b);
    const denominator = fround(FLOAT32.add(a, b) - product);
    return denominator > 0 ? fround(product / denominator) : 0;
  },
};
