import type { NumberArray, Tensor } from '../../common/tensor.js';
import type { Field } from '../contract/observation.js';
import type { Box } from '../contract/spaces.js';

/**
 * An env's phase in a call. An `unchanged` env is frozen or not selected, and its row must not affect any
 * state.
 */
export type Phase = 'reset' | 'stepped' | 'unchanged';

/** A result before it is returned to the caller. An `Env` is a batch of one. */
export interface Transition {
  readonly phases: readonly Phase[];
  /** For each env whose phase is `reset`, whether `autoreset: 'next-step'` caused it. */
  readonly isNextStepReset?: readonly boolean[];
  /** True for an `Env`. */
  readonly isSingleEnv?: boolean;
  /** Canonical keys, batch first. A wrapper may change the values or replace the tensors. */
  readonly obs: Record<string, Tensor>;
  readonly reward: Float32Array | Float64Array;
  readonly terminated: Uint8Array;
  readonly truncated: Uint8Array;
  readonly isSuccess: Uint8Array;
  readonly metrics: Record<string, Float32Array | Float64Array>;
}

/** A wrapper's instance on one env or vector env. */
export interface Layer {
  /** The observations whose space it changes, by canonical key. */
  readonly spaces?: Readonly<Record<string, Box>>;
  /** The wrapper's complete state, for snapshots. */
  readonly memory?: readonly NumberArray[];
  /** Whether it needs the images of every step. */
  readonly needsFrames?: boolean;
  readonly maxEpisodeSteps?: number;
  apply?(transition: Transition): void;
}

/** An entry of the `wrappers` option of `make` and `makeVec`. */
export interface Wrapper {
  attach(numEnvs: number, spaces: Readonly<Record<string, Box>>): Layer;
}

/** The wrappers of one env or vector env, innermost first. */
export class WrapperStack {
  /** The observations after the outermost wrapper. */
  readonly fields: readonly Field[];
  readonly memory: readonly NumberArray[];
  readonly needsFrames: boolean;
  readonly stepLimit: number;
  /** False if results pass through unchanged. */
  readonly isActive: boolean;
  readonly #layers: Layer[] = [];

  constructor(
    wrappers: readonly Wrapper[] = [],
    numEnvs: number,
    fields: readonly Field[],
    stepLimit: number,
  ) {
    const spaces = Object.fromEntries(fields.map(({ key, space }) => [key, space]));
    for (const wrapper of wrappers) {
      const layer = wrapper.attach(numEnvs, { ...spaces });
      this.#layers.push(layer);
      Object.assign(spaces, layer.spaces);
    }
    this.fields = fields.map((field) => ({ ...field, space: spaces[field.key] }));
    this.memory = this.#layers.flatMap((layer) => layer.memory ?? []);
    this.needsFrames = this.#layers.some((layer) => layer.needsFrames);
    this.stepLimit = Math.min(stepLimit, ...this.#layers.map((layer) => layer.maxEpisodeSteps ?? Infinity));
    this.isActive = this.#layers.some((layer) => layer.apply);
  }

  apply(transition: Transition): void {
    for (const layer of this.#layers) layer.apply?.(transition);
  }
}
