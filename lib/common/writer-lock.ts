// Exclusive file locks that the operating system releases when the holder exits, however it exits.
// A lock belongs to one open file description, so it also excludes other threads of the same process. Node opens
// files with O_CLOEXEC, so child processes do not inherit it.
import { closeSync, fstatSync, openSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage, MjgymError } from './errors.js';

const POLL_INTERVAL_MS = 100;

/** Releases the lock and removes its file. Further calls do nothing. */
export type ReleaseLock = () => void;

function tryLockDescriptor(descriptor: number, lockPath: string): boolean {
  try {
    // package.json pins 1.5.5: version 1.6 targets Node-API 10, and loading it crashes Node 20.
    return createRequire(import.meta.url)('fs-native-extensions').tryLock(descriptor);
  } catch (cause) {
    throw new MjgymError(
      'UNSUPPORTED',
      `Cannot lock ${lockPath} (${getErrorMessage(cause)}). Use a directory on a file system that supports file locks.`,
      { cause },
    );
  }
}

function isSameFile(descriptor: number, path: string): boolean {
  const opened = fstatSync(descriptor, { bigint: true });
  return opened.ino === statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
}

/** Returns undefined if another writer holds the lock. */
export function tryLock(lockPath: string): ReleaseLock | undefined {
  for (;;) {
    const descriptor = openSync(lockPath, 'a+');
    let isHeld = false;
    try {
      if (!tryLockDescriptor(descriptor, lockPath)) return undefined;
      // The previous holder may have removed the file between the open and the lock; then open it again.
      isHeld = isSameFile(descriptor, lockPath);
    } finally {
      if (!isHeld) closeSync(descriptor);
    }
    if (!isHeld) continue;
    return () => {
      if (!isHeld) return;
      isHeld = false;
      try {
        if (isSameFile(descriptor, lockPath)) rmSync(lockPath);
      } catch {
        // An unlocked file that cannot be removed blocks no writer.
      } finally {
        closeSync(descriptor);
      }
    };
  }
}

/** Locks `${path}.lock`, or throws `BUSY` if another thread or process holds it. */
export function lockForWriting(path: string): ReleaseLock {
  const release = tryLock(resolve(`${path}.lock`));
  if (release) return release;
  throw new MjgymError('BUSY', `Another run is writing ${path}. Wait until it exits, or stop it.`);
}

/** Locks `${path}.lock`, waiting for any other holder. It polls, because a blocked thread would delay exit. */
export async function waitForLock(path: string): Promise<ReleaseLock> {
  for (const lockPath = resolve(`${path}.lock`); ; await sleep(POLL_INTERVAL_MS)) {
    const release = tryLock(lockPath);
    if (release) return release;
  }
}
