// Reads and writes the files under meta/.

import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from '#zod';
import { MjgymError } from '../common/errors.js';
import { decodeText } from '../common/text.js';
import {
  createInvalidDatasetError,
  type DatasetInfo,
  EPISODES_DIRECTORY,
  type EpisodeRow,
  INFO_PATH,
  infoSchema,
  TASKS_PATH,
} from './format.js';
import { type EpisodeOrigin, parseOrigin } from './origin.js';
import { ParquetTable, readRows } from './parquet.js';

/** One episode, as meta/episodes lists it. */
export interface DatasetEpisode {
  index: number;
  /** In frames. */
  length: number;
  /** Its instructions. */
  tasks: string[];
  /** The parameters for replaying it, if mjgym recorded it. */
  origin?: EpisodeOrigin;
}

/** The schema metadata that makes pandas use the column `task` as the index. */
const PANDAS_METADATA = JSON.stringify({
  index_columns: ['task'],
  column_indexes: [],
  columns: [
    {
      name: 'task_index',
      field_name: 'task_index',
      pandas_type: 'int64',
      numpy_type: 'int64',
      metadata: null,
    },
    { name: 'task', field_name: 'task', pandas_type: 'unicode', numpy_type: 'object', metadata: null },
  ],
});

const nonNegativeIntegerSchema = z.union([z.bigint(), z.number()]).transform(Number).pipe(z.int().min(0));
const episodeSchema = z.object({
  episode_index: nonNegativeIntegerSchema,
  length: nonNegativeIntegerSchema,
  tasks: z.array(z.string()),
});
const taskSchema = z.object({ task_index: nonNegativeIntegerSchema, task: z.string() });

/** Runs `parse`, and adds `path` to any error. */
function parseWithPath<T>(path: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    const issue = error instanceof z.ZodError && error.issues[0];
    throw createInvalidDatasetError(
      path,
      issue
        ? `${issue.path.join('.') || 'top-level value'}: ${issue.message}.`
        : `${(error as Error).message}.`,
    );
  }
}

export async function readInfo(root: string): Promise<DatasetInfo> {
  const path = join(root, INFO_PATH);
  const bytes = await readFile(path).catch((error) => {
    if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
    throw new MjgymError('NOT_FOUND', `There is no dataset in ${root}: ${INFO_PATH} does not exist.`);
  });
  const text = decodeText(bytes, path, 'INVALID_DATASET');
  return parseWithPath(path, () => infoSchema.parse(JSON.parse(text)));
}

/** The Parquet files one level below `directory`, in the order that LeRobot concatenates them. */
export async function listParquetFiles(directory: string): Promise<string[]> {
  const names = await readdir(directory, { recursive: true }).catch((error) => {
    if (error.code === 'ENOENT') return [];
    throw error;
  });
  const parquetNames = names.filter((name) => /^[^/\\]+[/\\][^./\\][^/\\]*\.parquet$/.test(name));
  return parquetNames.sort().map((name) => join(directory, name));
}

/** Every row of meta/episodes, in stored order. After a crash there may be more rows than `info.total_episodes`. */
export async function* readEpisodes(
  root: string,
  info: DatasetInfo,
  columnFilter?: (column: string) => boolean,
): AsyncGenerator<{ row: EpisodeRow; episode: DatasetEpisode }> {
  const indices = new Set<number>();
  for (const path of await listParquetFiles(join(root, EPISODES_DIRECTORY))) {
    for (const row of await readRows(path, { columnFilter })) {
      const { episode_index: index, length, tasks } = parseWithPath(path, () => episodeSchema.parse(row));
      if (indices.has(index)) throw createInvalidDatasetError(path, `episode_index ${index} occurs twice.`);
      indices.add(index);
      yield { row, episode: { index, length, tasks, origin: parseWithPath(path, () => parseOrigin(row)) } };
    }
  }
  for (let index = 0; index < info.total_episodes; index++)
    if (!indices.has(index))
      throw createInvalidDatasetError(
        root,
        `${INFO_PATH} counts ${info.total_episodes} episodes, but ${EPISODES_DIRECTORY} has no episode_index ${index}.`,
      );
}

/** The instructions, by `task_index`. */
export async function readTasks(root: string): Promise<string[]> {
  const path = join(root, TASKS_PATH);
  const tasks: string[] = [];
  for (const row of await readRows(path)) {
    // Early LeRobot versions left the pandas index unnamed, so it was stored as __index_level_0__.
    const { task_index: index, task } = parseWithPath(path, () =>
      taskSchema.parse({ ...row, task: row.task ?? row.__index_level_0__ }),
    );
    if (index in tasks) throw createInvalidDatasetError(path, `task_index ${index} occurs twice.`);
    tasks[index] = task;
  }
  return tasks;
}

export async function encodeTasksFile(tasks: readonly string[]): Promise<Uint8Array> {
  const columns = [
    { name: 'task_index', dtype: 'int64' },
    { name: 'task', dtype: 'string' },
  ];
  const table = await ParquetTable.create(columns, { pandas: PANDAS_METADATA });
  return table.append(tasks.flatMap((task, task_index) => [{ task_index, task }])).toBytes();
}
