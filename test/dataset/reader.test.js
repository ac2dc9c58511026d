// Rows are found by their index columns, whatever their order and file.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { openDataset } from 'mjgym';
import t from 'tap';
import { checkEpisodes, hashFiles, rewriteTable, writeEpisodesUpTo } from '../support/fixtures/datasets.js';

const DATA_FILE = 'data/chunk-000/file-000.parquet';
const EPISODES_FILE = 'meta/episodes/chunk-000/file-000.parquet';
const TASKS_FILE = 'meta/tasks.parquet';
const isEpisode = (index) => (row) => Number(row.episode_index) === index;

t.test(
  'any permutation of frames, episodes and tasks, and any split into files, reads the same',
  async (t) => {
    const directory = t.testdir();
    const createPermutation = (length) =>
      fc.shuffledSubarray([...Array(length).keys()], { minLength: length });
    let runCount = 0;
    const property = fc.asyncProperty(
      createPermutation(13),
      createPermutation(4),
      createPermutation(2),
      fc.integer({ min: 1, max: 12 }),
      async (frameOrder, episodeOrder, taskOrder, splitRow) => {
        const root = join(directory, String(runCount++));
        await writeEpisodesUpTo(root, 4);
        const selectRows = (order) => (rows) => order.map((index) => rows[index]);
        const secondFile = join(root, DATA_FILE.replace('file-000', 'file-001'));
        await rewriteTable(join(root, DATA_FILE), selectRows(frameOrder.slice(splitRow)), secondFile);
        await rewriteTable(join(root, DATA_FILE), selectRows(frameOrder.slice(0, splitRow)));
        await rewriteTable(join(root, EPISODES_FILE), selectRows(episodeOrder));
        await rewriteTable(join(root, TASKS_FILE), selectRows(taskOrder));
        t.equal(await checkEpisodes(root), 4);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 8 });
  },
);

t.test('a stale data/file_index is read, and resuming does not remove its file', async (t) => {
  const root = join(t.testdir(), 'set');
  await writeEpisodesUpTo(root, 3);
  const secondFile = join(root, DATA_FILE.replace('file-000', 'file-001'));
  await rewriteTable(join(root, DATA_FILE), (rows) => rows.filter(isEpisode(2)), secondFile);
  await rewriteTable(join(root, DATA_FILE), (rows) => rows.filter((row) => !isEpisode(2)(row)));
  t.equal(await checkEpisodes(root), 3);
  const hashes = hashFiles(root);
  await t.rejects(writeEpisodesUpTo(root, 4), /does not refer to .*file-001.parquet, which has episode 2/);
  t.same(hashFiles(root), hashes);

  rmSync(secondFile);
  await t.rejects(checkEpisodes(root), /episode 2 has length 5 in meta\/episodes, but 0 rows/);
});

t.test('a duplicate index is an error', async (t) => {
  for (const [file, message] of [
    [TASKS_FILE, /task_index 0 occurs twice/],
    [EPISODES_FILE, /episode_index 0 occurs twice/],
  ]) {
    const root = join(t.testdir(), 'set');
    await writeEpisodesUpTo(root, 2);
    await rewriteTable(join(root, file), (rows) => [...rows, rows[0]]);
    await t.rejects(openDataset(root), message);
  }
});
