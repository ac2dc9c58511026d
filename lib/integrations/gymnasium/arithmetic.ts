import type { Action } from '../../env/index.js';

export type Range = readonly [low: number, high: number];

export function square(value: number): number {
  return value * value;
}

export function clip(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

/** Strictly between the bounds. */
export function isInside(value: number, range: Range): boolean {
  return range[0] < value && value < range[1];
}

export function sumOfSquares(values: Float64Array, low = -Infinity, high = Infinity): number {
  let sum = 0;
  for (let index = 0; index < values.length; index++) sum += square(clip(values[index], low, high));
  return sum;
}

export function computeDistance(a: Float64Array, b: Float64Array): number {
  return Math.sqrt(square(a[0] - b[0]) + square(a[1] - b[1]) + square(a[2] - b[2]));
}

const LANES = new Float32Array(8);

/** `weight` x the action's sum of squares, in the action's precision, as NumPy computes it. */
export function computeControlCost(weight: number, action: Action): number {
  if (action instanceof Float64Array) return weight * sumOfSquares(action);
  const { fround } = Math;
  // NumPy adds whole groups of eight lane by lane, then the lanes in pairs, then the rest in order.
  const vectorizedLength = action.length - (action.length % 8);
  let sum = 0;
  if (vectorizedLength > 0) {
    for (let index = 0; index < vectorizedLength; index++)
      LANES[index % 8] = (index < 8 ? 0 : LANES[index % 8]) + fround(square(action[index]));
    for (let width = 4; width >= 1; width /= 2) {
      for (let index = 0; index < width; index++) LANES[index] = LANES[2 * index] + LANES[2 * index + 1];
    }
    sum = LANES[0];
  }
  for (let index = vectorizedLength; index < action.length; index++)
    sum = fround(sum + fround(square(action[index])));
  return fround(fround(weight) * sum);
}
