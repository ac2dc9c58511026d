// Tests the file list of `npm pack`. install.test.js installs the tarball.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { listFiles } from '../../scripts/setup/steps.mjs';
import { useLiberoAssets } from '../support/benchmarks/libero-assets.js';

const MAX_PACKED_MB = 40;
/** LIBERO's scenes take seconds each, so `npm run verify` loads the others, from the same files. */
const LIBERO_SAMPLE = 1;

const [packed] = JSON.parse(
  execFileSync('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'], {
    cwd: getPackagePath(),
    stdio: 'pipe',
    maxBuffer: 2 ** 26,
  }),
);
const paths = new Set(packed.files.map(({ path }) => path));

t.test('the tarball is small, and has every asset that set-up fetched', async (t) => {
  t.ok(packed.size < MAX_PACKED_MB * 1e6, `${packed.size} bytes`);
  t.strictSame(
    listFiles('assets').filter((path) => !paths.has(path)),
    [],
  );
});

t.test('the tasks load from the packed files alone', async (t) => {
  useLiberoAssets();
  const root = mkdtempSync(join(tmpdir(), 'mjgym-packed-'));
  t.teardown(() => rmSync(root, { recursive: true }));
  for (const path of paths) cpSync(getPackagePath(path), join(root, path));
  symlinkSync(getPackagePath('node_modules'), join(root, 'node_modules'));
  const { Benchmark, getIntegration, registeredTypes } = await import(
    pathToFileURL(join(root, 'dist/index.js'))
  );

  const counts = {};
  for (const type of registeredTypes()) {
    const { tasks } = new Benchmark({ type, task: getIntegration(type).suites.join() });
    const selectedTasks = tasks.filter(({ id }) => type !== 'libero' || id < LIBERO_SAMPLE);
    const distinct = new Map(selectedTasks.map((task) => [task.name, task]));
    for (const task of distinct.values()) task.load().dispose?.();
    counts[type] = distinct.size;
  }
  t.same(counts, { aloha: 2, gymnasium: 11, libero: 5, metaworld: 50, metaworld_rl: 50 });
});
