import { resolve } from 'node:path';
import {
  checkInteger,
  createInvalidArgumentError,
  createUnknownNameError,
  getErrorMessage,
  MjgymError,
} from '../common/errors.js';
import { ARRAY_TYPES, type DType, getElementCount, type Tensor, type TypedArray } from '../common/tensor.js';
import { isFfmpegMissing } from '../media/ffmpeg.js';
import { decodeImageFrame, decodeVideoFrames } from './camera-frames.js';
import {
  createInvalidDatasetError,
  type DatasetInfo,
  type EpisodeRow,
  isCamera,
  resolveFilePath,
} from './format.js';
import { FrameIndex } from './frame-index.js';
import { type DatasetEpisode, readEpisodes, readInfo, readTasks } from './metadata.js';
import type { Row } from './parquet.js';

/** Reads a LeRobotDataset v3 from a directory, one episode at a time. */
export class DatasetReader {
  readonly #episodeRows: readonly EpisodeRow[];
  readonly #frameIndex: FrameIndex;

  private constructor(
    readonly root: string,
    /** meta/info.json. */
    readonly info: DatasetInfo,
    /** The instructions, by `task_index`. */
    readonly tasks: readonly string[],
    readonly episodes: readonly DatasetEpisode[],
    episodeRows: EpisodeRow[],
  ) {
    this.#episodeRows = episodeRows;
    this.#frameIndex = new FrameIndex(root);
  }

  /** @internal Use `openDataset`. */
  static async open(directory: string): Promise<DatasetReader> {
    if (typeof directory !== 'string' || directory === '')
      throw createInvalidArgumentError('root', 'a directory path', directory);
    const root = resolve(directory);
    const info = await readInfo(root);
    const [episodes, rows]: [DatasetEpisode[], EpisodeRow[]] = [[], []];
    for await (const { row, episode } of readEpisodes(root, info, (column) => !column.startsWith('stats/'))) {
      if (episode.index >= info.total_episodes) continue;
      episodes[episode.index] = episode;
      rows[episode.index] = row;
    }
    return new DatasetReader(root, info, episodes.length > 0 ? await readTasks(root) : [], episodes, rows);
  }

  /** An episode's numeric features, each of shape [frames, ...feature shape]. */
  async read(episode: number): Promise<Record<string, Tensor<TypedArray>>> {
    const features = Object.entries(this.info.features).filter(([, { dtype }]) =>
      Object.hasOwn(ARRAY_TYPES, dtype),
    );
    const { path, rows } = await this.#readFrameRows(
      episode,
      features.map(([key]) => key),
    );
    const tensors = features.map(([key, { dtype, shape }]) => {
      const values = rows.map((row) => row[key]).flat(shape.length);
      if (
        values.length !== rows.length * getElementCount(shape) ||
        values.some((value) => value == null || typeof value === 'object')
      )
        throw createInvalidDatasetError(path, `the column ${key} is not of shape [${shape.join(', ')}].`);
      const data =
        dtype === 'int64'
          ? BigInt64Array.from(values as bigint[], BigInt)
          : new ARRAY_TYPES[dtype as Exclude<DType, 'int64'>](values.map(Number));
      return [key, { data, shape: [rows.length, ...shape] }];
    });
    return Object.fromEntries(tensors);
  }

  /**
   * One camera's frames in an episode: RGB as a `Uint8Array` of shape [H, W, 3], or for a depth camera
   * millimeters as a `Float32Array` of shape [H, W, 1].
   */
  async *frames<Data extends Uint8Array | Float32Array = Uint8Array>(
    episode: number,
    camera: string,
  ): AsyncGenerator<Tensor<Data>> {
    const { features, fps } = this.info;
    const cameras = Object.keys(features).filter((key) => isCamera(features[key]));
    if (!cameras.includes(camera)) throw createUnknownNameError('camera', camera, cameras);
    const feature = features[camera];
    const isVideo = feature.dtype === 'video';
    const { path: dataPath, rows } = await this.#readFrameRows(episode, [isVideo ? 'timestamp' : camera]);
    const episodeRow = this.#episodeRows[episode];
    const path = isVideo ? resolveFilePath(this.root, this.info, `videos/${camera}`, episodeRow) : dataPath;
    try {
      if (!isVideo) {
        for (const row of rows)
          yield (await decodeImageFrame(
            (row[camera] as { bytes: Uint8Array }).bytes,
            feature,
          )) as Tensor<Data>;
        return;
      }
      // As in LeRobot, a row's timestamp selects its video frame: rows may have been removed from the table.
      const frameOffsets = rows.map((row) => Math.round(Number(row.timestamp) * fps));
      if (!frameOffsets.every((offset, index) => offset >= (frameOffsets[index - 1] ?? 0)))
        throw new Error(`the timestamps of episode ${episode} must be >= 0 and must not decrease`);
      // Half a frame early, so that rounding cannot skip the first frame.
      const startSeconds = Math.max(0, Number(episodeRow[`videos/${camera}/from_timestamp`]) - 0.5 / fps);
      yield* decodeVideoFrames(path, feature, { startSeconds, frameOffsets }) as AsyncGenerator<Tensor<Data>>;
    } catch (error) {
      const reason = isFfmpegMissing(error as Error) ? 'video needs ffmpeg on PATH' : getErrorMessage(error);
      throw createInvalidDatasetError(path, `${camera}: ${reason}.`);
    }
  }

  async #readFrameRows(episode: number, columns: string[]): Promise<{ path: string; rows: Row[] }> {
    if (this.episodes.length === 0) throw new MjgymError('NOT_FOUND', `${this.root} has no episodes.`);
    checkInteger('episode', episode, 0, this.episodes.length - 1);
    const path = resolveFilePath(this.root, this.info, 'data', this.#episodeRows[episode]);
    return { path, rows: await this.#frameIndex.readFrames(this.episodes[episode], path, columns) };
  }
}
