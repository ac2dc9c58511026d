// The results that a vector env returns.
import type { CanonicalObservation } from './observation.js';

export interface EnvFailure {
  readonly index: number;
  readonly error: Error;
}

/** The result of a reset or step. Every array has one entry for each env. */
export interface StepResult {
  /** Canonical keys, batch first: images are uint8 [B, H, W, 3], the rest float32. */
  obs: CanonicalObservation;
  reward: Float32Array;
  terminated: Uint8Array;
  truncated: Uint8Array;
  /** The value for the latest step only; it is not latched. */
  isSuccess: Uint8Array;
  elapsedSteps: Int32Array;
  /** The instructions. */
  task: readonly string[];
  /** Empty after a reset. */
  metrics: Record<string, Float32Array>;
  /**
   * The envs whose episode ended in an error, such as divergence. They are reported as truncated, with reward
   * 0.
   */
  failures: readonly EnvFailure[];
  /** With `autoreset: 'same-step'`, when an episode ended: `obs` as it was before the resets. */
  finalObs?: CanonicalObservation;
}

/**
 * The result of T steps. `reward`, `terminated`, `truncated` and `isSuccess` are flat [B, T]; the other members
 * describe each env's last step. After an episode's end, its flags repeat with reward 0.
 */
export interface ChunkResult extends StepResult {
  /** T. */
  chunkLength: number;
  /** The number of actions that each env executed. */
  stepCounts: Int32Array;
  /** One batch of observations for each entry of `observeSteps`. */
  stepObs?: CanonicalObservation[];
}

/** The results of the envs that have finished. Row i of every array belongs to env `envIds[i]`. */
export interface RecvResult extends ChunkResult {
  envIds: Int32Array;
}

/** One reset or step of one env, without a batch axis. Numbers are rounded to float32, as in `StepResult`. */
export interface SlotStep {
  /** Image keys are present only if the step was rendered. */
  obs: CanonicalObservation;
  reward: number;
  terminated: boolean;
  truncated: boolean;
  isSuccess: boolean;
  /** 0 for a reset. */
  elapsedSteps: number;
  /** Empty for a reset. */
  metrics: Record<string, number>;
  /** Set if the episode ended in an error. The step is then reported as truncated, with reward 0. */
  error: Error | undefined;
}

export interface SlotResult {
  index: number;
  /** The instruction. */
  task: string;
  /** One entry for a reset, or one for each executed action: a chunk stops at the end of its episode. */
  steps: SlotStep[];
}

/** Cumulative times. Physics and rendering are summed over threads. */
export interface EnvTimings {
  /** For a served env: the time spent waiting for the server. */
  physicsSeconds: number;
  renderSeconds: number;
  /** Wall time of loading tasks, in the background or not. */
  loadSeconds: number;
}
