// Finds demonstration files, and the benchmark that reads them.
import { readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import {
  type DemonstrationFile,
  type DemonstrationFormat,
  getIntegration,
  registeredTypes,
} from '../../env/index.js';
import '../../integrations/index.js';

/** The registered benchmarks that have a format of demonstrations. */
export function listFormats(): { type: string; format: DemonstrationFormat }[] {
  return registeredTypes().flatMap((type) => {
    const format = getIntegration(type).demonstrations;
    return format ? [{ type, format }] : [];
  });
}

/** The format of `path`, among those of all benchmarks or that of `type`. */
export function findFormat(path: string, type?: string): { type: string; format: DemonstrationFormat } {
  const formats = listFormats().filter((entry) => type === undefined || entry.type === type);
  if (formats.length === 0)
    throw createInvalidArgumentError(
      'env.type',
      listFormats()
        .map((entry) => entry.type)
        .join(' or '),
      type,
    );
  const entry = formats.find(({ format }) => format.filePattern.test(path));
  if (entry) return entry;
  const patterns = formats.map(({ format }) => format.filePattern).join(' or ');
  throw createInvalidArgumentError('path', `a demonstration file, whose name matches ${patterns}`, path);
}

/** Absolute paths without duplicates. A directory expands to its demonstration files, sorted by name. */
export function expandPaths(paths: readonly string[]): string[] {
  const expandPath = (path: string) => {
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
    const names = readdirSync(path).filter(
      (name) => !name.startsWith('.') && listFormats().some(({ format }) => format.filePattern.test(name)),
    );
    if (names.length === 0)
      throw new MjgymError('NOT_FOUND', `The directory ${path} has no demonstration file.`);
    return names.sort().map((name) => join(path, name));
  };
  return [...new Set(paths.flatMap((path) => expandPath(resolve(path))))];
}

export function openDemonstrations(path: string): Promise<DemonstrationFile> {
  if (typeof path !== 'string') throw createInvalidArgumentError('path', 'a string', path);
  return findFormat(path).format.open(path);
}
