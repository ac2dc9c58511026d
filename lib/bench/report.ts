// Runs `mjgym bench` and builds the contents of bench.json.
import { cpus, loadavg } from 'node:os';
import { getCpuCount } from '../common/cpu-count.js';
import { MjgymError } from '../common/errors.js';
import { VERSION } from '../common/paths.js';
import { Benchmark, type BenchmarkConfig, registeredTypes } from '../env/index.js';
import type { EglDevice } from '../mujoco/index.js';
import { RENDERER_BACKENDS } from '../mujoco/render/backends.js';
import { findEglDevice, type RendererChoice, type Setting, TimedTask } from './measure.js';
import { hasPeer, measurePeerThroughput } from './peer.js';
import { recommendSetting, runSweep, type SweepOptions } from './sweep.js';

export interface BenchOptions extends Omit<SweepOptions, 'renderers' | 'measure'> {
  /** If `env.renderer` is set, only that renderer is measured. */
  env: BenchmarkConfig;
  /** A Python interpreter that has LeRobot installed. */
  python?: string;
}

export type BenchReport = Awaited<ReturnType<typeof runBench>>;

export const formatNumber = (value: number) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export function describeMachine() {
  return {
    mjgym: VERSION,
    node: process.version,
    platform: `${process.platform}-${process.arch}`,
    cpu: cpus()[0]?.model.trim() ?? 'unknown CPU',
    cores: getCpuCount(),
  };
}

/** Returns a title line (the task) and a subtitle line (the engine and machine). */
export function formatHeadline({ type, task, engine, machine }: BenchReport): string[] {
  return [
    `${type} ${task}: env steps per second under random actions`,
    `MuJoCo ${engine}, ${machine.cpu}, ${machine.cores} cores`,
  ];
}

function formatEvalFlags({ renderer, num_envs, threads }: Setting): string {
  const rendererFlag = renderer === 'none' ? '' : ` --env.renderer=${renderer}`;
  return `--eval.batch_size=${num_envs} --eval.threads=${threads}${rendererFlag}`;
}

/**
 * Returns a cached lookup of LeRobot's throughput. Runs the smallest case first, so that a bad `python` fails
 * early.
 */
async function createPeerMeasurer(python: string, { task }: TimedTask) {
  const throughputCache = new Map<string, number>();
  const getPeerThroughput = async ({ renderer, num_envs, threads }: Setting) => {
    const peerOptions = { cameras: renderer !== 'none', processes: Math.min(num_envs, threads) };
    const key = JSON.stringify(peerOptions);
    if (!throughputCache.has(key))
      throughputCache.set(key, await measurePeerThroughput(python, task, peerOptions));
    return throughputCache.get(key);
  };
  await getPeerThroughput({ renderer: 'none', num_envs: 1, threads: 1 });
  return getPeerThroughput;
}

export async function runBench({ env, python, ...sweepOptions }: BenchOptions) {
  const benchmark = new Benchmark(env);
  const { type, engine, options } = benchmark;
  if (python && !hasPeer(type)) {
    const supportedTypes = registeredTypes().filter(hasPeer).join(', ');
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `--python can time ${supportedTypes} in LeRobot, but not ${type}.`,
    );
  }
  await benchmark.prepare();
  const [loadAverage] = loadavg();
  using timedTask = new TimedTask(env);
  const getPeerThroughput = python ? await createPeerMeasurer(python, timedTask) : undefined;

  const { cameras } = timedTask;
  const renderers: RendererChoice[] = ['none'];
  let device: EglDevice | undefined;
  for (const backend of cameras.length === 0 ? [] : env.renderer ? [env.renderer] : RENDERER_BACKENDS) {
    const deviceResult = findEglDevice(backend);
    if (deviceResult instanceof Error && env.renderer) throw deviceResult;
    if (deviceResult instanceof Error) continue;
    renderers.push(backend);
    device = deviceResult ?? device;
  }

  const { cases, skipped } = await runSweep({
    ...sweepOptions,
    renderers,
    measure: (setting, seconds) => timedTask.measure(setting, seconds),
  });
  // The Python peer cannot be limited to fewer cores, so only cases that used all cores are compared with it.
  for (const measurement of cases.filter(({ threads }) => threads >= getCpuCount()))
    measurement.lerobot_steps_per_second = await getPeerThroughput?.(measurement);

  const groups = [true, false].map((isStateOnly) =>
    cases.filter((measurement) => (measurement.renderer === 'none') === isStateOnly),
  );
  const recommended = groups
    .filter((group) => group.length > 0)
    .map(recommendSetting)
    .map(({ renderer, num_envs, threads, steps_per_second }) => {
      const setting = { renderer, num_envs, threads };
      return { ...setting, steps_per_second, flags: formatEvalFlags(setting) };
    });
  return {
    format: 'mjgym-bench',
    version: 1,
    machine: describeMachine(),
    load_average: loadAverage,
    type,
    task: timedTask.task.name,
    engine,
    options,
    cameras,
    egl_device: device ? { name: device.name, is_software: device.isSoftware } : null,
    max_episode_steps: timedTask.task.maxEpisodeSteps,
    load_s: timedTask.loadSeconds,
    cases,
    skipped,
    recommended,
  };
}
