import { z } from '#zod';
import { createCallbackSchema } from '../../common/options.js';
import type { BenchmarkConfig } from '../../env/index.js';
import { recordOptions } from '../record-options.js';

/** The progress of `importDemonstrations`. When it has finished, the last three add up to `total`. */
export interface ImportProgress {
  /** Demonstrations in all files. */
  total: number;
  /** Committed to disk by this run. */
  saved: number;
  /** Already in the dataset. */
  existing: number;
  /** Excluded: failures with `successesOnly`, and demonstrations that diverged or have only no-ops. */
  dropped: number;
}

/** The final progress of `importDemonstrations`, and the dataset's totals. */
export interface ImportSummary extends ImportProgress {
  root: string;
  totalEpisodes: number;
  totalFrames: number;
}

const { root, successesOnly, instruction, video, encoder, rewards, batchSize, threads, signal, onNotice } =
  recordOptions.shape;

export const importOptions = z.strictObject({
  /** Demonstration files, or directories of them. */
  paths: z.array(z.string().min(1)).min(1).readonly(),
  /** The env's options, such as its cameras and their size. Each file is its `task`, and implies its `type`. */
  env: z
    .custom<Partial<BenchmarkConfig>>(
      (value) => typeof value === 'object' && value !== null,
      'must be an object',
    )
    .default({}),
  mode: z
    .enum(['states', 'actions'])
    .default('states')
    .describe('states renders each stored state; actions simulates the stored actions from the first state'),
  dropNoops: z
    .boolean()
    .default(false)
    .describe('Leaves out actions that move neither the arm nor the gripper'),
  resume: z
    .boolean()
    .default(false)
    .describe('Appends the demonstrations that the dataset does not have yet'),
  root,
  successesOnly,
  instruction,
  video,
  encoder,
  rewards,
  batchSize,
  threads,
  signal,
  onNotice,
  onProgress: createCallbackSchema<(progress: ImportProgress) => void>().optional(),
});

/** Options of `importDemonstrations`. */
export type ImportOptions = z.input<typeof importOptions>;
export type ImportSettings = z.output<typeof importOptions>;
