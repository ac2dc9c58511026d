// Locates or downloads LIBERO's meshes and textures. Their licences prevent bundling them.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MjgymError } from '../../common/errors.js';
import { RepositoryCache } from '../../common/hub/cache.js';
import { getCachePath } from '../../common/paths.js';

export const DATASET = {
  type: 'dataset',
  name: 'lerobot/libero-assets',
  revision: '0b3ea86be5fe169d0fd036ae63d1070ec09e90f6',
} as const;

/** hf-libero treats its download as complete if these exist. */
const HF_LIBERO_DIRECTORIES = [
  'articulated_objects',
  'stable_scanned_objects',
  'turbosquid_objects',
  'stable_hope_objects',
];

/** Memoized, because checking a snapshot takes one system call per file. */
let assetDirectory: string | undefined;

function findAssetDirectory(): string | undefined {
  const { MJGYM_LIBERO_ASSETS } = process.env;
  if (MJGYM_LIBERO_ASSETS) return resolve(MJGYM_LIBERO_ASSETS);
  if (assetDirectory && existsSync(assetDirectory)) return assetDirectory;
  const { revision } = DATASET;
  const releasedPath = resolve(getCachePath('libero-assets', revision)); // where version 0.1.0 downloaded them
  if (existsSync(releasedPath)) return releasedPath;
  const cache = new RepositoryCache(DATASET);
  assetDirectory = cache.isComplete(revision) ? cache.getSnapshotPath(revision) : undefined;
  return assetDirectory;
}

export const hasAssets = () => findAssetDirectory() !== undefined;

/** Downloads the assets unless they are cached. */
export async function fetchAssets(): Promise<void> {
  if (hasAssets()) return;
  const { downloadSnapshot } = await import('../../common/hub/download.js');
  // hf-libero does not pin its download, so its files are used unverified only if the Hub is unavailable.
  const localDirectory = join(homedir(), '.cache', 'libero', 'assets');
  const hasLocalCopy = HF_LIBERO_DIRECTORIES.every((name) => existsSync(join(localDirectory, name)));
  const snapshot = await downloadSnapshot(DATASET, {
    remedy: 'Try again to resume, or set MJGYM_LIBERO_ASSETS to a copy of it',
    localDirectory,
    fallback: hasLocalCopy ? { directory: localDirectory, commit: DATASET.revision } : undefined,
  });
  assetDirectory = snapshot.directory;
}

/** `make` is synchronous, so on first use this blocks on a child process that downloads the assets. */
export function getAssetDirectory(): string {
  const directory = findAssetDirectory();
  if (directory) return directory;
  const script = fileURLToPath(new URL('./download-process.js', import.meta.url));
  const { status, stdout, error } = spawnSync(process.execPath, [script], {
    stdio: ['ignore', 'pipe', 'inherit'],
    encoding: 'utf8',
    env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' },
  });
  if (status !== 0)
    throw new MjgymError('DOWNLOAD_FAILED', stdout || "The download of LIBERO's assets was interrupted.", {
      cause: error,
    });
  assetDirectory = stdout;
  return stdout;
}
