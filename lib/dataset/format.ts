// Schemas and path templates of LeRobotDataset v3. Stored keys are in snake_case.
import { isAbsolute, join, normalize } from 'node:path';
import { z } from '#zod';
import { formatValue, MjgymError } from '../common/errors.js';

export const INFO_PATH = 'meta/info.json';
export const STATS_PATH = 'meta/stats.json';
export const TASKS_PATH = 'meta/tasks.parquet';
export const EPISODES_DIRECTORY = 'meta/episodes';
const CHUNK_FILE_TEMPLATE = 'chunk-{chunk_index:03d}/file-{file_index:03d}';
export const EPISODES_PATH = `${EPISODES_DIRECTORY}/${CHUNK_FILE_TEMPLATE}.parquet`;
const CODEBASE_VERSION = 'v3.0';

export const featureSchema = z.looseObject({
  dtype: z.string(),
  shape: z.array(z.int().min(0)),
  names: z.unknown().optional(),
});

/** `dtype` is a NumPy type, or `video` or `image` for a camera of shape [H, W, 3]. */
export interface DatasetFeature {
  readonly dtype: string;
  readonly shape: readonly number[];
  readonly names?: unknown;
  readonly info?: unknown;
}

/** Keyed by feature name, such as `action` and `observation.state`. */
export type DatasetFeatures = Readonly<Record<string, DatasetFeature>>;

const countSchema = z.int().min(0).default(0);

export const infoSchema = z.looseObject({
  codebase_version: z
    .string()
    .regex(/^v3\.\d+$/, "must be v3.0 (convert older datasets with LeRobot's convert_dataset_v21_to_v30)"),
  robot_type: z.string().nullable().default(null),
  fps: z.number().positive(),
  total_episodes: countSchema,
  total_frames: countSchema,
  total_tasks: countSchema,
  chunks_size: z.int().min(1).default(1000),
  data_files_size_in_mb: z.number().default(100),
  video_files_size_in_mb: z.number().default(200),
  splits: z.record(z.string(), z.string()).default({}),
  data_path: z.string().default(`data/${CHUNK_FILE_TEMPLATE}.parquet`),
  video_path: z.string().nullable().default(`videos/{video_key}/${CHUNK_FILE_TEMPLATE}.mp4`),
  features: z.record(z.string(), featureSchema),
});

/** The content of meta/info.json. */
export type DatasetInfo = z.output<typeof infoSchema>;

export const createScalarFeature = (dtype: string): DatasetFeature => ({ dtype, shape: [1], names: null });

/** The columns that every dataset has, which the writer fills in. */
export const INDEX_FEATURES = {
  timestamp: createScalarFeature('float32'),
  frame_index: createScalarFeature('int64'),
  episode_index: createScalarFeature('int64'),
  index: createScalarFeature('int64'),
  task_index: createScalarFeature('int64'),
};

export const isCamera = ({ dtype }: DatasetFeature) => dtype === 'video' || dtype === 'image';

export function getVideoKeys(features: DatasetFeatures): string[] {
  return Object.keys(features).filter((key) => features[key].dtype === 'video');
}

export function createEmptyInfo(fps: number, robotType: string, features: DatasetFeatures): DatasetInfo {
  return infoSchema.parse({
    codebase_version: CODEBASE_VERSION,
    robot_type: robotType,
    fps,
    ...(getVideoKeys(features).length === 0 && { video_path: null }),
    features: { ...features, ...INDEX_FEATURES },
  });
}

export function createInvalidDatasetError(path: string, reason: string): MjgymError {
  return new MjgymError('INVALID_DATASET', `Cannot read ${path}: ${reason}`);
}

/** A row of meta/episodes. */
export type EpisodeRow = Record<string, unknown>;

/** The file's sequence number across all chunks. `prefix` is `data`, `meta/episodes` or `videos/<key>`. */
export function getFileNumber(info: DatasetInfo, row: EpisodeRow, prefix: string): number {
  return Number(row[`${prefix}/chunk_index`]) * info.chunks_size + Number(row[`${prefix}/file_index`]);
}

/** The inverse of `getFileNumber`. */
export function getFileColumns(info: DatasetInfo, prefix: string, sequenceNumber: number): EpisodeRow {
  return {
    [`${prefix}/chunk_index`]: Math.floor(sequenceNumber / info.chunks_size),
    [`${prefix}/file_index`]: sequenceNumber % info.chunks_size,
  };
}

/** The absolute path of the file under `prefix` that `row` refers to. */
export function resolveFilePath(root: string, info: DatasetInfo, prefix: string, row: EpisodeRow): string {
  const template =
    { data: info.data_path, [EPISODES_DIRECTORY]: EPISODES_PATH }[prefix] ?? info.video_path ?? '';
  const path = template
    .replace(/\{(chunk_index|file_index)(?::0(\d)d)?\}/g, (_, name, digits) =>
      String(row[`${prefix}/${name}`]).padStart(Number(digits ?? 0), '0'),
    )
    .replace('{video_key}', () => prefix.slice('videos/'.length));
  if (isAbsolute(path) || normalize(path).startsWith('..'))
    throw createInvalidDatasetError(
      join(root, INFO_PATH),
      `the path ${formatValue(path)} is outside the dataset directory.`,
    );
  return join(root, path);
}
