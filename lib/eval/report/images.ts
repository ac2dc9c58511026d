// The report's images: each task's first observation as PNG, and a JPEG filmstrip per episode.
import { join } from 'node:path';
import { getErrorMessage, INT_MAX } from '../../common/errors.js';
import { getElementCount, type Tensor } from '../../common/tensor.js';
import { writeMediaFile } from '../../media/media-file.js';
import type { Policy } from '../../policy/index.js';
import type { ObserverFactory } from '../../rollout/observer.js';
import { getImagePaths } from '../media/paths.js';
import { type EpisodeId, getTaskKey } from '../results/run-record.js';

/** Excludes the final frame. Past this count the stride doubles, so few extra frames are rendered. */
const MAX_FILMSTRIP_FRAMES = 6;
/** The initial stride is the step limit divided by this, since successes often take a tenth of the limit. */
const INITIAL_SAMPLE_COUNT = 24;
const FILMSTRIP_FRAME_HEIGHT = 128; // pixels

export interface ImageOptions {
  outputDir: string;
  hasFilmstrip(episode: EpisodeId): boolean;
  /** Default: the first episode of each task that starts. */
  hasFirstFrames?(episode: EpisodeId): boolean;
  /** The evaluation's cap on an episode's steps. */
  maxEpisodeSteps?: number | null;
  onNotice(message: string): void;
}

/**
 * Selects every episode, or only episode 0 if nothing else needs rendering: a frame costs as much as dozens
 * of steps.
 */
export function getDefaultFilmstripCount(policy: Policy, nVideos: number | undefined): number {
  return policy.readsImages === false && nVideos === 0 ? 0 : INT_MAX;
}

/** With `frameStack`, a camera's tensor is [depth, H, W, 3], oldest first. */
function getLatestFrame({ data, shape }: Tensor): Tensor {
  const frameShape = shape.slice(-3);
  return { data: data.subarray(data.length - getElementCount(frameShape)), shape: frameShape };
}

async function createImage({ data, shape: [height, width] }: Tensor) {
  const { default: sharp } = await import('sharp');
  return sharp(data, { raw: { width, height, channels: 3 } });
}

async function createThumbnail(frame: Tensor) {
  return (await createImage(frame))
    .resize({ height: FILMSTRIP_FRAME_HEIGHT, kernel: 'linear', withoutEnlargement: true })
    .raw()
    .toBuffer({ resolveWithObject: true });
}

/** Evenly spaced frames of an episode whose length is not known beforehand. */
class Filmstrip {
  #stride: number;
  #frames: { step: number; thumbnail: ReturnType<typeof createThumbnail> }[] = [];

  constructor(stepLimit: number) {
    this.#stride = Math.ceil(stepLimit / INITIAL_SAMPLE_COUNT);
  }

  get steps(): number[] {
    return this.#frames.map(({ step }) => step);
  }

  needsFrame(step: number): boolean {
    return step % this.#stride === 0;
  }

  add(step: number, frame: Tensor, isLast: boolean): void {
    const thumbnail = createThumbnail(frame);
    thumbnail.catch(() => {}); // `encodeJpeg` throws the error, if the frame is kept
    this.#frames.push({ step, thumbnail });
    if (isLast || this.#frames.length <= MAX_FILMSTRIP_FRAMES) return;
    this.#stride *= 2;
    this.#frames = this.#frames.filter((sample) => this.needsFrame(sample.step));
  }

  /** The frames stacked vertically. */
  async encodeJpeg(): Promise<Buffer> {
    const frames = await Promise.all(this.#frames.map(({ thumbnail }) => thumbnail));
    const { width, height } = frames[0].info;
    const data = Buffer.concat(frames.map((frame) => frame.data));
    return (await createImage({ data, shape: [height * frames.length, width] }))
      .jpeg({ quality: 80 })
      .toBuffer();
  }
}

/** Images affect no score, so a failure to save them goes to `onNotice`. The result lists them, for `--resume`. */
export function createImageObserver(options: ImageOptions): ObserverFactory {
  const { outputDir, hasFilmstrip, hasFirstFrames, maxEpisodeSteps, onNotice } = options;
  const tasksWithFirstFrame = new Set<string>();
  let hasFailed = false;

  return (episode, descriptor) => {
    const cameras = descriptor.features.filter(({ kind }) => kind === 'rgb').map(({ name }) => name);
    const isFirst = hasFirstFrames?.(episode) ?? !tasksWithFirstFrame.has(getTaskKey(episode));
    const stepLimit = Math.min(descriptor.maxEpisodeSteps, maxEpisodeSteps ?? Infinity);
    const filmstrip = hasFilmstrip(episode) ? new Filmstrip(stepLimit) : undefined;
    if (cameras.length === 0 || !(isFirst || filmstrip)) return undefined;
    tasksWithFirstFrame.add(getTaskKey(episode));
    let firstFrames: Tensor[] | undefined;

    const saveImages = async (paths: string[], frames: Tensor[]) => {
      const files = await Promise.all([
        ...frames.map(async (frame) => (await createImage(frame)).png({ compressionLevel: 2 }).toBuffer()),
        ...(filmstrip ? [filmstrip.encodeJpeg()] : []),
      ]);
      await Promise.all(paths.map((path, index) => writeMediaFile(join(outputDir, path), files[index])));
    };
    const discardImages = async () => {
      if (isFirst) tasksWithFirstFrame.delete(getTaskKey(episode));
      return undefined;
    };

    return {
      needsFinalFrame: filmstrip !== undefined,
      needsFrame: (elapsedSteps) => elapsedSteps === 0 || filmstrip?.needsFrame(elapsedSteps) === true,
      onStep({ obs, elapsedSteps, terminated, truncated }) {
        firstFrames ??= isFirst ? cameras.map((camera) => getLatestFrame(obs[camera])) : [];
        const isLast = terminated || truncated;
        if (isLast || filmstrip?.needsFrame(elapsedSteps))
          filmstrip?.add(elapsedSteps, getLatestFrame(obs[cameras[0]]), isLast);
        return undefined;
      },
      async finish() {
        if (!firstFrames) return discardImages(); // the reset failed
        const pictures = { ...(isFirst && { cameras }), ...(filmstrip && { steps: filmstrip.steps }) };
        await saveImages(getImagePaths({ ...episode, pictures }), firstFrames).catch((error) => {
          if (!hasFailed)
            onNotice(
              `Some of the report's pictures are not saved: ${getErrorMessage(error)}. --resume writes them later.`,
            );
          hasFailed = true;
        });
        return { pictures };
      },
      discard: discardImages,
    };
  };
}
