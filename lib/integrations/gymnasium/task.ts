import type { Action, EpisodeStart, Outcome, Rng, Steps, Task } from '../../env/index.js';
import { Data, type Model, Work } from '../../mujoco/index.js';
import { clip, type Range } from './arithmetic.js';
import type { CameraConfig, TaskParameters } from './options.js';

/** A segment of the observation: a live array, clipped if it has a range. */
export type ObservationSegment = Float64Array | { values: Float64Array; range: Range };

/** The logic of a Gymnasium task, bound to one simulation. */
export interface TaskLogic {
  /** The observation, in order. */
  readonly segments: readonly ObservationSegment[];
  /** Samples the initial `qpos` and `qvel`, starting from the model's defaults. */
  sampleInitialState(random: Rng): void;
  beforeStep?(): void;
  /** Sets the reward, `terminated` and the metrics, after the physics. */
  evaluate(action: Action, outcome: Outcome): void;
  /** Recomputes the segments that are not engine arrays. */
  updateSegments?(): void;
}

export interface TaskDefinition<Name extends keyof TaskParameters = keyof TaskParameters> {
  readonly name: string;
  readonly instruction: string;
  readonly xmlFile: string;
  /** The model's timestep in seconds, declared here so that listing a task compiles no model. */
  readonly timestep: number;
  readonly frameSkip: number;
  readonly maxEpisodeSteps: number;
  readonly camera: CameraConfig;
  /** The task-specific options that it accepts. */
  readonly defaults: Pick<TaskParameters, Name>;
  readonly metricNames: readonly string[];
  /** Whether it reads `cfrc_ext`, which costs one more engine stage. */
  readonly readsContactForces?: boolean;
  /** `dt` is the simulated time of one step. */
  createLogic(model: Model, data: Data, parameters: Pick<TaskParameters, Name>, dt: number): TaskLogic;
}

export function defineTask<Name extends keyof TaskParameters>(
  definition: TaskDefinition<Name>,
): TaskDefinition<Name> {
  return definition;
}

/** Adds uniform noise to each position, then uniform or normal noise to each velocity. */
export function addResetNoise(
  { qpos, qvel }: Data,
  random: Rng,
  scale: number,
  velocityDistribution: 'uniform' | 'normal',
): void {
  for (let index = 0; index < qpos.length; index++) qpos[index] += random.uniform(-scale, scale);
  for (let index = 0; index < qvel.length; index++) {
    qvel[index] +=
      velocityDistribution === 'normal' ? scale * random.standardNormal() : random.uniform(-scale, scale);
  }
}

/** The reset, step and observation that all eleven tasks share. */
export class GymnasiumTask implements Task {
  readonly data: Data;
  /** The geoms' positions at the start of the episode, which determine the free camera's target. */
  readonly startPositions: Float64Array;
  readonly memory: Float64Array[];
  readonly observationSize: number;

  readonly #work: Work;
  readonly #ctrl: Float64Array;
  readonly #defaultState: Float64Array | undefined;
  readonly #logic: TaskLogic;
  readonly #segments: { values: Float64Array; range: Range | undefined }[];

  constructor(
    readonly model: Model,
    readonly definition: TaskDefinition,
    parameters: TaskParameters,
    readonly frameSkip: number,
    readonly stateKey: string | undefined,
    isBundledModel: boolean,
  ) {
    this.data = new Data(model);
    this.#work = new Work(this.data);
    this.#ctrl = this.data.ctrl;
    this.#defaultState = isBundledModel ? this.data.getState() : undefined;
    this.#logic = definition.createLogic(model, this.data, parameters, model.opt.timestep * frameSkip);
    this.#segments = this.#logic.segments.map((segment) =>
      'range' in segment ? segment : { values: segment, range: undefined },
    );
    this.observationSize = this.#segments.reduce((size, { values }) => size + values.length, 0);
    this.startPositions = new Float64Array(this.data.geom_xpos.length);
    this.memory = [this.startPositions];
  }

  *reset({ random }: EpisodeStart): Steps {
    this.#resetData();
    this.#logic.sampleInitialState(random);
    yield this.#work.call('forward');
    this.startPositions.set(this.data.geom_xpos);
  }

  *step(action: Action, outcome: Outcome): Steps {
    this.#logic.beforeStep?.();
    for (let index = 0; index < action.length; index++) this.#ctrl[index] = action[index];
    this.#work.step(this.frameSkip);
    yield this.definition.readsContactForces ? this.#work.call('rnePostConstraint') : this.#work;
    this.#logic.evaluate(action, outcome);
  }

  observe(states: Readonly<Record<string, Float64Array>>): void {
    if (this.stateKey === undefined) return;
    this.#logic.updateSegments?.();
    const observation = states[this.stateKey];
    let offset = 0;
    for (const { values, range } of this.#segments) {
      if (range)
        for (let index = 0; index < values.length; index++)
          observation[offset + index] = clip(values[index], range[0], range[1]);
      else if (values.length > 32) observation.set(values, offset);
      else for (let index = 0; index < values.length; index++) observation[offset + index] = values[index]; // faster than a call
      offset += values.length;
    }
  }

  // `reset` takes as long as a small step, mostly to clear statistics. The bundled models have no sleep
  // or plugins, so `forward` recomputes everything from the state except the contact forces.
  #resetData(): void {
    if (this.#defaultState) this.data.setState(this.#defaultState);
    else this.data.reset();
    this.data.cfrc_ext.fill(0);
  }
}
