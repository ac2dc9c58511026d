import { z } from '#zod';
import { Benchmark, type BenchmarkConfig, getIntegration, registeredTypes } from '../../env/index.js';
import { defineCommand, type FlagReader } from '../command.js';
import { configFileFlag, createEnvFlags, resolveSelectedType, toEnvConfig } from '../env-flags.js';
import { formatTable } from '../table.js';

function listBenchmarks(json: boolean): string {
  const benchmarks = registeredTypes().map((name) => {
    const { type, engine, description, suites } = getIntegration(name);
    return { type, engine, description, suites };
  });
  if (json) return JSON.stringify(benchmarks, null, 2);
  const entries = benchmarks.map(
    ({ type, engine, description, suites }) =>
      `${type} (MuJoCo ${engine})\n  ${description}\n  ${suites.join(', ')}\n`,
  );
  return `${entries.join('\n')}\nFor the tasks of one: mjgym list --env.type=TYPE [--env.task=SUITE]`;
}

function listTasks(config: BenchmarkConfig, json: boolean): string {
  const task = config.task ?? getIntegration(config.type).suites.join(',');
  const tasks = new Benchmark({ ...config, task }).tasks.map(
    ({ suite, id, name, maxEpisodeSteps, instruction }) => ({
      task_group: suite,
      task_id: id,
      name,
      max_episode_steps: maxEpisodeSteps,
      instruction,
    }),
  );
  if (json) return JSON.stringify(tasks, null, 2);
  return formatTable(['Suite', 'Id', 'Task', 'Steps', 'Instruction'], tasks.map(Object.values), 5);
}

export default defineCommand({
  async flags(readFlag: FlagReader) {
    const env = await createEnvFlags(readFlag, {});
    return z.object({
      env: (await resolveSelectedType(readFlag)) ? env : env.unwrap().optional(),
      json: z.boolean().default(false).describe('Print JSON'),
      configPath: configFileFlag,
    });
  },
  configFlag: 'config_path',
  examples: ['mjgym list --env.type=metaworld --env.task=mt10', 'mjgym list'],
  async run({ env, json }) {
    console.log(env ? listTasks(toEnvConfig(env), json) : listBenchmarks(json));
    return 0;
  },
});
