import { getErrorMessage, MjgymError } from '../../common/errors.js';
import type { VectorResetOptions } from '../../env/contract/options.js';
import type { StepResult } from '../../env/contract/results.js';
import type { VectorEnv } from '../../env/contract/vector-env.js';
import type { Body, Envelope } from '../../wire/envelope.js';
import { ProtocolError } from '../../wire/errors.js';
import { encodeResult } from '../protocol/result.js';
import { type OpenRequest, readActions, readResetRequest } from './requests.js';

const DEDUPLICATION_WINDOW = 256;

export interface SessionOptions extends OpenRequest {
  /** Whether the client reads `failures` in a result, as only mjgym's does. */
  readsFailures: boolean;
  log(message: string): void;
}

/** The envs that one client has opened. The vector env implements the stepping semantics. */
export class Session {
  /** Incremented by each reset, so that earlier requests can be detected as stale. */
  generation = 0n;
  /** Callbacks that run when the session closes. */
  readonly cleanups: (() => void)[] = [];

  readonly #env: VectorEnv;
  readonly #options: SessionOptions;
  readonly #recentSteps = new Set<string>();
  readonly #loggedErrors = new WeakSet<Error>();
  #failure: ProtocolError | undefined;

  constructor(
    readonly key: string,
    env: VectorEnv,
    options: SessionOptions,
  ) {
    this.#env = env;
    this.#options = options;
  }

  /** The encoded result of a reset. */
  reset(options: VectorResetOptions): Promise<object> {
    return this.#runOperation('reset', () => this.#env.reset(options));
  }

  async handle(operation: string, { body, requestId }: Envelope): Promise<Body> {
    if (this.#failure) throw this.#failure;
    const { numEnvs, actionSpace } = this.#env;
    if (operation === 'reset') {
      const result = await this.reset(readResetRequest(body, numEnvs));
      return { generation: ++this.generation, result };
    }
    if (operation !== 'step') {
      throw new ProtocolError(
        'unsupported',
        `Unknown operation ${operation}; a session has reset, step and close.`,
      );
    }
    const actions = readActions(body, numEnvs, actionSpace.size);
    this.#rejectDuplicateStep(`${requestId} ${Buffer.from(actions.bytes).toString('latin1')}`);
    return {
      result: await this.#runOperation('step', () => this.#env.step(actions.toTypedArray() as Float32Array)),
    };
  }

  /** Rejects every later request except `close`, because the client cannot know the envs' state. */
  fail(operation: string, cause: unknown): ProtocolError {
    const reason = getErrorMessage(cause);
    this.#failure = new ProtocolError('execution', `The simulator's ${operation} failed: ${reason}`, {
      cause,
    });
    return this.#failure;
  }

  async close(): Promise<void> {
    for (const cleanup of this.cleanups) cleanup();
    await this.#env.close();
  }

  // `generation` rejects a duplicate reset, but a duplicate step would advance the envs twice.
  #rejectDuplicateStep(stepKey: string): void {
    const recentSteps = this.#recentSteps;
    if (recentSteps.has(stepKey))
      throw new ProtocolError('stale', 'This step has already run. Give each request a new request_id.');
    recentSteps.add(stepKey);
    if (recentSteps.size > DEDUPLICATION_WINDOW)
      recentSteps.delete(recentSteps.values().next().value as string);
  }

  async #runOperation(operation: string, call: () => Promise<StepResult>): Promise<object> {
    try {
      const result = await call();
      this.#checkFailures(result);
      return await encodeResult(result, this.#env.descriptor.features, this.#options.jpegQuality);
    } catch (error) {
      throw this.fail(operation, error);
    }
  }

  // LeRobot's client expects an exception to fail the session, but continues after a divergence.
  #checkFailures({ failures }: StepResult): void {
    for (const { index, error } of failures) {
      const hasDiverged = error instanceof MjgymError && error.code === 'DIVERGED';
      if (!hasDiverged && !this.#options.readsFailures) throw error;
      if (!this.#loggedErrors.has(error))
        this.#options.log(`Env ${index} failed and reads as truncated: ${error.message}`);
      this.#loggedErrors.add(error);
    }
  }
}
