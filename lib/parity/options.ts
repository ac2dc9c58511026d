import { z } from '#zod';
import { serveOptions, serverOptions } from '../serve/options.js';

const { sim, ...serverSettings } = serveOptions.shape;

/** A server's configuration, and what to compare. */
export const parityOptions = z.strictObject({
  endpoint: serverOptions.shape.endpoint.optional().describe('Compare with the env server at this endpoint'),
  trace: z.string().optional().describe('Compare with this recorded trace'),
  against: z
    .enum(['served', 'egl', 'wasm'])
    .optional()
    .describe("Compare with a spawned server (the default), OpenGL's images or WASM's physics"),
  record: z.string().optional().describe('Write a trace to this file instead of comparing'),
  model: z.string().optional().describe("With --against=wasm: an MJCF file, instead of a benchmark's model"),
  suite: z.string().optional().describe('Default: the first'),
  taskId: z.int().min(0).optional().describe("Default: the suite's first"),
  episodes: z
    .int()
    .min(1)
    .default(2)
    .describe('Seeds count from 123; every second episode is played by the expert, if any'),
  steps: z
    .int()
    .min(1)
    .optional()
    .describe('Maximum steps per episode. Default: to its end, or 100 for WASM'),
  tolerance: z
    .number()
    .min(0)
    .optional()
    .describe('For states and rewards. Default: 0 between two mjgyms, else 1e-6'),
  minPsnr: z
    .number()
    .positive()
    .optional()
    .describe('For images, in dB. Default: identical from one renderer, else 30'),
  outputDir: z.string().min(1).default('outputs/parity').describe('Directory for the difference image'),
  sim: sim.optional(),
  ...serverSettings,
});

export type ParityOptions = z.input<typeof parityOptions>;
export type ParityConfig = z.output<typeof parityOptions>;
