import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { z } from '#zod';
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import { diffJson, formatDifferences } from '../common/json-diff.js';
import { createCallbackSchema, createSignalSchema, parseOptions } from '../common/options.js';
import { lockForWriting } from '../common/writer-lock.js';
import { createVideoInfo, type EncoderOptions, encoderSchema, getEncoderArguments } from '../media/codec.js';
import { EpisodeWriter, type FinishedEpisode, NUMERIC_DTYPES } from './episode-writer.js';
import {
  createEmptyInfo,
  type DatasetFeatures,
  type DatasetInfo,
  INDEX_FEATURES,
  INFO_PATH,
  isCamera,
} from './format.js';
import { type DatasetEpisode, readInfo } from './metadata.js';
import { clearStaging, STAGING_DIRECTORY } from './staging.js';
import { DatasetStore } from './store.js';

const LOCK_NAME = '.mjgym';
const CAMERA_AXES = ['height', 'width', 'channels'];

/** The features and storage settings of a dataset. */
export interface DatasetWriterOptions {
  fps: number;
  /** Without `timestamp` and the four index columns, which are added. */
  features: DatasetFeatures;
  /** Default: `sim_robot`. */
  robotType?: string;
  /** Default: LeRobot's, which is AV1 at CRF 30 with a keyframe every 2 frames. */
  encoder?: EncoderOptions;
  /** Appends to an existing dataset, if any. Otherwise the directory must be empty or absent. */
  resume?: boolean;
  /** Kills the video encoders: a `save` that still needs one rejects with its reason, and so do all later ones. */
  signal?: AbortSignal;
  /** Called for each existing episode. */
  onExisting?(episode: DatasetEpisode): void;
}

const featureSchema = z
  .strictObject({
    dtype: z.enum(['video', 'image', ...NUMERIC_DTYPES]),
    shape: z.array(z.int().min(1)).min(1).max(5),
    names: z.array(z.string()).nullish(),
  })
  .refine(
    (feature) => !isCamera(feature) || (feature.shape.length === 3 && feature.shape[2] === 3),
    'a video or image feature must have shape [H, W, 3]',
  );

const featureName = z
  .string()
  .regex(/^[^./\\][^/\\]*$/)
  .refine((name) => !(name in INDEX_FEATURES) && name !== 'task');

const optionsSchema = z.strictObject({
  fps: z.number().positive(),
  features: z
    .record(featureName, featureSchema, {
      error: 'a feature name must not contain a slash or equal a built-in column',
    })
    .refine((features) => Object.keys(features).length > 0, 'must have at least one feature'),
  robotType: z.string().optional(),
  encoder: encoderSchema.prefault({}),
  resume: z.boolean().default(false),
  signal: createSignalSchema().optional(),
  onExisting: createCallbackSchema<(episode: DatasetEpisode) => void>().optional(),
});

type WriterSettings = z.output<typeof optionsSchema>;

function describeFeatures({ features, fps, encoder }: WriterSettings): DatasetFeatures {
  const featureEntries = Object.entries(features).map(([key, { dtype, shape, names = null }]) => {
    if (!isCamera({ dtype, shape })) return [key, { dtype, shape, names }];
    const info = dtype === 'video' ? createVideoInfo(key, shape, fps, encoder) : { is_depth_map: false };
    return [key, { dtype, shape, names: CAMERA_AXES, info }];
  });
  return Object.fromEntries(featureEntries);
}

async function readCompatibleInfo(root: string, expected: DatasetInfo): Promise<DatasetInfo> {
  const stored = await readInfo(root);
  const getComparedFields = ({ fps, robot_type, features }: DatasetInfo) => ({ fps, robot_type, features });
  const changes = diffJson(getComparedFields(stored), getComparedFields(expected));
  if (changes.length === 0) return stored;
  throw new MjgymError(
    'MISMATCH',
    `Cannot append to ${root}. Use its settings, or another directory. Differences (saved vs. current):${formatDifferences(changes)}`,
  );
}

/** Throws unless `root` is empty or absent, or contains a dataset and `resume` is true. */
export function checkDestination(root: string, resume: boolean): void {
  if (existsSync(join(root, INFO_PATH))) {
    if (resume) return;
    throw new MjgymError(
      'EXISTS',
      `${root} already contains a dataset. Append to it with --resume, or choose another directory.`,
    );
  }
  // A writer that was killed before its first commit can leave these entries.
  const isStaleEntry = (name: string) =>
    [STAGING_DIRECTORY, `${LOCK_NAME}.lock`].includes(name) ||
    (['meta', 'data', 'videos'].includes(name) &&
      readdirSync(join(root, name), { recursive: true, withFileTypes: true }).every((entry) =>
        entry.isDirectory(),
      ));
  if (existsSync(root) && !readdirSync(root).every(isStaleEntry))
    throw new MjgymError(
      'EXISTS',
      `${root} contains files that are not a dataset. Choose an empty or new directory.`,
    );
}

/** Writes a LeRobotDataset v3. Any number of episodes may be open; they are stored in the order of `begin`. */
export class DatasetWriter {
  readonly root: string;
  readonly #settings: WriterSettings;
  readonly #store: DatasetStore;
  readonly #release: () => Promise<void>;
  readonly #openEpisodes = new Set<EpisodeWriter>();
  #begunCount = 0;
  #committedTotals: { episodes: number; frames: number };
  /** Resolves when every episode begun so far is queued or discarded. */
  #lastEnqueued: Promise<unknown> = Promise.resolve();
  /** Group commit: episodes that finish during one commit are batched into the next. */
  #queue: FinishedEpisode[] = [];
  /** After one commit rejects, all later commits reject. */
  #lastCommit: Promise<number> = Promise.resolve(0);
  #closing: Promise<void> | undefined;

  private constructor(
    root: string,
    settings: WriterSettings,
    store: DatasetStore,
    release: () => Promise<void>,
  ) {
    this.root = root;
    this.#settings = settings;
    this.#store = store;
    this.#release = release;
    this.#committedTotals = { episodes: store.episodeCount, frames: store.frameCount };
  }

  /** @internal Use `openDatasetWriter`. */
  static async open(directory: string, options: DatasetWriterOptions): Promise<DatasetWriter> {
    if (typeof directory !== 'string' || directory === '')
      throw createInvalidArgumentError('root', 'a directory path', directory);
    const settings = parseOptions('openDatasetWriter()', optionsSchema, options);
    const expected = createEmptyInfo(
      settings.fps,
      settings.robotType || 'sim_robot',
      describeFeatures(settings),
    );
    const root = resolve(directory);
    checkDestination(root, true);
    const isNewDirectory = mkdirSync(root, { recursive: true }) !== undefined;
    const unlock = lockForWriting(join(root, LOCK_NAME));
    const releaseResources = async () => {
      await clearStaging(root).finally(unlock);
      if (isNewDirectory) await rmdir(root).catch(() => {}); // succeeds only if no episode was saved
    };
    try {
      checkDestination(root, settings.resume);
      const exists = existsSync(join(root, INFO_PATH));
      const store = new DatasetStore(root, exists ? await readCompatibleInfo(root, expected) : expected);
      await clearStaging(root);
      mkdirSync(join(root, STAGING_DIRECTORY));
      if (exists) await store.resume((episode) => settings.onExisting?.(episode));
      return new DatasetWriter(root, settings, store, releaseResources);
    } catch (error) {
      await releaseResources();
      throw error;
    }
  }

  /** The episode and frame counts that are committed to disk. */
  get totals(): { episodes: number; frames: number } {
    return { ...this.#committedTotals };
  }

  /** Starts an episode. Save or discard it: later episodes are not committed until then. */
  begin(): EpisodeWriter {
    if (this.#closing) throw new MjgymError('CLOSED', 'This dataset writer is closed.');
    const { features, fps, encoder, signal } = this.#settings;
    const previousEnqueued = this.#lastEnqueued;
    let markEnqueued = () => {};
    this.#lastEnqueued = new Promise<void>((resolve) => (markEnqueued = resolve));
    const episode: EpisodeWriter = new EpisodeWriter({
      features,
      fps,
      signal,
      encoderArguments: getEncoderArguments(encoder),
      videoPathPrefix: join(this.root, STAGING_DIRECTORY, `episode-${this.#begunCount++}`),
      complete: async (pendingEpisode) => {
        this.#openEpisodes.delete(episode);
        const [finished] = await Promise.allSettled([pendingEpisode, previousEnqueued]);
        const index =
          finished.status === 'rejected' ? this.#fail(finished.reason) : this.#enqueue(finished.value);
        markEnqueued();
        return index;
      },
    });
    this.#openEpisodes.add(episode);
    return episode;
  }

  /** Discards unfinished episodes, waits for those being saved, and releases the lock. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await Promise.all([...this.#openEpisodes].map((episode) => episode.discard()));
      await this.#lastEnqueued;
      await this.#lastCommit.catch(() => {}); // `save` has already rejected with this error
      await this.#release();
    })();
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Rejects all later episodes too, so that the stored sequence has no gap. */
  #fail(error: unknown): Promise<never> {
    const failed = this.#lastCommit.then(() => Promise.reject(error));
    this.#queue = [];
    this.#lastCommit = failed;
    return failed;
  }

  async #enqueue(episode: FinishedEpisode | undefined): Promise<number | undefined> {
    if (!episode) return undefined;
    const queue = this.#queue;
    const offset = queue.push(episode) - 1;
    if (offset === 0) this.#lastCommit = this.#lastCommit.then(() => this.#commit(queue));
    return (await this.#lastCommit) + offset;
  }

  /** Resolves to the index of the first episode. */
  async #commit(episodes: FinishedEpisode[]): Promise<number> {
    if (this.#queue === episodes) this.#queue = [];
    const firstIndex = this.#committedTotals.episodes;
    await this.#store.append(episodes);
    this.#committedTotals = { episodes: this.#store.episodeCount, frames: this.#store.frameCount };
    return firstIndex;
  }
}
