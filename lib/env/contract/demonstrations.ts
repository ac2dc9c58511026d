// The interface that a benchmark implements so that `mjgym import` can read its stored demonstrations.
import type { Tensor } from '../../common/tensor.js';

/** One stored demonstration. */
export interface Demonstration {
  /** Its name within the file, such as `demo_0`. */
  readonly name: string;
  /** Shape [T, S] or [T + 1, S]. Row t is the flat [time, qpos, qvel] before action t. */
  readonly states: Tensor<Float64Array>;
  /** Shape [T, A]. */
  readonly actions: Tensor<Float64Array>;
}

/** An open file of demonstrations. As an env's `task`, its path starts episode e from demonstration e. */
export interface DemonstrationFile {
  /** Absolute. */
  readonly path: string;
  /** The number of demonstrations. */
  readonly length: number;
  /** Actions per simulated second. */
  readonly fps: number;
  /** A `ControlMode`. */
  readonly controlMode: string;
  /** Reads one demonstration. Stored images are never read. */
  read(index: number): Demonstration;
  close(): void;
}

/** A benchmark's format of demonstrations. */
export interface DemonstrationFormat {
  /** Matches the names of its files. */
  readonly filePattern: RegExp;
  open(path: string): Promise<DemonstrationFile>;
  /** Whether `action` is a no-op. `previous` is the last action that was not a no-op. */
  isNoop(action: Float64Array, previous: Float64Array | undefined): boolean;
}
