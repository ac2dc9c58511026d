import { accessSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { MjgymError } from '../../common/errors.js';
import { createSession, type NativeSession } from './addon.js';

export interface ZenohOptions {
  mode: 'peer' | 'client';
  listenEndpoints: string[];
  connectEndpoints: string[];
  configFile?: string | null;
  maxPayloadBytes: number;
  openTimeoutS: number;
}

const MAX_PENDING_QUERIES = 8;
const MATCH_POLL_MS = 2;

/** A pending request. Call exactly one of `reply` and `drop`, once. */
export interface Query {
  readonly key: string;
  readonly payload: Uint8Array;
  /** `parts` are sent as one message without being copied: leave them unchanged until this resolves. */
  reply(parts: Uint8Array[]): Promise<void>;
  drop(): void;
}

/**
 * The result of a query. `length` and `payload` are the first reply's; an oversized reply has no `payload`.
 */
export interface QueryOutcome {
  replies: number;
  length?: number;
  payload?: Uint8Array;
}

export type Allocate = (length: number) => Uint8Array;
export type Undeclare = () => void;

// LeRobot overwrites the same keys, so a config file cannot turn discovery on.
function buildConfigOverrides(options: ZenohOptions): Record<string, string> {
  const values = {
    mode: options.mode,
    'connect/endpoints': options.connectEndpoints,
    'listen/endpoints': options.listenEndpoints,
    'connect/timeout_ms': Math.ceil(options.openTimeoutS * 1000),
    'connect/exit_on_failure': true,
    'scouting/multicast/enabled': false,
    'scouting/gossip/enabled': false,
    'transport/shared_memory/enabled': false,
  };
  const transportSettings = {
    // By default Zenoh waits one second before retrying a server that is still starting.
    'connect/retry': { period_init_ms: 20, period_max_ms: 500, period_increase_factor: 1.3 },
    // With the default of two 64 KiB batches in flight, a batch of frames takes twice as long.
    'transport/link/tx/queue/size/data': 16,
    ...(options.listenEndpoints.length === 0 && { 'transport/link/rx/buffer_size': 2 ** 24 }),
  };
  const entries = Object.entries({ ...values, ...(options.configFile ? {} : transportSettings) });
  return Object.fromEntries(entries.map(([key, value]) => [key, JSON.stringify(value)]));
}

/** Zenoh's error messages end with Rust source locations. */
function stripSourceLocations(message: string): string {
  return message.replace(/ at \S+\.rs:\d+\.?/g, '').trim();
}

/**
 * One Zenoh session with explicit endpoints. Only queryables, subscribers and pending queries keep Node
 * alive.
 */
export class Transport {
  readonly #session: NativeSession;
  readonly #maxBytes: number;

  private constructor(session: NativeSession, maxBytes: number) {
    this.#session = session;
    this.#maxBytes = maxBytes;
  }

  static async open(options: ZenohOptions): Promise<Transport> {
    const session = createSession();
    if (options.configFile) accessSync(options.configFile);
    try {
      await session.open(options.configFile ?? undefined, buildConfigOverrides(options));
    } catch (error) {
      const reason = stripSourceLocations((error as Error).message);
      const hint = 'Stop the program that holds the port, or choose another in --zenoh.listen_endpoints.';
      throw new MjgymError('ZENOH', /Address already in use/.test(reason) ? `${reason} ${hint}` : reason);
    }
    return new Transport(session, options.maxPayloadBytes);
  }

  /** Answers queries on `key`. Oversized ones, and any beyond eight pending, are dropped unanswered. */
  serve(key: string, onQuery: (query: Query) => void): Undeclare {
    const session = this.#session;
    const handleQuery = (id: number, queryKey: string, payload: Uint8Array) =>
      onQuery({
        key: queryKey,
        payload,
        reply: async (parts) => session.reply(id, parts),
        drop: () => session.release(id),
      });
    return this.#createUndeclare(
      session.declareQueryable(key, MAX_PENDING_QUERIES, this.#maxBytes, handleQuery),
    );
  }

  /**
   * Whether a queryable matches `key` within `timeoutS`. Declarations reach a new connection with a delay.
   */
  async waitForServer(key: string, timeoutS: number): Promise<boolean> {
    const deadline = performance.now() + timeoutS * 1000;
    const querier = this.#session.declareQuerier(key);
    try {
      while (!this.#session.isMatched(querier)) {
        if (performance.now() > deadline) return false;
        await sleep(MATCH_POLL_MS);
      }
      return true;
    } finally {
      this.#session.release(querier);
    }
  }

  /** Resolves when every server has finalized the query, disconnected or timed out. */
  async query(
    key: string,
    parts: Uint8Array[],
    timeoutS: number,
    allocate: Allocate = Buffer.allocUnsafeSlow,
  ): Promise<QueryOutcome> {
    let sendPromise: Promise<void> | undefined;
    const outcome = new Promise<QueryOutcome>((resolve) => {
      sendPromise = this.#session.get(key, parts, Math.ceil(timeoutS * 1000), (replies, length) => {
        const payload = length !== undefined && length <= this.#maxBytes ? allocate(length) : undefined;
        resolve({ replies, length, payload });
        return payload;
      });
    });
    return (await Promise.all([outcome, sendPromise]))[0];
  }

  /** Declares a liveliness token, which also ends when this process does. */
  declareLivelinessToken(key: string): Undeclare {
    return this.#createUndeclare(this.#session.declareToken(key));
  }

  /** Calls `onChange` when a token is declared or withdrawn, including one that already exists. */
  watchLiveliness(key: string, onChange: (alive: boolean) => void): Undeclare {
    return this.#createUndeclare(this.#session.watchToken(key, onChange));
  }

  /** Receives what is published on `key`. Oversized messages are dropped. */
  subscribe(key: string, onMessage: (payload: Uint8Array) => void): Undeclare {
    return this.#createUndeclare(this.#session.subscribe(key, this.#maxBytes, onMessage));
  }

  /** `parts` are sent as one message without being copied: leave them unchanged until this resolves. */
  async publish(key: string, parts: Uint8Array[]): Promise<void> {
    await this.#session.put(key, parts);
  }

  close(): Promise<void> {
    return this.#session.close();
  }

  #createUndeclare(id: number): Undeclare {
    return () => this.#session.release(id);
  }
}
