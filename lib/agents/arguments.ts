import { z } from '#zod';
import { createInvalidArgumentError } from '../common/errors.js';
import { formatOptionPath, parseOptions } from '../common/options.js';
import { toSnakeCase } from '../env/registry/options.js';
import { getDefaultBaseUrl, getDefaultKeyVar } from './api-keys.js';

const nonEmptyString = z.string().trim().min(1);

// The names are upstream's, and are stored in metadata.json, so they stay in snake_case.
const schema = z.strictObject({
  /** Model replies in a rollout. 0 or less: no limit. */
  max_turns: z.int().default(20),
  /** Seconds for each command. */
  bash_timeout: z.number().positive().max(3600).default(30),
  bash_output_limit_chars: z.int().min(1).max(1_000_000).default(5000),
  judge_model: nonEmptyString.default('gpt-4o-mini'),
  /** Default: `OPENAI_BASE_URL`, else OpenAI's. */
  judge_base_url: nonEmptyString.default(getDefaultBaseUrl),
  /** Default: `OPENAI_API_KEY` for the default endpoint, else no key. */
  judge_api_key_var: nonEmptyString.optional(),
  /** Merged into the judge's request. Null removes a field. */
  judge_sampling_args: z.record(z.string(), z.json()).default({}),
  /** Commands in a rollout. No limit by default. */
  max_commands: z.int().min(1).optional(),
  /** Retries of a request after a rate limit or an outage. The delay doubles from `base_delay` seconds. */
  max_retries: z.int().min(0).max(20).default(5),
  base_delay: z.number().min(0).max(60).default(1),
  sandbox: z.enum(['bubblewrap', 'prime']).default('bubblewrap'),
  /** A local copy of the repository, instead of a download. */
  source_dir: nonEmptyString.optional(),
  questions_file: nonEmptyString.optional(),
});

export type EnvironmentArgs = z.input<typeof schema>;
export type EnvironmentSettings = z.output<typeof schema>;

/** Validates an environment's arguments, in snake_case or camelCase. Null selects the default. */
export function parseArguments(args: unknown): EnvironmentSettings {
  if (typeof args !== 'object' || args === null || Array.isArray(args))
    throw createInvalidArgumentError("The environment's arguments", 'a map such as {"max_turns": 10}', args);
  const keys = Object.keys(args);
  const entries = Object.entries(args).map(([key, value]) => [
    Object.hasOwn(schema.shape, toSnakeCase(key)) ? toSnakeCase(key) : key,
    value ?? undefined,
  ]);
  const settings = parseOptions('environment', schema, Object.fromEntries(entries), ([name, ...rest]) =>
    formatOptionPath([keys.find((key) => toSnakeCase(key) === name) ?? name, ...rest]),
  );
  settings.judge_api_key_var ??= getDefaultKeyVar(settings.judge_base_url);
  return settings;
}
