// Finds the flip, rotation or channel swap that maps the expected image to the actual one.
import type { Tensor } from '../../common/tensor.js';
import { computePsnr } from '../difference.js';
import type { Cause } from './cause.js';

/**
 * Two renderers never agree exactly, so a transform matches if its PSNR is high and well above the baseline.
 */
const MIN_MATCH_PSNR_DB = 25;
const MIN_PSNR_GAIN_DB = 3;

const BGR: Cause = { id: 'bgr', message: 'red and blue are swapped (BGR for RGB)' };
const createRotationCause = (description: string): Cause => ({
  id: 'image_turned',
  message: `the image is turned ${description}`,
});

/** By bits: 1 reverses the source's rows, 2 reverses its columns, and 4 swaps the two axes. */
const ORIENTATIONS: (Cause | undefined)[] = [
  undefined,
  { id: 'image_flipped', message: "the image is flipped upside down (OpenGL's rows run bottom-up)" },
  { id: 'image_mirrored', message: 'the image is mirrored left to right' },
  createRotationCause('by 180 degrees'),
  createRotationCause('about its diagonal: rows and columns are swapped'),
  createRotationCause('by 90 degrees clockwise'),
  createRotationCause('by 90 degrees anticlockwise'),
  createRotationCause('about its other diagonal'),
];

function transformImage(
  { data, shape: [height, width] }: Tensor,
  orientationBits: number,
  isBgr: boolean,
): Tensor {
  const shape = orientationBits & 4 ? [width, height, 3] : [height, width, 3];
  const result = new Uint8Array(data.length);
  for (let row = 0, targetOffset = 0; row < shape[0]; row++) {
    for (let column = 0; column < shape[1]; column++) {
      const y = orientationBits & 4 ? column : row;
      const x = orientationBits & 4 ? row : column;
      const sourceOffset =
        3 * ((orientationBits & 1 ? height - 1 - y : y) * width + (orientationBits & 2 ? width - 1 - x : x));
      for (let channel = 0; channel < 3; channel++)
        result[targetOffset++] = data[sourceOffset + (isBgr ? 2 - channel : channel)];
    }
  }
  return { data: result, shape };
}

export function isSignificantImprovement(psnr: number, baseline: number): boolean {
  return psnr >= MIN_MATCH_PSNR_DB && psnr > baseline + MIN_PSNR_GAIN_DB;
}

export function diagnoseImage(expected: Tensor, actual: Tensor): Cause[] {
  const baseline = computePsnr(expected, actual);
  let best = { psnr: baseline, causes: [] as Cause[] };
  // Simpler transforms come first, so they win ties on a symmetric or gray image.
  for (const isBgr of [false, true]) {
    for (const [orientationBits, cause] of ORIENTATIONS.entries()) {
      const psnr = computePsnr(transformImage(expected, orientationBits, isBgr), actual);
      if (psnr > best.psnr) best = { psnr, causes: [cause, isBgr && BGR].filter((value) => !!value) };
    }
  }
  return isSignificantImprovement(best.psnr, baseline) ? best.causes : [];
}
