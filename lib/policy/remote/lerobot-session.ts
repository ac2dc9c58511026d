// The single session of a lerobot-policy-server: queries open and reset it, and two topics carry inference.
import { z } from '#zod';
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
import { getInstanceKey, getSessionKey } from '../../wire/keys.js';
import { toPlainValue } from '../../wire/records.js';
import { Transport } from '../../wire/zenoh/transport.js';

const ROOT = 'lerobot/inference/v1';
/** LeRobot's message size limit. */
const MAX_BYTES = 32 * 2 ** 20;
const CONNECT_TIMEOUT_S = 10;
/** Short, so that a hung server does not delay Ctrl-C. */
const CLOSE_TIMEOUT_S = 0.5;

const featureSchema = z.looseObject({
  name: z.string(),
  shape: z.array(z.int()),
  dtype: z.string(),
  kind: z.string(),
  names: z.array(z.string()),
});

const descriptionSchema = z.object({
  deployment: z.string(),
  instance_id: z.string(),
  artifact_identity: z.string(),
  semantics: z.string(),
  capabilities: z.object({
    features: z.array(featureSchema),
    action_feature: featureSchema,
    /** Seconds. */
    action_interval: z.number(),
  }),
});

export type ServerDescription = z.output<typeof descriptionSchema>;

/** Once open, it keeps Node alive until `close`. */
export class LerobotSession {
  readonly name: string;
  readonly #transport: Transport;
  readonly #timeoutS: number;
  #context = NO_CONTEXT;
  #key: string | undefined;
  #pendingReply: { resolve(payload: Uint8Array): void; reject(error: Error): void } | undefined;
  #failure: MjgymError | undefined;

  private constructor(transport: Transport, name: string, timeoutS: number) {
    this.#transport = transport;
    this.name = name;
    this.#timeoutS = timeoutS;
  }

  static async connect(endpoint: string, timeoutS: number, configFile?: string): Promise<LerobotSession> {
    const name = `The policy server at ${endpoint}`;
    const linkOptions = {
      mode: 'peer' as const,
      listenEndpoints: [],
      connectEndpoints: [endpoint],
      configFile,
    };
    const openTimeoutS = Math.min(CONNECT_TIMEOUT_S, timeoutS);
    try {
      return new LerobotSession(
        await Transport.open({ ...linkOptions, maxPayloadBytes: MAX_BYTES, openTimeoutS }),
        name,
        timeoutS,
      );
    } catch (cause) {
      if (!(cause instanceof MjgymError) || cause.code !== 'ZENOH') throw cause;
      throw new MjgymError(
        'NO_SERVER',
        `${name} cannot be reached (${cause.message}). Check the endpoint, and that lerobot-policy-server has finished loading.`,
        { cause },
      );
    }
  }

  async describe(deployment = '*'): Promise<ServerDescription> {
    const key = `${ROOT}/deployments/${deployment}/describe`;
    if (!(await this.#transport.waitForServer(key, Math.min(CONNECT_TIMEOUT_S, this.#timeoutS)))) {
      const reason = deployment === '*' ? 'policy' : `deployment named ${deployment}`;
      throw new MjgymError('NO_SERVER', `${this.name} has no ${reason}.`);
    }
    const description = descriptionSchema.parse(
      toPlainValue((await this.#query(key, 'describe', {}, 'descriptor')).body),
    );
    this.#context = { ...NO_CONTEXT, instanceId: description.instance_id };
    return description;
  }

  /** The caller has validated the features, so the server's capabilities are echoed back. */
  async open({
    deployment,
    instance_id,
    artifact_identity,
    semantics,
    capabilities,
  }: ServerDescription): Promise<void> {
    const instance = getInstanceKey(deployment, instance_id, ROOT);
    const body = {
      ...capabilities,
      semantics,
      expected_artifact: artifact_identity,
      mode: 'chunk',
      encoding: 'raw',
    };
    await this.#transport.waitForServer(`${instance}/open`, CONNECT_TIMEOUT_S);
    const { sessionId } = await this.#query(`${instance}/open`, 'open', body, 'accepted').catch((cause) => {
      const reason =
        cause.code === 'busy' ? 'has another client, and serves one at a time.' : `refused. ${cause.message}`;
      throw new MjgymError('NO_SERVER', `${this.name} ${reason}`, { cause });
    });
    this.#context = { ...this.#context, sessionId };
    this.#key = getSessionKey(instance, sessionId);
    this.#transport.declareLivelinessToken(`${this.#key}/alive`);
    this.#transport.subscribe(`${this.#key}/act`, (payload) => this.#pendingReply?.resolve(payload));
    this.#transport.watchLiveliness(
      `${instance}/alive`,
      (isAlive) => isAlive || this.#fail(new Error('It has stopped.')),
    );
    await this.#transport.waitForServer(`${this.#key}/control`, CONNECT_TIMEOUT_S);
  }

  /** Resets the policy's state, which requires a higher generation. */
  async reset(): Promise<void> {
    this.#context = { ...this.#context, generation: this.#context.generation + 1n };
    await this.#query(`${this.#key}/control`, 'control', { operation: 'reset' }, 'ack').catch((error) =>
      Promise.reject(this.#fail(error)),
    );
  }

  /** At most one call may be in flight. */
  async infer(body: Body): Promise<Body> {
    if (this.#failure) throw this.#failure;
    const request: Envelope = { ...this.#context, requestId: createId(), type: 'observation', body };
    const timeoutMessage = `No reply within ${this.#timeoutS} s. If the server is slow, raise --policy.timeout_s.`;
    let timer: NodeJS.Timeout | undefined;
    try {
      const payload = await new Promise<Uint8Array>((resolve, reject) => {
        this.#pendingReply = { resolve, reject };
        timer = setTimeout(() => reject(new Error(timeoutMessage)), this.#timeoutS * 1000);
        this.#transport.publish(`${this.#key}/obs`, encodeMessage(request, MAX_BYTES)).catch(reject);
      });
      return readReply(decodeMessage(payload, MAX_BYTES), request, 'action');
    } catch (error) {
      throw this.#fail(error as Error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** The server also frees the session some seconds after the connection closes. */
  async close(): Promise<void> {
    const key = this.#key;
    this.#key = undefined;
    this.#failure ??= new MjgymError('CLOSED', `${this.name} is no longer connected: the policy was closed.`);
    this.#pendingReply?.reject(this.#failure);
    if (key)
      await this.#query(`${key}/control`, 'control', { operation: 'close' }, 'ack', CLOSE_TIMEOUT_S).catch(
        () => {},
      );
    await this.#transport.close();
  }

  #fail(cause: Error): MjgymError {
    this.#failure ??= new MjgymError('POLICY_LOST', `${this.name} failed. ${cause.message}`, { cause });
    this.#pendingReply?.reject(this.#failure);
    return this.#failure;
  }

  async #query(key: string, type: MessageType, body: Body, expected: MessageType, timeoutS = this.#timeoutS) {
    const request: Envelope = { ...this.#context, requestId: createId(), type, body };
    const { replies, payload } = await this.#transport.query(
      key,
      encodeMessage(request, MAX_BYTES),
      timeoutS,
    );
    if (replies > 1)
      throw new MjgymError(
        'NO_SERVER',
        `${this.name} has ${replies} policies. Name one with --policy.deployment.`,
      );
    if (!payload)
      throw new MjgymError('NO_SERVER', `Its ${type} request went unanswered: it has stopped, or hangs.`);
    const reply = decodeMessage(payload, MAX_BYTES);
    // The ids are unknown until the handshake's replies carry them.
    const { instanceId, sessionId } = reply;
    readReply(
      reply,
      { ...request, instanceId: request.instanceId || instanceId, sessionId: request.sessionId || sessionId },
      expected,
    );
    return reply;
  }
}
