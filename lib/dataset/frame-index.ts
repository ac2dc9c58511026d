// Finds an episode's rows in the data files by their `episode_index` column, as LeRobot does.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInvalidDatasetError } from './format.js';
import { type DatasetEpisode, listParquetFiles } from './metadata.js';
import { type Row, readRows } from './parquet.js';

/** The rows from the first to the last of one episode in one file. `rowCount` of them belong to it. */
interface RowRange {
  path: string;
  rowStart: number;
  rowEnd: number;
  rowCount: number;
}

/** By episode index. */
export async function readRowRanges(path: string): Promise<Map<number, RowRange>> {
  const ranges = new Map<number, RowRange>();
  const rows = await readRows(path, { columnFilter: (column) => column === 'episode_index' });
  for (const [rowIndex, row] of rows.entries()) {
    const episodeIndex = Number(row.episode_index);
    const range = ranges.get(episodeIndex) ?? { path, rowStart: rowIndex, rowEnd: 0, rowCount: 0 };
    range.rowEnd = rowIndex + 1;
    range.rowCount++;
    ranges.set(episodeIndex, range);
  }
  return ranges;
}

export class FrameIndex {
  readonly #dataDirectory: string;
  readonly #rangesByPath = new Map<string, Map<number, RowRange>>();
  /** By episode index, over all files. Built only when an episode is not in its expected file. */
  #allRanges: Map<number, RowRange[]> | undefined;

  constructor(root: string) {
    this.#dataDirectory = join(root, 'data');
  }

  /**
   * The rows of `episode` with `columns`, ordered by their `index` column. `expectedPath` is the file that
   * meta/episodes refers to, which LeRobot 0.4.0's converter wrote incorrectly at each file boundary.
   */
  async readFrames(
    episode: DatasetEpisode,
    expectedPath: string,
    columns: readonly string[],
  ): Promise<Row[]> {
    const selected = new Set(['episode_index', 'index', ...columns]);
    const rows: Row[] = [];
    for (const { path, rowStart, rowEnd } of await this.#findRanges(episode, expectedPath)) {
      const columnFilter = (column: string) => selected.has(column);
      for (const row of await readRows(path, { columnFilter, rowStart, rowEnd }))
        if (Number(row.episode_index) === episode.index) rows.push(row);
    }
    if (rows.length !== episode.length)
      throw createInvalidDatasetError(
        expectedPath,
        `episode ${episode.index} has length ${episode.length} in meta/episodes, but ${rows.length} rows in the data files.`,
      );
    return rows.sort((first, second) => Number(first.index) - Number(second.index));
  }

  async #findRanges({ index, length }: DatasetEpisode, expectedPath: string): Promise<RowRange[]> {
    const range = existsSync(expectedPath) ? (await this.#getRanges(expectedPath)).get(index) : undefined;
    if (range?.rowCount === length) return [range];
    if (!this.#allRanges) {
      const allRanges = new Map<number, RowRange[]>();
      for (const path of await listParquetFiles(this.#dataDirectory))
        for (const [episodeIndex, fileRange] of await this.#getRanges(path))
          allRanges.set(episodeIndex, [...(allRanges.get(episodeIndex) ?? []), fileRange]);
      this.#allRanges = allRanges;
    }
    return this.#allRanges.get(index) ?? [];
  }

  async #getRanges(path: string): Promise<Map<number, RowRange>> {
    const ranges = this.#rangesByPath.get(path) ?? (await readRowRanges(path));
    this.#rangesByPath.set(path, ranges);
    return ranges;
  }
}
