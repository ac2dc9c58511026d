import { inspect } from 'node:util';
import { closest, distance } from 'fastest-levenshtein';
import type { MjgymErrorCode } from './error-codes.js';

/** The class of every error that mjgym raises deliberately. `code` is stable; `message` is human-readable. */
export class MjgymError extends Error {
  override name = 'MjgymError';

  constructor(
    readonly code: MjgymErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Formats a value as one short line for an error message. */
export function formatValue(value: unknown): string {
  return inspect(value, { depth: 1, maxArrayLength: 8, maxStringLength: 120, breakLength: Infinity });
}

/** Returns the message of any thrown value. */
export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The error for a bad argument: "`name` must be `expected`; got `actual`". */
export function createInvalidArgumentError(name: string, expected: string, actual: unknown): MjgymError {
  return new MjgymError('INVALID_ARGUMENT', `${name} must be ${expected}; got ${formatValue(actual)}.`);
}

const MAX_LISTED_NAMES = 20;

/** Returns the closest of `names` by edit distance, or else the shortest one with the prefix `name`. */
export function findClosestName(name: string, names: string[]): string | undefined {
  if (names.length === 0) return undefined;
  const input = name.slice(0, 200).toLowerCase();
  const lowerCaseNames = names.map((candidate) => candidate.toLowerCase());
  const closestName = closest(input, lowerCaseNames);
  if (distance(input, closestName) <= Math.max(2, input.length / 2))
    return names[lowerCaseNames.indexOf(closestName)];
  const prefixMatches = lowerCaseNames.filter((candidate) => input !== '' && candidate.startsWith(input));
  return prefixMatches.length > 0 ? names[lowerCaseNames.indexOf(closest(input, prefixMatches))] : undefined;
}

/** The error for a name that does not exist, with the nearest match and the choices. */
export function createUnknownNameError(
  kind: string,
  name: unknown,
  validNames: Iterable<string>,
): MjgymError {
  const names = [...validNames].filter((candidate) => candidate !== '');
  const closestName = findClosestName(String(name), names);
  const hint = closestName === undefined ? '' : ` Did you mean ${formatValue(closestName)}?`;
  const omittedSuffix = names.length > MAX_LISTED_NAMES ? ` and ${names.length - MAX_LISTED_NAMES} more` : '';
  const choices =
    names.length > 0
      ? `Choices: ${names.slice(0, MAX_LISTED_NAMES).join(', ')}${omittedSuffix}`
      : 'There are none';
  return new MjgymError('UNKNOWN_NAME', `Unknown ${kind} ${formatValue(name)}.${hint} ${choices}.`);
}

/** The largest C `int`. */
export const INT_MAX = 2 ** 31 - 1;

/** Returns `value` if it is an integer from `min` to `max`, both included; throws otherwise. */
export function checkInteger(name: string, value: unknown, min: number, max: number): number {
  if (Number.isInteger(value) && (value as number) >= min && (value as number) <= max) return value as number;
  throw createInvalidArgumentError(name, `an integer from ${min} to ${max}`, value);
}
