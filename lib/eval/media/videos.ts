// Renders an evaluation's videos after its episodes, when the failures are known.
import { join } from 'node:path';
import { getErrorMessage } from '../../common/errors.js';
import type { Descriptor } from '../../env/index.js';
import { isFfmpegMissing } from '../../media/ffmpeg.js';
import { VideoWriter } from '../../media/video-writer.js';
import type { ObserverFactory } from '../../rollout/observer.js';
import { type EpisodeResult, getTaskKey } from '../results/run-record.js';
import { getVideoPath, hasMedia } from './paths.js';
import { type ReplayOptions, replayEpisodes } from './replay.js';
import { DEFAULT_MAX_VIDEOS, selectMissingVideos } from './video-selection.js';

// These four apply only if `nVideos` is not given.
/** As a fraction of the episodes' wall time. It is 13% of the total. */
const TIME_BUDGET = 0.15;
const MAX_FPS = 30;
/** Regardless of the time budget, a run gets one video, and up to this many within this number of pixels. */
const MIN_VIDEO_COUNT = 10;
const MIN_PIXEL_COUNT = 5e6;

/** Browsers need H.264 in 4:2:0, which needs even dimensions. The other cores are for the simulation. */
const ENCODER_ARGUMENTS = [
  '-vf pad=ceil(iw/2)*2:ceil(ih/2)*2 -sws_flags neighbor -pix_fmt yuv420p',
  '-c:v libx264 -preset ultrafast -tune zerolatency -qp 23 -threads 1',
].flatMap((options) => options.split(' '));

export interface VideoOptions extends ReplayOptions {
  outputDir: string;
  /** Per task, with every frame. If absent, the time budget decides. */
  nVideos?: number;
}

const findCamera = ({ features }: Descriptor) => features.find(({ kind }) => kind === 'rgb');
const getFrameStride = ({ fps }: Descriptor) => Math.ceil(fps / MAX_FPS);
const countSteps = (results: readonly EpisodeResult[]) => results.reduce((sum, { steps }) => sum + steps, 0);

function encodeVideos(results: readonly EpisodeResult[], options: VideoOptions): Promise<void> {
  const { outputDir, nVideos, signal } = options;
  const createVideoObserver: ObserverFactory = (id, descriptor) => {
    const camera = findCamera(descriptor);
    if (!camera) return undefined;
    const stride = nVideos === undefined ? getFrameStride(descriptor) : 1;
    const path = join(outputDir, getVideoPath(id));
    const writer = new VideoWriter(path, camera.shape, descriptor.fps / stride, ENCODER_ARGUMENTS, {
      signal,
    });
    return {
      needsFrame: (elapsedSteps) => elapsedSteps % stride === 0,
      needsFinalFrame: true,
      onStep: ({ obs, elapsedSteps, terminated, truncated }) =>
        elapsedSteps % stride === 0 || terminated || truncated ? writer.write(obs[camera.name]) : undefined,
      finish: () => writer.finish().then(() => undefined),
      discard: () => writer.discard(),
    };
  };
  return replayEpisodes(results, createVideoObserver, options);
}

/** Encodes a prefix of `missing` in rounds, each sized by the previous round's time per step. */
async function encodeWithinBudget(
  missing: EpisodeResult[],
  existing: readonly EpisodeResult[],
  budgetMs: number,
  options: VideoOptions,
): Promise<void> {
  const deadline = performance.now() + budgetMs;
  const takeSteps = (maxSteps: number, maxCount = Infinity) => {
    let [count, stepCount] = [0, 0];
    for (; count < Math.min(missing.length, maxCount); count++) {
      stepCount += missing[count].steps;
      if (stepCount > maxSteps) break;
    }
    return missing.splice(0, count);
  };
  const envs = await options.source.open(missing[0], 1);
  await envs.close();
  const [height = 1, width = 1] = findCamera(envs.descriptor)?.shape ?? [];
  const freeSteps =
    (MIN_PIXEL_COUNT * getFrameStride(envs.descriptor)) / (height * width) - countSteps(existing);
  let round = takeSteps(freeSteps, MIN_VIDEO_COUNT - existing.length);
  if (round.length === 0) round = missing.splice(0, 1);

  for (let { signal } = options; round.length > 0; ) {
    const startTime = performance.now();
    await encodeVideos(round, { ...options, signal }).catch((error) => {
      if (options.signal?.aborted || !signal?.aborted) throw error;
    });
    const now = performance.now();
    if (now >= deadline) return;
    round = takeSteps((countSteps(round) * (deadline - now)) / (now - startTime));
    const timeout = AbortSignal.timeout(Math.ceil(deadline - now));
    signal = options.signal ? AbortSignal.any([options.signal, timeout]) : timeout;
  }
}

/**
 * Renders the missing videos of `results`, whose `video` fields must match the disk. `episodeSeconds` sets the
 * time budget. Videos affect no score, so a failure goes to `onNotice` and resolves to false.
 */
export async function renderVideos(
  results: readonly EpisodeResult[],
  episodeSeconds: number,
  options: VideoOptions,
): Promise<boolean> {
  const { nVideos, signal, onNotice } = options;
  const tasksWithCamera = new Set(results.filter(hasMedia).map(getTaskKey));
  const candidates = results.filter((result) => tasksWithCamera.has(getTaskKey(result)));
  const missing = selectMissingVideos(candidates, nVideos ?? DEFAULT_MAX_VIDEOS);
  const existing = candidates.filter(({ video }) => video);
  try {
    if (missing.length === 0) return true;
    if (nVideos !== undefined) await encodeVideos(missing, options);
    else await encodeWithinBudget(missing, existing, 1000 * TIME_BUDGET * episodeSeconds, options);
    return true;
  } catch (error) {
    signal?.throwIfAborted();
    onNotice(
      isFfmpegMissing(error as NodeJS.ErrnoException)
        ? 'No videos are written: ffmpeg is not on PATH. --resume writes them later.'
        : `No more videos are written: ${getErrorMessage(error)}\n--resume writes them later.`,
    );
    return false;
  }
}
