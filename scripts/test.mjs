// Runs one tier of tests with tap: `node scripts/test.mjs quick|system|reference|verify [tap's options]`.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './setup/paths.mjs';
import { listFiles, runCommand } from './setup/steps.mjs';

/** Seconds that one file may take. */
const TIMEOUTS = { quick: 300, system: 900, reference: 1800, verify: 7200 };

const [tier, ...options] = process.argv.slice(2);
const getTier = (path) => Object.keys(TIMEOUTS).find((name) => path.startsWith(`test/${name}/`)) ?? 'quick';
const files = listFiles('test').filter((path) => path.endsWith('.test.js') && getTier(path) === tier);

// tap compiles its plugins ahead of time. Its automatic rebuild on a .taprc change would start this run's
// tests with the old plugins.
const TAP = 'node_modules/tap/dist/esm/run.mjs';
const tapBuildSource = readFileSync(
  join(ROOT, 'node_modules/@tapjs/test/test-built/dist/esm/index.js'),
  'utf8',
);
if (tapBuildSource.includes('@tapjs/typescript')) runCommand([process.execPath, TAP, 'build']);

const { status } = spawnSync(
  process.execPath,
  [
    TAP,
    '--disable-coverage',
    '--allow-empty-coverage',
    '--fail-skip',
    '--fail-todo',
    '--fail-only',
    '--reporter=terse',
    `--timeout=${TIMEOUTS[tier]}`,
    `--jobs=${availableParallelism()}`,
    ...options,
    ...files,
  ],
  // Outside CI mode, tap's reporter continuously redraws a progress count.
  { cwd: ROOT, stdio: 'inherit', env: process.stdout.isTTY ? process.env : { ...process.env, CI: 'true' } },
);
process.exitCode = status ?? 1;
