// Buffers and encodes one episode. The dataset is not modified until `save`.
import { rm } from 'node:fs/promises';
import { createInvalidArgumentError, createUnknownNameError, MjgymError } from '../common/errors.js';
import { getElementCount, isTensor, type Tensor } from '../common/tensor.js';
import { isFfmpegMissing } from '../media/ffmpeg.js';
import { VideoWriter } from '../media/video-writer.js';
import type { DatasetFeature, DatasetFeatures, EpisodeRow } from './format.js';
import { type EpisodeOrigin, serializeOrigin } from './origin.js';
import { ColorHistogram, computeTensorStatistics, type Statistics } from './statistics.js';

/** A value for each feature. For a camera, RGB bytes with the top row first. */
export type DatasetFrame = Readonly<Record<string, Tensor | ArrayLike<number> | number | boolean>>;

/** An encoded episode that has no dataset index yet. */
export interface FinishedEpisode {
  task: string;
  length: number;
  origin: EpisodeRow;
  /** By feature key: flat numbers in frame order, or one encoded PNG per frame. */
  values: Record<string, readonly unknown[]>;
  /** By feature key: the path of a complete video in the staging directory. */
  videos: Record<string, string>;
  statistics: Record<string, Statistics>;
}

/** The settings and the completion callback that a `DatasetWriter` passes to each episode. */
export interface EpisodeWriterContext {
  features: DatasetFeatures;
  fps: number;
  encoderArguments: readonly string[];
  /** Each video's path is this prefix plus a suffix. */
  videoPathPrefix: string;
  signal?: AbortSignal;
  /** Called once. Resolves to the episode's index after it is committed. */
  complete(episode: Promise<FinishedEpisode | undefined>): Promise<number | undefined>;
}

const DTYPE_VALIDATORS: Record<string, (value: number) => boolean> = {
  bool: (value) => value === 0 || value === 1,
  int32: (value) => (value | 0) === value,
  int64: Number.isSafeInteger,
  float32: (value) => Number.isFinite(value) && Number.isFinite(Math.fround(value)),
  float64: Number.isFinite,
};

export const NUMERIC_DTYPES = Object.keys(DTYPE_VALIDATORS);

function checkValues(
  key: string,
  { dtype, shape }: DatasetFeature,
  input: DatasetFrame[string],
): ArrayLike<number> {
  const isScalar = typeof input === 'number' || typeof input === 'boolean';
  const values = isScalar ? [Number(input)] : isTensor(input) ? input.data : input;
  const isValid = DTYPE_VALIDATORS[dtype] as (typeof DTYPE_VALIDATORS)[string] | undefined;
  const hasValidShape = !isTensor(input) || isValid || input.shape.join() === shape.join();
  if (hasValidShape && values?.length === getElementCount(shape)) {
    if (isValid ? Array.from(values).every(isValid) : values instanceof Uint8Array) return values;
  }
  throw createInvalidArgumentError(
    key,
    `${isValid ? `finite ${dtype} values` : 'a Uint8Array'} of shape [${shape.join(', ')}]`,
    input,
  );
}

async function encodePng(pixels: Uint8Array, [height, width]: readonly number[]): Promise<Uint8Array> {
  const { default: sharp } = await import('sharp');
  return sharp(pixels, { raw: { width, height, channels: 3 } })
    .png({ compressionLevel: 3 })
    .toBuffer();
}

function createVideoError(error: NodeJS.ErrnoException): MjgymError {
  const message = isFfmpegMissing(error)
    ? 'Video needs ffmpeg on PATH. Install it, or record with --dataset.video=false.'
    : error.message;
  return new MjgymError('VIDEO_FAILED', message, { cause: error });
}

/** An episode that is being added to a dataset. */
export class EpisodeWriter {
  /** @internal After `save`: resolves when all encoders have exited, successfully or not. */
  encoded: Promise<void> | undefined;
  readonly #context: EpisodeWriterContext;
  readonly #numericValues: Record<string, number[]> = {};
  readonly #images: Record<string, Promise<Uint8Array>[]> = {};
  readonly #videos: Record<string, { writer: VideoWriter; path: string }> = {};
  readonly #histograms: Record<string, ColorHistogram> = {};
  #length = 0;
  #isClosed = false;

  /** @internal Use `DatasetWriter.begin`. */
  constructor(context: EpisodeWriterContext) {
    this.#context = context;
    for (const [key, { dtype }] of Object.entries(context.features)) {
      if (dtype in DTYPE_VALIDATORS) this.#numericValues[key] = [];
      else this.#histograms[key] = new ColorHistogram();
      if (dtype === 'image') this.#images[key] = [];
    }
  }

  /**
   * Adds an observation with the action that was taken from it. Await the result for backpressure.
   * Images are encoded asynchronously: with `copy: false`, the caller must not modify their buffers.
   */
  async add(frame: DatasetFrame, { copy = true } = {}): Promise<void> {
    const { features } = this.#context;
    this.#checkOpen();
    for (const key in frame)
      if (!Object.hasOwn(features, key)) throw createUnknownNameError('feature', key, Object.keys(features));
    const validatedValues = Object.keys(features).map(
      (key) => [key, checkValues(key, features[key], frame?.[key])] as const,
    );
    const pendingWrites = validatedValues.map(([key, values]) => this.#appendValues(key, values, copy));
    this.#length++;
    if (pendingWrites.some(Boolean)) await Promise.all(pendingWrites);
  }

  /** Resolves to the episode's index once it is committed to disk. Episodes are committed in the order of `begin`. */
  async save(metadata: { task: string; origin?: EpisodeOrigin }): Promise<number> {
    const { task, origin } = metadata ?? {};
    this.#checkOpen();
    if (typeof task !== 'string')
      throw createInvalidArgumentError('task', 'a string (the instruction)', task);
    if (this.#length === 0)
      throw new MjgymError(
        'INVALID_ARGUMENT',
        'Cannot save an episode with 0 frames. Call add() first, or discard().',
      );
    const columns = serializeOrigin(origin);
    this.#isClosed = true;
    const pendingEpisode = this.#finish(task, columns);
    this.encoded = pendingEpisode.then(
      () => {},
      () => {},
    );
    return (await this.#context.complete(pendingEpisode)) as number;
  }

  /** A no-op after `save`. With `cancellation`, `save` of every later episode rejects with its `reason`. */
  async discard(cancellation?: { reason: unknown }): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#context
      .complete(cancellation ? Promise.reject(cancellation.reason) : Promise.resolve(undefined))
      .catch(() => {});
    await this.#discardVideos();
  }

  #checkOpen(): void {
    if (this.#isClosed)
      throw new MjgymError(
        'CLOSED',
        'This episode is already saved or discarded. Call begin() for a new one.',
      );
  }

  #appendValues(key: string, values: ArrayLike<number>, copy: boolean): Promise<unknown> | undefined {
    const { features, fps, encoderArguments, videoPathPrefix, signal } = this.#context;
    const { dtype, shape } = features[key];
    if (dtype in DTYPE_VALIDATORS) {
      const numbers = this.#numericValues[key];
      for (let i = 0; i < values.length; i++)
        numbers.push(dtype === 'float32' ? Math.fround(values[i]) : values[i]);
      return undefined;
    }
    const pixels = copy ? new Uint8Array(values) : (values as Uint8Array);
    this.#histograms[key].add(pixels, shape);
    if (dtype === 'image') {
      const images = this.#images[key];
      images.push(encodePng(pixels, shape));
      images.at(-1)?.catch(() => {}); // rethrown by the next `add` or by `save`
      return images.at(-2);
    }
    const path = `${videoPathPrefix}-${Object.keys(this.#videos).length}.mp4`;
    this.#videos[key] ??= { writer: new VideoWriter(path, shape, fps, encoderArguments, { signal }), path };
    return this.#videos[key].writer.write({ data: pixels, shape: [...shape] });
  }

  async #finish(task: string, origin: EpisodeRow): Promise<FinishedEpisode> {
    const length = this.#length;
    const episode: FinishedEpisode = {
      task,
      length,
      origin,
      values: { ...this.#numericValues },
      videos: {},
      statistics: {},
    };
    try {
      await Promise.all(Object.values(this.#videos).map(({ writer }) => writer.finish()));
    } catch (error) {
      await this.#discardVideos();
      this.#context.signal?.throwIfAborted();
      throw createVideoError(error as Error);
    }
    for (const [key, { shape }] of Object.entries(this.#context.features)) {
      if (this.#images[key]) episode.values[key] = await Promise.all(this.#images[key]);
      if (this.#videos[key]) episode.videos[key] = this.#videos[key].path;
      episode.statistics[key] =
        this.#histograms[key]?.computeStatistics() ??
        computeTensorStatistics(this.#numericValues[key], shape[shape.length - 1], length);
    }
    return episode;
  }

  async #discardVideos(): Promise<void> {
    for (const { writer, path } of Object.values(this.#videos)) {
      await writer.discard();
      await rm(path, { force: true });
    }
  }
}
