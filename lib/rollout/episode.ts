import { checkInteger, getErrorMessage } from '../common/errors.js';
import type { Descriptor, SlotCommand, SlotStep } from '../env/index.js';
import type { Policy } from '../policy/index.js';
import { createEpisodeId } from '../policy/requests.js';
import type { EpisodeError, Score } from './episode-result.js';
import type { EpisodeObserver } from './observer.js';

/** Bounds the image memory of one command. */
const MAX_FRAMES_PER_COMMAND = 8;
/** Each step of history may hold images. */
const MAX_HISTORY = 1000;
const NO_ACTIONS = new Float32Array();

/** Ends an episode without a score. `cause` is the original error. */
export class EpisodeFailure extends Error {
  /** `isShared` marks the failure of a whole batch, which does not identify the episode at fault. */
  constructor(
    readonly source: EpisodeError['cause'],
    cause: unknown,
    readonly isShared = false,
  ) {
    super(getErrorMessage(cause), { cause });
  }
}

export interface EpisodeOptions {
  /** The env's index in the vector env. */
  slot: number;
  seed: number;
  descriptor: Descriptor;
  maxSteps: number;
  policy: Pick<Policy, 'history' | 'readsImages'>;
}

/** The state of a running episode: its action queue, recent observations and score. */
export class Episode {
  readonly id = createEpisodeId();
  readonly observers: EpisodeObserver[] = [];
  /** The number of consecutive observations that the policy reads. */
  readonly history: number;
  /** The last `history` steps, oldest first. */
  readonly recentSteps: SlotStep[] = [];
  /** The action queue: [T, A] flattened. */
  actions: Float32Array = NO_ACTIONS;
  instruction: string | undefined;
  stepCount = 0;
  sumReward = 0;
  success = false;
  #maxReward = -Infinity;
  readonly #actionSize: number;
  readonly #readsImages: boolean;

  constructor(readonly options: EpisodeOptions) {
    [this.#actionSize] = options.descriptor.actionFeature.shape;
    this.#readsImages = options.policy.readsImages !== false;
    this.history = checkInteger("A policy's history", options.policy.history ?? 1, 1, MAX_HISTORY);
  }

  /** The step `back` steps before the latest, or the reset if the episode has fewer steps. */
  getStep(back = 0): SlotStep {
    return this.recentSteps[Math.max(0, this.recentSteps.length - 1 - back)];
  }

  get isDone(): boolean {
    const { terminated, truncated } = this.getStep();
    return this.stepCount > 0 && (terminated || truncated);
  }

  get score(): Score {
    const metrics = Object.entries(this.getStep().metrics).sort(([a], [b]) => (a < b ? -1 : 1));
    return {
      sum_reward: Math.fround(this.sumReward), // float32, as in LeRobot
      max_reward: this.#maxReward,
      success: this.success,
      ...(metrics.length > 0 && { metrics: Object.fromEntries(metrics) }),
    };
  }

  /** Whether the step `offset` steps from now must be rendered, for the next request or for an observer. */
  needsFrame(offset: number): boolean {
    if (this.#readsImages && this.actions.length / (this.#actionSize || 1) - offset < this.history)
      return true;
    return this.observers.some((observer) => observer.needsFrame?.(this.stepCount + offset));
  }

  /** The command for up to `maxLength` queued actions. It stops before a non-finite one. */
  createCommand(maxLength: number): SlotCommand {
    const { actions } = this;
    const size = this.#actionSize;
    const stepsLeft = this.options.maxSteps - this.stepCount;
    let length = size > 0 ? Math.min(actions.length / size, stepsLeft, maxLength) : 1;
    let finiteCount = 0;
    while (finiteCount < length * size && Number.isFinite(actions[finiteCount])) finiteCount++;
    if (finiteCount < size)
      throw new EpisodeFailure(
        'policy',
        new Error(`Component ${finiteCount} of the action is ${actions[finiteCount]}.`),
      );
    if (finiteCount < length * size) length = Math.floor(finiteCount / size);

    const finalFrame = this.observers.some((observer) => observer.needsFinalFrame);
    const frames: boolean[] = [];
    for (let frameCount = 0; frames.length < length && frameCount < MAX_FRAMES_PER_COMMAND; ) {
      const offset = frames.length + 1;
      const isRendered = this.needsFrame(offset) || (finalFrame && offset === stepsLeft);
      frames.push(isRendered);
      if (isRendered) frameCount++;
    }
    const chunk =
      frames.length * size === actions.length ? actions : actions.subarray(0, frames.length * size);
    return { index: this.options.slot, actions: chunk, frames, finalFrame };
  }

  /** Adds the reset or the next step, and dequeues the step's action. Throws if the simulation failed. */
  addStep(step: SlotStep): Float32Array | undefined {
    const isReset = this.recentSteps.length === 0;
    if (this.recentSteps.push(step) > this.history) this.recentSteps.shift();
    if (!isReset) this.stepCount++;
    if (step.error || !Number.isFinite(step.reward))
      throw new EpisodeFailure('simulation', step.error ?? new Error(`The reward is ${step.reward}.`));
    if (isReset) return undefined;

    // The env does not enforce `maxSteps`.
    if (this.stepCount === this.options.maxSteps) step.truncated = true;
    this.sumReward += step.reward;
    this.#maxReward = Math.max(this.#maxReward, step.reward);
    this.success ||= step.isSuccess;
    const { actions } = this;
    const isLast = actions.length === this.#actionSize;
    this.actions = isLast ? NO_ACTIONS : actions.subarray(this.#actionSize);
    return isLast ? actions : actions.subarray(0, this.#actionSize);
  }
}
