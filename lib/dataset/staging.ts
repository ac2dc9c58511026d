// Replaces several files by staging and renaming. A write error changes none of them; a crash applies a prefix
// of the changes, each atomically.
import { renameSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { syncFile } from '../media/media-file.js';

/** Relative to the dataset root. LeRobot ignores it. */
export const STAGING_DIRECTORY = '.mjgym-staging';

/** Destination paths, each with its new content or the path of a complete file in the staging directory. */
export type FileChanges = [path: string, content: Uint8Array | { staged: string }][];

export async function clearStaging(root: string): Promise<void> {
  await rm(join(root, STAGING_DIRECTORY), { recursive: true, force: true, maxRetries: 3 });
}

/** Applies the changes in order. */
export async function commitChanges(root: string, changes: FileChanges): Promise<void> {
  const pendingFiles = changes.map(async ([path, content], index) => {
    const isInMemory = content instanceof Uint8Array;
    const staged = isInMemory ? join(root, STAGING_DIRECTORY, `file-${index}`) : content.staged;
    if (isInMemory) await writeFile(staged, content);
    await syncFile(staged);
    await mkdir(dirname(path), { recursive: true });
    return [staged, path];
  });
  await Promise.allSettled(pendingFiles);
  for (const [staged, path] of await Promise.all(pendingFiles)) renameSync(staged, path);
}
