import { createMalformedError } from './errors.js';
import type { WireJpeg } from './records.js';

// Loaded with the first JPEG frame, which most sessions never send.
async function loadSharp() {
  return (await import('sharp')).default;
}

/** Compresses [H, W, 3] pixels with Pillow's defaults: baseline, 4:2:0 and the standard tables. */
export async function encodeJpeg(
  pixels: Uint8Array,
  [height, width]: readonly number[],
  quality: number,
): Promise<Uint8Array> {
  const sharp = await loadSharp();
  return sharp(pixels, { raw: { width, height, channels: 3 } })
    .jpeg({ quality, chromaSubsampling: '4:2:0', optimiseCoding: false })
    .toBuffer();
}

/** The pixels of a record, whose header is checked against its declared shape before it is decoded. */
export async function decodeJpeg({ shape: [height, width], bytes }: WireJpeg): Promise<Uint8Array> {
  const sharp = await loadSharp();
  try {
    // sharp decodes many formats, but the protocol allows only JPEG.
    if (bytes[0] !== 0xff || bytes[1] !== 0xd8) throw new Error('it has no JPEG signature');
    const image = sharp(bytes, { limitInputPixels: height * width, ignoreIcc: true });
    const metadata = await image.metadata();
    if (metadata.height !== height || metadata.width !== width || metadata.channels !== 3) {
      throw new Error(`it is ${metadata.height} x ${metadata.width} x ${metadata.channels}`);
    }
    return await image.raw().toBuffer();
  } catch (cause) {
    throw createMalformedError(
      `A frame is not an RGB JPEG of ${height} x ${width}: ${(cause as Error).message}.`,
      {
        cause,
      },
    );
  }
}
