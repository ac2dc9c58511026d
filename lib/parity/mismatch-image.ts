// Renders the difference image of a mismatch.
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Tensor } from '../common/tensor.js';
import { isImage, type Sample } from './backend.js';
import type { SamplePair } from './diagnose/cause.js';
import { hasSameShape } from './difference.js';

const GAIN = 8;
const CELL_PIXELS = 12;
const MAX_COLUMNS = 512;
/** A state's difference of 10^-DECADES is black, and one of 1 is white. */
const DECADES = 9;

function createImage(
  height: number,
  width: number,
  getValue: (row: number, column: number, channel: number) => number,
): Tensor<Uint8Array> {
  const data = Uint8ClampedArray.from({ length: height * width * 3 }, (_, index) => {
    const pixel = Math.floor(index / 3);
    return Math.floor(getValue(Math.floor(pixel / width), pixel % width, index % 3));
  });
  return { data: new Uint8Array(data.buffer), shape: [height, width, 3] };
}

/** Left to right: the expected frame, the actual frame, and their amplified difference. */
function renderFramePanels(expected: Tensor, actual: Tensor): Tensor<Uint8Array> {
  const [height, width] = [0, 1].map((axis) => Math.max(expected.shape[axis], actual.shape[axis]));
  return createImage(height, 3 * width, (row, column, channel) => {
    const x = column % width;
    const readPixel = ({ data, shape }: Tensor) =>
      row < shape[0] && x < shape[1] ? data[3 * (row * shape[1] + x) + channel] : 0;
    if (column < 2 * width) return readPixel(column < width ? expected : actual);
    return GAIN * Math.abs(readPixel(expected) - readPixel(actual));
  });
}

/** A row for each step; a column for each component of the states, then for the reward and each flag. */
function renderStateGrid(pairs: readonly SamplePair[]): Tensor<Uint8Array> {
  const { expected, actual } = pairs[0];
  const keys = Object.keys(expected.obs).filter(
    (key) =>
      actual.obs[key] && hasSameShape(expected.obs[key], actual.obs[key]) && !isImage(expected.obs[key]),
  );
  const flattenSample = ({ obs, reward, isSuccess, terminated, truncated }: Sample) => [
    ...keys.flatMap((key) => [...obs[key].data]).slice(0, MAX_COLUMNS),
    ...[reward, isSuccess, terminated, truncated].map(Number),
  ];
  const rows = pairs.map((pair) => [flattenSample(pair.expected), flattenSample(pair.actual)]);
  return createImage(rows.length * CELL_PIXELS, rows[0][0].length * CELL_PIXELS, (row, column) => {
    const [first, second] = rows[Math.floor(row / CELL_PIXELS)].map(
      (values) => values[Math.floor(column / CELL_PIXELS)],
    );
    return 255 * (1 + Math.log10(Math.abs(first - second)) / DECADES);
  });
}

/**
 * Writes the frames of camera `field` at `pairs[index]`, or else a grid of state differences over `pairs`.
 */
export async function writeDifferenceImage(
  path: string,
  pairs: readonly SamplePair[],
  index: number,
  field: string | undefined,
): Promise<void> {
  const frames = [pairs[index].expected, pairs[index].actual].map(({ obs }) => obs[field ?? '']);
  const { data, shape } = frames.every((frame) => frame && isImage(frame))
    ? renderFramePanels(frames[0], frames[1])
    : renderStateGrid(pairs);
  await mkdir(dirname(path), { recursive: true });
  const { default: sharp } = await import('sharp');
  await sharp(data, { raw: { height: shape[0], width: shape[1], channels: 3 } })
    .png()
    .toFile(path);
}
