// The flags that select a policy, shared by every command that runs one.

import { z } from '#zod';
import { MjgymError } from '../common/errors.js';
import { BASELINES, type BaselineName } from '../policy/baselines.js';
import { checkpointOptions } from '../policy/checkpoint/options.js';
import { loadCheckpoint, type Policy } from '../policy/index.js';
import { loadPolicyModule } from '../policy/module.js';
import { connectPolicy } from '../policy/remote/index.js';
import { endpointFlags } from '../policy/remote/options.js';
import { wrapPolicy } from '../policy/wrap.js';
import { toFlagName } from './flag-tree.js';

const { shape } = checkpointOptions;
const BASELINE_NAMES = Object.keys(BASELINES) as BaselineName[];
const countSchema = z.int().min(1).optional();

/** The checkpoint's location, and the Python interpreter that loads it. */
export const checkpointFlags = {
  path: z.string().trim().min(1).describe('A LeRobot checkpoint: a directory or a hub id'),
  pretrainedRevision: shape.revision,
  python: shape.python,
};

/** The most commonly overridden fields of config.json. --policy.options accepts any field. */
const configFlags = {
  nActionSteps: countSchema.describe('Steps to execute from each predicted chunk'),
  temporalEnsembleCoeff: z
    .number()
    .nullish()
    .describe('ACT: average overlapping chunks; needs n_action_steps=1'),
  numInferenceSteps: countSchema.describe('Denoising steps'),
  noiseSchedulerType: z.enum(['DDPM', 'DDIM']).optional().describe("Diffusion Policy's sampler"),
  emptyCameras: z.int().min(0).optional().describe('Cameras that the policy fills with blanks'),
  useAmp: z.boolean().optional().describe('Mixed precision, in Python'),
};

const runtimeFlags = { runtime: shape.runtime, device: shape.device, threads: shape.threads };

/** Spread these into a command's schema, and pass the parsed values to `loadPolicy`. */
export const policyFlags = {
  policy: z
    .object({
      type: z
        .enum(BASELINE_NAMES)
        .optional()
        .describe('A built-in policy; for a trained one, give --policy.path'),
      module: z.string().optional().describe('A file whose default export is your own policy'),
      options: z
        .record(z.string(), z.unknown())
        .optional()
        .describe("Passed to that export, if it is a function; or fields of a checkpoint's config.json"),
      ...checkpointFlags,
      path: checkpointFlags.path.optional(),
      ...runtimeFlags,
      ...configFlags,
      ...endpointFlags,
    })
    .prefault({}),
  renameMap: shape.renameMap,
};

type Flags = z.output<z.ZodObject<typeof policyFlags>>;

/** Maps each flag that selects a policy to the flags that apply to it. */
const DEPENDENT_FLAGS = {
  type: [],
  module: ['options'],
  path: ['options', 'renameMap', ...Object.keys({ ...checkpointFlags, ...runtimeFlags, ...configFlags })],
  endpoint: ['renameMap', 'nActionSteps', ...Object.keys(endpointFlags)],
} satisfies Record<string, string[]>;

function validatePolicyFlags({ policy, renameMap }: Flags): void {
  const providedKeys = Object.keys({ ...policy, ...(renameMap && { renameMap }) });
  const selectors = Object.entries<string[]>(DEPENDENT_FLAGS).filter(([key]) => providedKeys.includes(key));
  if (selectors.length !== 1)
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `Choose one policy: --policy.type=${BASELINE_NAMES.join('|')}, --policy.path=CHECKPOINT, --policy.module=FILE or --policy.endpoint=URL.`,
    );
  const [[selector, dependentKeys]] = selectors;
  const inapplicableKey = providedKeys.find((key) => key !== selector && !dependentKeys.includes(key));
  if (!inapplicableKey) return;
  const name = `${inapplicableKey === 'renameMap' ? '' : 'policy.'}${toFlagName(inapplicableKey)}`;
  throw new MjgymError('INVALID_ARGUMENT', `--${name} does not apply to --policy.${selector}.`);
}

async function openPolicy(flags: Flags): Promise<Policy> {
  validatePolicyFlags(flags);
  const { policy, renameMap } = flags;
  if (policy.type) return BASELINES[policy.type];
  if (policy.endpoint !== undefined)
    return connectPolicy({ ...policy, endpoint: policy.endpoint, renameMap });
  if (policy.path === undefined) return loadPolicyModule(policy.module as string, policy.options);

  const { path, pretrainedRevision: revision, runtime, device, threads, python, options, ...fields } = policy;
  const snakeCaseFields = Object.entries(fields).map(([key, value]) => [toFlagName(key), value]);
  const overrides = { ...options, ...Object.fromEntries(snakeCaseFields) };
  return loadCheckpoint(path, { revision, runtime, device, threads, python, renameMap, overrides });
}

export async function loadPolicy({ policy: { id, ...policyFlags }, renameMap }: Flags): Promise<Policy> {
  const policy = await openPolicy({ policy: policyFlags, renameMap });
  return id === undefined ? policy : wrapPolicy(policy, { identity: { ...policy.identity, id } });
}
