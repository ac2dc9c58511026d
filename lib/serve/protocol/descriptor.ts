// Encodes and decodes a descriptor in LeRobot's wire format.
import { z } from '#zod';
import type { Descriptor } from '../../env/contract/descriptor.js';
import { createMalformedError } from '../../wire/errors.js';
import { toPlainValue } from '../../wire/records.js';
import { CONTROL_MODES } from '../options.js';

const settingsSchema = z.record(z.string(), z.unknown());

/** Metadata that only an mjgym server sends, under the key `mjgym`, which LeRobot ignores. */
const originSchema = z.object({
  version: z.string(),
  /** The benchmark's registered type; `sim_type` may be `gym` or `envhub` instead. */
  type: z.string(),
  engine: z.string(),
  renderer: z.string(),
  /** OpenGL's name of the device; null for the cpu renderer. */
  renderer_device: z.string().nullish(),
  options: settingsSchema,
  /** Null means unbounded, because the protocol cannot encode infinity. */
  action_low: z.array(z.number().nullable()),
  action_high: z.array(z.number().nullable()),
});

export type Origin = z.output<typeof originSchema>;

export interface ServedDescriptor extends Descriptor {
  /** Absent when the server is not mjgym. */
  readonly origin?: Origin;
}

const featureSchema = z
  .object({
    name: z.string().min(1),
    shape: z.array(z.int().positive()).max(4),
    dtype: z.enum(['bool', 'uint8', 'int32', 'int64', 'float32', 'float64']),
    kind: z.enum(['rgb', 'tensor']).default('tensor'),
    names: z.array(z.string().min(1)).default([]),
    semantics: z.string().min(1),
  })
  .refine(
    ({ kind, shape, dtype }) => kind !== 'rgb' || (shape.length === 3 && shape[2] === 3 && dtype === 'uint8'),
    'a camera must be uint8 [H, W, 3]',
  )
  .refine(
    ({ names, shape }) => names.length === 0 || shape.join() === String(new Set(names).size),
    'names must be unique, one for each component',
  );

const wireDescriptorSchema = z.object({
  sim_type: z.string(),
  semantics: z.string(),
  features: z
    .array(featureSchema)
    .refine(
      (features) => new Set(features.map(({ name }) => name)).size === features.length,
      'a name is repeated',
    ),
  action_feature: featureSchema.refine(
    ({ names, dtype }) => names.length > 0 && dtype === 'float32',
    'must be float32, with names',
  ),
  control_mode: z.enum(CONTROL_MODES),
  fps: z.number().positive(),
  tasks: z
    .record(z.string(), z.array(z.int()))
    .refine((tasks) => Object.keys(tasks).length > 0, 'lists no task'),
  max_episode_steps: z.int().positive(),
  robot_type: z.string().default(''),
  config: settingsSchema.default({}),
  mjgym: originSchema.optional(),
});

export function encodeDescriptor(descriptor: ServedDescriptor): object {
  return {
    sim_type: descriptor.simType,
    semantics: descriptor.semantics,
    features: descriptor.features,
    action_feature: descriptor.actionFeature,
    control_mode: descriptor.controlMode,
    fps: descriptor.fps,
    tasks: descriptor.tasks,
    max_episode_steps: descriptor.maxEpisodeSteps,
    robot_type: descriptor.robotType,
    config: descriptor.config,
    ...(descriptor.origin && { mjgym: descriptor.origin }),
  };
}

export function decodeDescriptor(value: unknown): ServedDescriptor {
  const { data, error } = wireDescriptorSchema.safeParse(toPlainValue(value));
  if (error) {
    const issues = error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
    throw createMalformedError(`The descriptor is not valid (${issues.join('; ')}).`);
  }
  return {
    simType: data.sim_type,
    semantics: data.semantics,
    features: data.features,
    actionFeature: data.action_feature,
    controlMode: data.control_mode,
    fps: data.fps,
    tasks: data.tasks,
    maxEpisodeSteps: data.max_episode_steps,
    robotType: data.robot_type,
    config: data.config,
    ...(data.mjgym && { origin: data.mjgym }),
  };
}
