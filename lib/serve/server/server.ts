import { getErrorMessage } from '../../common/errors.js';
import type { BenchmarkTask } from '../../env/registry/benchmark.js';
import {
  type Body,
  createErrorReply,
  createId,
  decodeMessage,
  type Envelope,
  encodeMessage,
  type MessageType,
  NO_CONTEXT,
  type RequestContext,
} from '../../wire/envelope.js';
import { createMalformedError, ProtocolError } from '../../wire/errors.js';
import { DEFAULT_DESCRIBE_KEY, getDescribeKey, getInstanceKey, getSessionKey } from '../../wire/keys.js';
import { toPlainValue } from '../../wire/records.js';
import { type Query, Transport } from '../../wire/zenoh/transport.js';
import type { ServeConfig } from '../options.js';
import { encodeDescriptor } from '../protocol/descriptor.js';
import { checkBatchSize, readOpenRequest } from './requests.js';
import { Session } from './session.js';
import { getDefaultDeployment, Simulator } from './simulator.js';

export type Log = (message: string) => void;

function checkType({ type }: Envelope, expected: MessageType): void {
  if (type !== expected) throw createMalformedError(`This key takes ${expected} requests, not ${type}.`);
}

/** Serves one benchmark over LeRobot's env protocol, one request at a time. */
export class EnvServer {
  /** The deployment name that clients request. */
  readonly deployment: string;

  readonly #config: ServeConfig;
  readonly #simulator: Simulator;
  readonly #transport: Transport;
  readonly #log: Log;
  readonly #instanceId = createId();
  readonly #key: string;
  readonly #sessions = new Map<string, Session>();
  #queue = Promise.resolve();
  #closing: Promise<void> | undefined;

  private constructor(config: ServeConfig, simulator: Simulator, transport: Transport, log: Log) {
    this.deployment = config.deployment ?? getDefaultDeployment(simulator.benchmark.integration);
    this.#config = config;
    this.#simulator = simulator;
    this.#transport = transport;
    this.#log = log;
    this.#key = getInstanceKey(this.deployment, this.#instanceId);

    // The describe keys are declared last, so a client that sees one can rely on the instance keys.
    for (const key of [`${this.#key}/**`, getDescribeKey(this.deployment), DEFAULT_DESCRIBE_KEY]) {
      transport.serve(key, (query) => {
        const deadline = performance.now() + config.requestTimeoutS * 1000;
        this.#enqueue(() => this.#handleQuery(query, deadline));
      });
    }
    transport.declareLivelinessToken(`${this.#key}/alive`);
  }

  /** @internal */
  static async start(config: ServeConfig, log: Log): Promise<EnvServer> {
    const simulator = await Simulator.load(config.sim);
    const { benchmark } = simulator;
    let server: EnvServer;
    try {
      simulator.describe(benchmark.find()); // fail at startup if the benchmark cannot load
      server = new EnvServer(config, simulator, await Transport.open(config.zenoh), log);
    } catch (error) {
      simulator.dispose();
      throw error;
    }
    const { listenEndpoints, connectEndpoints } = config.zenoh;
    const endpoints = [...listenEndpoints, ...connectEndpoints].join(', ');
    log(`Serving ${benchmark.type} ${benchmark.task} as deployment ${server.deployment} on ${endpoints}`);
    return server;
  }

  /** The number of sessions that are open. */
  get sessions(): number {
    return this.#sessions.size;
  }

  /** Finishes the current request, closes every session and stops listening. Idempotent. */
  close(): Promise<void> {
    this.#closing ??= this.#enqueue(async () => {
      for (const id of this.#sessions.keys()) await this.#closeSession(id);
      this.#simulator.dispose();
      await this.#transport.close();
    });
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  // Jobs are serialized: each step uses all cores, and a reply must be sent before its buffers are reused.
  #enqueue(job: () => Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(job).catch((error) => this.#log(`Error: ${error?.message ?? error}`));
    return this.#queue;
  }

  async #handleQuery(query: Query, deadline: number): Promise<void> {
    if (this.#closing || performance.now() > deadline) return query.drop();
    const { maxPayloadBytes } = this.#config.zenoh;
    let context: RequestContext = NO_CONTEXT;
    let parts: Uint8Array[] | undefined;
    try {
      const request = decodeMessage(query.payload, maxPayloadBytes);
      context = request;
      const reply = await this.#dispatch(query.key, request);
      parts = this.#encodeReply({ ...request, ...reply });
    } catch (error) {
      const code = error instanceof ProtocolError ? error.code : 'execution';
      const message = getErrorMessage(error);
      if (code === 'execution') this.#log(`A request failed: ${message}`);
      parts = encodeMessage(createErrorReply(context, code, message), Infinity);
    }
    if (performance.now() <= deadline) return query.reply(parts);
    query.drop();
    this.#log(
      `A reply was dropped: it took longer than request_timeout_s, ${this.#config.requestTimeoutS} s.`,
    );
  }

  // The envs have already stepped, so a result that cannot be encoded fails its session.
  #encodeReply(reply: Envelope): Uint8Array[] {
    try {
      return encodeMessage(reply, this.#config.zenoh.maxPayloadBytes);
    } catch (error) {
      const session = reply.type === 'ack' ? this.#sessions.get(reply.sessionId) : undefined;
      if (reply.type === 'accepted') this.#enqueue(() => this.#closeSession(reply.body.session_id as string));
      throw session?.fail('reply', error) ?? new ProtocolError('execution', (error as Error).message);
    }
  }

  async #dispatch(key: string, request: Envelope): Promise<Pick<Envelope, 'type' | 'body'>> {
    if (key === DEFAULT_DESCRIBE_KEY || key === getDescribeKey(this.deployment)) {
      checkType(request, 'describe');
      const descriptor = encodeDescriptor(this.#simulator.describe(this.#findTaskToDescribe(request.body)));
      return {
        type: 'descriptor',
        body: { deployment: this.deployment, instance_id: this.#instanceId, descriptor },
      };
    }
    if (request.instanceId !== this.#instanceId) {
      throw new ProtocolError('stale', 'The request is for another server instance: describe again.');
    }
    if (key === `${this.#key}/open`) {
      checkType(request, 'open');
      return { type: 'accepted', body: await this.#open(request.body) };
    }

    checkType(request, 'control');
    const session = this.#sessions.get(request.sessionId);
    if (!session || !key.startsWith(`${session.key}/`))
      throw new ProtocolError('stale', 'There is no such session.');
    if (request.generation !== session.generation) {
      throw new ProtocolError(
        'stale',
        `The request is of generation ${request.generation}, but the session is at ${session.generation}.`,
      );
    }
    const operation = key.slice(key.lastIndexOf('/') + 1);
    if (operation !== 'close') return { type: 'ack', body: await session.handle(operation, request) };
    await this.#closeSession(request.sessionId);
    return { type: 'ack', body: {} };
  }

  /** An unknown suite or task id falls back to the first one; only `open` rejects it. */
  #findTaskToDescribe({ task_group: suite, task_id: id }: Body): BenchmarkTask {
    const { tasks } = this.#simulator.benchmark;
    const suiteTasks = tasks.filter((task) => task.suite === suite);
    const candidates = suiteTasks.length > 0 ? suiteTasks : tasks;
    return candidates.find((task) => BigInt(task.id) === id) ?? candidates[0];
  }

  async #open(body: Body): Promise<Body> {
    const { maxEnvs, maxSessions, threads, zenoh } = this.#config;
    const request = readOpenRequest(body, maxEnvs, zenoh.maxPayloadBytes);
    checkBatchSize(request, this.#simulator.describe(this.#findTaskToDescribe(body)));
    if (this.#sessions.size >= maxSessions) {
      throw new ProtocolError(
        'busy',
        `The server is busy: it has ${maxSessions} open, which is its max_sessions.`,
      );
    }

    const [suite, taskId] = toPlainValue([body.task_group || undefined, body.task_id ?? undefined]) as [
      string?,
      number?,
    ];
    const task = this.#simulator.benchmark.find(suite, taskId);
    const descriptor = this.#simulator.describe(task);
    const env = this.#simulator.open(task, {
      numEnvs: request.numEnvs,
      threads: threads ?? undefined,
      reuseBuffers: true,
    });
    const id = createId();
    const session = new Session(getSessionKey(this.#key, id), env, {
      ...request,
      readsFailures: body.reads_failures === true,
      log: this.#log,
    });
    this.#sessions.set(id, session);
    try {
      const result = await session.reset(request.reset);
      this.#watchClient(id, session);
      return {
        session_id: id,
        generation: session.generation,
        descriptor: encodeDescriptor(descriptor),
        result,
      };
    } catch (error) {
      await this.#closeSession(id);
      throw error;
    }
  }

  /**
   * Closes the session when its client's liveliness token is withdrawn, or is not declared before the
   * timeout.
   */
  #watchClient(id: string, session: Session): void {
    const closeAbandonedSession = (reason: string) =>
      this.#enqueue(async () => {
        if (this.#sessions.has(id)) this.#log(`Closing a session: its client ${reason}.`);
        await this.#closeSession(id);
      });
    const timer = setTimeout(
      closeAbandonedSession,
      this.#config.initialPresenceTimeoutS * 1000,
      'never announced itself',
    );
    session.cleanups.push(
      () => clearTimeout(timer),
      this.#transport.watchLiveliness(`${session.key}/client_alive`, (isAlive) =>
        isAlive ? clearTimeout(timer) : closeAbandonedSession('has gone'),
      ),
      this.#transport.declareLivelinessToken(`${session.key}/alive`),
    );
  }

  async #closeSession(id: string): Promise<void> {
    const session = this.#sessions.get(id);
    this.#sessions.delete(id);
    await session?.close().catch((error) => this.#log(`A session did not close cleanly: ${error.message}`));
  }
}
