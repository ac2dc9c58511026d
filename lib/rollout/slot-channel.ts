import { setImmediate } from 'node:timers/promises';
import { raceWithAbort } from '../common/abort.js';
import type { RecvOptions, SlotCommand, SlotResult, VectorEnv } from '../env/index.js';
import { EpisodeFailure } from './episode.js';

/** The event loop runs at least this often, even if neither the policy nor the envs ever wait. */
const YIELD_INTERVAL_MS = 50;
/** The weight of earlier measurements in `msPerCommand`, per millisecond of simulation. */
const DECAY_PER_MS = 0.995;

let yieldTime = 0;

/** Resolves once the microtask queue is empty, when every resumed episode has reached its next await. */
const drainMicrotasks = () => new Promise((resolve) => process.nextTick(resolve));

/** Gives each command a promise, and batches the commands into `sendSlots` and `recvSlots` calls. */
export class SlotChannel {
  readonly #envs: VectorEnv;
  readonly #getRecvOptions: (pendingCount: number) => RecvOptions;
  readonly #signal: AbortSignal | undefined;
  readonly #unsent: SlotCommand[] = [];
  /** By slot. */
  readonly #pending = new Map<number, { resolve(result: SlotResult): void; reject(error: unknown): void }>();
  readonly #promises: Promise<SlotResult>[] = [];
  #isReceiving = false;
  #failure: EpisodeFailure | undefined;
  #busyMs = 0;
  #completedCount = 0;

  constructor(envs: VectorEnv, getRecvOptions: (pendingCount: number) => RecvOptions, signal?: AbortSignal) {
    this.#envs = envs;
    this.#getRecvOptions = getRecvOptions;
    this.#signal = signal;
  }

  /** The recent wall time per completed command, with all threads working. */
  get msPerCommand(): number {
    return this.#busyMs / (this.#completedCount || 1);
  }

  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  /** Resolves when the slot's latest command has finished or failed. */
  waitForSlot(slot: number): Promise<unknown> | undefined {
    return this.#promises[slot]?.catch(() => {});
  }

  execute(command: SlotCommand): Promise<SlotResult> {
    this.#promises[command.index] = new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      this.#pending.set(command.index, { resolve, reject });
      if (this.#unsent.push(command) === 1) process.nextTick(() => this.#send());
    });
    return this.#promises[command.index];
  }

  #send(): void {
    try {
      if (this.#failure) return;
      this.#envs.sendSlots(this.#unsent.splice(0));
      if (!this.#isReceiving) this.#receive().catch((error) => this.#fail(error));
    } catch (error) {
      this.#fail(error);
    }
  }

  async #receive(): Promise<void> {
    this.#isReceiving = true;
    for (let startTime = performance.now(); this.#pending.size > 0; ) {
      const received = this.#envs.recvSlots(this.#getRecvOptions(this.#pending.size));
      const results = await (this.#signal ? raceWithAbort(received, this.#signal) : received);
      const now = performance.now();
      const decay = DECAY_PER_MS ** (now - startTime);
      this.#busyMs = decay * this.#busyMs + now - startTime;
      this.#completedCount = decay * this.#completedCount + results.length;
      startTime = now;
      if (now - yieldTime > YIELD_INTERVAL_MS) yieldTime = await setImmediate(now);
      for (const result of results) {
        this.#pending.get(result.index)?.resolve(result);
        this.#pending.delete(result.index);
      }
      await drainMicrotasks();
    }
    this.#isReceiving = false;
  }

  #fail(error: unknown): void {
    this.#failure ??= new EpisodeFailure(
      this.#envs.supportsPartialReset ? 'simulation' : 'server',
      error,
      true,
    );
    for (const { reject } of this.#pending.values()) reject(this.#failure);
    this.#pending.clear();
  }
}
