import { createInvalidArgumentError, createUnknownNameError } from '../common/errors.js';

/** `vertical` reverses the rows, `horizontal` mirrors each row, and `both` rotates by 180 degrees. */
export type Flip = (typeof FLIPS)[number];
const FLIPS = ['none', 'vertical', 'horizontal', 'both'] as const;

export interface Image {
  data: Uint8Array;
  /** [H, W, C], or a batch [B, H, W, C]. */
  shape: number[];
}

/** A flipped copy of an image or of each image of a batch. */
export function flipImage(image: Image, flip: Flip): Image {
  if (!FLIPS.includes(flip)) throw createUnknownNameError('flip', flip, FLIPS);
  const { data, shape } = image;
  if (shape.length < 3 || shape.reduce((size, length) => size * length) !== data.length) {
    throw createInvalidArgumentError(
      `The shape of an image of ${data.length} bytes`,
      '[H, W, C] or [B, H, W, C]',
      shape,
    );
  }
  const [height, width, channels] = shape.slice(-3);
  const rowBytes = width * channels;
  const flipped = new Uint8Array(data.length);
  for (let row = 0; row * rowBytes < data.length; row++) {
    const sourceOffset = row * rowBytes;
    const targetOffset =
      flip === 'vertical' || flip === 'both'
        ? sourceOffset + (height - 1 - 2 * (row % height)) * rowBytes
        : sourceOffset;
    if (flip === 'none' || flip === 'vertical') {
      flipped.set(data.subarray(sourceOffset, sourceOffset + rowBytes), targetOffset);
      continue;
    }
    for (let left = 0, right = rowBytes - channels; right >= 0; left += channels, right -= channels) {
      for (let channel = 0; channel < channels; channel++)
        flipped[targetOffset + right + channel] = data[sourceOffset + left + channel];
    }
  }
  return { data: flipped, shape: [...shape] };
}
