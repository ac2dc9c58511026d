import {
  type Action,
  type EpisodeStart,
  type Outcome,
  RandomState,
  type Steps,
  type Task,
} from '../../env/index.js';
import { ContactList, Data, type Model, Work } from '../../mujoco/index.js';
import {
  ACTION_STRIDE,
  FINGER_CLOSED,
  FINGER_TRAVEL,
  HINGE_COUNT,
  JOINT_STRIDE,
  SIDES,
  START_POSE,
} from './arm.js';
import { writeTrajectoryAction } from './script.js';
import type { AlohaSpec } from './tasks.js';

const SUBSTEPS = 10;
const SUCCESS_REWARD = 4;
const OBJECT_QPOS_OFFSET = SIDES.length * JOINT_STRIDE; // in qpos
export const OBJECT_STRIDE = 7;
const OBJECT_Y = [0.4, 0.6] as const;
const DROP_HEIGHT = 0.05;

/** For each ordered pair of geoms, a bit mask of the task's named contacts that the pair matches. */
export function createContactTable(model: Model, spec: AlohaSpec): Uint8Array {
  const table = new Uint8Array(model.ngeom ** 2);
  for (const [bit, [firstGeoms, secondGeoms]] of Object.values(spec.contacts).entries())
    for (const first of firstGeoms)
      for (const second of secondGeoms)
        table[model.id('geom', first) * model.ngeom + model.id('geom', second)] |= 1 << bit;
  return table;
}

function computeFingerPosition(opening: number, isFloat32: boolean): number {
  const { fround } = Math;
  return isFloat32
    ? fround(fround(opening * fround(FINGER_TRAVEL)) + fround(FINGER_CLOSED))
    : opening * FINGER_TRAVEL + FINGER_CLOSED;
}

/** Makes the engine calls that dm_control makes for gym-aloha, except those without effect. */
export class AlohaTask implements Task {
  readonly data: Data;
  readonly memory: [starts: Float64Array];
  readonly #spec: AlohaSpec;
  readonly #contactTable: Uint8Array;
  /** Indexed by the bit mask of active contacts. */
  readonly #rewards: number[];
  readonly #work: Work;
  readonly #actuationDisableBit: number;
  readonly #contacts = new ContactList();

  constructor(
    readonly model: Model,
    spec: AlohaSpec,
    contactTable: Uint8Array,
  ) {
    this.data = new Data(model);
    this.memory = [new Float64Array(2 * spec.objects.length)];
    this.#spec = spec;
    this.#contactTable = contactTable;
    this.#work = new Work(this.data);
    this.#actuationDisableBit = model.enums.mjtDisableBit.mjDSBL_ACTUATION;
    const names = Object.keys(spec.contacts);
    this.#rewards = Array.from({ length: 2 ** names.length }, (_, bits) =>
      spec.computeReward(Object.fromEntries(names.map((name, bit) => [name, (bits & (1 << bit)) !== 0]))),
    );
  }

  *reset({ seed, random }: EpisodeStart): Steps {
    const placementRandom = new RandomState(seed ?? Math.floor(random.random() * 2 ** 32));
    const { opt } = this.model;
    const { qpos, ctrl } = this.data;

    // Each forward pass updates the solver's warm start, so all three affect the episode.
    opt.disableflags |= this.#actuationDisableBit;
    yield this.#work.call('resetData').call('forward');
    for (const arm of SIDES.keys()) {
      qpos.set(START_POSE, arm * JOINT_STRIDE);
      ctrl.set(START_POSE, arm * JOINT_STRIDE);
    }
    for (const [index, xRange] of this.#spec.objects.entries()) {
      const position = [placementRandom.uniform(...xRange), placementRandom.uniform(...OBJECT_Y)];
      const height = placementRandom.uniform(DROP_HEIGHT, DROP_HEIGHT); // constant, but consumes a random number
      qpos.set([...position, height, 1, 0, 0, 0], OBJECT_QPOS_OFFSET + index * OBJECT_STRIDE);
      this.memory[0].set(position, 2 * index);
    }
    yield this.#work.call('forward').call('forward');
    opt.disableflags &= ~this.#actuationDisableBit;
  }

  *step(action: Action, outcome: Outcome): Steps {
    const { ctrl } = this.data;
    for (let arm = 0; arm < SIDES.length; arm++) {
      const sourceOffset = arm * ACTION_STRIDE;
      const targetOffset = arm * JOINT_STRIDE;
      for (let joint = 0; joint < HINGE_COUNT; joint++)
        ctrl[targetOffset + joint] = action[sourceOffset + joint];
      ctrl[targetOffset + HINGE_COUNT] = computeFingerPosition(
        action[sourceOffset + HINGE_COUNT],
        action instanceof Float32Array,
      );
      ctrl[targetOffset + HINGE_COUNT + 1] = -ctrl[targetOffset + HINGE_COUNT];
    }
    // A step ends halfway through a substep, so that its poses and contacts are current.
    yield this.#work
      .call('step2')
      .step(SUBSTEPS - 1)
      .call('step1');

    const contacts = this.#contacts;
    const { ngeom } = this.model;
    contacts.read(this.data);
    let bits = 0;
    for (let index = 0; index < contacts.count; index++)
      bits |= this.#contactTable[contacts.geom1(index) * ngeom + contacts.geom2(index)];
    outcome.reward = this.#rewards[bits];
    outcome.terminated = outcome.isSuccess = outcome.reward === SUCCESS_REWARD;
  }

  observe({
    agent_pos: arms,
    environment_state: objects,
  }: Readonly<Record<string, Float64Array | undefined>>): void {
    const { qpos } = this.data;
    for (let arm = 0; arms && arm < SIDES.length; arm++) {
      const sourceOffset = arm * JOINT_STRIDE;
      const targetOffset = arm * ACTION_STRIDE;
      for (let joint = 0; joint < HINGE_COUNT; joint++)
        arms[targetOffset + joint] = qpos[sourceOffset + joint];
      arms[targetOffset + HINGE_COUNT] = (qpos[sourceOffset + HINGE_COUNT] - FINGER_CLOSED) / FINGER_TRAVEL;
    }
    for (let index = 0; objects && index < objects.length; index++)
      objects[index] = qpos[OBJECT_QPOS_OFFSET + index];
  }

  expert(action: Float32Array): void {
    const step = Math.round(this.data.time / (SUBSTEPS * this.model.opt.timestep));
    const scripts = this.#spec.createTrajectories(this.memory[0]);
    for (const [arm, side] of SIDES.entries())
      writeTrajectoryAction(scripts[side], side, step, action.subarray(arm * ACTION_STRIDE));
  }

  /** The half substep that the next step continues from is not part of the engine's state. */
  restore(): void {
    this.model.opt.disableflags &= ~this.#actuationDisableBit;
    this.#work.call('step1').run();
  }
}
