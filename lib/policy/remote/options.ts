import { z } from '#zod';
import { createSignalSchema } from '../../common/options.js';
import type { RequestKeys } from '../../integrations/openpi-requests.js';
import { KEY_SEGMENT_PATTERN } from '../../wire/keys.js';

/** A JAX model compiles at its first request, which takes minutes on some machines. */
export const DEFAULT_TIMEOUT_S = 300;
const MAX_TIMEOUT_S = 2_000_000; // Node's maximum timer delay is 2^31 ms

const isRequestLayout = (value: unknown): value is RequestKeys =>
  z.record(z.string(), z.union([z.string(), z.custom(isRequestLayout)])).safeParse(value).success;

const endpointSchema = z.union([z.string(), z.array(z.string()).min(1)]);

/** The `--policy.*` flags of an endpoint. */
export const endpointFlags = {
  endpoint: endpointSchema
    .optional()
    .describe(
      "A policy server: ws://HOST:PORT for openpi's protocol, tcp/HOST:PORT for lerobot-policy-server. A list uses them all",
    ),
  id: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe("A label for the policy's weights. An openpi server needs one to resume, merge or use a queue"),
  timeoutS: z
    .number()
    .positive()
    .max(MAX_TIMEOUT_S)
    .optional()
    .describe(`Time allowed for each of a server's answers. Default: ${DEFAULT_TIMEOUT_S}`),
  request: z
    .record(z.string(), z.unknown())
    .refine(isRequestLayout, 'expected a map from keys to observations')
    .optional()
    .describe("openpi: each key of a request, with its observation or `task`. Default: as openpi's client"),
  imageSize: z.int().min(1).max(4096).nullish().describe('openpi: shrink and pad images to this square'),
  channelsFirst: z.boolean().optional().describe('openpi: send images as [3, H, W]'),
  deployment: z
    .string()
    .regex(KEY_SEGMENT_PATTERN)
    .optional()
    .describe('lerobot-policy-server: which one, if there are several'),
  zenohConfigPath: z.string().optional().describe('lerobot-policy-server: a Zenoh JSON5 file with TLS'),
};

export const endpointOptions = z.strictObject({
  ...endpointFlags,
  endpoint: endpointSchema,
  /** Cancels connecting. Afterwards, `close()` cancels every pending request. */
  signal: createSignalSchema().optional(),
  nActionSteps: z.int().positive().optional(),
  renameMap: z.record(z.string(), z.string()).optional(),
});

/** `connectPolicy`'s options: the `--policy.*` flags of an endpoint in camelCase, and `renameMap`. */
export type EndpointOptions = z.input<typeof endpointOptions>;
