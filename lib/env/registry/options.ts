// Converts an integration's options between the API, flag and LeRobot `sim.kwargs` formats.

import type { z } from '#zod';
import {
  createInvalidArgumentError,
  createUnknownNameError,
  formatValue,
  INT_MAX,
  MjgymError,
} from '../../common/errors.js';
import { createLazySchema, formatOptionPath, type OptionsInput, parseOptions } from '../../common/options.js';
import type { EngineVersion } from '../../mujoco/index.js';
import { RENDERER_BACKENDS } from '../../mujoco/render/backends.js';
import type { Integration } from '../contract/integration.js';

export function toSnakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

export function toCamelCase(name: string): string {
  return name.replace(/(?<=.)_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

/** The options that every benchmark takes. */
export const getCommonSchema = createLazySchema((z) =>
  z.object({
    task: z
      .string()
      .optional()
      .describe("A suite, a task, or a comma-separated list. Default: the benchmark's"),
    engine: (z.string() as z.ZodType<EngineVersion, EngineVersion>)
      .optional()
      .describe('A MuJoCo version. Default: the one that the benchmark is defined on'),
    renderer: z.enum(RENDERER_BACKENDS).optional().describe('The renderer of the cameras. Default: cpu'),
    maxEpisodeSteps: z.int().min(1).max(INT_MAX).optional().describe("Replaces each task's step limit"),
  }),
);

/**
 * Each benchmark's specific options, by `type`. To add a registered one:
 * `declare module 'mjgym' { interface BenchmarkOptions { puck: { radius?: number } } }`.
 */
// biome-ignore lint/suspicious/noEmptyInterface: filled in by declaration merging
export interface BenchmarkOptions {}

type SnakeCase<Name> = Name extends `${infer Head}${infer Tail}`
  ? `${Head extends Lowercase<Head> ? Head : `_${Lowercase<Head>}`}${SnakeCase<Tail>}`
  : '';

/** Null selects the default, as in LeRobot's configs. */
type BothSpellings<Options> = { [Name in keyof Options]?: Options[Name] | null } & {
  [Name in keyof Options as SnakeCase<Name>]?: Options[Name] | null;
};

/** A `type` that is known only at run time takes any option; an undeclared one takes none. */
type SpecificOptions<Type extends string> = string extends Type
  ? { [option: string]: unknown }
  : Type extends keyof BenchmarkOptions
    ? BothSpellings<BenchmarkOptions[Type] & { gymKwargs: Record<string, unknown> }>
    : unknown;

/** Selects tasks and configures them. Benchmark-specific options are in camelCase or snake_case. */
export type BenchmarkConfig<Type extends string = string> = { type: Type } & OptionsInput<
  typeof getCommonSchema
> & {
    max_episode_steps?: number | null;
  } & NoInfer<SpecificOptions<Type>>;

/** `Options` with its `env` checked against the options of the benchmark `Type`. */
export type WithEnv<Options, Type extends string> = Omit<Options, 'env'> & {
  /** A `makeVec` config, with or without `server`. `task` may list several tasks. */
  env: BenchmarkConfig<Type> & { server?: string | object };
};

/**
 * Flattens `gym_kwargs`, spells the keys in camelCase and drops nulls, which LeRobot writes for defaults.
 * `spellings` receives each key as it was typed.
 */
export function normalizeKeys(config: object, spellings = new Map<string, string>()): Map<string, unknown> {
  const options = new Map<string, unknown>();
  const addOption = (key: string, value: unknown) => {
    const name = toCamelCase(key);
    if (value === undefined || value === null) return;
    if (name === 'gymKwargs') {
      if (typeof value !== 'object') throw createInvalidArgumentError(key, 'a map of options', value);
      for (const [innerKey, innerValue] of Object.entries(value)) addOption(innerKey, innerValue);
    } else if (options.has(name) && options.get(name) !== value) {
      const values = `${formatValue(options.get(name))} and ${formatValue(value)}`;
      throw new MjgymError('INVALID_ARGUMENT', `The option ${key} is given twice, as ${values}. Keep one.`);
    } else {
      options.set(name, value);
      spellings.set(name, key);
    }
  };
  for (const [key, value] of Object.entries(config)) addOption(key, value);
  return options;
}

/** Validates a config, and splits it into the common options and the integration's, with their defaults. */
export function parseBenchmarkConfig(
  { type, options: schema, lerobot }: Integration,
  config: object,
  callerNames: readonly string[],
) {
  const spellings = new Map<string, string>();
  const options = normalizeKeys(config, spellings);
  const specificNames = Object.keys(schema?.shape ?? {});
  const names = [...specificNames, 'type', ...Object.keys(getCommonSchema().shape)];
  const ignoredNames = lerobot?.ignored?.map(toCamelCase) ?? [];
  for (const [name, spelling] of spellings) {
    if (names.includes(name) || ignoredNames.includes(name)) continue;
    if (callerNames.includes(name)) throw new MjgymError('UNKNOWN_NAME', `Spell ${spelling} as ${name}.`);
    const candidates = spelling === name ? names : names.map(toSnakeCase);
    throw createUnknownNameError(`${type} option`, spelling, [...candidates, ...callerNames]);
  }
  const formatPath = ([name, ...rest]: readonly PropertyKey[]) =>
    name === undefined ? '' : formatOptionPath([spellings.get(String(name)) ?? name, ...rest]);
  const specific = Object.fromEntries([...options].filter(([name]) => specificNames.includes(name)));
  return {
    common: parseOptions(type, getCommonSchema, Object.fromEntries(options), formatPath),
    specific: schema ? parseOptions(type, schema, specific, formatPath) : {},
  };
}
