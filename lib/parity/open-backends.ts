// Opens the two backends that the options select.

import { MjgymError } from '../common/errors.js';
import { LocalVectorEnv } from '../env/runtime/local-vector-env.js';
import type { ModelSource } from '../mujoco/source.js';
import { describeServer } from '../serve/client/connect.js';
import { ServerProcess } from '../serve/launch.js';
import type { ServerOptions, SimOptions } from '../serve/options.js';
import { Simulator } from '../serve/server/simulator.js';
import type { ParityBackend } from './backend.js';
import type { ParityConfig } from './options.js';
import { TraceBackend } from './trace.js';
import { connectServedBackend, createLocalBackend, type TaskName } from './vector-backend.js';
import { createNativeBackend, createWasmBackend } from './wasm-backend.js';

const createUsageError = (message: string) => new MjgymError('INVALID_ARGUMENT', message);

export function checkExclusiveOptions({ endpoint, trace, against, record, model }: ParityConfig): void {
  if (against && (endpoint || trace || record))
    throw createUsageError('--against cannot be combined with --endpoint, --trace or --record.');
  if (trace && record)
    throw createUsageError('Give --trace to compare, or --record to record, but not both.');
  if (model && against !== 'wasm') throw createUsageError('--model requires --against=wasm.');
}

export function toServerOptions({ endpoint, deployment, zenoh }: ParityConfig): ServerOptions {
  return {
    endpoint: endpoint as string,
    deployment,
    zenohConfigPath: zenoh.configFile,
    maxPayloadBytes: zenoh.maxPayloadBytes,
  };
}

export function requireSim(sim: SimOptions | undefined): SimOptions {
  if (sim) return sim;
  throw createUsageError(
    'Name the env to check: --sim.type=metaworld --sim.task=push-v3, or a server file in --config.',
  );
}

function withKwargs(sim: SimOptions, kwargs: object): SimOptions {
  return { ...sim, kwargs: { ...sim.kwargs, ...kwargs } };
}

/** Returns local `sim` options that match the server's. */
async function fetchServerSimOptions(config: ParityConfig): Promise<SimOptions> {
  const { descriptor, suites } = await describeServer({
    server: toServerOptions(config),
    task: config.suite,
  });
  const { origin, config: serverConfig } = descriptor;
  const kwargs = { ...(serverConfig.kwargs as object), engine: origin?.engine };
  return { type: origin?.type ?? descriptor.simType, task: Object.keys(suites)[0], kwargs };
}

/** Resolves the suite name and task id, so that a server with another suite order opens the same task. */
export function resolveTaskName(simulator: Simulator, { suite, taskId }: TaskName): Required<TaskName> {
  const task = simulator.benchmark.find(suite, taskId);
  return { suite: task.suite, taskId: task.id };
}

async function spawnServedBackend(config: ParityConfig, task: TaskName): Promise<ParityBackend> {
  const { sim, threads = null, zenoh } = config;
  const settings = { sim, threads, zenoh: { maxPayloadBytes: zenoh.maxPayloadBytes } };
  const child = await ServerProcess.start(
    Object.entries(settings).map(([name, value]) => `--${name}=${JSON.stringify(value)}`),
  );
  try {
    return await connectServedBackend(
      { endpoint: child.endpoint, maxPayloadBytes: zenoh.maxPayloadBytes },
      task,
      child,
    );
  } catch (error) {
    await child.stop();
    throw error;
  }
}

async function resolveModelSource(config: ParityConfig): Promise<{ source: ModelSource; engine?: string }> {
  if (config.model)
    return { source: { path: config.model }, engine: config.sim?.kwargs.engine as string | undefined };
  const { benchmark } = await Simulator.load(requireSim(config.sim));
  const env = new LocalVectorEnv(benchmark.find(config.suite, config.taskId));
  const { source } = env.taskAt(0).model;
  await env.close();
  if (!source)
    throw createUsageError(
      `${benchmark.type} does not load its model from MJCF, which WASM needs. Give one with --model.`,
    );
  return { source, engine: benchmark.engine };
}

interface ParityBackends {
  expected: ParityBackend;
  actual: ParityBackend;
  createReplica?: () => ParityBackend;
}

/**
 * Appends each backend to `openedBackends`, so that the caller can close them if a later one fails to open.
 */
export async function openBackends(
  config: ParityConfig,
  openedBackends: ParityBackend[],
): Promise<ParityBackends> {
  const trackBackend = <T extends ParityBackend>(backend: T) =>
    openedBackends[openedBackends.push(backend) - 1] as T;
  if (config.against === 'wasm') {
    const { source, engine } = await resolveModelSource(config);
    return {
      expected: trackBackend(createNativeBackend(source, engine)),
      actual: trackBackend(await createWasmBackend(source)),
    };
  }

  const trace = config.trace ? trackBackend(await TraceBackend.open(config.trace)) : undefined;
  const traceEnv = config.sim ? undefined : trace?.header.env;
  const requestedTask = {
    suite: config.suite ?? traceEnv?.suite,
    taskId: config.taskId ?? traceEnv?.task_id,
  };
  if (trace && config.endpoint)
    return {
      expected: trace,
      actual: trackBackend(await connectServedBackend(toServerOptions(config), requestedTask)),
    };

  const traceSim = traceEnv
    ? { type: traceEnv.type, task: traceEnv.suite, kwargs: traceEnv.kwargs }
    : undefined;
  const sim = requireSim(config.sim ?? (config.endpoint ? await fetchServerSimOptions(config) : traceSim));
  const isEgl = config.against === 'egl';
  const simulator = await Simulator.load(isEgl ? withKwargs(sim, { renderer: 'egl' }) : sim);
  const task = resolveTaskName(simulator, requestedTask);
  const createReplica = () => createLocalBackend(isEgl ? 'egl' : 'local', simulator, task);
  const local = trackBackend(createReplica());
  if (trace) return { expected: trace, actual: local, createReplica };
  if (isEgl) {
    if (!local.metadata.features?.some(({ kind }) => kind === 'rgb'))
      throw createUsageError(
        `${sim.type} observes no camera with these options, so it has no images to compare.`,
      );
    return {
      expected: local,
      actual: trackBackend(
        createLocalBackend('cpu', await Simulator.load(withKwargs(sim, { renderer: 'cpu' })), task),
      ),
    };
  }
  return {
    expected: local,
    actual: trackBackend(
      await (config.endpoint
        ? connectServedBackend(toServerOptions(config), task)
        : spawnServedBackend(config, task)),
    ),
    createReplica,
  };
}
