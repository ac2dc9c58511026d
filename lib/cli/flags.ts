// LeRobot's command-line grammar: dotted flags with YAML values, which override a YAML or JSON config file.
import { statSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { parse as parseYaml } from 'yaml';
import type { z } from '#zod';
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import { readTextFile } from '../common/text.js';
import { createFileNotFoundError, createUnknownFlagError, createValidationError } from './flag-errors.js';
import { buildFlagTree, type Flag, findFlag, toFlagName } from './flag-tree.js';
import { expandPathFlag } from './home-directory.js';

type Values = Record<string, unknown>;

export const isMap = (value: unknown): value is Values =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function parseYamlText(text: string, source: string): unknown {
  try {
    return parseYaml(text, { merge: true });
  } catch (error) {
    throw new MjgymError('INVALID_YAML', `${source} is not valid YAML: ${(error as Error).message.trim()}`);
  }
}

export function readConfigFile(path: string): Values {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw createFileNotFoundError(path);
  if (stats.isDirectory())
    throw createInvalidArgumentError('The config', 'a YAML or JSON file, not a directory', path);
  const values = parseYamlText(readTextFile(path, 'INVALID_YAML'), path) ?? {};
  if (!isMap(values)) throw createInvalidArgumentError(path, 'a YAML map', values);
  return values;
}

/**
 * Returns a flag's raw value before the schema is known: the last one in `argv`, otherwise the one in `file`.
 */
export function readRawFlag(argv: string[], file: Values, name: string): string | undefined {
  const { tokens } = parseArgs({ args: argv, strict: false, tokens: true });
  const token = tokens.findLast(
    (candidate) => candidate.kind === 'option' && toFlagName(candidate.name) === name,
  );
  const value =
    token?.kind === 'option'
      ? (token.value ?? argv[token.index + 1])
      : name.split('.').reduce<unknown>((map, key) => (isMap(map) ? map[key] : undefined), file);
  return value === undefined || value === null ? undefined : expandPathFlag(name, String(value));
}

function parseFlagValue(text: string, name: string, flag: Flag | undefined): unknown {
  const types = flag?.types.filter((type) => type !== 'null') ?? [];
  if (flag?.types.includes('null') && (text === 'null' || text === 'None')) return null;
  // String flags are not parsed as YAML, e.g. a directory named 2024 or an instruction that contains a colon.
  if (types.includes('string') && types.every((type) => type === 'string')) return text;
  const isList = types.includes('array') && !types.includes('string');
  const lacksBrackets = isList && /^\s*[^[\s]/.test(text) && (types.length === 1 || text.includes(','));
  return parseYamlText(lacksBrackets ? `[${text}]` : text, `The value of --${name}`);
}

/** Returns the dotted name of `key`, extended through nested maps that have a single key. */
function getDottedName(parent: Flag, key: string, value: unknown): string {
  let name = parent.name ? `${parent.name}.${key}` : key;
  for (
    let remaining = value;
    isMap(remaining) && Object.keys(remaining).length === 1;
    remaining = Object.values(remaining)[0]
  )
    name += `.${Object.keys(remaining)[0]}`;
  return name;
}

/**
 * Merges `value` into `base`, normalizing keys to the schema's spelling. Maps merge; other values replace.
 */
function mergeValues(base: unknown, value: unknown, flag: Flag | undefined, root: Flag, name = ''): unknown {
  if (typeof value === 'string') return expandPathFlag(name, value, flag !== undefined);
  if (!isMap(value)) return value;
  const merged = new Map(isMap(base) ? Object.entries(base) : []);
  for (const [inputKey, childValue] of Object.entries(value)) {
    const child = flag?.children?.get(toFlagName(inputKey));
    if (flag?.children && !child)
      throw createUnknownFlagError(getDottedName(flag, inputKey, childValue), root);
    const key = child?.key ?? inputKey;
    merged.set(key, mergeValues(merged.get(key), childValue, child, root, `${name}.${inputKey}`));
  }
  return Object.fromEntries(merged);
}

/** Returns the validated flags and the operands. `shortFlags` maps a short option letter to its flag name. */
export function parseFlags<Schema extends z.ZodType>(
  schema: Schema,
  argv: string[],
  {
    file = {},
    shortFlags: short = {},
    example,
  }: { file?: Values; shortFlags?: Record<string, string>; example?: string } = {},
): { flags: z.output<Schema>; operands: string[] } {
  const root = buildFlagTree(schema);
  const { tokens } = parseArgs({ args: argv, strict: false, tokens: true });
  const operands: string[] = [];
  const repeated = new Map<Flag | undefined, unknown[]>();
  let values = mergeValues({}, file, root, root);

  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index];
    if (token.kind === 'positional' && /^[–—]/.test(token.value))
      throw createInvalidArgumentError(
        'The start of a flag',
        'two hyphens, not the dash that an editor makes of them',
        token.value,
      );
    if (token.kind === 'positional') operands.push(token.value);
    if (token.kind !== 'option') continue;
    const name = Object.hasOwn(short, token.name) ? short[token.name] : token.name;
    const flag = findFlag(root, name);

    // `--flag value` is equivalent to `--flag=value`, and a boolean flag needs no value.
    let text = token.value;
    const nextToken = tokens[index + 1];
    const isBoolean = flag?.types.includes('boolean');
    const nextArgument = argv[token.index + 1];
    if (text === undefined && !isBoolean && /^-\.?\d/.test(nextArgument)) {
      // parseArgs reads a negative number as short flags.
      text = nextArgument;
      index = tokens.findLastIndex((candidate) => candidate.index === token.index + 1);
    }
    if (
      text === undefined &&
      nextToken?.kind === 'positional' &&
      (!isBoolean || /^(true|false)$/i.test(nextToken.value))
    ) {
      text = nextToken.value;
      index++;
    }
    if (text === undefined && flag && !isBoolean)
      throw new MjgymError('INVALID_ARGUMENT', `--${name} needs a value: --${name}=VALUE.`);

    if (flag?.repeatable) repeated.set(flag, [...(repeated.get(flag) ?? []), text]);
    const value = repeated.get(flag) ?? parseFlagValue(text ?? 'true', name, flag);
    const nested = name.split('.').reduceRight((inner, key) => ({ [key]: inner }), value);
    values = mergeValues(values, nested, root, root);
  }

  const result = schema.safeParse(values, { reportInput: true });
  if (result.success) return { flags: result.data, operands };
  // Report invalid values before missing ones.
  const { issues } = result.error;
  throw createValidationError(issues.find(({ input }) => input !== undefined) ?? issues[0], root, example);
}
