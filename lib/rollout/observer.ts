import type { Descriptor, SlotStep } from '../env/index.js';
import type { EpisodeId, EpisodeOutcome } from './episode-result.js';

/** Receives the steps of one episode, to record or display them. If it throws, the whole run stops. */
export interface EpisodeObserver {
  /** Whether the step with this `elapsedSteps` must include images. It is called up to a chunk in advance. */
  needsFrame?(elapsedSteps: number): boolean;
  /** Whether the step that ends the episode must include images. */
  readonly needsFinalFrame?: boolean;
  /**
   * Receives the reset, then each step with the action that led to it. Neither changes afterwards.
   * A returned promise suspends this episode only.
   */
  onStep(step: SlotStep, action: Float32Array | undefined): Promise<unknown> | undefined;
  /**
   * Resolves to fields to add to the result. The result is reported afterwards, so a journal never lists a
   * partial file.
   */
  finish?(outcome: EpisodeOutcome): Promise<object | undefined>;
  /** Called instead of `finish` if the episode is cancelled. It may then be run again. */
  discard?(): Promise<unknown>;
}

/** Called as each episode starts, in episode order. */
export type ObserverFactory = (episode: EpisodeId, descriptor: Descriptor) => EpisodeObserver | undefined;
