// The settings of a server and of a client. Files and flags spell these keys in snake_case.

import { z } from '#zod';
import { formatOptionPath, parseOptions } from '../common/options.js';
import { KEY_SEGMENT_PATTERN } from '../wire/keys.js';

const DEFAULT_ENDPOINT = 'tcp/127.0.0.1:7448';
export const CONTROL_MODES = ['position', 'delta', 'eef_pose'] as const;

const MAX_TIMEOUT_S = 2_000_000; // Node's maximum timer delay is 2^31 ms
const timeoutSchema = z.number().positive().max(MAX_TIMEOUT_S);
const segmentSchema = z
  .string()
  .regex(KEY_SEGMENT_PATTERN, 'expected letters, digits, _, . or -, beginning with a letter or digit');
const endpointSchema = z
  .string()
  .trim()
  .regex(/^[a-z-]+\/[^/]|^unixsock-stream\/./, `expected an endpoint like ${DEFAULT_ENDPOINT}`);
const payloadBytesSchema = z
  .int()
  .positive()
  .default(32 * 2 ** 20)
  .describe('Largest message in either direction');

const zenohOptions = z
  .strictObject({
    mode: z.enum(['peer', 'client']).default('peer').describe('client goes through a router'),
    listenEndpoints: z
      .array(endpointSchema)
      .optional()
      .describe(`Default: [${DEFAULT_ENDPOINT}], or none for a client`),
    connectEndpoints: z.array(endpointSchema).default([]).describe('Routers or peers to connect to'),
    configFile: z.string().nullish().describe('A Zenoh JSON5 file with TLS and access control'),
    maxPayloadBytes: payloadBytesSchema,
    openTimeoutS: timeoutSchema.default(10).describe('Time allowed for connecting'),
  })
  .transform((zenoh) => ({
    ...zenoh,
    listenEndpoints: zenoh.listenEndpoints ?? (zenoh.mode === 'peer' ? [DEFAULT_ENDPOINT] : []),
  }))
  .refine(
    (zenoh) => zenoh.listenEndpoints.length + zenoh.connectEndpoints.length > 0,
    'needs listen_endpoints or connect_endpoints',
  )
  .refine(
    (zenoh) => zenoh.mode === 'peer' || zenoh.listenEndpoints.length === 0,
    'cannot listen in client mode',
  );

const namesSchema = z.array(z.string().trim().min(1)).nullish();
const simOptions = z.strictObject({
  type: z.string().min(1).describe('The benchmark'),
  task: z
    .string()
    .nullish()
    .describe("A suite or task, or a comma-separated list. Default: the benchmark's own"),
  module: z.string().nullish().describe('A module whose default export is your own benchmark'),
  kwargs: z
    .record(z.string(), z.unknown())
    .default({})
    .describe("The benchmark's options, and engine, renderer and max_episode_steps"),
  fps: z
    .number()
    .positive()
    .nullish()
    .describe('Overrides the value in the descriptor, as do the next five flags'),
  controlMode: z.enum(CONTROL_MODES).nullish(),
  semantics: z.string().nullish(),
  stateNames: namesSchema,
  actionNames: namesSchema,
  robotType: z.string().nullish(),
  features: z.record(z.string(), z.array(z.int())).nullish().describe('Shapes that the benchmark must have'),
});

export type SimOptions = z.output<typeof simOptions>;

/** `lerobot-env-server`'s configuration. */
export const serveOptions = z.strictObject({
  sim: simOptions,
  deployment: segmentSchema.nullish().describe('The name that clients ask for. Default: their --env.type'),
  zenoh: zenohOptions.prefault({}),
  maxEnvs: z.int().positive().default(32).describe('Maximum envs per session'),
  maxSessions: z.int().positive().default(1).describe('Maximum concurrent sessions'),
  requestTimeoutS: timeoutSchema.default(120).describe('A request is dropped if its answer takes longer'),
  initialPresenceTimeoutS: timeoutSchema
    .default(10)
    .describe('Timeout for a new session to see its client liveliness token'),
  threads: z.int().positive().nullish().describe('For physics and cameras. Default: all cores'),
});

export type ServeOptions = z.input<typeof serveOptions>;
export type ServeConfig = z.output<typeof serveOptions>;

/** A client's connection settings: `makeVec({ server })` and `--env.server.*`. */
export const serverOptions = z.strictObject({
  endpoint: endpointSchema.describe(
    `Runs the envs on the env server at this endpoint, such as ${DEFAULT_ENDPOINT}`,
  ),
  deployment: segmentSchema
    .nullish()
    .describe("The server's name. Default: the env type's, else the only one"),
  encoding: z.enum(['raw', 'jpeg']).default('raw').describe('Frame encoding; jpeg is lossy'),
  jpegQuality: z.int().min(1).max(100).default(90),
  maxPayloadBytes: payloadBytesSchema,
  zenohConfigPath: z.string().nullish().describe('A Zenoh JSON5 file with TLS and access control'),
  handshakeTimeoutS: timeoutSchema.default(10).describe('Time allowed to connect, describe and close'),
  timeoutS: timeoutSchema.default(120).describe('Time allowed to open, reset and step'),
});

export type ServerOptions = z.input<typeof serverOptions>;
export type ServerSettings = z.output<typeof serverOptions>;

/** Validates the `server` option, which is an endpoint or the client's settings. */
export function parseServerOptions(server: unknown): ServerSettings {
  const options = typeof server === 'string' ? { endpoint: server } : server;
  return parseOptions('server', serverOptions, options, (path) => formatOptionPath(['server', ...path]));
}
