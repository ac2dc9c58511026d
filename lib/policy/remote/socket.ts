// openpi's WebSocket protocol: metadata on connecting, then one reply to each request, or an error as text.

import type { Socket } from 'node:net';
import { stripVTControlCharacters } from 'node:util';
import WebSocket from 'ws';
import type { MjgymErrorCode } from '../../common/error-codes.js';
import { formatValue, MjgymError } from '../../common/errors.js';
import { isMap, pack, unpack } from '../../wire/msgpack.js';

export type Message = Record<string, unknown>;

const MAX_REPLY_BYTES = 64 * 2 ** 20;
const MAX_ERROR_LENGTH = 4000;

export interface SocketOptions {
  /** The subject of error messages: "The policy server at ...". */
  name: string;
  /** The timeout of each reply, measured from the previous reply. */
  timeoutS: number;
  apiKey?: string;
}

/** The exception message after a Python traceback's last frame. Other text is returned whole. */
function extractErrorMessage(text: string): string {
  const lines = stripVTControlCharacters(text).trimEnd().split('\n');
  const lastFrame = lines.findLastIndex((line) => line.startsWith('  File "'));
  const start = lines.findIndex((line, index) => index > lastFrame && !line.startsWith(' '));
  return lines.slice(Math.max(start, 0)).join('\n').slice(0, MAX_ERROR_LENGTH);
}

/** Nothing is retried, and the first failure is final. It keeps Node alive only while a reply is pending. */
export class PolicySocket {
  /** The server's first message. */
  readonly metadata: Promise<Message>;
  readonly #options: SocketOptions;
  readonly #webSocket: WebSocket;
  readonly #pendingReplies: {
    timeoutS: number;
    resolve(reply: Message): void;
    reject(error: Error): void;
  }[] = [];
  #tcp: Socket | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failure: Error | undefined;

  constructor(url: string | URL, options: SocketOptions) {
    this.#options = options;
    this.#webSocket = new WebSocket(url, {
      headers: options.apiKey ? { Authorization: `Api-Key ${options.apiKey}` } : {},
      perMessageDeflate: false,
      maxPayload: MAX_REPLY_BYTES,
      // Masking only protects proxies from browser scripts. A zero mask saves a pass over each frame.
      generateMask: (mask) => mask.fill(0),
    });
    this.#webSocket.on('upgrade', ({ socket }) => (this.#tcp = socket));
    this.#webSocket.on('message', (data, isBinary) => {
      if (isBinary) this.#receive(data as Buffer);
      else this.#fail('POLICY_LOST', `failed: ${extractErrorMessage(String(data))}`, String(data));
    });
    this.#webSocket.on('close', (code, reason) => this.#handleDisconnect(`code ${code} ${reason}`.trim()));
    this.#webSocket.on('error', (error: NodeJS.ErrnoException) =>
      this.#handleDisconnect(error.message || String(error.code)),
    );
    this.metadata = this.#waitForReply(options.timeoutS);
  }

  /** Requests may overlap: the server answers them in order. */
  async request(request: unknown, timeoutS = this.#options.timeoutS): Promise<Message> {
    if (this.#failure) throw this.#failure;
    this.#webSocket.send(Buffer.concat(pack(request)));
    return this.#waitForReply(timeoutS);
  }

  close(): void {
    this.#webSocket.close();
    this.#fail('CLOSED', 'is no longer connected: the policy was closed.');
  }

  #waitForReply(timeoutS: number): Promise<Message> {
    return new Promise((resolve, reject) => {
      if (this.#pendingReplies.push({ timeoutS, resolve, reject }) === 1) this.#restartTimer();
    });
  }

  /** Restarts the timeout for the oldest pending request. */
  #restartTimer(): void {
    clearTimeout(this.#timer);
    const { timeoutS = Infinity } = this.#pendingReplies[0] ?? {};
    this.#tcp?.[this.#pendingReplies.length > 0 ? 'ref' : 'unref']();
    if (timeoutS === Infinity) return;
    const timeoutMessage = `did not answer within ${timeoutS} s. If it is only slow, raise --policy.timeout_s.`;
    this.#timer = setTimeout(() => this.#fail('POLICY_LOST', timeoutMessage), timeoutS * 1000);
  }

  #receive(data: Buffer): void {
    if (this.#failure) return;
    try {
      const reply = unpack(data, { anyKeys: true });
      if (!isMap(reply)) throw new Error(`Expected a map; got ${formatValue(reply)}.`);
      if (this.#pendingReplies.length === 0) throw new Error('It sent an unsolicited message.');
      this.#pendingReplies.shift()?.resolve(reply);
      this.#restartTimer();
    } catch (error) {
      this.#fail('POLICY_LOST', `does not speak openpi's protocol. ${(error as Error).message}`);
    }
  }

  #handleDisconnect(reason: string): void {
    const hint = /: 40[13]$/.test(reason)
      ? 'Set MJGYM_POLICY_API_KEY to its key.'
      : 'Check the endpoint, and that the server has finished loading.';
    if (this.#tcp)
      this.#fail(
        'POLICY_LOST',
        `dropped the connection (${reason}). It has stopped, or the network has failed.`,
      );
    else this.#fail('NO_SERVER', `cannot be reached (${reason}). ${hint}`);
  }

  #fail(code: MjgymErrorCode, reason: string, cause?: string): void {
    if (this.#failure) return;
    this.#failure = new MjgymError(code, `${this.#options.name} ${reason}`, cause ? { cause } : undefined);
    for (const { reject } of this.#pendingReplies.splice(0)) reject(this.#failure);
    clearTimeout(this.#timer);
    this.#webSocket.terminate();
  }
}
