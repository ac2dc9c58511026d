// A LeRobot checkpoint's configuration and statistics, read without loading its weights.
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from '#zod';
import type { RenameMap } from '../remote/rename.js';
import { createCheckpointError, parseFileValue, readJson, readTensors } from './files.js';
import { MODES, type Statistics } from './normalization.js';

export const WEIGHTS_FILE = 'model.safetensors';
const PIPELINE_FILES = ['policy_preprocessor.json', 'policy_postprocessor.json'];
export const RENAME_STEP = 'rename_observations_processor';
export const NORMALIZE_STEP = 'normalizer_processor';
export const UNNORMALIZE_STEP = 'unnormalizer_processor';

const featuresSchema = z.record(z.string(), z.object({ type: z.string(), shape: z.array(z.int().min(0)) }));
const modesSchema = z.record(z.string(), z.enum(MODES));
const renameMapSchema = z.record(z.string(), z.string());

const configSchema = z.looseObject({
  type: z.string({ error: "it must name the policy's type, as LeRobot has done since January 2025" }),
  input_features: featuresSchema.nullable().transform((value) => value ?? {}),
  output_features: featuresSchema.refine((value) => 'action' in value, 'it must have an action'),
});

const pipelineSchema = z.object({
  steps: z.array(
    z.object({
      registry_name: z.string().optional(),
      class: z.string().optional(),
      config: z.record(z.string(), z.unknown()).default({}),
      state_file: z
        .string()
        .refine((name) => name === basename(name), 'it must be a file of this directory')
        .optional(),
    }),
  ),
});

const normalizerSchema = z.object({
  eps: z.number().default(1e-8),
  features: featuresSchema,
  norm_map: modesSchema,
  normalize_observation_keys: z.array(z.string()).nullish(),
});

export type CheckpointConfig = z.output<typeof configSchema>;
export type ProcessorStep = z.output<typeof pipelineSchema>['steps'][number];
export type Normalizer = z.output<typeof normalizerSchema> & { statistics: Map<string, Statistics> };

export interface Checkpoint {
  readonly directory: string;
  /** config.json. Images are [3, H, W]. */
  readonly config: CheckpointConfig;
  /** The saved steps before and after the model. An older checkpoint has none. */
  readonly pipelines?: readonly [before: ProcessorStep[], after: ProcessorStep[]];
  readonly renameMap: RenameMap;
  readonly normalizer?: Normalizer;
  readonly unnormalizer?: Normalizer;
  /** The paths of the weights, and of the other files that determine the actions. */
  readonly weightFiles: readonly string[];
  readonly settingFiles: readonly string[];
}

/** Groups tensors named `<feature>.<statistic>` by feature. */
function groupByFeature(tensors: Map<string, Float32Array>): Map<string, Statistics> {
  const statistics = new Map<string, Statistics>();
  for (const [name, values] of tensors) {
    const dotIndex = name.lastIndexOf('.');
    const key = name.slice(0, dotIndex);
    statistics.set(key, { ...statistics.get(key), [name.slice(dotIndex + 1)]: values });
  }
  return statistics;
}

async function readProcessorNormalizer(
  directory: string,
  file: string,
  steps: ProcessorStep[],
  name: string,
) {
  const step = steps.find((candidate) => candidate.registry_name === name);
  if (!step) return undefined;
  const tensors = step.state_file ? await readTensors(join(directory, step.state_file)) : new Map();
  return {
    ...parseFileValue(normalizerSchema, step.config, `${join(directory, file)}: ${name}`),
    statistics: groupByFeature(tensors),
  };
}

/** A checkpoint without processor files has its statistics among the weights, with `_` for `.` in keys. */
async function readEmbeddedNormalizer(
  directory: string,
  config: CheckpointConfig,
  layer: string,
  features: CheckpointConfig['input_features'],
) {
  const path = join(directory, WEIGHTS_FILE);
  const saved = groupByFeature(
    existsSync(path) ? await readTensors(path, new RegExp(`^${layer}\\.`)) : new Map(),
  );
  const norm_map = parseFileValue(
    modesSchema,
    config.normalization_mapping,
    `${join(directory, 'config.json')}: normalization_mapping`,
  );
  const statistics = new Map<string, Statistics>();
  for (const [key, { type }] of Object.entries(features)) {
    const featureStatistics = saved.get(`${layer}.buffer_${key.replaceAll('.', '_')}`);
    if (featureStatistics) statistics.set(key, featureStatistics);
    else if ((norm_map[type] ?? 'IDENTITY') !== 'IDENTITY')
      throw createCheckpointError(
        `${directory} has no statistics for ${key}: ${PIPELINE_FILES[0]} is missing, and ${WEIGHTS_FILE} holds none. Copy the whole checkpoint.`,
      );
  }
  return { eps: 1e-8, features, norm_map, statistics };
}

export async function findWeightFiles(directory: string): Promise<string[]> {
  const names = (await readdir(directory)).filter((name) =>
    /^(adapter_)?model(-\d+-of-\d+)?\.safetensors$/.test(name),
  );
  if (names.length === 0) throw createCheckpointError(`${directory} has no ${WEIGHTS_FILE}.`);
  return names.sort().map((name) => join(directory, name));
}

export async function readCheckpoint(directory: string): Promise<Checkpoint> {
  const configPath = join(directory, 'config.json');
  const config = parseFileValue(configSchema, await readJson(configPath), configPath);
  const files = (await readdir(directory)).sort();
  const weightFiles = await findWeightFiles(directory);
  const processorFiles = files.filter((name) => /^policy_(pre|post)processor/.test(name));
  const commonFields = {
    directory,
    config,
    weightFiles,
    settingFiles: [configPath, ...processorFiles.map((name) => join(directory, name))],
  };

  if (!PIPELINE_FILES.some((name) => files.includes(name))) {
    return {
      ...commonFields,
      renameMap: {},
      normalizer: await readEmbeddedNormalizer(directory, config, 'normalize_inputs', config.input_features),
      unnormalizer: await readEmbeddedNormalizer(
        directory,
        config,
        'unnormalize_outputs',
        config.output_features,
      ),
    };
  }
  const [preprocessors, postprocessors] = await Promise.all(
    PIPELINE_FILES.map(async (name) => {
      if (!files.includes(name))
        throw createCheckpointError(`${directory} has no ${name}. Copy the whole checkpoint.`);
      return parseFileValue(pipelineSchema, await readJson(join(directory, name)), join(directory, name))
        .steps;
    }),
  );
  const saved = preprocessors.find((step) => step.registry_name === RENAME_STEP)?.config.rename_map ?? {};
  return {
    ...commonFields,
    pipelines: [preprocessors, postprocessors],
    renameMap: parseFileValue(renameMapSchema, saved, `${join(directory, PIPELINE_FILES[0])}: rename_map`),
    normalizer: await readProcessorNormalizer(directory, PIPELINE_FILES[0], preprocessors, NORMALIZE_STEP),
    unnormalizer: await readProcessorNormalizer(
      directory,
      PIPELINE_FILES[1],
      postprocessors,
      UNNORMALIZE_STEP,
    ),
  };
}
