import type { Measurement, Setting } from '../bench/measure.js';
import { hasPeer } from '../bench/peer.js';
import { type BenchReport, formatHeadline, formatNumber } from '../bench/report.js';
import { formatTable } from './table.js';

const formatSpeedup = (throughput: number, baseline: number | undefined) =>
  baseline ? `${(throughput / baseline).toFixed(2)}x` : '';

function formatCasesTable({ cases }: BenchReport): string {
  const hasPeerRates = cases.some((measurement) => measurement.lerobot_steps_per_second);
  const formatRow = (measurement: Measurement) => {
    const {
      renderer,
      num_envs,
      threads,
      steps_per_second: throughput,
      lerobot_steps_per_second: peerThroughput,
    } = measurement;
    const singleThreadCase = cases.find(
      (candidate) =>
        candidate !== measurement &&
        candidate.threads === 1 &&
        candidate.renderer === renderer &&
        candidate.num_envs === num_envs,
    );
    const peerCells = hasPeerRates
      ? [peerThroughput ? formatNumber(peerThroughput) : '', formatSpeedup(throughput, peerThroughput)]
      : [];
    return [
      renderer,
      num_envs,
      threads,
      formatNumber(throughput),
      formatSpeedup(throughput, singleThreadCase?.steps_per_second),
      ...peerCells,
    ];
  };
  const header = ['Renderer', 'Envs', 'Threads', 'Steps/s', 'Over 1 thread'];
  return formatTable([...header, ...(hasPeerRates ? ['LeRobot', 'Ratio'] : [])], cases.map(formatRow));
}

function formatNotes(report: BenchReport): string[] {
  const { type, cases, skipped, cameras, egl_device, max_episode_steps, load_average, machine } = report;
  const failureCount = cases.reduce((sum, measurement) => sum + measurement.failures, 0);
  const minStepCount = Math.min(
    ...cases.filter((measurement) => measurement.renderer === 'none').map((measurement) => measurement.steps),
  );
  const formatSetting = ({ renderer, num_envs, threads }: Setting) => `${renderer} ${num_envs}/${threads}`;
  return [
    cameras.length > 0 && `Each step renders ${cameras.join(' and ')} pixels, except with renderer none.`,
    egl_device &&
      `The EGL device is ${egl_device.name}${egl_device.is_software ? ', which is not a GPU' : ''}.`,
    skipped.length > 0 &&
      `Too slow for --seconds, and skipped (renderer envs/threads): ${skipped.map(formatSetting).join(', ')}.`,
    minStepCount < max_episode_steps &&
      `One case ran only ${minStepCount} steps of an episode of up to ${max_episode_steps}. If later ones cost more, raise --seconds.`,
    load_average > machine.cores / 2 &&
      `The machine was busy (load average ${formatNumber(load_average)}), which lowers the rates and favours few threads.`,
    failureCount > 0 &&
      `${failureCount} episodes ended in an error, such as divergence, so the rates are unreliable.`,
    cases.some((measurement) => measurement.lerobot_steps_per_second)
      ? 'LeRobot runs its default camera, and a batch as one process for each thread.'
      : hasPeer(type) && "To time LeRobot's env beside this, add --python=<a Python that has LeRobot>.",
  ].filter((line) => typeof line === 'string');
}

/** Shows `Batch` options for a model file, and evaluator and `makeVec` options for a task. */
function formatRecommendation(
  recommendation: BenchReport['recommended'][number],
  isModelFile: boolean,
): string[] {
  const { renderer, num_envs, threads, steps_per_second, flags } = recommendation;
  const isRendering = renderer !== 'none';
  const usageLines = isModelFile
    ? [
        `new Batch(model, { size: ${num_envs}, threads: ${threads} })`,
        isRendering && `new Renderer(model, { backend: '${renderer}', threads: ${threads} })`,
      ]
    : [
        `mjgym eval: ${flags}`,
        `makeVec:    numEnvs: ${num_envs}, threads: ${threads}${isRendering ? `, renderer: '${renderer}'` : ''}`,
      ];
  return [
    `Recommended ${isRendering ? 'with' : 'without'} cameras (${formatNumber(steps_per_second)} steps/s):`,
    ...usageLines.filter(Boolean).map((line) => `  ${line}`),
  ];
}

export function formatBenchSummary(report: BenchReport, isModelFile: boolean): string {
  const paragraphs = [
    formatHeadline(report),
    [formatCasesTable(report)],
    formatNotes(report),
    report.recommended.flatMap((recommendation) => formatRecommendation(recommendation, isModelFile)),
  ];
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
