import type { z } from '#zod';
import type { EngineVersion } from '../../mujoco/index.js';
import type { DemonstrationFormat } from './demonstrations.js';
import type { TaskSpec } from './task.js';

/** The meaning of an action: joint targets, end-effector deltas, or end-effector poses. */
export type ControlMode = 'position' | 'delta' | 'eef_pose';

/** The properties of a suite that a policy depends on. */
export interface Conventions {
  /** Steps per simulated second. Default: 30. */
  fps: number;
  /** Default: `position`. */
  controlMode: ControlMode;
  /** The name of these conventions. Default: `<type>-<control mode>-v1`. */
  semantics: string;
  /** The components of `observation.state`. Empty: `state_0`, `state_1`, ... */
  stateNames: readonly string[];
  /** Empty: `command_0`, `command_1`, ... */
  actionNames: readonly string[];
  robotType: string;
}

/** A benchmark: the default export of its module. */
export interface Integration<Schema extends z.ZodObject = z.ZodObject> {
  /** The value of `type` and `--env.type`. */
  readonly type: string;
  /** One line, for `mjgym list`. */
  readonly description: string;
  /** The engine that its results are defined on. */
  readonly engine: EngineVersion;
  readonly defaultTask: string;
  /** The suites (or single tasks) that `mjgym list` shows and `checkEnv` covers. */
  readonly suites: readonly string[];
  /** False if the tasks have rewards but no success criterion, so results report the return first. */
  readonly hasSuccess?: boolean;
  /** Benchmark-specific options, in camelCase with `.default()` and `.describe()`. `obsType` is `--env.obs_type`. */
  readonly options?: Schema;
  /**
   * The tasks of one comma-separated entry of `task`, by id; an array is accepted. Builds nothing, and throws
   * for an unknown name.
   */
  tasks(suite: string, options: z.output<Schema>, engine: EngineVersion): Readonly<Record<number, TaskSpec>>;
  conventions?(suite: string, options: z.output<Schema>, engine: EngineVersion): Partial<Conventions>;
  /** Option defaults for recordings, which keep their initial states disjoint from an evaluation's. */
  readonly recordingDefaults?: Partial<z.input<Schema>>;
  /** The files that `mjgym import` reads for this benchmark. `tasks` must accept their paths. */
  readonly demonstrations?: DemonstrationFormat;
  /**
   * Fetches the dependencies of `load`, such as assets. `makeVec` and the commands await it; `make` cannot.
   */
  prepare?(options: z.output<Schema>): Promise<void>;
  /**
   * Whether everything that `prepare` fetches is cached. `mjgym doctor` calls it to avoid starting a
   * download.
   */
  isPrepared?(): boolean;
  /**
   * The files that define a task, which results hash so that an edited task is not resumed or merged.
   * Without it, each task is loaded once to hash its compiled model and the files that it reads.
   */
  listTaskFiles?(suite: string, taskId: number, options: z.output<Schema>): readonly string[];
  /** For a benchmark that LeRobot supports: the form of its `sim` section there. */
  readonly lerobot?: {
    /** `sim.type`, if it is not `type`. */
    readonly type?: string;
    /** `sim.kwargs`. Default: the options in snake_case. Reading them back flattens `gym_kwargs`. */
    kwargs?(suite: string, options: z.output<Schema>): Record<string, unknown>;
    /** Keys of `sim.kwargs` that are accepted and ignored, such as `render_mode`. */
    readonly ignored?: readonly string[];
    /** Fields that LeRobot saves in its env config but that are not options here, with their saved values. */
    readonly savedDefaults?: Readonly<Record<string, unknown>>;
  };
}

/** Returns its argument, with the type of its options inferred. */
export function defineIntegration<Schema extends z.ZodObject>(
  integration: Integration<Schema>,
): Integration<Schema> {
  return integration;
}
