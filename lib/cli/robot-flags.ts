// The --robot.* and --dataset.* flags of rollout, record and replay.
import { join } from 'node:path';
import { z } from '#zod';
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import { getHfHome } from '../common/hub/settings.js';
import { encoderSchema } from '../media/codec.js';
import { serverOptions } from '../serve/options.js';
import type { FlagReader } from './command.js';
import { createEnvFlags } from './env-flags.js';
import { expandHome } from './home-directory.js';

const ignoredFlag = z.unknown().optional().describe('Accepted as in LeRobot; changes nothing');

export const createRobotEnvFlags = (readFlag: FlagReader) =>
  createEnvFlags((name) => readFlag(`robot.${name}`), { server: serverOptions.optional() });

export const robotFlags = {
  type: z.enum(['sim']).default('sim').describe('Accepted as in LeRobot'),
  id: ignoredFlag,
  taskId: z.int().min(0).optional().describe('Within the suite. Default: its first task'),
};

export const soundAndDisplayFlags = { playSounds: ignoredFlag, displayData: ignoredFlag };

export const locationFlags = {
  root: z.string().min(1).optional().describe("The dataset's directory"),
  repoId: z.string().optional().describe('user/name: without a root, that directory under $HF_LEROBOT_HOME'),
};

export const datasetFlags = z.object({
  ...locationFlags,
  noStamp: z.boolean().default(false).describe('Adds no date and time to a new repo_id'),
  numEpisodes: z.int().min(1).default(50).describe('Episodes to add, for each task'),
  successesOnly: z.boolean().default(false).describe('Discards failed episodes and runs additional ones'),
  maxAttempts: z.int().min(1).optional().describe('For each task. Default: 10 times num_episodes'),
  singleTask: z
    .string()
    .optional()
    .describe("The instruction to give the policy and to store. Default: the task's own"),
  episodeTimeS: z.number().positive().default(60).describe('Caps each episode, in simulated seconds'),
  fps: z.number().optional().describe("Must be the env's, which is the default"),
  video: z.boolean().default(true).describe('False stores cameras as PNG images, without ffmpeg'),
  rgbEncoder: encoderSchema.optional(),
  rewards: z.boolean().default(false).describe('Adds next.reward, next.success and next.done'),
  pushToHub: z.boolean().default(false).describe('Rejected if true: mjgym uploads nothing'),
  resetTimeS: ignoredFlag,
  streamingEncoding: ignoredFlag,
  encoderThreads: ignoredFlag,
  numImageWriterProcesses: ignoredFlag,
  numImageWriterThreadsPerCamera: ignoredFlag,
  videoEncodingBatchSize: ignoredFlag,
});

/** Returns `root`, or LeRobot's default directory for `repoId`. */
export function resolveDatasetRoot(
  { root, repoId }: { root?: string; repoId?: string },
  suffix = '',
): string {
  if (root !== undefined) return root;
  if (!repoId)
    throw new MjgymError(
      'INVALID_ARGUMENT',
      'Name the dataset: --dataset.root=DIRECTORY or --dataset.repo_id=USER/NAME.',
    );
  if (!/^(\w[\w.-]*\/)?\w[\w.-]*$/.test(repoId))
    throw createInvalidArgumentError('--dataset.repo_id', 'like user/name', repoId);
  const { HF_LEROBOT_HOME } = process.env;
  return join(expandHome(HF_LEROBOT_HOME || join(getHfHome(), 'lerobot')), repoId + suffix);
}
