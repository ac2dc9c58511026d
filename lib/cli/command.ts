import { Command as Help, Option } from 'commander';
import type { z } from '#zod';
import { formatValue, MjgymError } from '../common/errors.js';
import { replaceOptionsWithFlags, toPathError } from './flag-errors.js';
import { buildFlagTree, type Flag, getLeafFlags, toFlagName } from './flag-tree.js';
import { isMap, parseFlags, readConfigFile, readRawFlag } from './flags.js';

const OPTION_ERROR_CODES = ['INVALID_ARGUMENT', 'UNSUPPORTED', 'INVALID_START_STATES'];

/** Returns the raw value of one flag, such as `env.type`, for a schema that depends on it. */
export type FlagReader = (name: string) => string | undefined;

export interface Command<Schema extends z.ZodType = z.ZodType> {
  /** Nested objects become dotted flags in snake_case; `.describe()` gives their help. */
  flags: Schema | ((readFlag: FlagReader) => Promise<Schema>);
  /** Complete command lines, shown by `--help`. */
  examples: string[];
  operands?: { usage: string; min: number; max: number };
  /** Name of the schema's flag that gives the path of a YAML or JSON config file. */
  configFlag?: string;
  /** Maps a short option letter to its long flag name. */
  shortFlags?: Record<string, string>;
  /** Resolves to the exit code. */
  run(flags: z.output<Schema>, operands: string[]): Promise<number>;
}

export function defineCommand<Schema extends z.ZodType>(command: Command<Schema>): Command<Schema> {
  return command;
}

function createHelpOption(flag: Flag, shortFlags: Record<string, string>): Option {
  const letter = Object.keys(shortFlags).find((key) => toFlagName(shortFlags[key]) === flag.name);
  const type = flag.repeatable
    ? 'string'
    : flag.types.filter((typeName) => typeName !== 'null').join('|') || 'value';
  const value = type === 'boolean' ? '[true|false]' : `<${type}>`;
  const notes = [
    flag.choices && `one of ${flag.choices.join(', ')}`,
    flag.default !== undefined && `default: ${JSON.stringify(flag.default)}`,
  ].filter(Boolean);
  const text = [flag.description, notes.length > 0 && `(${notes.join('; ')})`].filter(Boolean).join(' ');
  return new Option(`${letter ? `-${letter}, ` : ''}--${flag.name} ${value}`, text);
}

function formatHelp(name: string, summary: string, command: Command, schema: z.ZodType): string {
  const help = new Help(name).description(summary).usage(`${command.operands?.usage ?? ''} [flags]`.trim());
  const root = buildFlagTree(schema);
  for (const flag of root.children ? getLeafFlags(root) : [])
    help.addOption(createHelpOption(flag, command.shortFlags ?? {}));
  help.configureHelp({ helpWidth: process.stdout.columns || 120, minWidthToWrap: 20 });
  return `${help.helpInformation()}\nExamples:\n${command.examples.map((line) => `  ${line}\n`).join('')}`;
}

/** Prints `error` and returns the exit code. The stack trace is printed only for unexpected errors. */
export function reportError(error: unknown): number {
  const isExpected = error instanceof MjgymError || (error instanceof Error && 'syscall' in error);
  console.error(isExpected ? `Error: ${(toPathError(error as Error) ?? error).message}` : error);
  return 1;
}

/** Returns the command's schema, which may depend on `argv`, and the values in its config file. */
async function resolveSchemaAndConfig(command: Command, argv: string[]) {
  const path = command.configFlag && readRawFlag(argv, {}, command.configFlag);
  const file = path ? readConfigFile(path) : {};
  const parent = isMap(file.robot) ? file.robot : file;
  if (isMap(parent.env)) parent.env = (await import('./lerobot-config.js')).omitSavedEnvFields(parent.env);
  const readFlag: FlagReader = (flag) => readRawFlag(argv, file, flag);
  return {
    file,
    schema: typeof command.flags === 'function' ? await command.flags(readFlag) : command.flags,
  };
}

/** Parses and validates the flags and operands in `argv`. */
export async function parseCommand(name: string, command: Command, argv: string[]) {
  const { schema, file } = await resolveSchemaAndConfig(command, argv);
  const [example] = command.examples;
  const { flags, operands } = parseFlags(schema, argv, { file, shortFlags: command.shortFlags, example });
  const { usage = 'only flags', min = 0, max = 0 } = command.operands ?? {};
  if (operands.length >= min && operands.length <= max) return { flags, operands, schema };
  const actual = operands.map(formatValue).join(', ') || 'nothing';
  const quotingHint = operands.length > max && argv.length > 1 ? ' A value with spaces needs quotes.' : '';
  throw new MjgymError(
    'INVALID_ARGUMENT',
    `${name} takes ${usage}; got ${actual}.${quotingHint}\nExample: ${example}`,
  );
}

/** Parses `argv` for a command, runs it, and resolves to the exit code. Never rejects. */
export async function runCommand(
  name: string,
  summary: string,
  command: Command,
  argv: string[],
): Promise<number> {
  try {
    if (argv.includes('--help') || argv.includes('-h')) {
      process.stdout.write(
        formatHelp(name, summary, command, (await resolveSchemaAndConfig(command, argv)).schema),
      );
      return 0;
    }
    const { flags, operands, schema } = await parseCommand(name, command, argv);
    return await command.run(flags, operands).catch((error) => {
      if (error instanceof MjgymError && OPTION_ERROR_CODES.includes(error.code))
        error.message = replaceOptionsWithFlags(error.message, buildFlagTree(schema), argv);
      throw error;
    });
  } catch (error) {
    return reportError(error);
  }
}
