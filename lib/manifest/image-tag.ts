// The content hash of a server image, which changes exactly when the image's inputs do.

import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { readTextFile } from '../common/text.js';

const TAG_LENGTH = 24;

function globToRegExp(glob: string): RegExp {
  const wildcards: Record<string, string> = { '**/': '(.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };
  const path = posix.normalize(glob).replace(/^\/|\/$/g, '');
  const source = path.replace(/\*\*\/?|[*?]|[.+^${}()|[\]\\]/g, (match) => wildcards[match] ?? `\\${match}`);
  return path === '.' ? /^/ : new RegExp(`^${source}(/|$)`);
}

function readLines(path: string): string[] {
  const lines = readTextFile(path, 'INVALID_ARGUMENT', { commentPattern: /^[ \t]*#.*/gm })
    .replace(/\\\r?\n/g, ' ')
    .split('\n');
  return lines.map((line) => line.trim()).filter((line) => line !== '' && !line.startsWith('#'));
}

/** Returns the build-context source paths of the COPY and ADD instructions. */
function parseCopiedPaths(dockerfile: string): string[] {
  return readLines(dockerfile).flatMap((line) => {
    const [, flags, paths] = /^(?:COPY|ADD)\s+((?:--\S+\s+)*)(.*)/i.exec(line) ?? [];
    if (!paths || flags.includes('--from=')) return [];
    return (paths.startsWith('[') ? (JSON.parse(paths) as string[]) : paths.split(/\s+/)).slice(0, -1);
  });
}

/** The first 24 hex digits of a SHA-256 over the Dockerfile and the files that it copies; null without one. */
export function computeImageTag(root: string, dockerfile: string): string | null {
  const path = join(root, dockerfile);
  if (!existsSync(path)) return null;
  const copyPatterns = parseCopiedPaths(path).map(globToRegExp);
  const ignoreFile = [`${path}.dockerignore`, join(root, '.dockerignore')].find(existsSync);
  const rules = (ignoreFile ? readLines(ignoreFile) : []).map((line) => ({
    isNegated: line.startsWith('!'),
    pattern: globToRegExp(line.replace(/^!/, '')),
  }));
  const isIgnored = (file: string) =>
    rules.findLast(({ pattern }) => pattern.test(file))?.isNegated === false;
  const hasNegatedRules = rules.some(({ isNegated }) => isNegated);

  const hash = createHash('sha256').update(readFileSync(path));
  function hashDirectory(directory: string): void {
    const entries = readdirSync(join(root, directory), { withFileTypes: true }).sort((a, b) =>
      a.name < b.name ? -1 : 1,
    );
    for (const entry of entries) {
      const file = posix.join(directory, entry.name);
      if (entry.isDirectory() && (hasNegatedRules || !isIgnored(file))) hashDirectory(file);
      if (!entry.isFile() || isIgnored(file) || !copyPatterns.some((pattern) => pattern.test(file))) continue;
      hash.update(`\0${file}\0${statSync(join(root, file)).size}\0`).update(readFileSync(join(root, file)));
    }
  }
  hashDirectory('');
  return hash.digest('hex').slice(0, TAG_LENGTH);
}
