// Runs the job of one manifest entry. Each stage invokes the CLI, so the job also tests those commands.
import { spawnSync } from 'node:child_process';

import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MjgymError } from '../common/errors.js';
import type { Benchmark } from '../env/index.js';

import { BASELINES } from '../policy/baselines.js';
import { ServerProcess } from '../serve/launch.js';
import type { ServeConfig } from '../serve/options.js';
import { Simulator } from '../serve/server/simulator.js';
import { computeImageTag } from './image-tag.js';
import type { ManifestEntry } from './manifest.js';
import { runStage } from './stage.js';
import { runTrainSmokeTest } from './train-smoke.js';

export interface BenchmarkJob {
  entry: ManifestEntry;
  /** The parsed `sim_config` file. */
  server: ServeConfig;
  /** The project directory, which must be the working directory. */
  root: string;
  outputDir: string;
}

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));
const toFiniteOrNull = (value: unknown) => (Number.isFinite(value) ? (value as number) : null);

/** Returns the `--env.*` flags that match the server's config exactly. */
function buildEnvFlags({ server }: BenchmarkJob, benchmark: Benchmark): string[] {
  const { type, task, engine, renderer, options } = benchmark;
  const maxEpisodeSteps = server.sim.kwargs.max_episode_steps ?? server.sim.kwargs.maxEpisodeSteps;
  const settings = { ...options, engine, renderer, maxEpisodeSteps };
  const module = server.sim.module ? [`--env.module=${server.sim.module}`] : [];
  return [`--env=${JSON.stringify(settings)}`, `--env.type=${type}`, `--env.task=${task}`, ...module];
}

function buildPolicyFlags({ policy, revision, rename_map }: ManifestEntry): string[] {
  if (Object.hasOwn(BASELINES, policy)) return [`--policy.type=${policy}`];
  if (/\.[cm]?[jt]s$/.test(policy)) return [`--policy.module=${policy}`];
  return [
    `--policy.path=${policy}`,
    ...(revision === null || existsSync(policy) ? [] : [`--policy.pretrained_revision=${revision}`]),
    ...(rename_map ? [`--rename_map=${JSON.stringify(rename_map)}`] : []),
  ];
}

function buildEvalFlags({ entry, server, outputDir }: BenchmarkJob, endpoint: string): string[] {
  return [
    `--env.server.endpoint=${endpoint}`,
    `--env.server.max_payload_bytes=${server.zenoh.maxPayloadBytes}`,
    ...buildPolicyFlags(entry),
    `--eval.n_episodes=${entry.episodes}`,
    `--eval.batch_size=${entry.batch_size}`,
    `--eval.max_episode_steps=${entry.max_episode_steps}`,
    `--output_dir=${join(outputDir, 'eval')}`,
  ];
}

/** Keys are in the order of LeRobot's metrics.json. */
function collectMetrics({ entry, root, outputDir }: BenchmarkJob) {
  const { overall } = readJson(outputDir, 'eval', 'eval_info.json');
  const revParseResult = spawnSync('git', ['rev-parse', 'HEAD'], { cwd: root, encoding: 'utf8' });
  return {
    env: entry.name,
    task: entry.task,
    policy: entry.policy,
    policy_revision: entry.revision,
    sim_tag: computeImageTag(root, entry.dockerfile),
    commit: revParseResult.status === 0 ? revParseResult.stdout.trim() : null,
    max_episode_steps: entry.max_episode_steps,
    smoke: entry.max_episode_steps !== null,
    pc_success: toFiniteOrNull(overall.pc_success),
    n_episodes: toFiniteOrNull(overall.n_episodes),
    avg_sum_reward: toFiniteOrNull(overall.avg_sum_reward),
    eval_s: toFiniteOrNull(overall.eval_s),
    task_descriptions: readJson(outputDir, 'eval', 'task_descriptions.json'),
  };
}

/** Serves, checks parity, evaluates, trains, and writes metrics.json. Resolves to that file's path. */
export async function runJob(job: BenchmarkJob): Promise<string> {
  const { entry, outputDir } = job;
  const metricsPath = join(outputDir, 'metrics.json');
  // Remove stale results, so that they cannot be mistaken for this run's.
  for (const name of ['metrics.json', 'eval', 'parity', 'train_smoke'])
    rmSync(join(outputDir, name), { recursive: true, force: true });
  mkdirSync(outputDir, { recursive: true });

  const { benchmark } = await Simulator.load({ ...job.server.sim, task: entry.task });
  const env = buildEnvFlags(job, benchmark);
  const sim = [entry.sim_config, `--sim.task=${entry.task}`];
  const server = await ServerProcess.start(['--config_path', ...sim]);
  try {
    if (entry.parity) {
      const flags = [
        `--endpoint=${server.endpoint}`,
        '--zenoh.config_file=null',
        `--output_dir=${join(outputDir, 'parity')}`,
      ];
      await runStage('parity check', 'check-sim-parity.js', ['--config', ...sim, ...flags]);
    }
    await runStage('evaluation', 'mjgym.js', ['eval', ...env, ...buildEvalFlags(job, server.endpoint)]);
  } finally {
    await server.stop();
    writeFileSync(join(outputDir, 'server.log'), server.log);
  }

  if (entry.train_smoke) {
    const { fps } = benchmark.conventions();
    await runTrainSmokeTest({
      env,
      policy: buildPolicyFlags(entry),
      fps,
      outputDir: join(outputDir, 'train_smoke'),
    });
  }

  const metrics = collectMetrics(job);
  writeFileSync(metricsPath, `${JSON.stringify(metrics, null, 2)}\n`);
  if (metrics.pc_success === null || !metrics.n_episodes)
    throw new MjgymError('BENCHMARK_FAILED', 'The evaluation scored no episode.');
  return metricsPath;
}
