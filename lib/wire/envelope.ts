// A message of LeRobot's protocol: one MessagePack map with a type, routing ids and a body.

import { randomUUID } from 'node:crypto';
import { PROTOCOL_ERROR_CODES, type ProtocolErrorCode } from '../common/error-codes.js';
import { createMalformedError, ProtocolError } from './errors.js';
import { KEY_SEGMENT_PATTERN } from './keys.js';
import { isMap, pack, unpack } from './msgpack.js';
import { formatWireValue, readRecords } from './records.js';

const VERSION = 1n;
const MAX_ERROR_LENGTH = 2048;
const FIELDS = ['version', 'message_type', 'instance_id', 'session_id', 'generation', 'request_id', 'body'];

const HANDSHAKE_TYPES = ['describe', 'descriptor', 'open', 'accepted', 'error'] as const;
/** These types require instance_id, session_id and request_id. */
const SESSION_TYPES = [
  'control',
  'ack',
  'observation',
  'action',
  'language_request',
  'language_result',
] as const;

export type MessageType = (typeof HANDSHAKE_TYPES | typeof SESSION_TYPES)[number];
export type Body = Record<string, unknown>;

/** The fields that a reply echoes from its request. */
export interface RequestContext {
  readonly instanceId: string;
  readonly sessionId: string;
  readonly requestId: string;
  readonly generation: bigint;
}

export interface Envelope extends RequestContext {
  readonly type: MessageType;
  readonly body: Body;
}

export const NO_CONTEXT: RequestContext = { instanceId: '', sessionId: '', requestId: '', generation: 0n };

export function createId(): string {
  return randomUUID().replaceAll('-', '');
}

export function encodeMessage(message: Envelope, maxBytes: number): Uint8Array[] {
  const parts = pack({
    version: VERSION,
    message_type: message.type,
    instance_id: message.instanceId,
    session_id: message.sessionId,
    generation: message.generation,
    request_id: message.requestId,
    body: message.body,
  });
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  if (length <= maxBytes) return parts;
  throw createMalformedError(`The message has ${length} bytes, but max_payload_bytes is ${maxBytes}.`);
}

function readId(map: Body, field: string, isRequired: boolean): string {
  const id = map[field];
  if (typeof id === 'string' && (id === '' ? !isRequired : KEY_SEGMENT_PATTERN.test(id))) return id;
  throw createMalformedError(`${field} must be one key segment; got ${formatWireValue(id)}.`);
}

/** Throws only `ProtocolError`. Tensors in the body are views of `payload`. */
export function decodeMessage(payload: Uint8Array, maxBytes: number): Envelope {
  if (payload.length > maxBytes) throw createMalformedError(`The message has more than ${maxBytes} bytes.`);
  const map = unpack(payload);
  if (!isMap(map)) throw createMalformedError('A message must be a map.');
  const missingFields = FIELDS.filter((field) => !(field in map));
  if (missingFields.length > 0) throw createMalformedError(`The message lacks ${missingFields.join(', ')}.`);
  if (map.version !== VERSION) {
    throw new ProtocolError(
      'protocol',
      `The envelope version must be the integer 1; got ${formatWireValue(map.version)}.`,
    );
  }

  const type = map.message_type as MessageType;
  const isSessionMessage = SESSION_TYPES.some((candidate) => candidate === type);
  if (!isSessionMessage && !HANDSHAKE_TYPES.some((candidate) => candidate === type))
    throw createMalformedError(`Unknown message type ${formatWireValue(type)}.`);
  const { generation } = map;
  if (typeof generation !== 'bigint' || generation < 0n || generation >= 2n ** 63n) {
    throw createMalformedError(
      `generation must be an integer from 0 to 2^63 - 1; got ${formatWireValue(generation)}.`,
    );
  }
  const instanceId = readId(map, 'instance_id', isSessionMessage);
  const sessionId = readId(map, 'session_id', isSessionMessage);
  const requestId = readId(map, 'request_id', isSessionMessage);
  const body = readRecords(map.body, 2 * maxBytes);
  if (!isMap(body)) throw createMalformedError("A message's body must be a map.");
  return { type, instanceId, sessionId, requestId, generation, body };
}

export function createErrorReply(
  request: RequestContext,
  code: ProtocolErrorCode,
  message: string,
): Envelope {
  return { ...request, type: 'error', body: { code, message: message.slice(0, MAX_ERROR_LENGTH) } };
}

/**
 * Returns the body of `reply` if it matches `request` and has the `expected` type. Throws the peer's error.
 */
export function readReply(reply: Envelope, request: RequestContext, expected: MessageType): Body {
  if (
    (Object.keys(NO_CONTEXT) as (keyof RequestContext)[]).some((field) => reply[field] !== request[field])
  ) {
    throw new ProtocolError('stale', 'The reply belongs to another request.');
  }
  if (reply.type === expected) return reply.body;
  if (reply.type !== 'error')
    throw createMalformedError(`Expected a reply of type ${expected}; got ${reply.type}.`);
  const { code, message = 'The server reported an error.' } = reply.body;
  const errorCode = PROTOCOL_ERROR_CODES.find((candidate) => candidate === code);
  if (!errorCode || typeof message !== 'string')
    throw createMalformedError(`Unknown error ${formatWireValue(reply.body)}.`);
  throw new ProtocolError(errorCode, message);
}
