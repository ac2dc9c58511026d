// The repository that the questions are about, fetched once into the user's cache.

import { execFile } from 'node:child_process';
import { existsSync, realpathSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import { getCachePath } from '../common/paths.js';
import type { PrepareOptions } from './options.js';
import type { Repository } from './questions.js';

export interface PinnedRevision {
  url: string;
  ref: string;
  commit: string;
}

export function getPinnedRevision({ url, commit, ref = commit }: Repository): PinnedRevision {
  if (!url || !commit || !ref)
    throw new MjgymError(
      'NO_SOURCE',
      'The question file names no repository.url and repository.commit. Add them, or give source_dir.',
    );
  if (URL.canParse(url) && /^https?:/i.test(url) && (new URL(url).username || new URL(url).password))
    throw new MjgymError(
      'NO_SOURCE',
      "repository.url holds credentials, which would be saved with the results. Use git's credential helper.",
    );
  return { url, ref, commit };
}

/** The git commands that check out the revision into an empty directory. The last prints its commit. */
export function getCheckoutCommands({ url, ref }: PinnedRevision): string[][] {
  return [
    ['init', '--quiet'],
    ['fetch', '--quiet', '--depth=1', '--', url, ref],
    ['-c', 'core.autocrlf=false', 'checkout', '--quiet', '--detach', 'FETCH_HEAD'],
    ['rev-parse', 'HEAD'],
  ];
}

export function checkCommit({ url, ref, commit }: PinnedRevision, stdout: string): void {
  if (stdout.trim() === commit) return;
  throw new MjgymError(
    'WRONG_SOURCE',
    `${ref} of ${url} is commit ${stdout.trim()}, but the questions are about ${commit}.`,
  );
}

export function resolveLocalSource(directory: string): string {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    throw createInvalidArgumentError('source_dir', 'a directory', directory);
  return realpathSync(directory);
}

/** The cached tree. It appears only once it is complete and verified. */
export async function fetchSource(
  repository: Repository,
  { signal, onNotice }: PrepareOptions,
): Promise<string> {
  const source = getPinnedRevision(repository);
  const directory = getCachePath('sources', `${repository.name}-${source.commit}`);
  if (existsSync(directory)) return realpathSync(directory);

  onNotice?.(`Fetching ${source.ref} of ${source.url} into ${directory}.`);
  await mkdir(getCachePath('sources'), { recursive: true });
  const partial = await mkdtemp(`${directory}.partial-`);
  // Inside a git hook, these variables would redirect the checkout to the user's repository.
  const env = {
    ...process.env,
    GIT_DIR: join(partial, '.git'),
    GIT_WORK_TREE: undefined,
    GIT_INDEX_FILE: undefined,
  };
  try {
    let stdout = '';
    for (const args of getCheckoutCommands(source))
      stdout = (await promisify(execFile)('git', args, { cwd: partial, env, signal })).stdout;
    checkCommit(source, stdout);
    await rename(partial, directory);
  } catch (cause) {
    if (cause instanceof MjgymError) throw cause;
    const { code, stderr, message } = cause as Error & { code?: string; stderr?: string };
    const reason = code === 'ENOENT' ? 'git is not installed' : stderr?.trim() || message;
    // A concurrent run may have created the directory.
    if (!existsSync(directory))
      throw new MjgymError(
        'NO_SOURCE',
        `Cannot fetch ${source.url} (${reason}). If you have a copy of ${source.ref}, give it as source_dir.`,
      );
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
  return realpathSync(directory);
}
