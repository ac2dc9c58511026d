// LeRobot's video settings, as ffmpeg arguments and as a feature's `info`.
import { z } from '#zod';
import { MjgymError } from '../common/errors.js';

const CODECS = {
  libsvtav1: { name: 'av1', minDimension: 64, options: '-c:v libsvtav1 -svtav1-params lp=2', preset: 12 },
  h264: { name: 'h264', minDimension: 2, options: '-c:v libx264 -threads 1', preset: null },
  hevc: {
    name: 'hevc',
    minDimension: 16,
    options: '-c:v libx265 -x265-params pools=1:log-level=error',
    preset: null,
  },
};

export const encoderSchema = z.strictObject({
  vcodec: z.enum(['libsvtav1', 'h264', 'hevc']).default('libsvtav1').describe('The video codec'),
  pixFmt: z.enum(['yuv420p', 'yuv444p']).default('yuv420p').describe('yuv444p needs h264 or hevc'),
  g: z.int().min(1).default(2).describe('The keyframe interval, in frames'),
  crf: z
    .number()
    .min(0)
    .max(63)
    .default(30)
    .describe('Constant rate factor; lower gives higher quality and larger files'),
  preset: z
    .union([z.int(), z.string()])
    .optional()
    .describe("The codec's speed preset; 12 for libsvtav1 unless given"),
});

/** The fields of LeRobot's `rgb_encoder`. */
export type EncoderOptions = z.input<typeof encoderSchema>;
export type EncoderSettings = z.output<typeof encoderSchema>;

const getPreset = ({ vcodec, preset }: EncoderSettings) => preset ?? CODECS[vcodec].preset;

/** The thread count is small because many videos are encoded concurrently, and fixed so that output is machine-independent. */
export function getEncoderArguments(encoder: EncoderSettings): string[] {
  const { vcodec, pixFmt, g, crf } = encoder;
  const preset = getPreset(encoder);
  const options = `${CODECS[vcodec].options} -sws_flags bilinear -pix_fmt ${pixFmt} -g ${g} -crf ${crf}`;
  return [...options.split(' '), ...(preset === null ? [] : ['-preset', String(preset)])];
}

/** Throws if `encoder` does not support this frame size or pixel format. */
export function createVideoInfo(
  key: string,
  [height, width]: readonly number[],
  fps: number,
  encoder: EncoderSettings,
) {
  const { name, minDimension } = CODECS[encoder.vcodec];
  const isSubsampled = encoder.pixFmt === 'yuv420p';
  if (name === 'av1' && !isSubsampled)
    throw new MjgymError(
      'INVALID_ARGUMENT',
      'vcodec libsvtav1 supports only pix_fmt yuv420p. For yuv444p, use h264 or hevc.',
    );
  if (
    [height, width].some((dimension) => dimension < minDimension || (isSubsampled && dimension % 2 === 1))
  ) {
    const requirement = `${encoder.vcodec} in ${encoder.pixFmt} requires ${isSubsampled ? 'an even' : 'a'} width and height of at least ${minDimension}`;
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `${key} is ${width} x ${height}, but ${requirement}. Change the size, or store images (--dataset.video=false).`,
    );
  }
  return {
    'video.height': height,
    'video.width': width,
    'video.codec': name,
    'video.pix_fmt': encoder.pixFmt,
    'video.fps': fps,
    'video.channels': 3,
    has_audio: false,
    'video.g': encoder.g,
    'video.crf': encoder.crf,
    'video.preset': getPreset(encoder),
    is_depth_map: false,
  };
}
