// Compares, reads and writes images. An image is a tensor: { data: Uint8Array, shape: [H, W, 3] }.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { PNG } from 'pngjs';

const RGB = 2; // PNG's colour type

/** Peak signal-to-noise ratio in dB of two images or byte arrays; Infinity if they are equal. */
export function computePsnr(first, second) {
  const [a, b] = [first.data ?? first, second.data ?? second];
  if (a.length !== b.length || a.length === 0) {
    throw new Error(`Cannot compare ${a.length} bytes with ${b.length}.`);
  }
  let squaredError = 0;
  for (let i = 0; i < a.length; i++) squaredError += (a[i] - b[i]) ** 2;
  return 10 * Math.log10((255 ** 2 * a.length) / squaredError);
}

/** Returns the absolute difference, multiplied by `gain` to make small errors visible. */
export function computeDifferenceImage(a, b, gain = 8) {
  return {
    data: a.data.map((value, i) => Math.min(255, gain * Math.abs(value - b.data[i]))),
    shape: a.shape,
  };
}

/** Tiles images of equal shape, row by row: `tileImages([[a, b], [c, d]])`. */
export function tileImages(rows) {
  const [height, width] = rows[0][0].shape;
  const columns = Math.max(...rows.map((row) => row.length));
  const data = new Uint8Array(rows.length * height * columns * width * 3);
  for (const [row, images] of rows.entries()) {
    for (const [column, image] of images.entries()) {
      for (let y = 0; y < height; y++) {
        const line = image.data.subarray(y * width * 3, (y + 1) * width * 3);
        data.set(line, ((row * height + y) * columns + column) * width * 3);
      }
    }
  }
  return { data, shape: [rows.length * height, columns * width, 3] };
}

export function readPng(path) {
  const { data, width, height } = PNG.sync.read(readFileSync(path));
  return { data: Uint8Array.from(data.filter((_, i) => i % 4 !== 3)), shape: [height, width, 3] };
}

export function writePng(path, { data, shape: [height, width] }) {
  const options = { colorType: RGB, inputColorType: RGB, inputHasAlpha: false, deflateStrategy: 0 };
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, PNG.sync.write({ width, height, data: Buffer.from(data) }, options));
}
