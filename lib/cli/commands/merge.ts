import { z } from '#zod';
import { mergeShards } from '../../eval/index.js';
import { mergeOptions } from '../../eval/results/merge.js';
import { defineCommand } from '../command.js';
import { printSummary } from '../eval-summary.js';

export default defineCommand({
  flags: z.object({
    outputDir: z.string().min(1).describe('A new directory for the joined results'),
    policy: z.object({ id: mergeOptions.shape.policyId }).prefault({}),
  }),
  operands: { usage: '<shard directory>...', min: 1, max: Infinity },
  examples: ['mjgym merge out/shard-* --output_dir=out/all'],
  run: async ({ outputDir, policy }, directories) =>
    printSummary(await mergeShards(directories, outputDir, { policyId: policy.id }), outputDir),
});
