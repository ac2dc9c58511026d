import { startFfmpeg } from './ffmpeg.js';

const BYTES_PER_PIXEL = { rgb24: 3, gray12le: 2 };

export interface VideoSegment {
  startSeconds: number;
  frameCount: number;
  width: number;
  height: number;
  pixelFormat: keyof typeof BYTES_PER_PIXEL;
}

/** Yields `frameCount` consecutive frames of an MP4 file as raw pixels, or throws if it has fewer. */
export async function* decodeVideo(path: string, segment: VideoSegment): AsyncGenerator<Uint8Array> {
  const { startSeconds, frameCount, width, height, pixelFormat } = segment;
  // Frame n gets the timestamp n seconds, at an output rate of 1 fps, so none is duplicated or dropped.
  // No option does that in every version: -vsync was removed in 9, and -fps_mode was added in 5.1.
  const input = ['-nostdin', '-ss', startSeconds.toFixed(6), '-f', 'mp4', '-i', `file:${path}`];
  const output = `-vf settb=1,setpts=N -r 1 -frames:v ${frameCount} -s ${width}x${height} -f rawvideo -pix_fmt ${pixelFormat} -`;
  const { child, failure, kill } = startFfmpeg([...input, ...output.split(' ')]);

  let frame = new Uint8Array(width * height * BYTES_PER_PIXEL[pixelFormat]);
  let [frameOffset, decodedCount] = [0, 0];
  try {
    for await (const chunk of (child.stdout ?? []) as AsyncIterable<Buffer>) {
      for (let chunkOffset = 0; chunkOffset < chunk.length; ) {
        const byteCount = chunk.copy(frame, frameOffset, chunkOffset);
        chunkOffset += byteCount;
        frameOffset += byteCount;
        if (frameOffset < frame.length) continue;
        const nextFrame = new Uint8Array(frame.length);
        yield frame;
        [frame, frameOffset, decodedCount] = [nextFrame, 0, decodedCount + 1];
      }
    }
    const error = await failure;
    if (error) throw error;
    if (decodedCount < frameCount)
      throw new Error(
        `expected ${frameCount} frames from ${startSeconds.toFixed(3)} s, found ${decodedCount}`,
      );
  } finally {
    kill();
  }
}
