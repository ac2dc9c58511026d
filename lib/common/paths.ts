import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MjgymError } from './errors.js';

/** Throws if this module is not inside the mjgym package, whose other files a bundle would lack. */
function locatePackage(): { root: string; version: string } {
  // `import.meta.url` is undefined in a CommonJS bundle.
  const root = import.meta.url ? fileURLToPath(new URL('../..', import.meta.url)) : '';
  const manifestPath = join(root, 'package.json');
  const manifest = root && existsSync(manifestPath) ? JSON.parse(readFileSync(manifestPath, 'utf8')) : {};
  if (manifest.name === 'mjgym') return { root, version: manifest.version };
  throw new MjgymError(
    'UNSUPPORTED',
    'mjgym cannot be bundled: it loads native addons, models and worker scripts from its package directory. ' +
      'Mark it as external (esbuild: --external:mjgym), and deploy node_modules with the bundle.',
  );
}

const PACKAGE = locatePackage();

/** A path inside the installed package. */
export function getPackagePath(...parts: string[]): string {
  return join(PACKAGE.root, ...parts);
}

/** A path in assets/: the models and data files that setup extracts from upstream wheels. */
export function getAssetPath(...parts: string[]): string {
  return getPackagePath('assets', ...parts);
}

/** A path in the user's cache: `MJGYM_CACHE`, else `mjgym` under `XDG_CACHE_HOME` or `~/.cache`. */
export function getCachePath(...parts: string[]): string {
  const { MJGYM_CACHE, XDG_CACHE_HOME } = process.env;
  return join(MJGYM_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'mjgym'), ...parts);
}

/** This package's version. */
export const VERSION: string = PACKAGE.version;
