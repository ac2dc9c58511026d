import { Simulator } from '../serve/server/simulator.js';
import type { EnvCommand, Sample } from './backend.js';
import { generateSeededCommands } from './commands.js';
import { checkExclusiveOptions, requireSim, resolveTaskName, toServerOptions } from './open-backends.js';
import type { ParityConfig } from './options.js';
import { writeTrace } from './trace.js';
import { connectServedBackend, createLocalBackend } from './vector-backend.js';

/** Writes the seeded episodes of the local env, or of the one at `endpoint`. Resolves to the number of steps. */
export async function recordTrace(config: ParityConfig, path: string): Promise<number> {
  checkExclusiveOptions(config);
  const simulator = config.endpoint ? undefined : await Simulator.load(requireSim(config.sim));
  const task = simulator ? resolveTaskName(simulator, config) : undefined;
  const backend = simulator
    ? createLocalBackend('local', simulator, config)
    : await connectServedBackend(toServerOptions(config), { suite: config.suite, taskId: config.taskId });
  let stepCount = 0;
  async function* generateEntries(): AsyncGenerator<[EnvCommand, Sample]> {
    let latestSample: Sample;
    for (const command of generateSeededCommands(backend, () => latestSample, {
      episodes: config.episodes,
      steps: config.steps ?? Infinity,
    })) {
      latestSample = await backend.execute(command);
      if ('action' in command) stepCount++;
      yield [command, latestSample];
    }
  }
  const { fps, engine, renderer } = backend.metadata;
  const env = simulator &&
    task && {
      type: simulator.benchmark.type,
      suite: task.suite,
      task_id: task.taskId,
      kwargs: simulator.sim.kwargs,
    };
  await writeTrace(
    path,
    { source: config.endpoint ?? 'mjgym', fps, engine, renderer, env },
    generateEntries(),
  ).finally(() => backend.close());
  return stepCount;
}
