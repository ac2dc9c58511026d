import { MjgymError } from '../../common/errors.js';
import {
  type Body,
  createId,
  decodeMessage,
  type Envelope,
  encodeMessage,
  type MessageType,
  NO_CONTEXT,
  readReply,
} from '../../wire/envelope.js';
import { createMalformedError, ProtocolError } from '../../wire/errors.js';
import {
  DEFAULT_DESCRIBE_KEY,
  getDescribeKey,
  getInstanceKey,
  getSessionKey,
  KEY_SEGMENT_PATTERN,
} from '../../wire/keys.js';
import { formatWireValue } from '../../wire/records.js';
import { type Allocate, Transport } from '../../wire/zenoh/transport.js';
import type { ServerSettings } from '../options.js';
import { decodeDescriptor, type ServedDescriptor } from '../protocol/descriptor.js';

/** Zenoh may end a query slightly before the local deadline. */
const TIMER_TOLERANCE_MS = 20;

function readSegment(body: Body, field: string): string {
  const value = body[field];
  if (typeof value === 'string' && KEY_SEGMENT_PATTERN.test(value)) return value;
  throw createMalformedError(`The server's ${field} must be one key segment; got ${formatWireValue(value)}.`);
}

function readGeneration({ generation }: Body): bigint {
  if (typeof generation === 'bigint' && generation >= 0n) return generation;
  throw createMalformedError(
    `The server's generation must be an integer; got ${formatWireValue(generation)}.`,
  );
}

/**
 * A connection to an env server, with at most one session. No request is retried, because a lost one may have
 * run.
 */
export class Connection {
  readonly settings: ServerSettings;
  readonly #transport: Transport;
  #context = NO_CONTEXT;
  #deployment: string | undefined;
  #sessionKey: string | undefined;

  private constructor(settings: ServerSettings, transport: Transport) {
    this.settings = settings;
    this.#transport = transport;
    this.#deployment = settings.deployment ?? undefined;
  }

  static async open(settings: ServerSettings): Promise<Connection> {
    const { endpoint, zenohConfigPath, maxPayloadBytes, handshakeTimeoutS } = settings;
    try {
      const transport = await Transport.open({
        mode: 'peer',
        listenEndpoints: [],
        connectEndpoints: [endpoint],
        configFile: zenohConfigPath,
        maxPayloadBytes,
        openTimeoutS: handshakeTimeoutS,
      });
      return new Connection(settings, transport);
    } catch (cause) {
      if (!(cause instanceof MjgymError) || cause.code !== 'ZENOH') throw cause;
      throw new MjgymError(
        'NO_SERVER',
        `Cannot connect to an env server at ${endpoint} (${cause.message}). Start one with mjgym serve or lerobot-env-server, or check the endpoint.`,
        { cause },
      );
    }
  }

  get hasSession(): boolean {
    return this.#sessionKey !== undefined;
  }

  /**
   * Waits for `settings.deployment`; if that is unset, uses `preferred` if available, or else the only
   * deployment.
   */
  async describe(body: Body, preferred?: string): Promise<ServedDescriptor> {
    const { endpoint, handshakeTimeoutS } = this.settings;
    const configuredDeployment = this.#deployment;
    const requestDescription = (key: string) =>
      this.#sendRequest(key, 'describe', body, 'descriptor', handshakeTimeoutS);
    const isReachable = (key: string, timeoutS: number) => this.#transport.waitForServer(key, timeoutS);
    if (
      !(await isReachable(
        configuredDeployment ? getDescribeKey(configuredDeployment) : DEFAULT_DESCRIBE_KEY,
        handshakeTimeoutS,
      ))
    ) {
      if (!(await isReachable(DEFAULT_DESCRIBE_KEY, 0))) {
        throw new ProtocolError(
          'timeout',
          `No env server answered at ${endpoint} within ${handshakeTimeoutS} s.`,
        );
      }
      const servedDeployment = readSegment(await requestDescription(DEFAULT_DESCRIBE_KEY), 'deployment');
      throw new ProtocolError(
        'incompatible',
        `The env server at ${endpoint} serves the deployment ${servedDeployment}, not ${configuredDeployment}. Ask for that one, or start a server for ${configuredDeployment}.`,
      );
    }
    const deployment =
      configuredDeployment ??
      (preferred && KEY_SEGMENT_PATTERN.test(preferred) && (await isReachable(getDescribeKey(preferred), 0))
        ? preferred
        : undefined);
    const reply = await requestDescription(deployment ? getDescribeKey(deployment) : DEFAULT_DESCRIBE_KEY);
    this.#deployment = readSegment(reply, 'deployment');
    this.#context = { ...NO_CONTEXT, instanceId: readSegment(reply, 'instance_id') };
    return decodeDescriptor(reply.descriptor);
  }

  /** Opens a session on the instance that was last described. The reply holds the first reset's result. */
  async openSession(body: Body, allocate?: Allocate): Promise<Body> {
    const { encoding, jpegQuality, maxPayloadBytes, handshakeTimeoutS, timeoutS } = this.settings;
    const instance = getInstanceKey(this.#deployment as string, this.#context.instanceId);
    await this.#transport.waitForServer(`${instance}/open`, handshakeTimeoutS);
    const request = { ...body, encoding, jpeg_quality: jpegQuality, max_payload_bytes: maxPayloadBytes };
    const reply = await this.#sendRequest(
      `${instance}/open`,
      'open',
      request,
      'accepted',
      timeoutS,
      allocate,
    );
    const sessionId = readSegment(reply, 'session_id');
    this.#context = { ...this.#context, sessionId, generation: readGeneration(reply) };
    this.#sessionKey = getSessionKey(instance, sessionId);
    this.#transport.declareLivelinessToken(`${this.#sessionKey}/client_alive`);
    return reply;
  }

  async sendControl(operation: 'reset' | 'step', body: Body, allocate?: Allocate): Promise<Body> {
    const reply = await this.#sendRequest(
      `${this.#sessionKey}/${operation}`,
      'control',
      body,
      'ack',
      this.settings.timeoutS,
      allocate,
    );
    if ('generation' in reply) this.#context = { ...this.#context, generation: readGeneration(reply) };
    return reply;
  }

  /** The server also frees the session on disconnect, so a lost `close` request is not an error. */
  async close({ notifyServer = true } = {}): Promise<void> {
    const key = this.#sessionKey;
    this.#sessionKey = undefined;
    if (key && notifyServer)
      await this.#sendRequest(`${key}/close`, 'control', {}, 'ack', this.settings.handshakeTimeoutS).catch(
        () => {},
      );
    await this.#transport.close();
  }

  async #sendRequest(
    key: string,
    type: MessageType,
    body: Body,
    expected: MessageType,
    timeoutS: number,
    allocate?: Allocate,
  ): Promise<Body> {
    const { endpoint, maxPayloadBytes } = this.settings;
    const request: Envelope = { ...this.#context, requestId: createId(), type, body };
    const deadline = performance.now() + timeoutS * 1000 - TIMER_TOLERANCE_MS;
    const { replies, length, payload } = await this.#transport.query(
      key,
      encodeMessage(request, maxPayloadBytes),
      timeoutS,
      allocate,
    );
    if (replies === 1 && payload)
      return readReply(decodeMessage(payload, maxPayloadBytes), request, expected);

    const requestLabel = `the ${key.slice(key.lastIndexOf('/') + 1)} request`;
    if (performance.now() >= deadline) {
      throw new ProtocolError(
        'timeout',
        `The env server at ${endpoint} did not answer ${requestLabel} within ${timeoutS} s.`,
      );
    }
    if (replies > 1) {
      throw new ProtocolError(
        'incompatible',
        `${replies} env servers answered ${requestLabel} at ${endpoint}. Give each its own deployment, and name one.`,
      );
    }
    if (length !== undefined)
      throw createMalformedError(
        `The reply to ${requestLabel} has ${length} bytes, but max_payload_bytes is ${maxPayloadBytes}.`,
      );
    throw new MjgymError(
      'SERVER_LOST',
      `The env server at ${endpoint} did not answer ${requestLabel}: it has stopped, or it dropped the request as too large or too late.`,
    );
  }
}
