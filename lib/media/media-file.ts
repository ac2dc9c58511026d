// Atomic media files: a path either does not exist or has the complete content.
import { randomBytes } from 'node:crypto';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';

/** A temporary path beside `path`. It is random, because PIDs repeat across threads, containers and restarts. */
export const createPartialPath = (path: string) => `${path}.${randomBytes(4).toString('hex')}.part`;

/** Flushes a file to disk. Some file systems report ENOSPC only then. */
export async function syncFile(path: string): Promise<void> {
  const file = await open(path, 'r+');
  await file.datasync().finally(() => file.close());
}

/** Writes `bytes` to `path` atomically, creating its directory. */
export async function writeMediaFile(path: string, bytes: Uint8Array): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const partialPath = createPartialPath(path);
  try {
    await writeFile(partialPath, bytes);
    await syncFile(partialPath);
    await rename(partialPath, path);
  } catch (error) {
    await rm(partialPath, { force: true }).catch(() => {});
    throw error;
  }
}
