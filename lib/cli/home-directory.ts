// Expands `~` in flag values that are paths. A shell does so after a space, but not after `=` or in a file.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { toFlagName } from './flag-tree.js';

/** Path flags are recognized by name, so that the keys of maps such as `--policy.options` are too. */
const PATH_FLAG_PATTERN =
  /(^|[._])(path|file|dir|directory|root|module|python|config|html|model|trace|record)$|(env|sim)\.task$/;

export const expandHome = (path: string) => path.replace(/^~(?=$|[/\\])/, homedir);

/**
 * Expands `value` if the dotted flag `name` takes a path. A map key that no schema declares (`isDeclared` is
 * false) also counts as a path if its value names an existing file under the home directory.
 */
export function expandPathFlag(name: string, value: string, isDeclared = true): string {
  const path = expandHome(value);
  if (path === value || PATH_FLAG_PATTERN.test(toFlagName(name))) return path;
  return !isDeclared && /^~[/\\]./.test(value) && existsSync(path) ? path : value;
}
