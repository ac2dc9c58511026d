// openpi's resize_with_pad, byte for byte. It uses Pillow's bilinear filter, which sharp's differs from.
import type { Image } from '../../math/image.js';

const FRACTION_BITS = 22;
const FIXED_POINT_HALF = 1 << (FRACTION_BITS - 1);

/** The filter taps of output pixel `pixel`: the first input pixel and the tap count. Fills `weights` in fixed point. */
function computeTaps(
  pixel: number,
  inputSize: number,
  outputSize: number,
  weights: Int32Array,
): [first: number, count: number] {
  const scale = inputSize / outputSize;
  const radius = Math.max(scale, 1);
  const center = (pixel + 0.5) * scale;
  const first = Math.max(Math.trunc(center - radius + 0.5), 0);
  const count = Math.min(Math.trunc(center + radius + 0.5), inputSize) - first;
  const computeWeight = (tap: number) =>
    Math.max(1 - Math.abs((first + tap - center + 0.5) * (1 / radius)), 0);
  let sum = 0;
  for (let tap = 0; tap < count; tap++) sum += computeWeight(tap);
  for (let tap = 0; tap < count; tap++) weights[tap] = 0.5 + (computeWeight(tap) / sum) * 2 ** FRACTION_BITS;
  return [first, count];
}

/** Resizes the rows of [rows, inputSize, 3] and transposes, to [outputSize, rows, 3]. Two calls resize both axes. */
function resizeRows(pixels: Uint8Array, rows: number, inputSize: number, outputSize: number): Uint8Array {
  const output = new Uint8Array(outputSize * rows * 3);
  const weights = new Int32Array(inputSize);
  for (let pixel = 0, outputOffset = 0; pixel < outputSize; pixel++) {
    const [first, count] = computeTaps(pixel, inputSize, outputSize, weights);
    for (let row = 0, start = first * 3; row < rows; row++, start += inputSize * 3, outputOffset += 3) {
      let red = FIXED_POINT_HALF;
      let green = FIXED_POINT_HALF;
      let blue = FIXED_POINT_HALF;
      for (let tap = 0, offset = start; tap < count; tap++, offset = (offset + 3) | 0) {
        const weight = weights[tap];
        red = (red + Math.imul(pixels[offset], weight)) | 0;
        green = (green + Math.imul(pixels[(offset + 1) | 0], weight)) | 0;
        blue = (blue + Math.imul(pixels[(offset + 2) | 0], weight)) | 0;
      }
      output[outputOffset] = red >> FRACTION_BITS;
      output[outputOffset + 1] = green >> FRACTION_BITS;
      output[outputOffset + 2] = blue >> FRACTION_BITS;
    }
  }
  return output;
}

/** Fits an [H, W, 3] image into a black square, centred and undistorted. */
export function resizeWithPad({ data, shape: [height, width] }: Image, size: number): Image {
  const ratio = Math.max(width / size, height / size);
  const [rows, columns] = [height, width].map((length) => Math.max(Math.trunc(length / ratio), 1));
  const resized = resizeRows(resizeRows(data, height, width, columns), columns, height, rows);
  const square = new Uint8Array(size * size * 3);
  const topLeft = ((size - rows) >> 1) * size + ((size - columns) >> 1);
  for (let row = 0; row < rows; row++)
    square.set(resized.subarray(row * columns * 3, (row + 1) * columns * 3), (topLeft + row * size) * 3);
  return { data: square, shape: [size, size, 3] };
}

/** [H, W, 3] as [3, H, W]. */
export function toChannelsFirst({ data, shape: [height, width] }: Image): Image {
  const planes = new Uint8Array(data.length);
  const area = height * width;
  for (let channel = 0; channel < 3; channel++)
    for (let pixel = 0; pixel < area; pixel++) planes[channel * area + pixel] = data[pixel * 3 + channel];
  return { data: planes, shape: [3, height, width] };
}
