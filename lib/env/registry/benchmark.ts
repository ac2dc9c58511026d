import { createInvalidArgumentError, createUnknownNameError } from '../../common/errors.js';
import type { EngineVersion } from '../../mujoco/index.js';
import type { Conventions, Integration } from '../contract/integration.js';
import type { TaskSpec } from '../contract/task.js';
import { type BenchmarkConfig, parseBenchmarkConfig, toSnakeCase } from './options.js';
import { getIntegration } from './registry.js';

const DEFAULT_STEP_LIMIT = 500;

/** One task of a benchmark, with its defaults filled in. */
export interface BenchmarkTask extends TaskSpec {
  readonly instruction: string;
  readonly maxEpisodeSteps: number;
  readonly benchmark: Benchmark;
  readonly suite: string;
  readonly id: number;
}

/** A benchmark with validated options and a list of tasks. Constructing it loads no model. */
export class Benchmark {
  readonly integration: Integration;
  readonly task: string;
  readonly engine: EngineVersion;
  readonly renderer: NonNullable<BenchmarkConfig['renderer']>;
  /** The benchmark's own options, with their defaults. */
  readonly options: Readonly<Record<string, unknown>>;
  /** Ordered by suite, then by id. */
  readonly tasks: readonly BenchmarkTask[];

  /** `callerOptions` are names that the caller has removed from `config`, to suggest for a misspelt one. */
  constructor(config: BenchmarkConfig, callerOptions: readonly string[] = []) {
    this.integration = getIntegration(checkConfig(config).type);
    const { common, specific } = parseBenchmarkConfig(this.integration, config, callerOptions);
    this.options = specific;
    this.engine = common.engine ?? this.integration.engine;
    this.renderer = common.renderer ?? 'cpu';
    this.task = common.task || this.integration.defaultTask;
    const suites = new Set(this.task.split(',').map((name) => name.trim()));
    suites.delete('');
    this.tasks = [...suites].flatMap((suite) =>
      Object.entries(this.integration.tasks(suite, this.options, this.engine)).map(([id, spec]) => ({
        benchmark: this,
        suite,
        id: Number(id),
        name: spec.name,
        instruction: spec.instruction ?? spec.name,
        maxEpisodeSteps: common.maxEpisodeSteps ?? spec.maxEpisodeSteps ?? DEFAULT_STEP_LIMIT,
        load: () => spec.load(),
        preload: spec.preload?.bind(spec),
      })),
    );
    if (this.tasks.length === 0)
      throw createInvalidArgumentError('task', 'the name of at least one task', config.task);
  }

  get type(): string {
    return this.integration.type;
  }

  /** The task ids of each suite. */
  get suites(): Record<string, number[]> {
    const ids = new Map<string, number[]>();
    for (const { suite, id } of this.tasks) ids.set(suite, [...(ids.get(suite) ?? []), id]);
    return Object.fromEntries(ids);
  }

  /** One task. The defaults are the first suite, and that suite's first task. */
  find(suite: string = this.tasks[0].suite, taskId?: number): BenchmarkTask {
    const suiteTasks = this.tasks.filter((task) => task.suite === suite);
    if (suiteTasks.length === 0) throw createUnknownNameError('suite', suite, Object.keys(this.suites));
    const matchingTask = taskId === undefined ? suiteTasks[0] : suiteTasks.find((task) => task.id === taskId);
    if (matchingTask) return matchingTask;
    const ids = suiteTasks.map((task) => task.id);
    const isRange = ids.length > 2 && ids.every((id, index) => id === index);
    throw createInvalidArgumentError(
      `taskId in ${suite}`,
      isRange ? `from 0 to ${ids.length - 1}` : ids.join(' or '),
      taskId,
    );
  }

  conventions(suite: string = this.tasks[0].suite): Conventions {
    const declared = this.integration.conventions?.(suite, this.options, this.engine) ?? {};
    const controlMode = declared.controlMode ?? 'position';
    return {
      fps: declared.fps ?? 30,
      controlMode,
      semantics: declared.semantics ?? `${this.type}-${controlMode.replace('_', '-')}-v1`,
      stateNames: declared.stateNames ?? [],
      actionNames: declared.actionNames ?? [],
      robotType: declared.robotType ?? '',
    };
  }

  /** LeRobot's resolved `sim` section for one suite. */
  simConfig(suite: string = this.tasks[0].suite): Record<string, unknown> {
    const { lerobot } = this.integration;
    const toSnakeCaseKeys = (fields: object) =>
      Object.fromEntries(Object.entries(fields).map(([name, value]) => [toSnakeCase(name), value ?? null]));
    return {
      type: lerobot?.type ?? this.type,
      task: this.task,
      kwargs: lerobot?.kwargs?.(suite, this.options) ?? toSnakeCaseKeys(this.options),
      ...toSnakeCaseKeys(this.conventions(suite)),
      features: {},
    };
  }

  /** Fetches what the tasks need, such as assets. */
  async prepare(): Promise<void> {
    await this.integration.prepare?.(this.options);
  }
}

export function checkConfig<T extends BenchmarkConfig>(config: T): T {
  // A server reports its own type.
  if (typeof config?.type === 'string' || config?.server !== undefined) return config;
  throw createInvalidArgumentError(
    'An env config',
    "an object such as { type: 'metaworld', task: 'push-v3' }",
    config,
  );
}
