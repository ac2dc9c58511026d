// The client of an openpi server, which is stateless and takes one observation per request.
import pLimit from 'p-limit';
import { createUnknownNameError } from '../../common/errors.js';
import type { Descriptor } from '../../env/index.js';
import { OPENPI_REQUESTS, type OpenpiRequest, type RequestKeys } from '../../integrations/openpi-requests.js';
import type { Image } from '../../math/image.js';
import { createActor } from '../infer-actor.js';
import type { Policy, PolicyRequest } from '../policy.js';
import { decodeChunk, encodeArray, truncateChunk } from './arrays.js';
import { getRenamedFeatures, type RenameMap } from './rename.js';
import { resizeWithPad, toChannelsFirst } from './resize.js';
import type { PolicySocket } from './socket.js';

const INSTRUCTION_KEY = 'task';
/**
 * One request in inference and one queued, so that the server never idles. Its inference blocks its event
 * loop, so a longer queue delays our pong until its keepalive (20 s) closes the connection.
 */
const MAX_REQUESTS_IN_FLIGHT = 2;
/** The server does not batch, so small calls let their episodes continue sooner. */
const MAX_BATCH_SIZE = 8;

type Encoder = (request: PolicyRequest) => unknown;

/** Throws if `settings` or `renameMap` names a key that the env lacks. */
function createRequestEncoder(
  descriptor: Descriptor,
  settings: OpenpiRequest,
  renameMap?: RenameMap,
): Encoder {
  const features = getRenamedFeatures(descriptor, renameMap);
  const createEncoder = (source: string | RequestKeys): Encoder => {
    if (typeof source !== 'string') {
      const encoders = Object.entries(source).map(([key, child]) => [key, createEncoder(child)] as const);
      return (request) => Object.fromEntries(encoders.map(([key, encode]) => [key, encode(request)]));
    }
    if (source === INSTRUCTION_KEY) return ({ task }) => task;
    const feature = features.get(source);
    if (!feature)
      throw createUnknownNameError('observation for --policy.request', source, [
        ...features.keys(),
        INSTRUCTION_KEY,
      ]);
    return ({ obs }) => {
      const value = obs[feature.name];
      // openpi's clients send states as float64.
      if (feature.kind !== 'rgb') return encodeArray({ ...value, data: Float64Array.from(value.data) });
      const image = settings.imageSize ? resizeWithPad(value as Image, settings.imageSize) : (value as Image);
      return encodeArray(settings.channelsFirst ? toChannelsFirst(image) : image);
    };
  };
  const defaultLayout = {
    ...Object.fromEntries([...features.keys()].map((key) => [key, key])),
    prompt: INSTRUCTION_KEY,
  };
  return createEncoder(settings.request ?? defaultLayout);
}

/** Each key of `overrides` replaces that setting of openpi's own client for the env. */
export function createOpenpiPolicy(
  socket: PolicySocket,
  overrides: OpenpiRequest,
  renameMap?: RenameMap,
): Policy {
  const limit = pLimit(MAX_REQUESTS_IN_FLIGHT);
  const getSettings = ({ semantics }: Descriptor) => ({ ...OPENPI_REQUESTS.get(semantics), ...overrides });
  const encoders = new WeakMap<Descriptor, Encoder>();

  function getEncoder(descriptor: Descriptor): Encoder {
    const encoder =
      encoders.get(descriptor) ?? createRequestEncoder(descriptor, getSettings(descriptor), renameMap);
    encoders.set(descriptor, encoder);
    return encoder;
  }

  async function inferRow(request: PolicyRequest) {
    const { descriptor } = request;
    const reply = await socket.request(getEncoder(descriptor)(request));
    const chunk = decodeChunk(reply, [], descriptor.actionFeature.shape[0]);
    return truncateChunk(chunk, getSettings(descriptor).nActionSteps);
  }

  const policy: Policy = {
    actsInBackground: true,
    maxBatchSize: MAX_BATCH_SIZE,
    maxConcurrentCalls: 2,
    admit: ({ descriptor }) => void getEncoder(descriptor),
    infer: (requests) => Promise.all(requests.map((request) => limit(inferRow, request))),
    start: (rollout) => createActor(policy, rollout),
    close: () => socket.close(),
  };
  return policy;
}
