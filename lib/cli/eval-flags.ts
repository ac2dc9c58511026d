// The flags of `mjgym eval`. `mjgym worker` accepts them too, so both can share a command line or config
// file.

import { z } from '#zod';
import { evaluateOptions } from '../eval/options.js';
import { serverOptions } from '../serve/options.js';
import type { FlagReader } from './command.js';
import { configFileFlag, createEnvFlags } from './env-flags.js';
import { policyFlags } from './policy-flags.js';

const { shape } = evaluateOptions;

export const queueFlag = z
  .string()
  .describe('A Redis or Valkey URL: mjgym worker processes play the episodes');

export const createEvalFlags = async (readFlag: FlagReader) =>
  z.object({
    env: await createEnvFlags(readFlag, {
      server: serverOptions.optional(),
      maxParallelTasks: shape.maxParallelTasks,
    }),
    ...policyFlags,
    eval: z
      .object({
        nEpisodes: shape.nEpisodes,
        episodes: shape.episodes,
        taskIds: shape.taskIds,
        batchSize: shape.batchSize,
        threads: shape.threads,
        maxEpisodeSteps: shape.maxEpisodeSteps,
        nVideos: shape.nVideos,
        nFilmstrips: shape.nFilmstrips,
        recording: shape.recording,
        recordingRepoId: z.string().nullable().optional().describe('Rejected: mjgym uploads nothing'),
        recordingPrivate: z.boolean().optional().describe('Accepted as in LeRobot; changes nothing'),
        useAsyncEnvs: z
          .boolean()
          .optional()
          .describe('Accepted as in LeRobot; threads replace its processes'),
      })
      .prefault({}),
    seed: shape.seed,
    outputDir: z.string().min(1).optional().describe('Default: outputs/eval/<date>/<time>_<job_name>'),
    jobName: z.string().optional().describe('Default: <env type>_<policy type>'),
    resume: shape.resume,
    shard: shape.shard,
    queue: queueFlag.optional(),
    queueName: z
      .string()
      .default('eval')
      .describe('Queue name, to separate evaluations that share a Redis server'),
    configPath: configFileFlag,
  });
