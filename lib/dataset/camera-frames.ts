// Decodes camera features as LeRobot does: RGB as uint8 [H, W, 3], depth as float32 millimeters [H, W, 1].
import { z } from '#zod';
import type { Tensor } from '../common/tensor.js';
import { decodeVideo } from '../media/video-reader.js';
import type { DatasetFeature } from './format.js';

export type CameraFrame = Tensor<Uint8Array | Float32Array>;

const MAX_DEPTH_CODE = 2 ** 12 - 1;
const MILLIMETERS_PER_METER = 1000;

/** The quantization parameters in a depth video's `info`, in meters, with LeRobot's defaults. */
const quantizationSchema = z
  .object({
    'video.depth_min': z.number().default(0.01),
    'video.depth_max': z.number().default(10),
    'video.shift': z.number().default(3.5),
    'video.use_log': z.boolean().default(true),
  })
  .transform((info) => ({
    min: info['video.depth_min'],
    max: info['video.depth_max'],
    shift: info['video.shift'],
    useLog: info['video.use_log'],
  }));

/** The feature's `info` without null values. Early LeRobot versions named it `video_info`. */
function getInfo(feature: DatasetFeature): Record<string, unknown> {
  const { info, video_info } = feature as { info?: object; video_info?: object };
  return Object.fromEntries(Object.entries({ ...video_info, ...info }).filter(([, value]) => value !== null));
}

function isDepthMap(feature: DatasetFeature): boolean {
  const info = getInfo(feature);
  return Boolean(info.is_depth_map || info['video.is_depth_map']);
}

/** Maps each 12-bit code to whole millimeters. Each step is rounded to float32, as in LeRobot. */
function createDepthTable(feature: DatasetFeature): Float32Array {
  const { min, max, shift, useLog } = quantizationSchema.parse(getInfo(feature));
  const [low, high] = useLog ? [Math.log(min + shift), Math.log(max + shift)] : [min, max];
  const { fround } = Math;
  return Float32Array.from({ length: MAX_DEPTH_CODE + 1 }, (_, code) => {
    const linear = fround(fround(code * fround((high - low) / MAX_DEPTH_CODE)) + fround(low));
    const meters = useLog ? fround(fround(Math.exp(linear)) - fround(shift)) : linear;
    const millimeters = fround(Math.min(Math.max(meters, fround(min)), fround(max)) * MILLIMETERS_PER_METER);
    const rounded = millimeters % 1 === 0.5 ? 2 * Math.round(millimeters / 2) : Math.round(millimeters);
    return Math.min(Math.max(rounded, 0), 2 ** 16 - 1);
  });
}

/** Yields the frames at `frameOffsets` (non-decreasing), counted from the frame at `startSeconds`. */
export async function* decodeVideoFrames(
  path: string,
  feature: DatasetFeature,
  { startSeconds, frameOffsets }: { startSeconds: number; frameOffsets: readonly number[] },
): AsyncGenerator<CameraFrame> {
  const { shape } = feature;
  // Datasets from early LeRobot versions have the shape [C, H, W].
  const [height, width] = shape.length === 2 || shape[2] === 3 || shape[2] === 1 ? shape : shape.slice(1);
  const depthTable = isDepthMap(feature) && createDepthTable(feature);
  const pixelFormat = depthTable ? 'gray12le' : 'rgb24';
  const frameCount = (frameOffsets.at(-1) ?? -1) + 1;
  let [offset, rowIndex] = [0, 0];
  for await (const bytes of decodeVideo(path, { startSeconds, frameCount, width, height, pixelFormat })) {
    for (; frameOffsets[rowIndex] === offset; rowIndex++) {
      if (depthTable) {
        const codes = new Uint16Array(bytes.buffer);
        const data = new Float32Array(codes.length);
        for (let i = 0; i < codes.length; i++) data[i] = depthTable[codes[i]];
        yield { data, shape: [height, width, 1] };
      } else {
        const isRepeated = frameOffsets[rowIndex + 1] === offset;
        yield { data: isRepeated ? bytes.slice() : bytes, shape: [height, width, 3] };
      }
    }
    offset++;
  }
}

/** Decodes one value of an `image` feature. A single-channel image of more than 8 bits is a depth map. */
export async function decodeImageFrame(bytes: Uint8Array, feature: DatasetFeature): Promise<CameraFrame> {
  const { default: sharp } = await import('sharp');
  const image = sharp(bytes);
  const { width, height, channels, depth } = await image.metadata();
  if (!isDepthMap(feature) && (depth === 'uchar' || channels > 1)) {
    const pixels = await image.removeAlpha().toColourspace('srgb').raw().toBuffer();
    return { data: new Uint8Array(pixels), shape: [height, width, 3] };
  }
  if (channels !== 1) throw new Error(`a depth map must have 1 channel; got ${channels}`);
  const pixels = await image
    .toColourspace(depth === 'ushort' ? 'grey16' : 'b-w')
    .raw({ depth: 'float' })
    .toBuffer();
  const values = new Float32Array(new Uint8Array(pixels).buffer);
  const isInMeters = getInfo(feature).depth_unit === 'm';
  const data = isInMeters ? values.map((value) => value * MILLIMETERS_PER_METER) : values;
  return { data, shape: [height, width, 1] };
}
