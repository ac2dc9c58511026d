// robosuite samples observations on a separate clock, not at the end of a step. Loading a start state
// advances that clock by one substep.
import type { Data } from '../../mujoco/index.js';
import { writePolicyState } from './adapter.js';
import { FINGER_JOINTS, GRIP_SITE, HAND_BODY } from './panda.js';
import { TIMESTEP } from './scene.js';

const ELAPSED = 0;
const IS_DUE = 1;

const POSE_FIELDS = [
  'xpos',
  'xquat',
  'xmat',
  'geom_xpos',
  'geom_xmat',
  'site_xpos',
  'site_xmat',
  'cam_xpos',
  'cam_xmat',
  'light_xpos',
  'light_xdir',
] as const;

export class ObservationSampler {
  readonly #data: Data;
  readonly #period: number;
  readonly #clock = new Float64Array(2);
  /** qpos, then qvel. */
  readonly #joints: Float64Array;
  readonly #livePoses: Float64Array[];
  readonly #poses: Float64Array[];
  readonly #robot: [position: Float64Array, quat: Float64Array, fingers: Float64Array];

  constructor(data: Data, fps: number) {
    const { model } = data;
    this.#data = data;
    this.#period = 1 / fps;
    this.#joints = new Float64Array(model.nq + model.nv);
    this.#livePoses = POSE_FIELDS.map((field) => data[field]);
    this.#poses = this.#livePoses.map((array) => array.slice());
    const fingers = model.jnt_qposadr[model.id('joint', FINGER_JOINTS[0])];
    this.#robot = [data.site(GRIP_SITE).xpos, data.body(HAND_BODY).xquat, this.#joints.subarray(fingers)];
  }

  get memory(): Float64Array[] {
    return [this.#clock, this.#joints, ...this.#poses];
  }

  /** Takes the first sample, with the clock at `ticks` substeps. */
  restart(ticks: number): void {
    this.#clock.fill(0);
    for (let tickIndex = 0; tickIndex < ticks; tickIndex++) this.tick();
    this.takeSample();
  }

  /** Counts a substep, and returns whether to sample after it. The result depends on rounding: keep the arithmetic. */
  tick(): boolean {
    const clock = this.#clock;
    const isDue = clock[IS_DUE] === 1;
    const elapsed = clock[ELAPSED] + TIMESTEP;
    clock[IS_DUE] = Number(elapsed >= this.#period);
    clock[ELAPSED] = elapsed % this.#period;
    return isDue;
  }

  takeSample(): void {
    const { qpos, qvel } = this.#data;
    this.#joints.set(qpos);
    this.#joints.set(qvel, qpos.length);
    for (let index = 0; index < this.#poses.length; index++) this.#poses[index].set(this.#livePoses[index]);
  }

  /** Restores the sampled poses for the cameras. The next substep recomputes them all from qpos. */
  restoreSampledPoses(): void {
    for (let index = 0; index < this.#poses.length; index++) this.#livePoses[index].set(this.#poses[index]);
  }

  /** Call after `restoreSampledPoses`. */
  observe(states: Readonly<Record<string, Float64Array>>): void {
    if (states.agent_pos) writePolicyState(states.agent_pos, ...this.#robot);
    states.environment_state?.set(this.#joints);
  }
}
