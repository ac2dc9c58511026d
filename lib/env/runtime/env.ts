import { MjgymError } from '../../common/errors.js';
import { parseOptions } from '../../common/options.js';
import type { Tensor } from '../../common/tensor.js';
import { type Data, type Model, runWork, type Work } from '../../mujoco/index.js';
import { resolveThreadCount } from '../../mujoco/work.js';
import { type ActionInput, checkFinite, readNumbers } from '../contract/arguments.js';
import { createObservationSpace, nestFields, type Observation } from '../contract/observation.js';
import { type EnvOptions, getEnvSchema, getResetSchema, type ResetOptions } from '../contract/options.js';
import type { Box, Dict } from '../contract/spaces.js';
import type { Task } from '../contract/task.js';
import type { BenchmarkTask } from '../registry/benchmark.js';
import type { Phase, Transition } from '../wrappers/wrapper.js';
import { EnvGroup } from './env-group.js';
import { allocateFrames } from './frame-memory.js';
import type { Slot } from './slot.js';
import { restoreSnapshot, type Snapshot, takeSnapshot } from './snapshot.js';

export interface Info {
  isSuccess: boolean;
  /** Empty after a reset. */
  metrics: Record<string, number>;
  elapsedSteps: number;
  /** The instruction. */
  task: string;
}

export interface EnvStep {
  obs: Observation;
  reward: number;
  terminated: boolean;
  truncated: boolean;
  info: Info;
}

/** One env, stepped on the calling thread. The caller owns the results; they are never overwritten. */
export class Env {
  readonly actionSpace: Box;
  readonly observationSpace: Dict;
  readonly maxEpisodeSteps: number;
  /** This env's task instance. */
  readonly task: Task;

  readonly #group: EnvGroup;
  readonly #slot: Slot;
  readonly #threads: number | undefined;
  readonly #action32: Float32Array;
  readonly #action64: Float64Array;
  readonly #works: Work[] = [];
  #isClosed = false;

  constructor(
    readonly spec: BenchmarkTask,
    options: EnvOptions = {},
  ) {
    const settings = parseOptions('Env', getEnvSchema, options);
    this.#threads = resolveThreadCount(settings.threads);
    this.#group = new EnvGroup([spec], 1, settings.wrappers);
    const { loaded, wrappers, slots } = this.#group;
    this.#slot = slots[0];
    this.task = this.#slot.instance.task;
    this.actionSpace = loaded.actionSpace;
    this.observationSpace = createObservationSpace(wrappers.fields);
    this.maxEpisodeSteps = this.#group.getStepLimit(spec);
    this.#action32 = new Float32Array(this.actionSpace.size);
    this.#action64 = new Float64Array(this.actionSpace.size);
  }

  get model(): Model {
    return this.task.model;
  }

  get data(): Data {
    return this.task.data;
  }

  get hasExpert(): boolean {
    return this.task.expert !== undefined;
  }

  get hasCamera(): boolean {
    return this.#group.loaded.cameras.length > 0;
  }

  reset(options: ResetOptions = {}): Pick<EnvStep, 'obs' | 'info'> {
    this.#checkOpen();
    const { seed, episode = this.#slot.resetCount } = parseOptions('reset()', getResetSchema, options);
    this.#runToCompletion(this.#slot.startReset(seed ?? undefined, episode));
    const { obs, info } = this.#createResult('reset');
    return { obs, info };
  }

  /** An invalid action throws and changes nothing. If the simulation diverges it throws too, and needs a reset. */
  step(action: ActionInput): EnvStep {
    this.#checkStarted();
    const values = readNumbers('The action', action, this.actionSpace.size);
    const actionBuffer = values instanceof Float32Array ? this.#action32 : this.#action64;
    actionBuffer.set(values);
    checkFinite(actionBuffer, actionBuffer.length);
    this.#runToCompletion(this.#slot.startStep(actionBuffer));
    return this.#createResult('stepped');
  }

  /** The scripted expert's next action. Some experts keep state, so call it once for each step. */
  expertAction(): Float32Array {
    this.#checkStarted();
    const action = new Float32Array(this.actionSpace.size);
    this.#group.writeExpertAction(this.#slot, action);
    return action;
  }

  /** An image of the current state from the main camera or a named one: uint8 [H, W, 3]. */
  render(camera?: string): Tensor<Uint8Array> {
    this.#checkStarted();
    return this.#renderCameras([this.#group.findCamera(this.#slot, camera)])[0];
  }

  snapshot(): Snapshot {
    this.#checkStarted();
    return takeSnapshot(this.#group);
  }

  /** Continues, bit for bit, from a snapshot of this env or another of the same task and options. */
  restore(snapshot: Snapshot): void {
    this.#checkOpen();
    restoreSnapshot(this.#group, snapshot, false);
  }

  /** Frees the simulation immediately. Idempotent. */
  close(): void {
    if (!this.#isClosed) this.#group.dispose();
    this.#isClosed = true;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new MjgymError('CLOSED', 'This env is closed.');
  }

  #checkStarted(): void {
    this.#checkOpen();
    const { status, error: cause } = this.#slot;
    if (status === 'idle') throw new MjgymError('NEEDS_RESET', 'Call reset() first.');
    if (status === 'failed')
      throw new MjgymError('NEEDS_RESET', 'This episode failed: call reset().', { cause });
  }

  #runToCompletion(firstWork: Work | undefined): void {
    for (let work = firstWork; work; work = this.#slot.advance()) {
      this.#works[0] = work;
      runWork(this.#works, 1);
    }
    if (this.#slot.error) throw this.#slot.error;
  }

  #renderCameras(indices: readonly number[]): Tensor<Uint8Array>[] {
    const frames = indices.map((index) => {
      const { height, width } = this.#group.loaded.cameras[index];
      return { data: allocateFrames(height * width * 3), shape: [height, width, 3] };
    });
    this.#slot.instance.cameras
      .record(
        indices,
        frames.map((frame) => frame.data),
      )
      .run(this.#threads);
    return frames;
  }

  #createResult(phase: Phase): EnvStep {
    const { fields, loaded, wrappers, observedCameras } = this.#group;
    const { outcome, states, elapsedSteps } = this.#slot;
    let tensors: Tensor[] = observedCameras.length > 0 ? this.#renderCameras(observedCameras) : [];
    for (let i = tensors.length; i < fields.length; i++) {
      const { name, space } = fields[i];
      tensors.push({ data: states[name].slice(), shape: space.shape.slice() });
    }
    const metrics: Record<string, number> = {};
    const names = phase === 'reset' ? [] : loaded.metricNames;
    for (let i = 0; i < names.length; i++) metrics[names[i]] = outcome.metrics[i];

    let { reward } = outcome;
    if (wrappers.isActive) {
      const batch = this.#createTransition(phase, tensors);
      wrappers.apply(batch);
      tensors = fields.map(({ key }) => ({
        data: batch.obs[key].data,
        shape: batch.obs[key].shape.slice(1),
      }));
      reward = batch.reward[0];
      for (const [name, values] of Object.entries(batch.metrics)) metrics[name] = values[0];
    }
    const { terminated, truncated, isSuccess } = outcome;
    const info = { isSuccess, metrics, elapsedSteps, task: this.spec.instruction };
    return { obs: nestFields(fields, tensors), reward, terminated, truncated, info };
  }

  #createTransition(phase: Phase, tensors: Tensor[]): Transition {
    const { fields, loaded } = this.#group;
    const { reward, terminated, truncated, isSuccess, metrics } = this.#slot.outcome;
    const names = phase === 'reset' ? [] : loaded.metricNames;
    return {
      phases: [phase],
      isSingleEnv: true,
      obs: Object.fromEntries(
        tensors.map(({ data, shape }, i) => [fields[i].key, { data, shape: [1, ...shape] }]),
      ),
      reward: Float64Array.of(reward),
      terminated: Uint8Array.of(Number(terminated)),
      truncated: Uint8Array.of(Number(truncated)),
      isSuccess: Uint8Array.of(Number(isSuccess)),
      metrics: Object.fromEntries(names.map((name, i) => [name, Float64Array.of(metrics[i])])),
    };
  }
}
