// Times one task in one configuration.

import { MjgymError } from '../common/errors.js';
import { Benchmark, type BenchmarkConfig, type BenchmarkTask, LocalVectorEnv } from '../env/index.js';
import type { EglDevice, RendererBackend } from '../mujoco/index.js';
import { getDefaultDevice } from '../mujoco/render/default-device.js';
import { createActionSampler, measureCallRate } from './throughput.js';

/** `none` disables rendering. */
export type RendererChoice = RendererBackend | 'none';

export interface Setting {
  renderer: RendererChoice;
  num_envs: number;
  threads: number;
}

export interface Measurement extends Setting {
  /** Env steps per second, summed over all envs. */
  steps_per_second: number;
  /** Steps per env, including the warm-up. */
  steps: number;
  /** Seconds to construct and reset the envs. */
  setup_s: number;
  /** Episodes that ended in an error, such as divergence. */
  failures: number;
  lerobot_steps_per_second?: number;
}

/** Returns the device that `backend` would use, or the error that prevents it. */
export function findEglDevice(backend: RendererBackend): EglDevice | undefined | Error {
  try {
    return getDefaultDevice(backend);
  } catch (error) {
    if (error instanceof MjgymError) return error;
    throw error;
  }
}

/** A task whose model is loaded once and shared by all measurements. */
export class TimedTask {
  readonly task: BenchmarkTask;
  readonly loadSeconds: number;
  /** The observed cameras' sizes, such as `480 x 480`. */
  readonly cameras: string[];
  readonly #config: BenchmarkConfig;
  readonly #loaded;

  /** The benchmark must have been prepared. */
  constructor(config: BenchmarkConfig) {
    this.#config = config;
    this.task = new Benchmark(config).find();
    const start = performance.now();
    this.#loaded = this.task.load();
    this.loadSeconds = (performance.now() - start) / 1000;
    this.cameras = this.#loaded.cameras
      .filter(({ observed }) => observed)
      .map(({ width, height }) => `${width} x ${height}`);
  }

  /** Measures throughput under random actions, including resets. Setup time counts against `seconds`. */
  async measure(setting: Setting, seconds: number): Promise<Measurement> {
    const start = performance.now();
    const { renderer, num_envs: numEnvs, threads } = setting;
    await using envs = new LocalVectorEnv(this.#createTaskForRenderer(renderer), {
      numEnvs,
      threads,
      autoreset: 'same-step',
    });
    const sampleActions = createActionSampler(envs.actionSpace, numEnvs);
    const options = { frames: renderer !== 'none' };
    const slotResets = Array.from({ length: numEnvs }, (_, index) => ({ index, seed: index }));
    const [failure] = (await envs.resetSlots(slotResets, options)).failures;
    if (failure) throw failure.error;
    const setupSeconds = (performance.now() - start) / 1000;

    const counts = { steps: 0, failures: 0 };
    const stepEnvs = async () => {
      const { failures } = await envs.step(sampleActions(), options);
      counts.steps++;
      counts.failures += failures.length;
    };
    const remainingSeconds = Math.max(seconds - setupSeconds, seconds / 4);
    const batchesPerSecond = await measureCallRate(stepEnvs, {
      seconds: 0.8 * remainingSeconds,
      warmUp: 0.2 * remainingSeconds,
    });
    return { ...setting, steps_per_second: numEnvs * batchesPerSecond, setup_s: setupSeconds, ...counts };
  }

  [Symbol.dispose](): void {
    this.#loaded.dispose?.();
  }

  #createTaskForRenderer(renderer: RendererChoice): BenchmarkTask {
    const { actionSpace, states, cameras, metricNames } = this.#loaded;
    return {
      ...this.task,
      benchmark: new Benchmark({ ...this.#config, renderer: renderer === 'none' ? 'cpu' : renderer }),
      load: () => ({ actionSpace, states, cameras, metricNames, create: () => this.#loaded.create() }),
    };
  }
}
