// One repository in huggingface_hub's cache, which both libraries read and write:
//   blobs/<hash>                 file contents
//   snapshots/<commit>/<path>    relative symbolic links to blobs
//   refs/<revision>              the commit of a branch or tag
//   trees/<commit>.json          the commit's file listing
import { existsSync, readFileSync } from 'node:fs';
import { copyFile, mkdir, realpath, rename, rm, symlink } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { formatValue } from '../errors.js';
import { getHubCacheDirectory } from './settings.js';

const TREE_FORMAT_VERSION = 1;

export const isCommitHash = (revision: string) => /^[0-9a-f]{40}$/.test(revision);

export interface Repository {
  readonly type: 'dataset' | 'model';
  readonly name: string;
  /** A branch, tag or commit hash. */
  readonly revision: string;
  /** Paths that are not downloaded. */
  readonly exclude?: RegExp;
}

/** An entry of trees/<commit>.json. `blob_id` is git's hash; a file in Git LFS also has its SHA-256. */
export interface TreeEntry {
  size: number;
  blob_id: string;
  lfs_sha256?: string;
  lfs_size?: number;
  xet_hash?: string;
}

/** By path within the repository. */
export type Tree = Record<string, TreeEntry>;

export const getBlobName = (entry: TreeEntry) => entry.lfs_sha256 ?? entry.blob_id;

/** Joins a path from the server or the user, which must stay inside `directory`. */
function joinInside(directory: string, path: string): string {
  if (isAbsolute(path) || path.split(/[/\\]/).includes('..'))
    throw new Error(`the path ${formatValue(path)} is outside the repository`);
  return join(directory, path);
}

/** Makes `path` a relative symbolic link to `target`, or a copy on a file system without symbolic links. */
export async function linkFile(target: string, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const partialPath = `${path}.incomplete`;
  await rm(partialPath, { force: true });
  // A relative link is resolved from the real directory, and caches are often symbolic links to another disk.
  const linkText = join(
    relative(await realpath(dirname(path)), await realpath(dirname(target))),
    basename(target),
  );
  await symlink(linkText, partialPath).catch(() => copyFile(target, partialPath));
  await rename(partialPath, path);
}

/** Best effort, as in huggingface_hub: a shared cache may be read-only. */
async function writeMetadata(path: string, text: string): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  await mkdir(dirname(path), { recursive: true })
    .then(() => writeFileAtomic(path, text))
    .catch(() => {});
}

export class RepositoryCache {
  readonly directory: string;
  readonly lockPath: string;
  readonly #exclude: RegExp | undefined;

  constructor({ type, name, exclude }: Repository) {
    const directoryName = [`${type}s`, ...name.split('/')].join('--');
    this.directory = join(getHubCacheDirectory(), directoryName);
    this.lockPath = join(getHubCacheDirectory(), '.locks', directoryName, 'mjgym');
    this.#exclude = exclude;
  }

  getSnapshotPath(commit: string, path = ''): string {
    return joinInside(join(this.directory, 'snapshots', commit), path);
  }

  getBlobPath(entry: TreeEntry): string {
    return joinInside(join(this.directory, 'blobs'), getBlobName(entry));
  }

  /** The commit that `revision` referred to when it was last resolved. */
  readRef(revision: string): string | undefined {
    if (isCommitHash(revision)) return revision;
    const path = this.#getRefPath(revision);
    const commit = existsSync(path) ? readFileSync(path, 'utf8').trim() : '';
    return isCommitHash(commit) ? commit : undefined;
  }

  async writeRef(revision: string, commit: string): Promise<void> {
    if (this.readRef(revision) !== commit) await writeMetadata(this.#getRefPath(revision), commit);
  }

  readTree(commit: string): Tree | undefined {
    try {
      const { format_version, files } = JSON.parse(readFileSync(this.#getTreePath(commit), 'utf8'));
      return format_version === TREE_FORMAT_VERSION ? files : undefined;
    } catch {
      return undefined; // absent or corrupt: the listing is requested again
    }
  }

  writeTree(commit: string, files: Tree): Promise<void> {
    const text = JSON.stringify({ format_version: TREE_FORMAT_VERSION, files }, null, 1);
    return writeMetadata(this.#getTreePath(commit), text);
  }

  /** The paths of `tree` that are neither excluded nor in the snapshot. */
  listMissingPaths(commit: string, tree: Tree): string[] {
    return Object.keys(tree).filter(
      (path) => !this.#exclude?.test(path) && !existsSync(this.getSnapshotPath(commit, path)),
    );
  }

  /** Whether the cached listing proves that the snapshot has every file. */
  isComplete(commit: string): boolean {
    const tree = this.readTree(commit);
    return tree !== undefined && this.listMissingPaths(commit, tree).length === 0;
  }

  /** Like `isComplete`, but also true for a snapshot without a listing, as older huggingface_hub versions write it. */
  isUsableOffline(commit: string): boolean {
    return this.readTree(commit) ? this.isComplete(commit) : existsSync(this.getSnapshotPath(commit));
  }

  #getRefPath(revision: string): string {
    return joinInside(join(this.directory, 'refs'), revision);
  }

  #getTreePath(commit: string): string {
    return join(this.directory, 'trees', `${commit}.json`);
  }
}
