import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import type { NumberArray } from '../../common/tensor.js';
import { Work } from '../../mujoco/index.js';
import type { Field } from '../contract/observation.js';
import type { StepRecord } from '../contract/step-record.js';
import type { Action, LoadedTask, Outcome, Steps, Task } from '../contract/task.js';
import { Rng } from '../random/rng.js';
import type { BenchmarkTask } from '../registry/benchmark.js';
import type { Phase } from '../wrappers/wrapper.js';
import { Cameras } from './cameras.js';
import type { TaskPool } from './task-pool.js';

/** An `idle` env was never reset, or was stopped. */
export type Status = 'idle' | 'running' | 'finished' | 'failed';

/** One env's instance of a task. */
export interface TaskInstance {
  readonly loaded: LoadedTask;
  readonly task: Task;
  readonly cameras: Cameras;
}

/**
 * One env, alone or in a batch: it drives a task and applies the stepping rules. A reset or step never
 * throws, but stores its failure in `error`. The slot is also the record of its latest reset or step.
 */
export class Slot implements StepRecord {
  status: Status = 'idle';
  phase: Phase = 'unchanged';
  isNextStepReset = false;
  readonly outcome: Outcome;
  elapsedSteps = 0;
  /** The cause of the `failed` status. */
  error: Error | undefined = undefined;
  instruction: string;
  /** Indexed like the fields. The states are live; the caller sets the images. */
  readonly observations: (NumberArray | undefined)[];
  /** The latest state observations, by the task's keys. */
  readonly states: Readonly<Record<string, Float64Array>>;
  readonly metricNames: readonly string[];
  readonly random = new Rng();
  resetCount = 0;
  seed: number | undefined = undefined;
  episode = 0;

  readonly #pool: TaskPool;
  readonly #stateArrays: Float64Array[];
  readonly #wrapperStepLimit: number;
  #spec: BenchmarkTask;
  #stepLimit: number;
  #instance: TaskInstance | undefined;
  #task: Task | undefined;
  #steps: Steps | undefined;
  #work: Work | undefined;
  #action: Action | undefined;

  constructor(
    spec: BenchmarkTask,
    pool: TaskPool,
    fields: readonly Field[],
    states: Record<string, Float64Array>,
    wrapperStepLimit: number,
  ) {
    this.metricNames = pool.reference.loaded.metricNames;
    const metrics = new Float64Array(this.metricNames.length);
    this.outcome = { reward: 0, terminated: false, truncated: true, isSuccess: false, metrics };
    this.instruction = spec.instruction;
    this.states = states;
    this.observations = fields.map(({ name, camera }) => (camera === undefined ? states[name] : undefined));
    this.#pool = pool;
    this.#stateArrays = Object.values(states);
    this.#wrapperStepLimit = wrapperStepLimit;
    this.#spec = spec;
    this.#stepLimit = Math.min(spec.maxEpisodeSteps, wrapperStepLimit);
  }

  get spec(): BenchmarkTask {
    return this.#spec;
  }

  get hasEnded(): boolean {
    return this.status === 'finished' || this.status === 'failed';
  }

  /** Builds the simulation on first use. */
  get instance(): TaskInstance {
    if (this.#instance) return this.#instance;
    const loaded = this.#pool.acquire(this.#spec);
    try {
      const task = loaded.create();
      this.#task = task;
      this.#instance = {
        loaded,
        task,
        cameras: new Cameras(task, loaded.cameras, this.#spec.benchmark.renderer),
      };
      return this.#instance;
    } catch (error) {
      this.#pool.release(this.#spec);
      throw error;
    }
  }

  /** Selects the task of the next reset. Changing the task frees the simulation. */
  setTask(spec: BenchmarkTask): void {
    if (spec === this.#spec) return;
    this.dispose();
    this.#spec = spec;
    this.#stepLimit = Math.min(spec.maxEpisodeSteps, this.#wrapperStepLimit);
    this.instruction = spec.instruction;
  }

  /** Starts a reset and returns its first work, as `advance` does. `state` is [time, qpos, qvel]. */
  startReset(seed: number | undefined, episode: number, state?: ArrayLike<number>): Work | undefined {
    if (seed !== undefined) this.random.seed(seed);
    this.seed = seed;
    this.episode = episode;
    this.resetCount++;
    this.elapsedSteps = 0;
    this.outcome.metrics.fill(0);
    this.#clearResult('reset');
    try {
      const { task, cameras } = this.instance;
      cameras.startEpisode();
      const steps = task.reset({ seed, episode, random: this.random });
      this.#steps = state ? resetToState(steps, task, checkStateLength(state, task, this.#spec)) : steps;
    } catch (error) {
      return void this.fail(error);
    }
    return this.advance();
  }

  /** Starts a step and returns its first work, as `advance` does. */
  startStep(action: Action): Work | undefined {
    this.elapsedSteps++;
    this.#clearResult('stepped');
    this.#action = action;
    return this.advance();
  }

  /** Returns the next work to run before calling this again, or undefined once the reset or step is complete. */
  advance(): Work | undefined {
    try {
      if (this.#work?.error) throw this.#work.error;
      this.#steps ??= (this.#task as Task).step(this.#action as Action, this.outcome);
      const next = this.#steps.next();
      if (!next.done) {
        if (!(next.value instanceof Work))
          throw createInvalidArgumentError(
            "The value that a task's reset or step yields",
            'a Work',
            next.value,
          );
        this.#work = next.value;
        return next.value;
      }
      this.#finish();
    } catch (error) {
      this.fail(error);
    }
    return undefined;
  }

  /** Ends the episode in its current state. */
  stop(): void {
    if (this.status === 'running') this.outcome.truncated = true;
    this.status = 'idle';
  }

  /** Ends the episode with an error. */
  fail(error: unknown): void {
    this.#work?.clear(); // the task may have thrown while recording the work
    this.error = error instanceof Error ? error : new Error(String(error));
    this.status = 'failed';
    Object.assign(this.outcome, { reward: 0, terminated: false, truncated: true, isSuccess: false });
    this.outcome.metrics.fill(0);
    for (const values of this.#stateArrays) values.fill(0);
  }

  /** A copy that later steps do not change. Images are shared. */
  copyRecord(includesObservations: boolean): StepRecord {
    const { phase, metricNames, elapsedSteps, error, instruction } = this;
    const { reward, terminated, truncated, isSuccess } = this.outcome;
    const metrics: number[] = [];
    const observations: (NumberArray | undefined)[] = [];
    if (includesObservations) {
      for (let i = 0; i < this.outcome.metrics.length; i++) metrics.push(this.outcome.metrics[i]);
      for (const values of this.observations)
        observations.push(values instanceof Float64Array ? new Float32Array(values) : values);
    }
    const outcome = { reward, terminated, truncated, isSuccess, metrics };
    return { phase, outcome, metricNames, elapsedSteps, error, instruction, observations };
  }

  dispose(): void {
    if (!this.#instance) return;
    const { task, cameras } = this.#instance;
    this.#instance = this.#task = this.#work = this.#steps = undefined;
    this.#pool.release(this.#spec);
    cameras.dispose();
    task.dispose?.();
    task.data.dispose();
    task.model.dispose();
  }

  #clearResult(phase: Phase): void {
    const { outcome } = this;
    outcome.reward = 0;
    outcome.terminated = outcome.truncated = outcome.isSuccess = false;
    this.phase = phase;
    this.error = this.#steps = this.#work = undefined;
  }

  #finish(): void {
    const { outcome } = this;
    (this.#task as Task).observe(this.states);
    if (!Number.isFinite(outcome.reward))
      throw new MjgymError('DIVERGED', `The reward is ${outcome.reward}.`);
    for (const values of this.#stateArrays) {
      for (let i = 0; i < values.length; i++) {
        if (Number.isNaN(values[i]))
          throw new MjgymError('DIVERGED', `Component ${i} of an observation is NaN.`);
      }
    }
    outcome.truncated ||= this.elapsedSteps >= this.#stepLimit;
    this.status = outcome.terminated || outcome.truncated ? 'finished' : 'running';
  }
}

function* resetToState(reset: Steps, task: Task, state: ArrayLike<number>): Steps {
  yield* reset;
  const { data, model } = task;
  const values = Float64Array.from(state);
  data.time = values[0];
  data.qpos.set(values.subarray(1, 1 + model.nq));
  data.qvel.set(values.subarray(1 + model.nq));
  yield new Work(data).call('forward');
  task.afterSetState?.();
}

/** Returns `state` if it has the length of [time, qpos, qvel] in the task's model. */
export function checkStateLength(
  state: ArrayLike<number>,
  { model: { nq, nv } }: Task,
  { name }: BenchmarkTask,
): ArrayLike<number> {
  if (state.length === 1 + nq + nv) return state;
  const expected = `${1 + nq + nv} (time, ${nq} of qpos and ${nv} of qvel)`;
  throw createInvalidArgumentError(`For ${name}, the length of state`, expected, state.length);
}
