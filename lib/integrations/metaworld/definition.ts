// The interface of a Meta-World task definition.
import type { Expert } from './motion.js';
import type { SamplingSpec } from './placement.js';
import type { ObservedObject, Scene } from './scene.js';
import type { Triple, Vec } from './vec.js';

/** One step's reward, success flag and metrics. Fields that a task does not set stay 0. */
export class StepEvaluation {
  reward = 0;
  success = false;
  /** The metrics `near_object` and `grasp_success`: a flag in most tasks. */
  nearObject: number | boolean = 0;
  graspSuccess: number | boolean = 0;
  /** The metrics `grasp_reward`, `in_place_reward` and `obj_to_target`. */
  graspReward = 0;
  inPlaceReward = 0;
  goalDistance = 0;

  clear(): void {
    this.reward =
      this.nearObject =
      this.graspSuccess =
      this.graspReward =
      this.inPlaceReward =
      this.goalDistance =
        0;
    this.success = false;
  }

  /** In the order of `METRIC_NAMES`. */
  writeMetrics(metrics: Float64Array): void {
    metrics[0] = Number(this.nearObject);
    metrics[1] = Number(this.graspSuccess);
    metrics[2] = this.graspReward;
    metrics[3] = this.inPlaceReward;
    metrics[4] = this.goalDistance;
    metrics[5] = this.reward;
  }
}

export const METRIC_NAMES = [
  'near_object',
  'grasp_success',
  'grasp_reward',
  'in_place_reward',
  'obj_to_target',
  'unscaled_reward',
] as const;

export interface TaskDefinition {
  /** The MJCF file, without its `sawyer_` prefix and extension. */
  readonly model: string;
  /** The position at which the hand settles before each episode. */
  readonly homePosition: Triple;
  /** Overrides the lower bound of the hand's mocap target. */
  readonly targetLow?: Triple;
  /**
   * Set where the layout affects settling, because the arm or a free object collides with a
   * fixture that `applyLayout` moves. Such a task settles at every reset; the others reuse one result.
   */
  readonly settlesOnReset?: true;
  /** The one or two objects in the observation. */
  readonly objects: readonly ObservedObject[];
  readonly sampling: SamplingSpec;
  /**
   * Applies the sampled points, and sets `scene.goal` and the references that `evaluate` reads. Poses change
   * only at `scene.updateKinematics()`, so later edits appear from the first step on, as in the original.
   */
  applyLayout(scene: Scene, first: Vec, second: Vec): void;
  evaluate(scene: Scene, result: StepEvaluation): void;
  readonly expert: Expert;
}

/** Tasks by name, without `-v3`. */
export type TaskGroup = Readonly<Record<string, TaskDefinition>>;
