// Incremental steps, and the child processes that they run.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from './paths.mjs';

/** A setup failure that is reported by its message alone, without a stack trace. */
export class SetupError extends Error {}

/** Runs a command in the root. Its output goes to stderr, since `npm pack` prints its result on stdout. */
export function runCommand([command, ...args], options = {}) {
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: ['ignore', 2, 2], ...options });
  if (status !== 0)
    throw new SetupError(`\`${[command, ...args].join(' ')}\` failed. ${error?.message ?? ''}`);
}

/** Lists the files under `directory` recursively: relative to the root, sorted, with forward slashes. */
export function listFiles(directory) {
  if (!existsSync(join(ROOT, directory))) return [];
  return readdirSync(join(ROOT, directory), { recursive: true })
    .map((name) => `${directory}/${name.replaceAll('\\', '/')}`)
    .filter((path) => statSync(join(ROOT, path)).isFile())
    .sort();
}

/** A digest of these files' names and contents. */
export function hashFiles(paths) {
  const hash = createHash('sha256');
  for (const path of paths) hash.update(path).update(readFileSync(join(ROOT, path)));
  return hash.digest('hex');
}

/** Writes a file only if its content differs, so that `make` does not rebuild. */
export function writeIfChanged(path, text) {
  const target = join(ROOT, path);
  if (existsSync(target) && readFileSync(target, 'utf8') === text) return;
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, text);
}

/** Runs `action` unless it last succeeded with the same `key` and its `outputs` still exist. */
export async function runStep(name, key, outputs, action) {
  const stamp = `build/stamps/${name}`;
  const outputsExist = [stamp, ...outputs].every((path) => existsSync(join(ROOT, path)));
  if (outputsExist && readFileSync(join(ROOT, stamp), 'utf8') === key) return;
  console.error(`mjgym set-up: ${name}`);
  rmSync(join(ROOT, stamp), { force: true });
  await action();
  writeIfChanged(stamp, key);
}
