// Opens an evaluation's envs, in this process or on a server.
import { digestSecrets } from '../common/secrets.js';
import {
  Benchmark,
  type BenchmarkConfig,
  getIntegration,
  LocalVectorEnv,
  registeredTypes,
  type VectorEnv,
  type Wrapper,
} from '../env/index.js';
import { toSnakeCase } from '../env/registry/options.js';
import { getDefaultDevice } from '../mujoco/render/default-device.js';
import { makeVec } from '../serve/make-vec.js';
import '../integrations/index.js';
import { describeServer, type ServedConfig, type ServedDescriptor } from '../serve/index.js';
import { parseServerOptions } from '../serve/options.js';
import type { RunRecord, TaskRecord } from './results/run-record.js';

export interface EnvSource {
  readonly isServed: boolean;
  readonly record: Pick<
    RunRecord,
    'engine' | 'renderer' | 'renderer_device' | 'env' | 'has_success' | 'conventions' | 'tasks'
  >;
  open(task: TaskRecord, numEnvs: number, wrappers?: readonly Wrapper[]): Promise<VectorEnv>;
}

function toSnakeCaseKeys(fields: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [toSnakeCase(name), value]));
}

/** A server may run a benchmark that is unknown here. */
function getSuccessField(type: string): Pick<RunRecord, 'has_success'> {
  return registeredTypes().includes(type) && getIntegration(type).hasSuccess === false
    ? { has_success: false }
    : {};
}

function createLocalSource(config: BenchmarkConfig, threads: number | undefined): EnvSource {
  const benchmark = new Benchmark(config);
  const { type, task, engine, renderer, options, tasks } = benchmark;
  const device = getDefaultDevice(renderer, engine);
  let preparePromise: Promise<void> | undefined;
  return {
    isServed: false,
    record: {
      engine,
      renderer,
      ...(device && { renderer_device: device.name }),
      env: digestSecrets({ type, task, ...toSnakeCaseKeys(options) }),
      ...getSuccessField(type),
      conventions: Object.fromEntries(
        Object.keys(benchmark.suites).map((suite) => [suite, toSnakeCaseKeys(benchmark.conventions(suite))]),
      ),
      tasks: tasks.map(({ suite, id, name, maxEpisodeSteps }) => ({
        task_group: suite,
        task_id: id,
        name,
        max_episode_steps: maxEpisodeSteps,
      })),
    },
    async open({ task_group, task_id }, numEnvs, wrappers) {
      preparePromise ??= benchmark.prepare();
      await preparePromise;
      return new LocalVectorEnv(benchmark.find(task_group, task_id), { numEnvs, threads, wrappers });
    },
  };
}

/** In `Benchmark`'s format, so that served and local runs can be compared. */
function getConventions({ fps, controlMode, semantics, robotType, config }: ServedDescriptor) {
  const [stateNames, actionNames] = [config.state_names ?? [], config.action_names ?? []];
  return toSnakeCaseKeys({ fps, controlMode, semantics, stateNames, actionNames, robotType });
}

async function createServedSource(config: BenchmarkConfig & ServedConfig): Promise<EnvSource> {
  const { descriptor, suites } = await describeServer(config);
  const conventions = new Map<string, Record<string, unknown>>();
  for (const task of Object.keys(suites)) {
    const suiteDescriptor =
      conventions.size === 0 ? descriptor : (await describeServer({ ...config, task })).descriptor;
    conventions.set(task, getConventions(suiteDescriptor));
  }
  const { origin } = descriptor;
  const { encoding, jpegQuality } = parseServerOptions(config.server);
  return {
    isServed: true,
    record: {
      engine: origin?.engine ?? null,
      renderer: origin?.renderer ?? null,
      ...(origin?.renderer_device && { renderer_device: origin.renderer_device }),
      env: {
        type: origin?.type ?? config.type,
        task: Object.keys(suites).join(),
        ...digestSecrets(toSnakeCaseKeys(origin?.options ?? descriptor.config.kwargs ?? {})),
        ...(encoding === 'jpeg' && { jpeg_quality: jpegQuality }),
      },
      ...getSuccessField(origin?.type ?? config.type),
      conventions: Object.fromEntries(conventions),
      tasks: Object.entries(suites).flatMap(([task_group, ids]) =>
        ids.map((task_id) => ({ task_group, task_id })),
      ),
    },
    open: ({ task_group: suite, task_id: taskId }, numEnvs, wrappers) =>
      makeVec({ ...config, suite, taskId, numEnvs, wrappers }),
  };
}

export async function createEnvSource(
  config: BenchmarkConfig,
  threads: number | undefined,
): Promise<EnvSource> {
  return config?.server === undefined
    ? createLocalSource(config, threads)
    : createServedSource(config as BenchmarkConfig & ServedConfig);
}
