// Error messages for invalid flags.
import { resolve } from 'node:path';
import type { z } from '#zod';
import {
  createInvalidArgumentError,
  createUnknownNameError,
  findClosestName,
  formatValue,
  MjgymError,
} from '../common/errors.js';
import { type Flag, findFlag, getLeafFlags, toFlagName } from './flag-tree.js';

const TYPE_DESCRIPTIONS: Record<string, string> = {
  integer: 'an integer',
  number: 'a number',
  boolean: 'true or false',
  string: 'text',
  array: 'a list, such as [a, b]',
  object: 'a map, such as {key: value}',
};

/** Converts a system call's path error (ENOENT, ENOTDIR, EEXIST) to a user-facing error. */
export function toPathError({ code, path, syscall }: NodeJS.ErrnoException): MjgymError | undefined {
  if (!path || syscall?.startsWith('spawn')) return undefined;
  if (code === 'ENOENT') return createFileNotFoundError(path);
  if (code === 'ENOTDIR' || (code === 'EEXIST' && syscall === 'mkdir'))
    return new MjgymError(
      'INVALID_ARGUMENT',
      `Cannot use ${resolve(path)}: a path component is a file, not a directory.`,
    );
  return undefined;
}

export function createFileNotFoundError(path: string): MjgymError {
  return new MjgymError(
    'FILE_NOT_FOUND',
    `There is no file or directory at ${resolve(path)}. Check the path.`,
  );
}

/**
 * Commands differ in their prefixes, so `--env.task` for `--robot.env.task` is a common error that edit
 * distance misses.
 */
function findFlagBySuffix(name: string, names: string[]): string | undefined {
  const parts = name.split('.').map(toFlagName);
  for (let start = 0; start < parts.length; start++) {
    const suffix = `.${parts.slice(start).join('.')}`;
    const matches = names.filter((candidate) => `.${candidate}`.endsWith(suffix));
    if (matches.length === 1) return matches[0];
  }
  return undefined;
}

/** Explains why a benchmark-specific flag may be unknown to this command. */
function getBenchmarkOptionHint(name: string, root: Flag): string | undefined {
  const prefix = name.slice(0, name.lastIndexOf('.') + 1);
  if (findFlag(root, `${prefix}kwargs`)) return `A benchmark's options go under --${prefix}kwargs.`;
  // The type flag has `choices` only while no type is selected.
  if (prefix.endsWith('env.') && findFlag(root, `${prefix}type`)?.choices)
    return `A benchmark's own flags need --${prefix}type.`;
  return undefined;
}

export function createUnknownFlagError(name: string, root: Flag): MjgymError {
  const names = getLeafFlags(root).map((flag) => flag.name);
  const suggestion = findFlagBySuffix(name, names) ?? findClosestName(name, names);
  const hint = suggestion ? ` Did you mean '--${suggestion}'?` : '';
  const helpHint = getBenchmarkOptionHint(name, root) ?? '--help lists the flags.';
  return new MjgymError('UNKNOWN_NAME', `Unknown flag ${formatValue(`--${name}`)}.${hint} ${helpHint}`);
}

/** `example` is a complete command line, shown when a required flag is missing. */
export function createValidationError(issue: z.core.$ZodIssue, root: Flag, example?: string): MjgymError {
  const name = issue.path.map((key) => toFlagName(String(key))).join('.');
  const flag = findFlag(root, name);
  if (issue.input === undefined && issue.code !== 'custom') {
    const choices = flag?.choices ? ` Choices: ${flag.choices.join(', ')}.` : '';
    const expected = flag ? getLeafFlags(flag)[0].name : name;
    const exampleLine = example ? `\nExample: ${example}` : '';
    return new MjgymError('INVALID_ARGUMENT', `--${expected} is required.${choices}${exampleLine}`);
  }
  if (issue.code === 'invalid_value') {
    const error = createUnknownNameError(`--${name}`, issue.input, issue.values.map(String));
    if (flag?.description) error.message += `\n--${name}: ${flag.description}.`;
    return error;
  }
  const expected = flag?.types.flatMap((type) => TYPE_DESCRIPTIONS[type] ?? []).join(' or ');
  if (issue.code === 'invalid_type' && expected)
    return createInvalidArgumentError(`--${name}`, expected, issue.input);
  return new MjgymError(
    'INVALID_ARGUMENT',
    name ? `--${name}: ${issue.message}; got ${formatValue(issue.input)}.` : issue.message,
  );
}

/** A quoted value, which is skipped, or an option: in backticks, in camelCase, or the subject of "must". */
const OPTION_MENTION =
  /(?<!\w)'[^']*'|`(\w+)`|(?<![\w./-])([a-z]+[A-Z]\w*)(?![\w/(]|\.\w)|^([a-z]+)(?= must )/g;

/** Respells the library's option names in an error message as this command's flags. */
export function replaceOptionsWithFlags(message: string, root: Flag, argv: string[]): string {
  const typedNames = argv.map((argument) => toFlagName(argument.replace(/^--|=.*/gs, '')));
  return message.replace(OPTION_MENTION, (match, quoted, camelCase, subject) => {
    const flags = getLeafFlags(root).filter(({ key }) => key === (quoted ?? camelCase ?? subject));
    const typedFlags = flags.filter(({ name }) => typedNames.includes(name));
    const candidates = typedFlags.length > 0 ? typedFlags : flags;
    return candidates.length === 1 ? `--${candidates[0].name}` : match;
  });
}
