// Builds the serializable specification of an exported checkpoint's inference.
import { join } from 'node:path';
import { z } from '#zod';
import {
  checkInteger,
  createInvalidArgumentError,
  createUnknownNameError,
  MjgymError,
} from '../../common/errors.js';
import { getElementCount } from '../../common/tensor.js';
import {
  type Checkpoint,
  NORMALIZE_STEP,
  type Normalizer,
  RENAME_STEP,
  UNNORMALIZE_STEP,
} from './checkpoint.js';
import type { Schedule } from './denoise.js';
import { type ExportRecord, getExportPath, RUNTIME_FIELDS } from './export.js';
import { parseFileValue } from './files.js';
import { createScale, type Scale } from './normalization.js';

/** The steps that are applied here, before and after the model. Those that change values must keep this order. */
const SUPPORTED_STEPS = [[RENAME_STEP, NORMALIZE_STEP], [UNNORMALIZE_STEP]];
const NO_OP_STEPS = ['to_batch_processor', 'device_processor'];
const USE_LEROBOT = 'Give --policy.runtime=lerobot to run the checkpoint in Python';

const lengthSchema = z.int().min(1);
const imageShapeSchema = z.tuple([lengthSchema, lengthSchema]).nullish();
const settingsSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('act'),
    chunk_size: lengthSchema,
    n_action_steps: lengthSchema,
    temporal_ensemble_coeff: z.number().nullish(),
  }),
  z.object({
    type: z.literal('diffusion'),
    n_obs_steps: lengthSchema,
    horizon: lengthSchema,
    n_action_steps: lengthSchema,
    num_inference_steps: lengthSchema.nullish(),
    noise_scheduler_type: z.enum(['DDPM', 'DDIM']),
    prediction_type: z.enum(['epsilon', 'sample']),
    clip_sample: z.boolean(),
    clip_sample_range: z.number().positive(),
    resize_shape: imageShapeSchema,
    crop_shape: imageShapeSchema,
  }),
]);

export interface ModelSpec {
  readonly modelPath: string;
  readonly inputs: readonly { key: string; isImage: boolean; scale: Scale }[];
  readonly action: Scale;
  /** Observations in each input. */
  readonly history: number;
  /**
   * The network predicts `horizon` steps, of which `actionSteps` are used, starting at the last observation's
   * step.
   */
  readonly horizon: number;
  readonly actionSteps: number;
  readonly ensembleCoefficient?: number;
  readonly diffusion?: { denoiserPath: string; schedule: Schedule };
  /** The images' [H, W]: at least the crop size, or exactly the training size if there is no crop. */
  readonly imageConstraint?: { size: readonly number[]; isExact: boolean };
  /** Features that a mode should scale but that have no statistics. LeRobot leaves them as they are. */
  readonly unscaled: readonly string[];
}

function checkSteps({ directory, pipelines }: Checkpoint): void {
  for (const [pipelineIndex, steps] of (pipelines ?? []).entries()) {
    let allowed = SUPPORTED_STEPS[pipelineIndex];
    for (const step of steps) {
      const name = step.registry_name ?? step.class ?? 'with no name';
      const precision = step.config.float_dtype ?? 'float32';
      if (NO_OP_STEPS.includes(name) && ['float32', 'float'].includes(precision as string)) continue;
      if (!allowed.includes(name)) {
        const detail = NO_OP_STEPS.includes(name)
          ? ` with float_dtype ${precision}`
          : SUPPORTED_STEPS.flat().includes(name)
            ? ' at that position'
            : '';
        throw new MjgymError(
          'UNSUPPORTED',
          `mjgym cannot apply the ${pipelineIndex ? 'post' : 'pre'}processing step ${name}${detail}, which ${directory} has. ${USE_LEROBOT}.`,
        );
      }
      allowed = allowed.slice(allowed.indexOf(name) + 1);
    }
  }
}

export function createModelSpec(
  checkpoint: Checkpoint,
  record: ExportRecord,
  overrides: Record<string, unknown>,
): ModelSpec {
  const { directory, config } = checkpoint;
  checkSteps(checkpoint);
  const settings = parseFileValue(
    settingsSchema,
    { ...config, ...overrides },
    join(directory, 'config.json'),
  );
  for (const field of Object.keys(overrides)) {
    const fields = RUNTIME_FIELDS.filter((candidate) => candidate in config || candidate in settings);
    if (fields.includes(field) || (field === 'use_amp' && !overrides[field])) continue;
    const { message } = createUnknownNameError(`setting of an exported ${config.type} policy`, field, fields);
    throw new MjgymError('UNKNOWN_NAME', `${message} ${USE_LEROBOT}, which takes any field of config.json.`);
  }

  const unscaled: string[] = [];
  const createFeatureScale = (
    normalizer: Normalizer | undefined,
    key: string,
    size: number,
    type?: string,
  ) => {
    const statistics = normalizer?.statistics.get(key);
    const mode = (type && normalizer?.norm_map[type]) || 'IDENTITY';
    if (mode !== 'IDENTITY' && !statistics) unscaled.push(key);
    return createScale(key, size, statistics ? mode : 'IDENTITY', statistics, normalizer?.eps);
  };
  const { normalizer, unnormalizer } = checkpoint;
  const inputs = record.inputs.map((key) => {
    const { type, shape } = config.input_features[key];
    const isImage = type === 'VISUAL';
    const isListed = normalizer?.normalize_observation_keys?.includes(key) ?? true;
    const listedType = isListed ? normalizer?.features[key]?.type : undefined;
    return {
      key,
      isImage,
      scale: createFeatureScale(normalizer, key, isImage ? 3 : getElementCount(shape), listedType),
    };
  });
  const action = createFeatureScale(
    unnormalizer,
    'action',
    getElementCount(config.output_features.action.shape),
    'ACTION',
  );
  const commonFields = { modelPath: getExportPath(directory, 'model.onnx'), inputs, action, unscaled };

  if (settings.type === 'act') {
    const { chunk_size: horizon, n_action_steps: steps } = settings;
    const ensembleCoefficient = settings.temporal_ensemble_coeff ?? undefined;
    checkInteger('n_action_steps', steps, 1, horizon);
    if (ensembleCoefficient === undefined)
      return { ...commonFields, history: 1, horizon, actionSteps: steps };
    if (steps > 1)
      throw createInvalidArgumentError('With temporal_ensemble_coeff, n_action_steps', '1', steps);
    return { ...commonFields, history: 1, horizon, actionSteps: horizon, ensembleCoefficient };
  }

  const { n_obs_steps: history, horizon, crop_shape: crop } = settings;
  const alphas = record.alphas_cumprod;
  const camera = inputs.find(({ isImage }) => isImage);
  const schedule = {
    alphas,
    steps: checkInteger(
      'num_inference_steps',
      settings.num_inference_steps ?? alphas.length,
      1,
      alphas.length,
    ),
    addsNoise: settings.noise_scheduler_type === 'DDPM',
    predictsNoise: settings.prediction_type === 'epsilon',
    clipRange: settings.clip_sample ? settings.clip_sample_range : Infinity,
  };
  return {
    ...commonFields,
    history,
    horizon,
    // LeRobot also clamps `n_action_steps` to the rest of the horizon.
    actionSteps: Math.min(settings.n_action_steps, horizon - history + 1),
    diffusion: { denoiserPath: getExportPath(directory, 'denoiser.onnx'), schedule },
    imageConstraint:
      camera && !settings.resize_shape
        ? { size: crop ?? config.input_features[camera.key].shape.slice(1), isExact: !crop }
        : undefined,
  };
}
