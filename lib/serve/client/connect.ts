// Connects to the server that an env config names, and validates its configuration.

import { checkInteger, createInvalidArgumentError, formatValue, MjgymError } from '../../common/errors.js';
import { parseOptions } from '../../common/options.js';
import { getVectorSchema, type TaskRef } from '../../env/contract/options.js';
import type { MakeVecOptions } from '../../env/make.js';
import { Benchmark } from '../../env/registry/benchmark.js';
import type { BenchmarkConfig } from '../../env/registry/options.js';
import { normalizeKeys } from '../../env/registry/options.js';
import { getIntegration, registeredTypes } from '../../env/registry/registry.js';
import { ProtocolError } from '../../wire/errors.js';
import { MAX_ITEMS } from '../../wire/msgpack.js';
import { parseServerOptions } from '../options.js';
import type { ServedDescriptor } from '../protocol/descriptor.js';
import { getDefaultDeployment } from '../server/simulator.js';
import { diffSchema, diffSettings, diffStepLimit, TASK_FILTER } from './config-diff.js';
import { Connection } from './connection.js';
import type { RemoteTask } from './remote-session.js';
import { RemoteVectorEnv } from './remote-vector-env.js';

/** If `type` or `task` is omitted, the server's is accepted. */
export type ServedConfig = Partial<BenchmarkConfig> & { server: string | object };

export interface ServerDescription {
  /** The descriptor of the first requested suite. */
  descriptor: ServedDescriptor;
  /** The task ids of each requested suite. */
  suites: Record<string, number[]>;
}

/** Validates a server's configuration against the client's requested settings. */
class ServerHandshake {
  readonly #config: Partial<BenchmarkConfig>;
  readonly #providedOptions: Map<string, unknown>;
  readonly #isRegistered: boolean;

  private constructor(
    readonly connection: Connection,
    config: Partial<BenchmarkConfig>,
    isRegistered: boolean,
  ) {
    this.#config = config;
    this.#providedOptions = normalizeKeys(config);
    this.#isRegistered = isRegistered;
  }

  /** Closes the connection if `callback` throws. */
  static async run<T>(
    { server, ...config }: ServedConfig,
    callback: (handshake: ServerHandshake) => Promise<T>,
  ): Promise<T> {
    const settings = parseServerOptions(server);
    if (typeof (config.task ?? '') !== 'string')
      throw createInvalidArgumentError('task', 'a name', config.task);
    const isRegistered = registeredTypes().includes(config.type as string);
    if (isRegistered) new Benchmark(config as BenchmarkConfig); // validates the options before connecting
    const connection = await Connection.open(settings);
    try {
      return await callback(new ServerHandshake(connection, config, isRegistered));
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  /** The requested suites; empty selects all of the server's. */
  get suites(): string[] {
    const names = (this.#config.task ?? '').split(',').map((name) => name.trim());
    return [...new Set(names)].filter((name) => name !== '');
  }

  /**
   * Describes one task, by default the server's first, and throws unless it matches the requested settings.
   */
  async checkTask(suite?: string, taskId?: number) {
    const { type } = this.#config;
    const preferred = this.#isRegistered ? getDefaultDeployment(getIntegration(type as string)) : type;
    const requestedIds = this.#providedOptions.get(TASK_FILTER) as number[] | undefined;
    const descriptor = await this.connection.describe(
      { task_group: suite, task_id: taskId ?? requestedIds?.[0] },
      preferred,
    );
    const servedSuites = Object.keys(descriptor.tasks);
    const name = suite ?? servedSuites[0];
    const ids = servedSuites.includes(name) ? descriptor.tasks[name] : undefined;
    const isSameType = !descriptor.origin || descriptor.origin.type === type;
    const requested = this.#isRegistered
      ? this.#createRequestedBenchmark(suite ?? (isSameType ? name : undefined))
      : undefined;

    const differences = diffSettings(this.#config, requested, requested?.tasks[0].suite ?? name, descriptor);
    const missingIds = [...(requestedIds ?? []), ...(taskId === undefined ? [] : [taskId])].filter(
      (id) => !ids?.includes(id),
    );
    if (!ids) differences.push(`task: the server has ${formatValue(servedSuites)}, not ${formatValue(name)}`);
    else if (missingIds.length > 0)
      differences.push(
        `task ids of ${name}: the server has ${ids.join(', ')}, not ${formatValue(missingIds)}`,
      );
    const selectedIds = ids?.filter((id) => requestedIds?.includes(id) ?? true) ?? [];
    const id = taskId ?? selectedIds[0];
    const limit =
      this.#providedOptions.get('maxEpisodeSteps') ??
      requested?.tasks.find((task) => task.id === id)?.maxEpisodeSteps;
    if (descriptor.origin && ids) differences.push(...diffStepLimit(descriptor, limit));
    this.throwIfIncompatible(differences);
    return { descriptor, suite: name, ids: selectedIds, id, limit };
  }

  throwIfIncompatible(differences: string[]): void {
    if (differences.length === 0) return;
    throw new ProtocolError(
      'incompatible',
      `The env server at ${this.connection.settings.endpoint} is not set up as asked:\n${differences.map((line) => `  ${line}\n`).join('')}Ask for the server's settings, or start a server with yours.`,
    );
  }

  /** The server's default suite may belong to another benchmark, which the type comparison then reports. */
  #createRequestedBenchmark(suite: string | undefined): Benchmark {
    const config = this.#config as BenchmarkConfig;
    try {
      return new Benchmark({ ...config, task: suite });
    } catch {
      return new Benchmark(config);
    }
  }
}

export function describeServer(config: ServedConfig): Promise<ServerDescription> {
  return ServerHandshake.run(config, async (handshake) => {
    const firstTask = await handshake.checkTask(handshake.suites[0]);
    const suites = new Map([[firstTask.suite, firstTask.ids]]);
    for (const suite of (handshake.suites.length > 0
      ? handshake.suites
      : Object.keys(firstTask.descriptor.tasks)
    ).slice(1)) {
      suites.set(suite, (await handshake.checkTask(suite)).ids);
    }
    await handshake.connection.close();
    return { descriptor: firstTask.descriptor, suites: Object.fromEntries(suites) };
  });
}

export function connectVectorEnv(options: Partial<MakeVecOptions>): Promise<RemoteVectorEnv> {
  // `threads` is a server setting, and results do not depend on it.
  const { numEnvs, autoreset, reuseBuffers, wrappers } = parseOptions(
    'makeVec()',
    getVectorSchema().strip(),
    options,
  );
  const { suite, taskId, ...config } = Object.fromEntries(
    Object.entries(options).filter(([name]) => !(name in getVectorSchema().shape)),
  ) as Partial<MakeVecOptions>;
  checkInteger('numEnvs', numEnvs, 1, MAX_ITEMS);
  if (autoreset !== 'disabled' || wrappers.length > 0) {
    throw new MjgymError(
      'UNSUPPORTED',
      "A served env has no autoreset or wrappers: LeRobot's protocol resets whole batches only. Leave them out, or run the envs locally.",
    );
  }
  const connectTask = (task: TaskRef) =>
    ServerHandshake.run(config as ServedConfig, async (handshake): Promise<RemoteTask> => {
      const { descriptor, suite, ids, id, limit } = await handshake.checkTask(
        task.suite ?? handshake.suites[0],
        task.taskId,
      );
      const suiteCount = task.suite === undefined ? handshake.suites.length : 1;
      if (task.taskId === undefined && numEnvs > 1 && suiteCount > 0 && (suiteCount > 1 || ids.length > 1)) {
        throw new MjgymError(
          'UNSUPPORTED',
          `A served batch runs one task, but ${formatValue(task.suite ?? config.task)} has several. Select one with taskId, or run the envs locally.`,
        );
      }
      const checkOpened = (opened: ServedDescriptor) =>
        handshake.throwIfIncompatible([...diffSchema(opened, descriptor), ...diffStepLimit(opened, limit)]);
      return { connection: handshake.connection, suite, taskId: id, descriptor, checkOpened };
    });
  return connectTask({ suite, taskId }).then(
    (task) => new RemoteVectorEnv(task, { numEnvs, reuseBuffers, connect: connectTask }),
  );
}
