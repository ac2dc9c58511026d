// Validates request bodies, with LeRobot's error codes and in its order.

import type { ProtocolErrorCode } from '../../common/error-codes.js';
import { ARRAY_TYPES, getElementCount } from '../../common/tensor.js';
import type { Descriptor } from '../../env/contract/descriptor.js';
import type { VectorResetOptions } from '../../env/contract/options.js';
import type { Body } from '../../wire/envelope.js';
import { ProtocolError } from '../../wire/errors.js';
import { formatWireValue, WireTensor } from '../../wire/records.js';

/** Bytes reserved for the rest of a reply besides its observations. */
const HEADROOM_BYTES = 65536;

export interface OpenRequest {
  numEnvs: number;
  /** Absent for raw frames. */
  jpegQuality: number | undefined;
  /** The minimum of the client's and the server's limits. */
  maxBytes: number;
  reset: VectorResetOptions;
}

function throwInvalidField(code: ProtocolErrorCode, field: string, expected: string, actual: unknown): never {
  throw new ProtocolError(code, `${field} must be ${expected}; got ${formatWireValue(actual)}.`);
}

function isInteger(value: unknown, min: number, max: number): value is bigint {
  return typeof value === 'bigint' && value >= min && value <= max;
}

function readPerEnv(
  body: Body,
  field: string,
  numEnvs: number,
  allowsNull: boolean,
): (number | null)[] | undefined {
  const list = body[field];
  if (list === undefined || list === null) return undefined;
  const isValidEntry = (entry: unknown) =>
    entry === null ? allowsNull : isInteger(entry, 0, Number.MAX_SAFE_INTEGER);
  if (Array.isArray(list) && list.length === numEnvs && list.every(isValidEntry)) {
    return list.map((entry) => (entry === null ? null : Number(entry)));
  }
  return throwInvalidField(
    'incompatible',
    field,
    `${numEnvs} integers from 0 to 2^53 - 1, one for each env`,
    list,
  );
}

/** `episodes` is mjgym's addition to the protocol. */
export function readResetRequest(body: Body, numEnvs: number): VectorResetOptions {
  const seed = readPerEnv(body, 'seeds', numEnvs, true);
  return { seed, episodes: readPerEnv(body, 'episodes', numEnvs, false) as number[] | undefined };
}

export function readOpenRequest(body: Body, maxEnvs: number, serverBytes: number): OpenRequest {
  const {
    num_envs: numEnvs = 1n,
    encoding = 'raw',
    jpeg_quality: quality = 90n,
    max_payload_bytes: clientBytes = BigInt(serverBytes),
  } = body;
  if (!isInteger(numEnvs, 1, maxEnvs))
    throwInvalidField(
      'incompatible',
      'num_envs',
      `an integer from 1 to the server's max_envs, ${maxEnvs}`,
      numEnvs,
    );
  if (encoding !== 'raw' && encoding !== 'jpeg')
    throwInvalidField('unsupported', 'encoding', 'raw or jpeg', encoding);
  if (!isInteger(quality, 1, 100))
    throwInvalidField('unsupported', 'jpeg_quality', 'an integer from 1 to 100', quality);
  if (!isInteger(clientBytes, 1, Infinity))
    throwInvalidField('incompatible', 'max_payload_bytes', 'a positive integer', clientBytes);
  return {
    numEnvs: Number(numEnvs),
    jpegQuality: encoding === 'jpeg' ? Number(quality) : undefined,
    maxBytes: Math.min(serverBytes, Number(clientBytes)),
    reset: readResetRequest(body, Number(numEnvs)),
  };
}

/** JPEG frames are small on the wire, but a client decodes at most twice its message limit. */
export function checkBatchSize(
  { numEnvs, jpegQuality, maxBytes }: OpenRequest,
  { features }: Descriptor,
): void {
  const envBytes = features.reduce(
    (sum, { shape, dtype }) => sum + getElementCount(shape) * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT,
    0,
  );
  const budget = jpegQuality ? 2 * maxBytes : maxBytes;
  if (numEnvs * envBytes + HEADROOM_BYTES <= budget) return;
  throw new ProtocolError(
    'incompatible',
    `The observations of ${numEnvs} envs take ${numEnvs * envBytes} bytes, which with ${HEADROOM_BYTES} for the rest exceeds the payload budget of ${budget}. Use fewer envs, or raise max_payload_bytes on both sides.`,
  );
}

export function readActions({ actions }: Body, numEnvs: number, size: number): WireTensor {
  if (actions instanceof WireTensor && actions.matches('float32', [numEnvs, size])) return actions;
  return throwInvalidField('incompatible', 'actions', `float32 [${numEnvs}, ${size}]`, actions);
}
