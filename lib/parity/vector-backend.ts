// Backends that wrap a vector env of size 1, in this process or on a server.
import { rowOf } from '../common/tensor.js';
import type { StepResult } from '../env/contract/results.js';
import type { VectorEnv } from '../env/contract/vector-env.js';
import { connectVectorEnv } from '../serve/client/connect.js';
import type { ServerProcess } from '../serve/launch.js';
import type { ServerOptions } from '../serve/options.js';
import type { ServedDescriptor } from '../serve/protocol/descriptor.js';
import type { Simulator } from '../serve/server/simulator.js';
import {
  type BackendMetadata,
  type EnvCommand,
  isImage,
  type ParityBackend,
  type Sample,
} from './backend.js';

export interface TaskName {
  suite?: string;
  taskId?: number;
}

function getBackendMetadata({
  fps,
  controlMode,
  semantics,
  features,
  actionFeature,
  origin,
}: ServedDescriptor): BackendMetadata {
  const { engine, renderer } = origin ?? {};
  return { fps, controlMode, semantics, features, engine, renderer, actionSize: actionFeature.shape[0] };
}

function toSample(result: StepResult): Sample {
  if (result.failures.length > 0) throw result.failures[0].error;
  return {
    obs: Object.fromEntries(Object.entries(result.obs).map(([key, batch]) => [key, rowOf(batch, 0)])),
    reward: result.reward[0],
    terminated: result.terminated[0] === 1,
    truncated: result.truncated[0] === 1,
    isSuccess: result.isSuccess[0] === 1,
    elapsedSteps: result.elapsedSteps[0],
    task: result.task[0],
  };
}

async function executeCommand(env: VectorEnv, command: EnvCommand): Promise<Sample> {
  return toSample(await ('seed' in command ? env.reset({ seed: command.seed }) : env.step(command.action)));
}

export function createLocalBackend(
  name: string,
  simulator: Simulator,
  { suite, taskId }: TaskName,
): ParityBackend {
  const task = simulator.benchmark.find(suite, taskId);
  const metadata = getBackendMetadata(simulator.describe(task));
  const env = simulator.open(task);
  const hasImages = env.descriptor.features.some(({ kind }) => kind === 'rgb');
  return {
    name,
    metadata,
    freezesOnEnd: true,
    execute: (command) => executeCommand(env, command),
    getExpertAction: () => (env.hasExpert ? env.expertActions() : undefined),
    render: async () => (hasImages ? (await env.render())[0] : undefined),
    close: () => env.close().then(() => undefined),
  };
}

/** Requests no settings, because the check must detect their effect. Closing the backend stops `child`. */
export async function connectServedBackend(
  server: ServerOptions,
  task: TaskName,
  child?: ServerProcess,
): Promise<ParityBackend> {
  const connectEnv = () => connectVectorEnv({ server, ...task });
  const env = await connectEnv();
  let latestSample: Sample | undefined;

  async function findLeak(): Promise<string | undefined> {
    await env.close();
    if (!latestSample) return undefined;
    let nextEnv: VectorEnv | undefined;
    try {
      nextEnv = await connectEnv();
      await nextEnv.reset({ seed: 0 });
      return undefined;
    } catch (error) {
      return `no session could follow the closed one: ${(error as Error).message}`;
    } finally {
      await nextEnv?.close();
    }
  }

  return {
    name: 'served',
    metadata: getBackendMetadata(env.descriptor),
    freezesOnEnd: true,
    execute: async (command) => (latestSample = await executeCommand(env, command)),
    // LeRobot's client records the first image of a result in videos.
    render: async () => Object.values(latestSample?.obs ?? {}).find(isImage),
    async close() {
      const leak = await findLeak();
      const exitStatus = (await child?.stop()) ?? 0;
      return (
        leak ?? (exitStatus === 0 ? undefined : `the server ended with ${exitStatus} when asked to stop`)
      );
    },
  };
}
