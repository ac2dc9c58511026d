import { accessSync, constants, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { z } from '#zod';
import { renderChartSvg } from '../../bench/chart.js';
import { hasPeer } from '../../bench/peer.js';
import { runBench } from '../../bench/report.js';
import { getDefaultBatchSizes, getDefaultThreadCounts } from '../../bench/sweep.js';
import { getCpuCount } from '../../common/cpu-count.js';
import { MjgymError } from '../../common/errors.js';
import { register, registeredTypes } from '../../env/index.js';
import { Progress } from '../../eval/progress.js';
import { createModelFileIntegration } from '../../integrations/model-file/index.js';
import { formatBenchSummary } from '../bench-summary.js';
import { defineCommand, type FlagReader } from '../command.js';
import { configFileFlag, createEnvFlags, resolveSelectedType, toEnvConfig } from '../env-flags.js';
import { generateOutputDirectoryPath } from '../output-dir.js';

/** Accepts one count or a list, and outputs a sorted list without duplicates. */
function createCountListSchema(max: number) {
  const countSchema = z.int().min(1).max(max);
  return z
    .union(
      [countSchema, z.array(countSchema).min(1)],
      `Give a count from 1 to ${max}, or a list such as [1,8]`,
    )
    .transform((counts) => [...new Set([counts].flat())].sort((a, b) => a - b))
    .optional();
}

async function resolveEnvType(readFlag: FlagReader): Promise<string | undefined> {
  const path = readFlag('model');
  if (path === undefined) return (await resolveSelectedType(readFlag)) ?? registeredTypes().find(hasPeer);
  if (['type', 'task', 'module'].some((name) => readFlag(`env.${name}`) !== undefined))
    throw new MjgymError('INVALID_ARGUMENT', 'Give --model, or a task with --env.type, but not both.');
  const benchmark = createModelFileIntegration(path);
  register(benchmark);
  return benchmark.type;
}

async function createFlagsSchema(readFlag: FlagReader) {
  const type = await resolveEnvType(readFlag);
  return z.object({
    model: z
      .string()
      .optional()
      .describe('An MJCF, URDF or MJB file to time instead of a task. With --help, shows its own flags'),
    env: await createEnvFlags((name) => (name === 'env.type' ? type : readFlag(name)), {}),
    numEnvs: createCountListSchema(16_384).describe(
      'Batch sizes. Default: 1, and 1, 4 and 16 for each thread,',
    ),
    threads: createCountListSchema(1024).describe('Thread counts. Default: 1, 2, 4 and so on to all cores,'),
    seconds: z.number().positive().default(20).describe('Total time budget for all cases'),
    python: z.string().optional().describe("A Python that has LeRobot, to time LeRobot's env afterwards"),
    outputDir: z
      .string()
      .optional()
      .describe('Directory for bench.json and bench.svg. Default: under outputs/bench'),
    json: z.boolean().default(false).describe('Print bench.json instead of the table'),
    configPath: configFileFlag,
  });
}

export default defineCommand({
  flags: createFlagsSchema,
  configFlag: 'config_path',
  examples: [
    'mjgym bench --model=arm.xml --env.substeps=10 --env.width=224 --env.height=224',
    'mjgym bench --env.type=aloha --num_envs=[1,8,64] --seconds=60',
    'mjgym bench --env.type=metaworld --env.task=push-v3 --python=.venv/bin/python',
  ],
  async run({ model, env, numEnvs, threads, seconds, python, json, ...otherFlags }) {
    if (otherFlags.outputDir) {
      // Fail before the benchmark runs if the output directory is not writable.
      mkdirSync(otherFlags.outputDir, { recursive: true });
      accessSync(otherFlags.outputDir, constants.W_OK);
    }
    const threadCounts = threads ?? getDefaultThreadCounts(getCpuCount());
    const progress = new Progress('cases');
    const report = await runBench({
      ...{ env: toEnvConfig(env), python, seconds, threadCounts },
      batchSizes: numEnvs ?? getDefaultBatchSizes(Math.max(...threadCounts)),
      onCase: (completedCount, total, setting) =>
        progress.update(
          completedCount,
          total,
          `renderer ${setting.renderer}, envs ${setting.num_envs}, threads ${setting.threads}`,
        ),
    }).finally(() => progress.stop());

    const text = JSON.stringify(report, null, 2);
    console.log(json ? text : formatBenchSummary(report, model !== undefined));
    const directory = otherFlags.outputDir || generateOutputDirectoryPath('bench', env.type);
    mkdirSync(directory, { recursive: true });
    await writeFileAtomic(join(directory, 'bench.json'), `${text}\n`);
    await writeFileAtomic(join(directory, 'bench.svg'), renderChartSvg(report));
    if (!json) console.log(`\nResults: ${join(directory, 'bench.json')}, with a chart in bench.svg`);
    return 0;
  },
});
