import { isDeepStrictEqual } from 'node:util';
import { formatValue } from './errors.js';

const isNested = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

/** Returns one line per path at which two JSON values differ: "env.task: 'a' against 'b'". */
export function diffJson(first: unknown, second: unknown, path = ''): string[] {
  if (isDeepStrictEqual(first, second)) return [];
  if (!isNested(first) || !isNested(second) || first.length !== second.length)
    return [`${path}: ${formatValue(first)} against ${formatValue(second)}`];
  return Object.keys({ ...first, ...second }).flatMap((key) =>
    diffJson(first[key], second[key], path ? `${path}.${key}` : key),
  );
}

const MAX_LISTED = 12;

/** Formats `lines` as an indented list to append to a message, truncated to MAX_LISTED entries. */
export function formatDifferences(lines: readonly string[]): string {
  const summary = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more`] : [];
  return [...lines.slice(0, MAX_LISTED), ...summary].map((line) => `\n  ${line}`).join('');
}
