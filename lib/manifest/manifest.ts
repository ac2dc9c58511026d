// benchmarks/benchmarks.yaml: one entry for each CI job.

import { z } from '#zod';
import { parseOptions } from '../common/options.js';
import { KEY_SEGMENT_PATTERN } from '../wire/keys.js';

export const MANIFEST_PATH = 'benchmarks/benchmarks.yaml';

const countSchema = z.int().min(1);

/** Paths are relative to the project's root. */
const entrySchema = z
  .strictObject({
    name: z.string().regex(KEY_SEGMENT_PATTERN, 'expected letters, digits, _, . or -'),
    task: z.string().min(1),
    sim_config: z.string().optional(),
    policy: z.string().min(1).default('random'),
    revision: z.string().nullable().default(null),
    rename_map: z.record(z.string(), z.string()).optional(),
    episodes: countSchema.default(1),
    batch_size: countSchema.default(1),
    max_episode_steps: countSchema.nullable().default(30),
    parity: z.boolean().default(false),
    train_smoke: z.boolean().default(false),
    gpu: z.boolean().default(false),
    dockerfile: z.string().default('docker/Dockerfile'),
  })
  .transform((entry) => ({
    ...entry,
    sim_config: entry.sim_config ?? `benchmarks/configs/${entry.name}.yaml`,
  }));

export type ManifestEntry = z.output<typeof entrySchema>;

const manifestSchema = z.strictObject({
  version: z.literal(1).default(1),
  benchmarks: z
    .array(entrySchema)
    .min(1)
    .refine(
      (entries) => new Set(entries.map(({ name }) => name.toLowerCase())).size === entries.length,
      'each name may appear only once',
    ),
});

/** Validates a parsed manifest and returns its entries with defaults applied. */
export function readEntries(values: unknown): ManifestEntry[] {
  return parseOptions(MANIFEST_PATH, manifestSchema, values).benchmarks;
}
