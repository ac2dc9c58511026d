// Hashes what defines an env besides its options: a user's module, and each task's model or files.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { hashFiles, hashJson } from '../../common/file-hashes.js';
import { hashModuleInputs, trackFileReads } from '../../common/module-inputs.js';
import { getModuleOrigin } from '../../common/user-module.js';
import { Benchmark, type BenchmarkConfig, type BenchmarkTask } from '../../env/index.js';
import { hashModel } from '../../mujoco/model-hash.js';
import { type EnvIdentity, getTaskKey, type TaskRecord } from './run-record.js';

/** The compiled model covers included XML, meshes and textures, which the engine reads natively. */
function hashCompiledModel(spec: BenchmarkTask): string {
  const loaded = spec.load();
  try {
    const task = loaded.create();
    const digest = hashModel(task.model);
    task.dispose?.();
    task.data.dispose();
    task.model.dispose();
    return digest;
  } finally {
    loaded.dispose?.();
  }
}

/** A served env has no entries: its files are on the server. */
export async function computeEnvIdentity(
  config: BenchmarkConfig,
  tasks: readonly TaskRecord[],
  signal?: AbortSignal,
): Promise<EnvIdentity> {
  if (config.server !== undefined) return {};
  const readPaths = new Set<string>();
  const benchmark = await trackFileReads(readPaths, () => new Benchmark(config));
  const { integration, options } = benchmark;
  await benchmark.prepare();

  // Tasks share most of their assets.
  const fileDigests = new Map<string, Promise<string>>();
  const hashFile = (path: string) => {
    if (!fileDigests.has(path)) fileDigests.set(path, hashFiles([path]));
    return fileDigests.get(path);
  };
  const taskDigests: Record<string, string> = {};
  for (const task of tasks) {
    await yieldToEventLoop(undefined, { signal });
    const paths = integration.listTaskFiles?.(task.task_group, task.task_id, options);
    if (paths?.length === 0) continue;
    taskDigests[getTaskKey(task)] = paths
      ? hashJson(await Promise.all(paths.map(hashFile)))
      : await trackFileReads(readPaths, () =>
          hashCompiledModel(benchmark.find(task.task_group, task.task_id)),
        );
  }

  const origin = getModuleOrigin(integration);
  return {
    files: await hashModuleInputs(origin?.path, [...(origin?.readPaths ?? []), ...readPaths]),
    tasks: taskDigests,
  };
}
