import { z } from '#zod';

export const exportOptions = z.strictObject({
  revision: z.string().trim().min(1).optional().describe("A hub id's branch, tag or commit. Default: main"),
  python: z
    .string()
    .min(1)
    .optional()
    .describe('An interpreter that has LeRobot. Default: MJGYM_PYTHON, else python3'),
});

/** Options of `exportCheckpoint`. */
export type ExportOptions = z.input<typeof exportOptions>;

export const checkpointOptions = exportOptions.extend({
  runtime: z
    .enum(['onnx', 'lerobot'])
    .optional()
    .describe('Default: onnx if the checkpoint has been exported, else lerobot, in Python'),
  device: z
    .union([z.string(), z.array(z.string()).min(1)])
    .optional()
    .describe("cpu (the default), cuda or cuda:N; with lerobot, any of PyTorch's. A list uses them all"),
  threads: z.int().min(1).optional().describe("ONNX Runtime's CPU threads. Default: all cores"),
  renameMap: z
    .record(z.string(), z.string())
    .optional()
    .describe("From the env's observation keys to the policy's. Default: a checkpoint's saved map"),
  /** New values for fields of config.json, such as `{ n_action_steps: 10 }`. */
  overrides: z.record(z.string(), z.unknown()).optional(),
});

/** Options of `loadCheckpoint`. */
export type CheckpointOptions = z.input<typeof checkpointOptions>;
