import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { getErrorMessage, MjgymError } from '../common/errors.js';
import { getPackagePath } from '../common/paths.js';

const PLATFORM = `${process.platform}-${process.arch}`;
const BUILD_INSTRUCTIONS = 'To build it here, run `npm run setup` in a clone of mjgym and install that.';

function describeLoadFailure(directory: string, cause: unknown): string {
  const prebuilds = join(directory, 'prebuilds');
  const platforms = existsSync(prebuilds) ? readdirSync(prebuilds) : [];
  if (platforms.length === 0) return `it has not been built. ${BUILD_INSTRUCTIONS}`;
  if (!platforms.includes(PLATFORM)) {
    return `this package holds it for ${platforms.join(', ')}, not for ${PLATFORM}. ${BUILD_INSTRUCTIONS}`;
  }
  const reason = getErrorMessage(cause);
  const needsGlibc = /GLIBC|CXXABI|ld-linux|symbol not found/.test(reason);
  const hint = needsGlibc
    ? 'It needs a newer glibc and libstdc++ than this system has; musl (Alpine) is not supported. '
    : '';
  return `${reason}. ${hint}${BUILD_INSTRUCTIONS}`;
}

/** Loads prebuilds/<name>, and returns the addon with its directory. */
export function loadAddon<Addon>(name: string): { addon: Addon; directory: string } {
  const require = createRequire(import.meta.url);
  const root = getPackagePath('prebuilds', name);
  try {
    const path: string = require('node-gyp-build').path(root);
    return { addon: require(path), directory: dirname(path) };
  } catch (cause) {
    const message = `Cannot load mjgym's native addon for ${name}: ${describeLoadFailure(root, cause)}`;
    throw new MjgymError('ADDON_UNAVAILABLE', message, { cause });
  }
}
