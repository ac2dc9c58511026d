// Finds the runs under a directory, without following symbolic links.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { METADATA_FILE, RESULTS_FILE } from '../agents/results.js';
import { INFO_FILE } from '../eval/results/run-record.js';

const MAX_DEPTH = 8;

export interface Run {
  /** Relative to the root directory. */
  path: string;
  kind: 'agent' | 'policy';
}

/** Empty if the directory is missing or unreadable. */
function listEntries(directory: string) {
  return readdir(directory, { withFileTypes: true }).catch(() => []);
}

export async function findRuns(root: string, path = '.', depth = 0): Promise<Run[]> {
  const entries = await listEntries(join(root, path));
  const hasFile = (name: string) => entries.some((entry) => entry.isFile() && entry.name === name);
  const kind =
    hasFile(RESULTS_FILE) && hasFile(METADATA_FILE) ? 'agent' : hasFile(INFO_FILE) ? 'policy' : undefined;
  const subdirectories = entries.filter(
    (entry) => depth < MAX_DEPTH && entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name),
  );
  const nestedRuns = await Promise.all(
    subdirectories.map(({ name }) => findRuns(root, join(path, name), depth + 1)),
  );
  return [...(kind ? [{ path, kind } as const] : []), ...nestedRuns.flat()];
}
