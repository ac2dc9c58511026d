// Commits episodes in an order that keeps the dataset readable after a crash at any point: first videos, tasks and
// frames, which nothing refers to yet; then meta/episodes; then stats.json and info.json.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { MjgymError } from '../common/errors.js';
import { getElementCount } from '../common/tensor.js';
import type { FinishedEpisode } from './episode-writer.js';
import {
  type DatasetInfo,
  EPISODES_DIRECTORY,
  type EpisodeRow,
  getFileColumns,
  getFileNumber,
  getVideoKeys,
  type INDEX_FEATURES,
  INFO_PATH,
  resolveFilePath,
  STATS_PATH,
  TASKS_PATH,
} from './format.js';
import { readRowRanges } from './frame-index.js';
import {
  type DatasetEpisode,
  encodeTasksFile,
  listParquetFiles,
  readEpisodes,
  readTasks,
} from './metadata.js';
import { ORIGIN_COLUMNS } from './origin.js';
import { type Column, ParquetTable, type Row, readRows, toNestedList } from './parquet.js';
import { commitChanges, type FileChanges } from './staging.js';
import {
  computeTensorStatistics,
  getStatisticsColumns,
  mergeStatistics,
  parseStatistics,
  type Statistics,
  serializeStatistics,
} from './statistics.js';

// Parquet ends in a footer, so an atomic append rewrites the file. These limits bound that cost.
const MAX_EPISODES_PER_FILE = 100;
const MAX_DATA_FILE_BYTES = 4 * 2 ** 20;

const encodeJson = (value: unknown) => Buffer.from(`${JSON.stringify(value, null, 4)}\n`);

/** A feature of shape [1] is stored as a scalar. */
const getListShape = (shape: readonly number[]) => (shape.length === 1 && shape[0] === 1 ? [] : shape);

function getDataColumns({ features }: DatasetInfo): Column[] {
  return Object.entries(features)
    .filter(([, { dtype }]) => dtype !== 'video')
    .map(([name, { dtype, shape }]) => ({
      name,
      dtype,
      depth: dtype === 'image' ? 0 : getListShape(shape).length,
    }));
}

function getEpisodeColumns({ features }: DatasetInfo): Column[] {
  const createColumns = (dtype: string, ...names: string[]) => names.map((name) => ({ name, dtype }));
  const createFileColumns = (prefix: string) =>
    createColumns('int64', `${prefix}/chunk_index`, `${prefix}/file_index`);
  return [
    ...createColumns('int64', 'episode_index'),
    { name: 'tasks', dtype: 'string', depth: 1 },
    ...createColumns('int64', 'length'),
    ...createFileColumns('data'),
    ...createColumns('int64', 'dataset_from_index', 'dataset_to_index'),
    ...getVideoKeys(features).flatMap((key) => [
      ...createFileColumns(`videos/${key}`),
      ...createColumns('float64', `videos/${key}/from_timestamp`, `videos/${key}/to_timestamp`),
    ]),
    ...getStatisticsColumns(features),
    ...createFileColumns(EPISODES_DIRECTORY),
    ...Object.entries(ORIGIN_COLUMNS).map(([name, dtype]) => ({ name, dtype })),
  ];
}

export class DatasetStore {
  readonly #root: string;
  readonly #info: DatasetInfo;
  #tasks: string[] = [];
  readonly #statistics: Record<string, Statistics> = {};
  /** The last row of meta/episodes, which identifies the current files. */
  #lastRow: EpisodeRow | undefined;
  /** The contents of the current data and episode files, until they reach their limits. */
  #dataTable: ParquetTable | undefined;
  #episodeRows: EpisodeRow[] = [];

  constructor(root: string, info: DatasetInfo) {
    this.#root = root;
    this.#info = info;
  }

  get episodeCount(): number {
    return this.#lastRow ? Number(this.#lastRow.episode_index) + 1 : 0;
  }

  get frameCount(): number {
    return Number(this.#lastRow?.dataset_to_index ?? 0);
  }

  /** Loads an existing dataset, and completes or rolls back an interrupted commit. */
  async resume(onEpisode: (episode: DatasetEpisode) => void): Promise<void> {
    for await (const { row, episode } of readEpisodes(this.#root, this.#info)) {
      if (!('mjgym/origin' in row)) {
        throw new MjgymError(
          'UNSUPPORTED',
          `mjgym did not record ${this.#root}, and LeRobot cannot read a mix of episodes with and without mjgym's columns. Record into another directory.`,
        );
      }
      if (episode.index !== this.episodeCount || this.#refersToEarlierFile(row))
        throw this.#createLayoutError(`episode ${episode.index} is stored out of order`);
      this.#accumulateRow(row);
      onEpisode(episode);
    }
    if (this.#lastRow) this.#tasks = await readTasks(this.#root);
    await this.#removeOrphanedData();
    if (this.episodeCount > this.#info.total_episodes)
      await commitChanges(this.#root, this.#serializeTotals());
  }

  /** After a failure the in-memory state differs from the disk, so the store must not be used again. */
  async append(episodes: readonly FinishedEpisode[]): Promise<void> {
    const infoPath = join(this.#root, INFO_PATH);

    const previousTaskCount = this.#tasks.length;
    // info.json is committed first, so that `resume` recognizes the directory after a crash in the first commit.
    const changes: FileChanges = existsSync(infoPath) ? [] : [[infoPath, encodeJson(this.#info)]];
    const dataFiles = new Map<string, ParquetTable>();
    const episodeFiles = new Map<string, EpisodeRow[]>();
    for (const episode of episodes) {
      const isFull = (data: ParquetTable) =>
        data.byteLength >= MAX_DATA_FILE_BYTES || data.groupCount >= MAX_EPISODES_PER_FILE;
      if (!this.#dataTable || isFull(this.#dataTable))
        this.#dataTable = await ParquetTable.create(getDataColumns(this.#info));
      if (this.#episodeRows.length >= MAX_EPISODES_PER_FILE) this.#episodeRows = [];
      const row = this.#appendToTables(episode, this.#dataTable);
      dataFiles.set(this.#resolvePath('data', row), this.#dataTable);
      episodeFiles.set(this.#resolvePath(EPISODES_DIRECTORY, row), this.#episodeRows);
      for (const [key, staged] of Object.entries(episode.videos))
        changes.push([this.#resolvePath(`videos/${key}`, row), { staged }]);
    }
    if (this.#tasks.length > previousTaskCount)
      changes.push([join(this.#root, TASKS_PATH), await encodeTasksFile(this.#tasks)]);
    for (const [path, table] of dataFiles) changes.push([path, table.toBytes()]);
    for (const [path, rows] of episodeFiles)
      changes.push([path, (await ParquetTable.create(getEpisodeColumns(this.#info))).append(rows).toBytes()]);
    await commitChanges(this.#root, [...changes, ...this.#serializeTotals()]);
  }

  #refersToEarlierFile(row: EpisodeRow): boolean {
    const lastRow = this.#lastRow ?? row;
    return [
      'data',
      EPISODES_DIRECTORY,
      ...getVideoKeys(this.#info.features).map((key) => `videos/${key}`),
    ].some((prefix) => getFileNumber(this.#info, row, prefix) < getFileNumber(this.#info, lastRow, prefix));
  }

  /** Appending numbers new files after those of the last episode, so it would overwrite files of such a dataset. */
  #createLayoutError(reason: string): MjgymError {
    return new MjgymError(
      'UNSUPPORTED',
      `Cannot append to ${this.#root}: ${reason}. Record into another directory, and merge the two with LeRobot.`,
    );
  }

  #resolvePath(prefix: string, row: EpisodeRow): string {
    return resolveFilePath(this.#root, this.#info, prefix, row);
  }

  /** The chunk and file index columns of the current file under `prefix`, or with `isNew` of the next file. */
  #getFileColumns(prefix: string, isNew: boolean, lastRow = this.#lastRow): EpisodeRow {
    return getFileColumns(
      this.#info,
      prefix,
      lastRow ? getFileNumber(this.#info, lastRow, prefix) + Number(isNew) : 0,
    );
  }

  /** Assigns the episode's indices and files, and appends it to the in-memory tables. */
  #appendToTables(
    { task, length, origin, values, statistics }: FinishedEpisode,
    data: ParquetTable,
  ): EpisodeRow {
    const { fps, features } = this.#info;
    if (!this.#tasks.includes(task)) this.#tasks.push(task);
    const frames = Array.from({ length }, (_, frame) => frame);
    const indices: Record<keyof typeof INDEX_FEATURES, number[]> = {
      timestamp: frames.map((frame) => Math.fround(frame / fps)),
      frame_index: frames,
      episode_index: Array(length).fill(this.episodeCount),
      index: frames.map((frame) => this.frameCount + frame),
      task_index: Array(length).fill(this.#tasks.indexOf(task)),
    };
    const row: EpisodeRow = {
      episode_index: this.episodeCount,
      tasks: [task],
      length,
      dataset_from_index: this.frameCount,
      dataset_to_index: this.frameCount + length,
      ...this.#getFileColumns('data', data.groupCount === 0),
      ...this.#getFileColumns(EPISODES_DIRECTORY, this.#episodeRows.length === 0),
      ...origin,
    };
    for (const prefix of getVideoKeys(features).map((key) => `videos/${key}`)) {
      const timestamps = { [`${prefix}/from_timestamp`]: 0, [`${prefix}/to_timestamp`]: length / fps };
      Object.assign(row, this.#getFileColumns(prefix, true), timestamps);
    }
    for (const [key, feature] of Object.entries(features)) {
      const featureStatistics =
        statistics[key] ?? computeTensorStatistics(indices[key as keyof typeof indices], 1, length);
      for (const [name, value] of Object.entries(serializeStatistics(feature, featureStatistics)))
        row[`stats/${key}/${name}`] = value;
    }
    data.append(this.#createFrameRows({ ...values, ...indices }, length));
    this.#episodeRows.push(row);
    this.#accumulateRow(row);
    return row;
  }

  #createFrameRows(values: FinishedEpisode['values'], length: number): Row[] {
    const rows = Array.from({ length }, (): Row => ({}));
    for (const [key, featureValues] of Object.entries(values)) {
      const { dtype, shape } = this.#info.features[key];
      const flat = dtype === 'bool' ? featureValues.map(Boolean) : featureValues;
      const [listShape, size] = [getListShape(shape), getElementCount(shape)];
      for (let frame = 0; frame < length; frame++)
        rows[frame][key] =
          dtype === 'image'
            ? { bytes: flat[frame], path: null }
            : toNestedList(flat, listShape, frame * size);
    }
    return rows;
  }

  #accumulateRow(row: EpisodeRow): void {
    for (const key of Object.keys(this.#info.features))
      this.#statistics[key] = mergeStatistics(this.#statistics[key], parseStatistics(row, key));
    this.#lastRow = row;
  }

  #serializeTotals(): FileChanges {
    const features = Object.entries(this.#info.features);
    const statistics = features.map(([key, feature]) => [
      key,
      serializeStatistics(feature, this.#statistics[key]),
    ]);
    const totals = {
      total_episodes: this.episodeCount,
      total_frames: this.frameCount,
      total_tasks: this.#tasks.length,
      splits: { train: `0:${this.episodeCount}` },
    };
    return [
      [join(this.#root, STATS_PATH), encodeJson(Object.fromEntries(statistics))],
      [join(this.#root, INFO_PATH), encodeJson({ ...this.#info, ...totals })],
    ];
  }

  /** Removes frames and videos that meta/episodes does not refer to, because LeRobot addresses frames by row number. */
  async #removeOrphanedData(): Promise<void> {
    const lastDataPath = this.#lastRow ? this.#resolvePath('data', this.#lastRow) : '';
    const laterPaths = (await listParquetFiles(join(this.#root, 'data'))).filter(
      (path) => path > lastDataPath,
    );
    for (const path of laterPaths)
      for (const index of (await readRowRanges(path)).keys())
        if (index < this.episodeCount)
          throw this.#createLayoutError(
            `meta/episodes does not refer to ${path}, which has episode ${index}`,
          );
    for (const path of laterPaths) await rm(path);
    for (const prefix of getVideoKeys(this.#info.features).map((key) => `videos/${key}`)) {
      for (
        let row = this.#getFileColumns(prefix, true);
        existsSync(this.#resolvePath(prefix, row));
        row = this.#getFileColumns(prefix, true, row)
      )
        await rm(this.#resolvePath(prefix, row));
    }
    if (!this.#lastRow) return;

    const indexRows = await readRows(lastDataPath, { columnFilter: (column) => column === 'episode_index' });
    const rowEnd = indexRows.findIndex((row) => Number(row.episode_index) >= this.episodeCount);
    if (rowEnd < 0) return;
    const rows = await readRows(lastDataPath, { rowEnd });
    const table = await ParquetTable.create(getDataColumns(this.#info));
    for (const index of new Set(rows.map((row) => row.episode_index)))
      table.append(rows.filter((row) => row.episode_index === index));
    await commitChanges(this.#root, [[lastDataPath, table.toBytes()]]);
  }
}
