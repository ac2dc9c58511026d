import { readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The cache directory, duplicated from `getCachePath` in lib/common/paths.ts, which is not compiled yet. */
export const CACHE =
  process.env.MJGYM_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'mjgym');

/** The running Node's installation, which holds include/node. */
export const NODE_PREFIX = dirname(dirname(realpathSync(process.execPath)));

export const PLATFORM = `${process.platform}-${process.arch}`;

export const LOCK = JSON.parse(readFileSync(join(ROOT, 'wheels.lock.json'), 'utf8'));

/** Returns the directory of an engine's headers, libraries and API description, relative to the root. */
export const getEngineDirectory = (version) => `vendor/mujoco-${version}`;
