// Content hashes of the files that define a policy or a benchmark.
import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { opendir } from 'node:fs/promises';
import { basename, join, relative, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';

/** A directory with more files is a dataset or a source tree, not a model. */
const MAX_DIRECTORY_FILES = 1000;

/** SHA-256 digests by file name. Directories are omitted, since they may differ between machines. */
export type FileHashes = Record<string, string>;

export function hashJson(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}

/** The SHA-256 of the concatenated files. */
export async function hashFiles(paths: readonly string[]): Promise<string> {
  const hash = createHash('sha256');
  for (const path of paths)
    await pipeline(createReadStream(path, { highWaterMark: 2 ** 20 }), hash, { end: false });
  return hash.digest('hex');
}

/** Files that have the same name share one entry. */
export async function hashFilesByName(paths: Iterable<string>): Promise<FileHashes> {
  const digests = new Map<string, string[]>();
  for (const path of new Set(paths))
    digests.set(basename(path), [...(digests.get(basename(path)) ?? []), await hashFiles([path])]);
  return Object.fromEntries(
    [...digests].map(([name, list]) => [name, list.length === 1 ? list[0] : hashJson(list.sort())]),
  );
}

/** Follows links. Undefined if `path` does not exist, or is text that cannot be a path. */
export function getPathKind(path: string): 'file' | 'directory' | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : undefined;
  } catch {
    return undefined;
  }
}

/** Adds the files under `directory`, except hidden ones, and stops once there are too many. */
async function collectFiles(directory: string, files: string[]): Promise<void> {
  for await (const { name } of await opendir(directory)) {
    if (files.length > MAX_DIRECTORY_FILES) return;
    const path = join(directory, name);
    const kind = name.startsWith('.') ? undefined : getPathKind(path);
    if (kind === 'file') files.push(path);
    if (kind === 'directory') await collectFiles(path, files);
  }
}

/** The digests of the files under `directory`, with their relative paths. Undefined if it cannot be hashed. */
export async function hashDirectory(
  directory: string,
): Promise<[path: string, digest: string][] | undefined> {
  // An ancestor of the working directory would contain the run's output.
  if (!relative(resolve(directory), process.cwd()).startsWith('..')) return undefined;
  const files: string[] = [];
  const digests: [string, string][] = [];
  try {
    await collectFiles(directory, files);
    if (files.length > MAX_DIRECTORY_FILES) return undefined;
    for (const path of files.sort()) digests.push([relative(directory, path), await hashFiles([path])]);
  } catch {
    return undefined;
  }
  return digests;
}
