import { checkInteger } from '../common/errors.js';
import type { Conventions } from './contract/integration.js';
import type { EnvOptions, VectorOptions } from './contract/options.js';
import { Benchmark, type BenchmarkTask, checkConfig } from './registry/benchmark.js';
import type { BenchmarkConfig } from './registry/options.js';
import { Env } from './runtime/env.js';
import { LocalVectorEnv } from './runtime/local-vector-env.js';

/** Filters the tasks selected by `task`. */
export type TaskChoice<Type extends string = string> = BenchmarkConfig<Type> & {
  /** Applies if `task` is a list. Default: its first entry, or all entries for `makeVec` without `taskId`. */
  suite?: string;
  /** Within the suite. Default: its first task, or all tasks for `makeVec`. */
  taskId?: number;
};

export type MakeOptions<Type extends string = string> = TaskChoice<Type> & EnvOptions;

export type MakeVecOptions<Type extends string = string> = TaskChoice<Type> &
  VectorOptions & {
    /** An endpoint, or the client's settings: the envs then run on that server. */
    server?: string | object;
  };

/** The tasks selected by `task`, filtered by `suite` and `taskId`. */
function selectTasks({ suite, taskId, ...config }: TaskChoice, callerOptions: string[]): BenchmarkTask[] {
  const benchmark = new Benchmark(config, ['suite', 'taskId', 'threads', 'wrappers', ...callerOptions]);
  const firstTask = benchmark.find(suite, taskId);
  return taskId === undefined
    ? benchmark.tasks.filter((task) => suite === undefined || task.suite === suite)
    : [firstTask];
}

/** Builds one env. */
export function make<Type extends string>(options: MakeOptions<Type>): Env;
export function make(options: MakeOptions): Env {
  const { threads, wrappers, ...choice } = checkConfig(options);
  return new Env(selectTasks(choice, [])[0], { threads, wrappers });
}

/**
 * @internal `makeVec` without `server`. The public function is in lib/serve, which imports local and remote
 * envs.
 */
export async function makeLocalVec(options: MakeVecOptions): Promise<LocalVectorEnv> {
  const { server: _, numEnvs, threads, autoreset, reuseBuffers, wrappers, ...choice } = checkConfig(options);
  const specs = selectTasks(choice, ['numEnvs', 'autoreset', 'reuseBuffers', 'server']);
  await specs[0].benchmark.prepare();
  const envs = new LocalVectorEnv(specs, { numEnvs, threads, autoreset, reuseBuffers, wrappers });
  try {
    await Promise.all(
      specs.slice(0, envs.numEnvs).map(({ suite, id }) => envs.loadTask({ suite, taskId: id })),
    );
    return envs;
  } catch (error) {
    await envs.close();
    throw error;
  }
}

/** `{ suite: { taskId: [factory, ...] } }`, with `numEnvs` factories for each task. Builds nothing. */
export function envFns<Type extends string>(
  config: BenchmarkConfig<Type>,
  numEnvs?: number,
): Record<string, Record<number, (() => Env)[]>>;
export function envFns(config: BenchmarkConfig, numEnvs = 1): Record<string, Record<number, (() => Env)[]>> {
  checkInteger('numEnvs', numEnvs, 1, 2 ** 16);
  const suites = new Map<string, Record<number, (() => Env)[]>>();
  for (const spec of new Benchmark(config).tasks) {
    suites.set(spec.suite, {
      ...suites.get(spec.suite),
      [spec.id]: Array(numEnvs).fill(() => new Env(spec)),
    });
  }
  return Object.fromEntries(suites);
}

/** The control rate, control mode and component names of a benchmark's first suite. Builds nothing. */
export function conventions<Type extends string>(config: BenchmarkConfig<Type>): Conventions;
export function conventions(config: BenchmarkConfig): Conventions {
  return new Benchmark(config).conventions();
}
