// The types of native/zenoh, and its loader.
import { createRequire } from 'node:module';
import { MjgymError } from '../../common/errors.js';
import { getPackagePath } from '../../common/paths.js';

/**
 * Declarations and pending queries are integer handles, freed by `release`. A short message is sent
 * synchronously.
 */
export interface NativeSession {
  open(configFile: string | undefined, overrides: Record<string, string>): Promise<void>;
  close(): Promise<void>;
  declareQueryable(
    key: string,
    capacity: number,
    maxBytes: number,
    onQuery: (query: number, key: string, payload: Uint8Array) => void,
  ): number;
  reply(query: number, parts: Uint8Array[]): Promise<void> | undefined;
  declareQuerier(key: string): number;
  isMatched(querier: number): boolean;
  /**
   * `length` is that of the first reply, unless it is a Zenoh error. The reply is copied into the returned
   * array.
   */
  get(
    key: string,
    parts: Uint8Array[],
    timeoutMs: number,
    onFinalized: (replies: number, length: number | undefined) => Uint8Array | undefined,
  ): Promise<void> | undefined;
  declareToken(key: string): number;
  watchToken(key: string, onChange: (alive: boolean) => void): number;
  subscribe(key: string, maxBytes: number, onMessage: (payload: Uint8Array) => void): number;
  put(key: string, parts: Uint8Array[]): Promise<void> | undefined;
  release(id: number): void;
}

let addon: { Session: new () => NativeSession } | undefined;

export function createSession(): NativeSession {
  try {
    addon ??= createRequire(import.meta.url)('node-gyp-build')(getPackagePath('prebuilds', 'zenoh'));
  } catch (cause) {
    throw new MjgymError(
      'NO_ZENOH',
      `Cannot load the Zenoh addon on ${process.platform}-${process.arch}. Serving and connecting need ` +
        'Linux on x64; in a checkout, run `npm run setup`.',
      { cause },
    );
  }
  return new (addon as NonNullable<typeof addon>).Session();
}
