import type { ProtocolErrorCode } from '../common/error-codes.js';
import { MjgymError } from '../common/errors.js';

/** A failure with one of the protocol's codes, which is its `code`. */
export class ProtocolError extends MjgymError {
  override name = 'ProtocolError';
  declare readonly code: ProtocolErrorCode;

  constructor(code: ProtocolErrorCode, message: string, options?: ErrorOptions) {
    super(code, message, options);
  }
}

export function createMalformedError(message: string, options?: ErrorOptions): ProtocolError {
  return new ProtocolError('malformed', message, options);
}
