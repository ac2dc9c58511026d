// LeRobot's normalisation, rounded to float32 wherever PyTorch rounds.
import { createCheckpointError } from './files.js';

/** The two statistics that each mode reads. */
const MODE_STATISTICS = {
  MEAN_STD: ['mean', 'std'],
  MIN_MAX: ['min', 'max'],
  QUANTILES: ['q01', 'q99'],
  QUANTILE10: ['q10', 'q90'],
} as const;
export const MODES = [
  'IDENTITY',
  ...(Object.keys(MODE_STATISTICS) as (keyof typeof MODE_STATISTICS)[]),
] as const;

/** One feature's statistics by name: `mean`, `q01`, ... An image has one value per channel. */
export type Statistics = Partial<Record<string, Float32Array>>;

/** For each component: `offset` maps to 0 and `offset + spread` to 1, or to -1 and 1 if it is a range. */
export interface Scale {
  readonly isRange: boolean;
  readonly offset: Float32Array;
  readonly spread: Float32Array;
  /** Added to the spread when dividing by it. */
  readonly eps: number;
}

export function createScale(
  key: string,
  size: number,
  mode: (typeof MODES)[number],
  statistics: Statistics = {},
  eps = 0,
): Scale {
  if (mode === 'IDENTITY')
    return { isRange: false, offset: new Float32Array(size), spread: new Float32Array(size).fill(1), eps: 0 };
  const [offset, second] = MODE_STATISTICS[mode].map((name) => {
    const values = statistics[name];
    if (!values || ![1, size].includes(values.length) || !values.every(Number.isFinite))
      throw createCheckpointError(
        `${mode} needs ${size} finite values of ${key}.${name}, and the checkpoint has ${values ? `[${values.subarray(0, 16)}]` : 'none'}.`,
      );
    return values.length === size ? values : new Float32Array(size).fill(values[0]);
  });
  if (mode === 'MEAN_STD') return { isRange: false, offset, spread: second, eps: Math.fround(eps) };
  return { isRange: true, offset, spread: second.map((high, index) => high - offset[index] || eps), eps: 0 };
}

const { fround } = Math;

export function normalize({ isRange, offset, spread, eps }: Scale, value: number, index: number): number {
  const ratio = fround(fround(value - offset[index]) / fround(spread[index] + eps));
  return isRange ? fround(2 * ratio - 1) : ratio;
}

export function unnormalize({ isRange, offset, spread }: Scale, value: number, index: number): number {
  return fround(fround((isRange ? fround(value + 1) / 2 : value) * spread[index]) + offset[index]);
}

/** Converts uint8 images [N, H, W, 3] to float32 [N, 3, H, W], scaled to 0..1 and normalized. */
export function prepareImages(scale: Scale, bytes: Uint8Array, pixelCount: number): Float32Array {
  const [red, green, blue] = [0, 1, 2].map((channel) =>
    Float32Array.from({ length: 256 }, (_, byte) => normalize(scale, fround(byte / 255), channel)),
  );
  const planes = new Float32Array(bytes.length);
  for (let start = 0; start < bytes.length; start += 3 * pixelCount) {
    for (
      let targetIndex = start, sourceIndex = start;
      targetIndex < start + pixelCount;
      targetIndex++, sourceIndex += 3
    ) {
      planes[targetIndex] = red[bytes[sourceIndex]];
      planes[targetIndex + pixelCount] = green[bytes[sourceIndex + 1]];
      planes[targetIndex + 2 * pixelCount] = blue[bytes[sourceIndex + 2]];
    }
  }
  return planes;
}
