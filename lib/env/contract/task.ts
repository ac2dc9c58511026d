// The interfaces that a benchmark implements. The same code serves `Env` and `VectorEnv`.

import type { NumberArray } from '../../common/tensor.js';
import type { Data, Model, ViewOptions, Work } from '../../mujoco/index.js';
import type { Rng } from '../random/rng.js';
import type { Box } from './spaces.js';

/**
 * A reset or a step in progress. It yields its `Work` whenever it needs the engine, and resumes once that
 * has run. Each yield costs a round trip to another thread, so minimize their number.
 */
export type Steps = Generator<Work, void, void>;

/**
 * A finite action of the right length, not clipped, valid until the step ends. NumPy computes in the
 * action's own precision, so it is a Float32Array if the caller gave one, and always in a vector env.
 */
export type Action = Float32Array | Float64Array;

export interface EpisodeStart {
  /** Absent on an unseeded reset. */
  readonly seed: number | undefined;
  /** Counts from 0. It selects the start state where a benchmark stores them. */
  readonly episode: number;
  /** The env's generator: NumPy's `default_rng(seed)`, or the earlier stream continued if unseeded. */
  readonly random: Rng;
}

/** The result of a step. The reward and flags are cleared before each step. */
export interface Outcome {
  reward: number;
  terminated: boolean;
  /** Only for task-specific reasons: the runtime applies the step limit. */
  truncated: boolean;
  isSuccess: boolean;
  /** One value per entry of `metricNames`. Values persist until overwritten or until the next reset. */
  readonly metrics: Float64Array;
}

/** One env's simulation and logic. Nothing in an episode may depend on earlier ones, except through `random`. */
export interface Task {
  readonly model: Model;
  readonly data: Data;
  /** Must succeed from any state, including after a diverged or interrupted step. */
  reset(start: EpisodeStart): Steps;
  step(action: Action, outcome: Outcome): Steps;
  /** Called once after each reset and step: fills one array per key of `states`. The arrays are reused. */
  observe(states: Readonly<Record<string, Float64Array>>): void;
  /** Called after a reset to a given `state` and `mj_forward`: updates the values derived from the state. */
  afterSetState?(): void;
  /** Whether the current state meets the goal. `mjgym import` calls it for stored states. */
  isSuccess?(): boolean;
  /** Writes a scripted expert's next action. It may read the simulation freely. */
  expert?(action: Float32Array): void;
  /** Engine stages that only rendering needs, such as `camlight`. They must not change the episode. */
  beforeRender?(work: Work): void;
  /**
   * For snapshots: every live array that carries over between steps, such as goals, counters and the model
   * fields that a reset writes. The engine's state and poses, `random` and the step count are saved by the runtime.
   */
  readonly memory?: readonly NumberArray[];
  /** For state that cannot be listed in `memory`: a copy, as data that `structuredClone` accepts. */
  snapshot?(): unknown;
  /** Called last when restoring, with what `snapshot` returned. */
  restore?(saved: unknown): void;
  /** Frees resources other than `data` and `model`, which the runtime disposes of. */
  dispose?(): void;
}

export interface Camera {
  /** The key within `obs.pixels`. Without one, `obs.pixels` is this camera's image itself. */
  readonly name?: string;
  readonly width: number;
  readonly height: number;
  /** `flip` must produce the orientation that policies expect. A function is re-evaluated in each episode. */
  readonly view: ViewOptions<'rgb'> | ((task: Task) => ViewOptions<'rgb'>);
  /** False for a camera that only `render()` and videos use. */
  readonly observed: boolean;
}

/** Shared by the envs of one task: the compiled model, in a closure or field, and these properties. */
export interface LoadedTask {
  /** One-dimensional, float32. */
  readonly actionSpace: Box;
  /** The observations other than images, float64: `agent_pos`, `environment_state` or custom keys. */
  readonly states: Readonly<Record<string, Box>>;
  /** The main camera first. The runtime renders frames directly into the results. */
  readonly cameras: readonly Camera[];
  readonly metricNames: readonly string[];
  /** Creates one env's task, on its own `model.clone()` and `Data`. */
  create(): Task;
  /** Called when no env uses the task any longer. */
  dispose?(): void;
}

/** A task as listed in its suite. Nothing is built until `load`. */
export interface TaskSpec {
  readonly name: string;
  /** The instruction for language-conditioned policies. Default: the name. */
  readonly instruction?: string;
  /** Default: 500. */
  readonly maxEpisodeSteps?: number;
  load(): LoadedTask;
  /** Runs the slow part of `load` off the main thread. The result is disposed of after `load`. */
  preload?(): Promise<Disposable>;
}
