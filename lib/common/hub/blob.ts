// Downloads one file into the cache's blobs: resumable, and verified against its listed hash.
import { createHash } from 'node:crypto';
import { constants, createReadStream, statSync } from 'node:fs';
import { copyFile, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { getBlobName, type TreeEntry } from './cache.js';
import type { HubClient } from './client.js';

/** A second attempt starts from byte 0, in case a resumed partial file was corrupt. */
const MAX_HASH_ATTEMPTS = 2;

export interface BlobDownload {
  commit: string;
  path: string;
  entry: TreeEntry;
  blobPath: string;
  /** A local file that is copied instead, if it has the listed hash. */
  localPath?: string;
  /** Receives each change in the number of bytes on disk. */
  onProgress(byteCount: number): void;
}

const getFileSize = (path: string) => statSync(path, { throwIfNoEntry: false })?.size;

/** The Hub lists the SHA-256 of a file in Git LFS, and git's blob hash of any other. */
async function matchesHash(path: string, entry: TreeEntry): Promise<boolean> {
  if (getFileSize(path) !== entry.size) return false;
  const hash = entry.lfs_sha256 ? createHash('sha256') : createHash('sha1').update(`blob ${entry.size}\0`);
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex') === getBlobName(entry);
}

async function completePartialFile(client: HubClient, download: BlobDownload, partialPath: string) {
  const { commit, path, entry, onProgress } = download;
  const file = await open(partialPath, 'a');
  let size = (await file.stat()).size;
  onProgress(size);
  const appendRemainder = async () => {
    if (size >= entry.size) return;
    const response = await client.fetchFile(commit, path, size);
    if (response.status !== 206) {
      await file.truncate();
      onProgress(-size);
      size = 0;
    }
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      await file.appendFile(chunk);
      onProgress(chunk.length);
      size += chunk.length;
      if (size > entry.size) return;
    }
    // Without Content-Length, a dropped connection looks like the end of the body.
    if (size < entry.size)
      throw new Error(`${path} ended at byte ${size} of ${entry.size}`, { cause: { code: 'ECONNRESET' } });
  };
  try {
    await client.retry(appendRemainder, { getProgress: () => size });
    await file.datasync();
  } finally {
    await file.close();
  }
  return size;
}

/** The caller holds the repository's lock. */
export async function downloadBlob(client: HubClient, download: BlobDownload): Promise<void> {
  const { path, entry, blobPath, localPath, onProgress } = download;
  // huggingface_hub uses other lock files, so it must not share this name.
  const partialPath = `${blobPath}.mjgym.incomplete`;
  await mkdir(dirname(blobPath), { recursive: true });
  if (localPath && (await matchesHash(localPath, entry).catch(() => false)))
    await copyFile(localPath, partialPath, constants.COPYFILE_FICLONE);
  for (let attempt = 0; attempt < MAX_HASH_ATTEMPTS; attempt++) {
    const size = await completePartialFile(client, download, partialPath);
    if (await matchesHash(partialPath, entry)) return rename(partialPath, blobPath);
    await rm(partialPath);
    onProgress(-size);
  }
  throw new Error(`${path} does not match its hash`);
}
