// The episode that all 50 tasks share: a Sawyer arm whose hand is welded to a target that actions move.
import { type Action, type EpisodeStart, type Outcome, Rng, type Steps, type Task } from '../../env/index.js';
import { Data, type Model, Work } from '../../mujoco/index.js';
import { StepEvaluation, type TaskDefinition } from './definition.js';
import { writeExpertAction } from './motion.js';
import {
  AGENT_POS_SIZE,
  savePreviousObservation,
  unpackObservation,
  updateObservation,
} from './observation.js';
import { samplePoints } from './placement.js';
import { Scene, STATE, SUBSTEPS } from './scene.js';
import { FLOAT32, FLOAT64 } from './shaping.js';
import { clamp, type Triple, vec } from './vec.js';

/** The displacement of the hand's target per unit of action, in meters. */
const ACTION_SCALE = 0.01;
const TARGET_LOW: Triple = [-0.5, 0.4, 0.05];
const TARGET_HIGH: Triple = [0.5, 1, 0.5];
/** Fingers down. The engine normalises it. */
const HAND_QUATERNION = [1, 0, 1, 0];
const SETTLING_STEPS = 50 * SUBSTEPS;

/** Shared by all envs, so that it stays in the CPU cache. */
const evaluation = new StepEvaluation();

type EpisodeReferences = [
  tcpStart: Triple,
  objectStart: Triple,
  referencePoint: Triple,
  referenceDistance: number,
];

/** The settings that differ between LeRobot's env and the `metaworld` package's benchmarks. */
export interface Protocol {
  readonly terminateOnSuccess: boolean;
  /** An episode's fixed layout. Without it, layouts are sampled from the episode's generator. */
  selectLayout?(start: EpisodeStart): readonly [first: Triple, second: Triple];
  /** Zeroes the goal in observations. Rewards and the expert still use it. */
  readonly isGoalHidden?: boolean;
  /** Appended to the 39 values. */
  readonly oneHot?: readonly number[];
}

export class SawyerTask implements Task {
  readonly data: Data;
  readonly memory: Float64Array[];

  readonly #definition: TaskDefinition;
  readonly #protocol: Protocol;
  readonly #scene: Scene;
  readonly #work: Work;
  readonly #ctrl: Float64Array;
  readonly #target: Float64Array;
  readonly #settledState: Float64Array;

  /** `settledState` is the result of `computeSettledState` for this task. */
  constructor(
    readonly model: Model,
    definition: TaskDefinition,
    settledState: Float64Array,
    protocol: Protocol,
  ) {
    this.data = new Data(model);
    this.#definition = definition;
    this.#settledState = settledState;
    this.#protocol = protocol;
    this.#scene = new Scene(model, this.data, definition.objects);
    ({ ctrl: this.#ctrl, mocap_pos: this.#target } = this.data);
    this.#work = new Work(this.data);
    this.memory = [this.#scene.state, model.body_pos, model.site_pos];
  }

  /**
   * The original samples two layouts. Of the first only the fixtures and markers persist, but the hand
   * settles among them, and tasks that read poses before updating the kinematics get their positions.
   */
  *reset(start: EpisodeStart): Steps {
    const { data } = this;
    const definition = this.#definition;
    const scene = this.#scene;
    const layout = this.#protocol.selectLayout?.(start);
    const applyLayout = layout
      ? () => definition.applyLayout(scene, vec(...layout[0]), vec(...layout[1]))
      : () => sampleLayout(scene, definition, start.random);
    data.reset();
    data.setState(this.#settledState);
    scene.updateKinematics();
    applyLayout();

    if (definition.settlesOnReset) {
      resetToHome(data, definition);
      yield this.#work.step(SETTLING_STEPS);
    } else {
      data.setState(this.#settledState);
      yield this.#work.step(1);
    }
    scene.tcpStart.copy(scene.getFingertipMidpoint());
    applyLayout();

    scene.forcesRequested = false;
    updateObservation(scene, definition.objects);
    savePreviousObservation(scene);
  }

  // A generator allocates storage for all its locals, so this one has none.
  *step(action: Action, outcome: Outcome): Steps {
    yield this.#applyAction(action);
    this.#evaluateStep(outcome);
  }

  #applyAction(action: Action): Work {
    const scene = this.#scene;
    const ctrl = this.#ctrl;
    const target = this.#target;
    const low = this.#definition.targetLow ?? TARGET_LOW;
    const math = action instanceof Float32Array ? FLOAT32 : FLOAT64;
    for (let axis = 0; axis < 3; axis++) {
      const displacement = math.multiply(clamp(action[axis], -1, 1), ACTION_SCALE);
      target[axis] = clamp(target[axis] + displacement, low[axis], TARGET_HIGH[axis]);
    }
    ctrl[0] = action[3];
    ctrl[1] = -action[3];
    scene.gripperCommand = action[3];
    scene.actionMath = math;

    // Most steps need only poses. If the previous step needed contact forces this one probably does too, and
    // computing them here keeps that work on the thread pool.
    scene.hasForces = scene.forcesRequested;
    scene.forcesRequested = false;
    return this.#work.step(SUBSTEPS).call(scene.hasForces ? 'forward' : 'kinematics');
  }

  #evaluateStep(outcome: Outcome): void {
    const scene = this.#scene;
    savePreviousObservation(scene);
    updateObservation(scene, this.#definition.objects);
    scene.math = FLOAT64;
    scene.updateGripper();
    evaluation.clear();
    this.#definition.evaluate(scene, evaluation);

    outcome.reward = evaluation.reward;
    outcome.isSuccess = evaluation.success;
    outcome.terminated = evaluation.success && this.#protocol.terminateOnSuccess;
    evaluation.writeMetrics(outcome.metrics);
  }

  observe({
    environment_state: environmentState,
    agent_pos: agentPosition,
  }: Readonly<Record<string, Float64Array>>): void {
    const { state } = this.#scene;
    if (environmentState) {
      const { isGoalHidden, oneHot } = this.#protocol;
      environmentState.set(state);
      if (isGoalHidden) environmentState.fill(0, STATE.goal, STATE.size);
      if (oneHot) environmentState.set(oneHot, STATE.size);
    }
    if (agentPosition)
      for (let index = 0; index < AGENT_POS_SIZE; index++) agentPosition[index] = state[index];
  }

  /** The mocap target is not part of the state, and would pull the hand back to its home position. */
  afterSetState(): void {
    this.#scene.writeHandPosition(this.#target);
    updateObservation(this.#scene, this.#definition.objects);
    savePreviousObservation(this.#scene);
  }

  expert(action: Float32Array): void {
    writeExpertAction(this.#definition.expert, this.#scene, action);
  }

  beforeRender(work: Work): void {
    work.call('camlight');
  }

  snapshot(): EpisodeReferences {
    const { tcpStart, objectStart, referencePoint, referenceDistance } = this.#scene;
    return [tcpStart.toTriple(), objectStart.toTriple(), referencePoint.toTriple(), referenceDistance];
  }

  restore([tcpStart, objectStart, referencePoint, referenceDistance]: EpisodeReferences): void {
    const scene = this.#scene;
    scene.tcpStart.set(...tcpStart);
    scene.objectStart.set(...objectStart);
    scene.referencePoint.set(...referencePoint);
    scene.referenceDistance = referenceDistance;
    unpackObservation(scene);
  }
}

function sampleLayout(scene: Scene, definition: TaskDefinition, random: Rng): void {
  definition.applyLayout(scene, ...samplePoints(random, definition.sampling));
}

/** Starts from the model's default pose, with the hand's target at home and the gripper opening. */
function resetToHome(data: Data, { homePosition: home }: TaskDefinition): void {
  data.reset();
  data.mocap_pos.set(home);
  data.mocap_quat.set(HAND_QUATERNION);
  data.ctrl.set([-1, 1]);
}

/**
 * The engine's state one physics step before the hand has settled, among the fixtures of one layout.
 * Each reset takes that last step itself, which computes the poses of its layout.
 */
export function computeSettledState(compiledModel: Model, definition: TaskDefinition): Float64Array {
  using model = compiledModel.clone();
  using data = new Data(model);
  const scene = new Scene(model, data, definition.objects);
  scene.updateKinematics();
  sampleLayout(scene, definition, new Rng(0));
  resetToHome(data, definition);
  data.step(SETTLING_STEPS - 1);
  return data.getState();
}
