import { MjgymError } from '../../common/errors.js';
import type { StepResult } from '../../env/contract/results.js';
import type { Body } from '../../wire/envelope.js';
import { createTensorRecord } from '../../wire/records.js';
import { decodeDescriptor, type ServedDescriptor } from '../protocol/descriptor.js';
import { decodeResult } from '../protocol/result.js';
import type { Connection } from './connection.js';
import { ReplyBuffer } from './reply-buffer.js';

/** A task that a server offers with the requested settings, and a connection on which to open it. */
export interface RemoteTask {
  readonly connection: Connection;
  readonly suite: string;
  readonly taskId: number;
  readonly descriptor: ServedDescriptor;
  /** Throws if the task, once opened, differs from the requested one. */
  checkOpened(descriptor: ServedDescriptor): void;
}

/** A batch of envs of one task in LeRobot's protocol: resets and steps apply to the whole batch. */
export class RemoteSession {
  /** From LeRobot's server, `maxEpisodeSteps` is correct only after the first reset. */
  descriptor: ServedDescriptor;
  resetCount = 0;

  readonly #numEnvs: number;
  readonly #replyBuffer: ReplyBuffer;
  #failure: unknown;

  /** The session opens with the first reset, as the protocol specifies. */
  constructor(
    readonly task: RemoteTask,
    numEnvs: number,
    reuseBuffers: boolean,
  ) {
    this.descriptor = task.descriptor;
    this.#numEnvs = numEnvs;
    this.#replyBuffer = new ReplyBuffer(reuseBuffers);
  }

  /** Only an mjgym server reads `episodes`. */
  async reset(seeds: readonly (number | null)[], episodes?: readonly number[]): Promise<StepResult> {
    const { connection } = this.task;
    const body = { seeds, ...(episodes && { episodes }) };
    const result = await this.#request(() =>
      connection.hasSession
        ? connection.sendControl('reset', body, this.#replyBuffer.take)
        : this.#open(body),
    );
    this.resetCount++;
    return result;
  }

  /** `actions` is [B, A], and must not change until the reply arrives. */
  step(actions: Float32Array): Promise<StepResult> {
    const record = createTensorRecord('float32', [this.#numEnvs, actions.length / this.#numEnvs], actions);
    return this.#request(() =>
      this.task.connection.sendControl('step', { actions: record }, this.#replyBuffer.take),
    );
  }

  close(): Promise<void> {
    return this.task.connection.close({ notifyServer: this.#failure === undefined });
  }

  async #open(reset: Body): Promise<Body> {
    const { connection, suite, taskId, checkOpened } = this.task;
    const body = {
      num_envs: this.#numEnvs,
      task_group: suite,
      task_id: taskId,
      reads_failures: true,
      ...reset,
    };
    const reply = await connection.openSession(body, this.#replyBuffer.take);
    const opened = decodeDescriptor(reply.descriptor);
    checkOpened(opened);
    this.descriptor = opened;
    return reply;
  }

  async #request(send: () => Promise<Body>): Promise<StepResult> {
    if (this.#failure !== undefined) {
      throw new MjgymError(
        'SESSION_FAILED',
        'An earlier request to the env server failed, so the state of its envs is unknown. Close this vector env and make another.',
        { cause: this.#failure },
      );
    }
    try {
      const reply = send();
      this.#replyBuffer.preallocate();
      return await decodeResult((await reply).result, this.descriptor, this.#numEnvs);
    } catch (error) {
      // A rejected open leaves no session, and may be retried once the server is free.
      if (this.task.connection.hasSession) this.#failure = error;
      throw error;
    }
  }
}
