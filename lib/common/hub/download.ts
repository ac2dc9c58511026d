// Downloads one revision of a Hugging Face repository into huggingface_hub's cache.
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SingleBar } from 'cli-progress';
import pLimit from 'p-limit';
import { MjgymError } from '../errors.js';
import { waitForLock } from '../writer-lock.js';
import { downloadBlob } from './blob.js';
import { isCommitHash, linkFile, type Repository, RepositoryCache, type Tree } from './cache.js';
import { describeRequestError, HttpStatusError, HubClient } from './client.js';
import { isOffline } from './settings.js';

const MAX_CONNECTIONS = 8;
const MIB = 2 ** 20;

export interface Snapshot {
  readonly directory: string;
  readonly commit: string;
}

export interface DownloadOptions {
  /** The last sentence of an error message. */
  remedy: string;
  /** Another copy of the repository. Its files are copied instead of downloaded if they have the listed hashes. */
  localDirectory?: string;
  /** Returns a complete copy of `commit` that the caller keeps outside the cache. */
  findCopy?(commit: string): string | undefined;
  /** Used if the Hub is unavailable and the cache has no copy. */
  fallback?: Snapshot;
}

/** Returns the files of `repository`. If the Hub is unavailable, returns the last copy that was downloaded. */
export async function downloadSnapshot(repository: Repository, options: DownloadOptions): Promise<Snapshot> {
  try {
    const cache = new RepositoryCache(repository);
    const offlineSnapshot = findOfflineSnapshot(cache, repository.revision, options);
    if (!isOffline()) {
      const client = new HubClient(repository);
      return await updateSnapshot(client, cache, repository, options, offlineSnapshot).finally(() =>
        client.close(),
      );
    }
    if (offlineSnapshot) return offlineSnapshot;
    throw new Error(`revision ${repository.revision} is not in the cache, and HF_HUB_OFFLINE is set`);
  } catch (cause) {
    const { type, name } = repository;
    const message = `Cannot download the ${type} ${name} (${describeRequestError(cause)}). ${options.remedy}.`;
    throw new MjgymError('DOWNLOAD_FAILED', message, { cause });
  }
}

function findOfflineSnapshot(
  cache: RepositoryCache,
  revision: string,
  options: DownloadOptions,
): Snapshot | undefined {
  const commit = cache.readRef(revision);
  if (!commit) return options.fallback;
  const directory =
    options.findCopy?.(commit) ?? (cache.isUsableOffline(commit) && cache.getSnapshotPath(commit));
  return directory ? { directory, commit } : options.fallback;
}

async function updateSnapshot(
  client: HubClient,
  cache: RepositoryCache,
  { name, revision }: Repository,
  options: DownloadOptions,
  offlineSnapshot: Snapshot | undefined,
): Promise<Snapshot> {
  let commit: string;
  let copy: string | undefined;
  let tree: Tree = {};
  try {
    // If a fallback copy exists, the request is not retried.
    const retryOptions = offlineSnapshot ? { maxRetries: 0 } : {};
    commit = isCommitHash(revision) ? revision : await client.retry(() => client.fetchCommit(), retryOptions);
    copy = options.findCopy?.(commit);
    if (!copy) tree = cache.readTree(commit) ?? (await client.fetchTree(commit, retryOptions));
  } catch (error) {
    if (!offlineSnapshot || (error instanceof HttpStatusError && error.hubCode === 'RevisionNotFound'))
      throw error;
    console.error(
      `Cannot reach ${name} on the Hub (${describeRequestError(error)}). Using ${offlineSnapshot.directory}.`,
    );
    return offlineSnapshot;
  }
  if (!copy) {
    if (Object.keys(tree).length === 0) throw new Error('it lists no files');
    const isIncomplete = cache.listMissingPaths(commit, tree).length > 0;
    // The listing is written first: it marks the snapshot as incomplete until every file is there.
    if (!cache.readTree(commit)) await cache.writeTree(commit, tree);
    if (isIncomplete)
      await downloadMissingFiles(client, cache, { name, commit, tree }, options.localDirectory);
  }
  // The ref is written last, so that an interrupted update leaves the previous commit usable offline.
  await cache.writeRef(revision, commit);
  return { directory: copy ?? cache.getSnapshotPath(commit), commit };
}

async function downloadMissingFiles(
  client: HubClient,
  cache: RepositoryCache,
  { name, commit, tree }: { name: string; commit: string; tree: Tree },
  localDirectory: string | undefined,
): Promise<void> {
  await mkdir(dirname(cache.lockPath), { recursive: true });
  const releaseLock = await waitForLock(cache.lockPath);
  const bar = new SingleBar({
    format: `Downloading ${name} [{bar}] {value}/{total} MiB`,
    formatValue: (value) => (value / MIB).toFixed(0),
    noTTYOutput: true,
    notTTYSchedule: 10_000,
  });
  try {
    const missingPaths = cache.listMissingPaths(commit, tree);
    // Paths with equal content share one blob.
    const pathByBlob = new Map(missingPaths.map((path) => [cache.getBlobPath(tree[path]), path]));
    const missingBlobs = [...pathByBlob].filter(([blobPath]) => !existsSync(blobPath));
    const totalBytes = missingBlobs.reduce((total, [, path]) => total + tree[path].size, 0);
    if (totalBytes > 0) bar.start(totalBytes, 0);

    const errors: unknown[] = [];
    const onProgress = (byteCount: number) => bar.increment(byteCount);
    // Every transfer must end before the lock is released, so the first error cancels the others.
    await pLimit(MAX_CONNECTIONS).map(missingBlobs, async ([blobPath, path]) => {
      if (errors.length > 0) return;
      const localPath = localDirectory && join(localDirectory, path);
      await downloadBlob(client, { commit, path, entry: tree[path], blobPath, localPath, onProgress }).catch(
        (error) => {
          errors.push(error);
          return client.close();
        },
      );
    });
    if (errors.length > 0) throw errors[0];
    for (const path of missingPaths)
      await linkFile(cache.getBlobPath(tree[path]), cache.getSnapshotPath(commit, path));
  } finally {
    bar.stop();
    releaseLock();
  }
}
