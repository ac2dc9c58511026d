import { createInvalidArgumentError } from '../common/errors.js';
import { isTensor } from '../common/tensor.js';
import { readActions, readNumbers } from '../env/contract/arguments.js';
import type { StepResult, VectorEnv } from '../env/index.js';
import type { Actor, Plan } from '../policy/index.js';
import { startActor } from '../policy/infer-actor.js';
import type { Episode } from './episode.js';
import { Planner, type PlannerOptions } from './planner.js';
import { stackSteps } from './stack-steps.js';

/** A copy of the plan as [B, T, A] flattened, with T = 1 for a plain batch of actions. */
function readPlan(plan: Plan, numEnvs: number, size: number): Float32Array {
  if (!isTensor(plan) || plan.shape.length !== 3) return readActions(plan, numEnvs, size).slice();
  const length = plan.shape[1];
  if (plan.shape[0] !== numEnvs || plan.shape[2] !== size || !Number.isInteger(length) || length < 1)
    throw createInvalidArgumentError(
      'The shape of a chunk of actions',
      `[${numEnvs}, steps, ${size}]`,
      plan.shape,
    );
  return new Float32Array(readNumbers('A chunk of actions', plan, numEnvs * length * size));
}

/** Runs a `start`/`act` policy: a barrier that synchronizes all running episodes for one `act` call. */
export class ActorPlanner extends Planner {
  /** Whether the actor read `task` in a multi-task batch, which cancels the batch. */
  rejectedMixedTasks = false;
  /** Settles with the latest call. */
  pendingCall: Promise<unknown> | undefined;
  readonly #envs: VectorEnv;
  readonly #mixesTasks: boolean;
  /** The latest episode of each slot, finished or not. */
  readonly #rows: (Episode | undefined)[];
  #actor: Actor | undefined;
  #hasStarted = false;

  constructor(options: PlannerOptions, envs: VectorEnv, mixesTasks = false) {
    super(options);
    this.#envs = envs;
    this.#mixesTasks = mixesTasks;
    this.#rows = Array(envs.numEnvs).fill(undefined);
  }

  get acceptsEpisodes(): boolean {
    return !this.#hasStarted || this.#actor?.restart !== undefined;
  }

  close(): void {
    this.#actor?.close?.();
  }

  protected dispatch(): void {
    if (this.isIdle && this.requests.length > 0 && this.requests.length === this.episodes.size)
      this.pendingCall = this.call(this.requests.length, (episodes) => this.#act(episodes));
  }

  async #act(episodes: Episode[]): Promise<Float32Array[]> {
    const { numEnvs, actionSpace } = this.#envs;
    let earlierCount = 0;
    for (const episode of episodes) {
      const { slot, seed } = episode.options;
      if (this.#rows[slot] !== episode) this.#actor?.restart?.(slot, seed);
      this.#rows[slot] = episode;
      earlierCount = Math.max(earlierCount, episode.recentSteps.length - 1);
    }
    const actor = this.#actor ?? (await this.#start(episodes[0]));
    const earlier = Array.from({ length: earlierCount }, (_, i) => this.#stackRows(earlierCount - i));
    const plan = await this.awaitPolicy('act', actor.act(this.#stackRows(0), earlier));
    if (this.rejectedMixedTasks) this.#rejectMixedTasks();
    const actions = readPlan(plan, numEnvs, actionSpace.size);
    const length = actions.length / numEnvs;
    return episodes.map(({ options: { slot } }) => actions.subarray(slot * length, (slot + 1) * length));
  }

  async #start({ options: first }: Episode): Promise<Actor> {
    this.#hasStarted = true;
    const seeds = this.#rows.map(
      (row, slot) => row?.options.seed ?? Math.max(0, first.seed + slot - first.slot),
    );
    const actor = await this.awaitPolicy(
      'start',
      startActor(this.options.policy, { envs: this.#envs, seeds }),
    );
    if (typeof actor?.act !== 'function')
      throw createInvalidArgumentError("The result of a policy's start()", 'an object with act()', actor);
    this.#actor = actor;
    return actor;
  }

  #stackRows(back: number): StepResult {
    const result = stackSteps(
      this.#rows.map((row) => row?.getStep(back)),
      this.#rows.map((row) => row?.instruction ?? this.#rows.find(Boolean)?.instruction ?? ''),
    );
    for (const [slot, row] of this.#rows.entries())
      if (!row || !this.episodes.has(row)) result.truncated[slot] = 1 - result.terminated[slot];
    // `start` guarantees single-task batches, and the actor can detect a multi-task batch only by reading
    // `task`.
    return this.#mixesTasks
      ? Object.defineProperty(result, 'task', { get: () => this.#rejectMixedTasks() })
      : result;
  }

  #rejectMixedTasks(): never {
    this.rejectedMixedTasks = true;
    throw new Error('This batch has several tasks. It is restarted with one task per batch.');
  }
}
