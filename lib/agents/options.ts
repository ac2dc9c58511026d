// The options of `Environment.start`: an endpoint, and the callbacks of preparation.
import { z } from '#zod';
import { createCallbackSchema, createSignalSchema } from '../common/options.js';

const MAX_TIMEOUT_S = 2_000_000; // Node's timers are limited to 2^31 ms

export const endpointOptions = z.strictObject({
  model: z.string().trim().min(1),
  baseUrl: z
    .string()
    .optional()
    .describe("An OpenAI-compatible endpoint. Default: OPENAI_BASE_URL, else OpenAI's"),
  apiKeyVar: z
    .string()
    .optional()
    .describe(
      'The environment variable with its key. Default: OPENAI_API_KEY for the default endpoint, else no key',
    ),
  headers: z.record(z.string(), z.string()).optional(),
  /** Added to each request, such as `temperature`. Null removes a field. */
  samplingArgs: z.record(z.string(), z.unknown()).default({}),
  timeoutS: z
    .number()
    .positive()
    .max(MAX_TIMEOUT_S)
    .default(300)
    .describe('Seconds allowed for each reply of the agent or the judge'),
});

/** A model at an OpenAI-compatible endpoint. */
export type Endpoint = z.input<typeof endpointOptions>;

export const prepareOptions = z.strictObject({
  signal: createSignalSchema().optional(),
  /** Called for slow work, such as the download, and when a hosted sandbox could not be deleted. */
  onNotice: createCallbackSchema<(message: string) => void>().optional(),
});

export type PrepareOptions = z.input<typeof prepareOptions>;
