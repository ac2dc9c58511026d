// One LIBERO env: its reset, its step and its goal.
import type { Action, EpisodeStart, Outcome, Steps, Task } from '../../env/index.js';
import { Data, type Model, OperationalSpaceController, Work } from '../../mujoco/index.js';
import { type Condition, ConditionCompiler } from './goal.js';
import { type SharedScene, setInitialState } from './initial-state.js';
import { getFps, type Options } from './options.js';
import { ARM_JOINTS, FINGER_ACTUATORS, FINGER_JOINTS, GRIP_SITE, HOME_QPOS } from './panda.js';
import { ObservationSampler } from './sampler.js';
import { TIMESTEP } from './scene.js';

// The displacement for an action of 1, in metres and radians.
const TRANSLATION_SCALE = 0.05;
const ROTATION_SCALE = 0.5;
const IDLE_ACTION = Float64Array.of(0, 0, 0, 0, 0, 0, -1);

/** A site that is rendered while its object is turned on. */
interface Indicator {
  readonly rgba: Float32Array;
  readonly isOn: Condition;
}

export class LiberoTask implements Task {
  readonly model: Model;
  readonly data: Data;
  readonly memory: readonly (Float64Array | Float32Array)[];
  readonly #world: SharedScene;
  readonly #options: Options;
  readonly #substeps: number;
  readonly #work: Work;
  readonly #arm: OperationalSpaceController;
  readonly #sampler: ObservationSampler;
  readonly #goal: Condition[];
  readonly #indicators: Indicator[];
  readonly #translation = new Float64Array(3);
  readonly #rotation = new Float64Array(3);

  constructor(world: SharedScene, options: Options) {
    this.#world = world;
    this.#options = options;
    this.#substeps = Math.trunc(1 / getFps(options) / TIMESTEP);
    const model = world.model.clone();
    this.model = model;
    this.data = new Data(model);
    this.#work = new Work(this.data);
    this.#arm = new OperationalSpaceController(this.data, {
      site: GRIP_SITE,
      joints: ARM_JOINTS,
      posture: HOME_QPOS,
      gripper: { actuators: FINGER_ACTUATORS, closing: [-1, 1] },
      warmUpSolves: 2,
    });
    this.#sampler = new ObservationSampler(this.data, getFps(options));

    const conditions = new ConditionCompiler(world.modelIndex, this.data);
    this.#goal = world.problem.goal.map((fact) => conditions.compile(fact));
    this.#indicators = world.problem.objects.flatMap((subject) => {
      const { name, category, file, line } = subject;
      const rule = category.jointRules?.turnon;
      if (!category.indicatorSite || !rule) return [];
      const isOn = conditions.compile({ predicate: 'turnon', subject, rule, file, line });
      return [{ rgba: model.site(`${name}_${category.indicatorSite}`).rgba, isOn }];
    });
    this.memory = [
      this.#arm.state,
      ...this.#sampler.memory,
      model.body_pos,
      model.body_quat,
      model.site_rgba,
    ];
  }

  *reset(start: EpisodeStart): Steps {
    const arm = this.#arm;
    yield* setInitialState(this.#world, this.data, this.#work, start);
    const { xpos, xmat } = this.data.site(GRIP_SITE);
    const home = [xpos.slice(), xmat.slice()] as const;
    yield this.#work.call('forward');
    this.#sampler.restart(this.#world.startStates ? 2 : 1);

    // robosuite's controller caches the home pose before the start state is loaded. So its error is zero in
    // the first substep, and its goal is then the home pose.
    arm.reset();
    arm.release();
    arm.grip(IDLE_ACTION[6]);
    yield* this.#advance(1);
    arm.moveTo(...home);
    yield* this.#advance(this.#substeps - 1);

    for (let stepIndex = 1; stepIndex < this.#options.numStepsWait; stepIndex++) {
      this.#moveBy(IDLE_ACTION);
      yield* this.#advance(this.#substeps);
    }
    this.#sampler.restoreSampledPoses();
  }

  *step(action: Action, outcome: Outcome): Steps {
    if (this.#options.controlMode === 'relative') this.#moveBy(action);
    else this.#arm.moveTo(action.subarray(0, 3), action.subarray(3, 6));
    this.#arm.grip(action[6]);
    yield* this.#advance(this.#substeps);
    // No forward pass comes first: LIBERO evaluates poses and contacts that are one substep old.
    outcome.isSuccess = this.isSuccess();
    // Demonstrations continue for some steps after the goal is reached.
    outcome.terminated = outcome.isSuccess && !this.#world.demonstrations;
    outcome.reward = Number(outcome.isSuccess);
    this.#sampler.restoreSampledPoses();
  }

  afterSetState(): void {
    // Holds the new pose and finger opening. The settling steps had opened the gripper, which would drop an object.
    const finger = FINGER_JOINTS[0];
    this.#arm.reset();
    this.#arm.setGripCommand(1 - (2 * this.data.joint(finger).qpos[0]) / this.model.joint(finger).range[1]);
    this.#updateIndicators();
    this.#sampler.restart(2);
  }

  isSuccess(): boolean {
    return this.#goal.every((isSatisfied) => isSatisfied());
  }

  observe(states: Readonly<Record<string, Float64Array>>): void {
    this.#sampler.observe(states);
  }

  #moveBy(action: Action): void {
    for (let axis = 0; axis < 3; axis++) {
      this.#translation[axis] = Math.min(1, Math.max(-1, action[axis])) * TRANSLATION_SCALE;
      this.#rotation[axis] = Math.min(1, Math.max(-1, action[3 + axis])) * ROTATION_SCALE;
    }
    this.#arm.moveBy(this.#translation, this.#rotation);
  }

  #updateIndicators(): void {
    for (const { rgba, isOn } of this.#indicators) rgba[3] = Number(isOn());
  }

  *#advance(substeps: number): Steps {
    // LIBERO switches these after rendering a step's images, so they appear from the next step on.
    this.#updateIndicators();
    let pendingSubsteps = 0;
    for (let remaining = substeps - 1; remaining >= 0; remaining--) {
      pendingSubsteps++;
      const isSampled = this.#sampler.tick();
      if (!isSampled && remaining > 0) continue;
      yield this.#arm.record(this.#work, pendingSubsteps);
      if (isSampled) this.#sampler.takeSample();
      pendingSubsteps = 0;
    }
  }
}
