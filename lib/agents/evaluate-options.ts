// The options of `evaluateAgent`, from which the flags of `mjgym eval-agent` derive.
import { z } from '#zod';
import { createCallbackSchema } from '../common/options.js';
import type { Environment } from './environment.js';
import { endpointOptions, prepareOptions } from './options.js';

const MAX_ROLLOUTS = 1000;
const MAX_CONCURRENT = 4096;

export interface AgentProgress {
  done: number;
  total: number;
  errors: number;
  /** The sum of the rewards so far. */
  reward: number;
}

const concurrency = z.int().min(1).max(MAX_CONCURRENT);

export const evaluateAgentOptions = z
  .strictObject({
    ...endpointOptions.shape,
    ...prepareOptions.shape,
    env: z.custom<Environment>(
      (value) => typeof (value as Environment | undefined)?.start === 'function',
      'must be the result of loadEnvironment()',
    ),
    numExamples: z.int().default(5).describe('Number of questions, from the first; all if 0 or less'),
    rolloutsPerExample: z.int().min(1).max(MAX_ROLLOUTS).default(3).describe('Rollouts per question'),
    maxConcurrent: concurrency
      .default(32)
      .describe('Maximum concurrent rollouts, in generation and in scoring'),
    maxConcurrentGeneration: concurrency.optional().describe('Overrides the maximum for generation'),
    maxConcurrentScoring: concurrency.optional().describe('Overrides the maximum for scoring'),
    /** If false, scoring starts after every rollout is generated. */
    interleaveScoring: z.boolean().default(true),
    outputDir: z.string().optional().describe('Save the run in this directory'),
    resume: z
      .boolean()
      .default(false)
      .describe('Finish the run in the output directory, and retry its failed rollouts'),
    onProgress: createCallbackSchema<(progress: AgentProgress) => void>().optional(),
  })
  .refine(({ resume, outputDir }) => !resume || outputDir, '`outputDir` is required when `resume` is true');

/** Options of `evaluateAgent`. */
export type EvaluateAgentOptions = z.input<typeof evaluateAgentOptions>;
export type AgentSettings = z.output<typeof evaluateAgentOptions>;
