import type { ActionsInput, Descriptor, StepResult, Tensor, VectorEnv } from '../env/index.js';

/** One episode's request for its next actions. It and its tensors must not be modified. */
export interface PolicyRequest {
  /** Unique within the process. It is the key for per-episode state; see `endEpisode`. */
  readonly episodeId: number;
  /** The instruction. */
  readonly task: string;
  /** The episode's seed. Derive randomness from it and `step`, or results depend on the batch composition. */
  readonly seed: number;
  /** The number of steps taken so far. */
  readonly step: number;
  /** Canonical keys, no batch axis: images are uint8 [H, W, 3], the rest float32. */
  readonly obs: Readonly<Record<string, Tensor>>;
  /** The `history - 1` observations before `obs`, oldest first, padded with the episode's first. */
  readonly earlierObs: readonly Readonly<Record<string, Tensor>>[];
  /** The features of the episode's task. All requests of one call have equal feature shapes. */
  readonly descriptor: Descriptor;
}

/** The argument of `start`: a batch of episodes of one task, one in each env. */
export interface Rollout {
  /** For its `descriptor`, `actionSpace` and `numEnvs`. Do not step it. */
  readonly envs: VectorEnv;
  /** One for each env. Seed any randomness from these, or results will depend on the batch size. */
  readonly seeds: readonly number[];
}

/** [B, A] for one step, or a chunk: a tensor of shape [B, T, A], for the next T steps. */
export type Plan = ActionsInput | Tensor<Float32Array>;

/** The result of `start`. It holds the policy's state for one batch. */
export interface Actor {
  /**
   * Called when the last plan is consumed. The rows of terminated or truncated envs are ignored.
   * `earlier` holds up to `history - 1` steps before this one, oldest first. Read them with `stepBefore`.
   */
  act(step: StepResult, earlier: readonly StepResult[]): Plan | Promise<Plan>;
  /** Env `index` begins another episode at the next `act`. Without this, finished envs wait for the batch. */
  restart?(index: number, seed: number): void;
  /** Called when the batch ends. */
  close?(): void;
}

/** In pixels. */
export interface ImageSize {
  readonly height: number;
  readonly width: number;
}

/** It needs `infer` or `start`; with both, `infer` is used. Members other than `identity` are read after `admit`. */
export interface Policy {
  /**
   * JSON that identifies the policy, such as `{ id: 'run-7' }`. It is recorded, and must match to resume,
   * merge or join a queue. Those operations are rejected if it is absent or its `id` is null.
   */
  readonly identity?: Readonly<Record<string, unknown>>;
  /** The image size that it was trained on, used if the env's options set none. Read before `admit`. */
  readonly imageSize?: ImageSize;
  /** If false, frames are rendered only for videos and the report. Default: true. */
  readonly readsImages?: boolean;
  /** The number of consecutive observations that one call reads. Default: 1. */
  readonly history?: number;
  /** The maximum number of concurrent episodes, over all tasks. */
  readonly maxEnvs?: number;
  /** Throws if the policy cannot act in these envs, which stops the evaluation. */
  admit?(envs: VectorEnv): void | Promise<void>;

  /** Returns one chunk of shape [T, A] for each request. The requests may belong to different tasks. */
  infer?(requests: readonly PolicyRequest[]): readonly Tensor[] | Promise<readonly Tensor[]>;
  /** The maximum number of requests in one `infer` call. Default: 64. */
  readonly maxBatchSize?: number;
  /** The maximum number of pending `infer` calls, such as one for each GPU. Default: 1. */
  readonly maxConcurrentCalls?: number;
  /** Called when an episode ends or is cancelled, to free its state. */
  endEpisode?(episodeId: number): void;

  /** For a policy that keeps per-batch state. The envs of the batch step together. */
  start?(rollout: Rollout): Actor | Promise<Actor>;
  /** Set it if `act` waits for another thread or machine, where large batches increase throughput. */
  readonly actsInBackground?: boolean;

  /** Called after a run. Returns diagnostic messages about the score, which are printed and recorded. */
  findings?(): readonly string[];
  /** `mjgym eval` calls it at the end. `evaluate` does not; its caller must. */
  close?(): void | Promise<void>;
}

export const DEFAULT_MAX_BATCH_SIZE = 64;

export function isPolicy(value: unknown): value is Policy {
  const policy = value as Policy | null | undefined;
  return typeof policy?.infer === 'function' || typeof policy?.start === 'function';
}

/** The result with env `index`'s observation from `back` steps ago, clamped to the episode's first step. */
export function stepBefore(step: StepResult, earlier: readonly StepResult[], index: number, back: number) {
  const offset = Math.min(back, step.elapsedSteps[index], earlier.length);
  return offset === 0 ? step : earlier[earlier.length - offset];
}
