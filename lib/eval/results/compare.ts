import { z } from '#zod';
import { MjgymError } from '../../common/errors.js';
import { diffJson, formatDifferences } from '../../common/json-diff.js';
import { parseOptions } from '../../common/options.js';
import { diffHashes } from './identity.js';
import { type Results, readResults } from './read-results.js';
import { getTaskKey, type RunRecord, type TaskRecord } from './run-record.js';
import {
  applyHolmCorrection,
  computeMcnemarPValue,
  computePairedDifferenceInterval,
  type Interval,
} from './statistics.js';

/** Rates are in percent, and differences are B minus A in percentage points. */
export interface PairedSummary {
  n_pairs: number;
  pc_success_a: number;
  pc_success_b: number;
  /** The number of pairs in which only that run succeeded. */
  n_only_a: number;
  n_only_b: number;
  difference: number;
  difference_ci95: Interval;
  /** The two-sided p-value of the exact McNemar test. */
  p_value: number;
}

export interface Comparison {
  a: string;
  b: string;
  overall: PairedSummary;
  per_task: (TaskRecord &
    PairedSummary & {
      /** The p-value after Holm's correction for one test per task. */
      p_holm: number;
      /** The indices of the episodes in which only that run succeeded. */
      episodes_only_a: number[];
      episodes_only_b: number[];
    })[];
  /** Caveats: unpaired episodes, errors, and settings that differ or could not be checked. */
  notes: string[];
}

export const compareOptions = z.strictObject({
  force: z
    .boolean()
    .default(false)
    .describe('Compare although the engines, conventions or task definitions differ'),
  seed: z.int().min(0).default(1000).describe("The first seed of a file that records none (LeRobot 0.6.1's)"),
});

/** Options of `compareRuns`. */
export type CompareOptions = z.input<typeof compareOptions>;

type Pair = [a: boolean, b: boolean, episodeIndex: number];

function summarizePairs(pairs: Pair[]): PairedSummary {
  const countPairs = (predicate: (pair: Pair) => boolean) => pairs.filter(predicate).length;
  const gains = countPairs(([a, b]) => b && !a);
  const losses = countPairs(([a, b]) => a && !b);
  const [low, high] = computePairedDifferenceInterval(gains, losses, pairs.length);
  return {
    n_pairs: pairs.length,
    pc_success_a: (100 * countPairs(([a]) => a)) / pairs.length,
    pc_success_b: (100 * countPairs(([, b]) => b)) / pairs.length,
    n_only_a: losses,
    n_only_b: gains,
    difference: (100 * (gains - losses)) / pairs.length,
    difference_ci95: [100 * low, 100 * high],
    p_value: computeMcnemarPValue(gains, losses),
  };
}

/** Throws if the runs are not comparable, unless `force` is set. Returns a note per remaining difference. */
function checkSettings(a: RunRecord, b: RunRecord, force: boolean): string[] {
  const suites = Object.keys(a.conventions).filter((suite) => suite in b.conventions);
  const diffRecords = (select: (record: RunRecord) => object) => diffJson(select(a), select(b));
  const blockingDifferences = diffRecords(({ engine, env, conventions }) => ({
    engine: a.engine && b.engine && engine,
    env: { type: env.type },
    conventions: Object.fromEntries(suites.map((suite) => [suite, conventions[suite]])),
  }));
  const [digestsA, digestsB] = [a, b].map(({ env_identity }) => env_identity?.tasks ?? {});
  for (const [key, digest] of Object.entries(digestsA))
    blockingDifferences.push(...diffHashes(digest, digestsB[key], `env_identity.tasks.${key}`));
  if (blockingDifferences.length > 0 && !force) {
    throw new MjgymError(
      'SETTINGS_DIFFER',
      `These runs have different engines, conventions or task definitions. Add --force to compare them anyway. A against B:${formatDifferences(blockingDifferences)}`,
    );
  }
  const sharedTaskKeys = new Set(
    a.tasks.map(getTaskKey).filter((key) => b.tasks.some((task) => getTaskKey(task) === key)),
  );
  const areLimitsKnown = [a, b].every(({ tasks }) => tasks[0]?.max_episode_steps);
  const minorDifferences = diffRecords(
    ({
      version,
      renderer,
      renderer_device,
      max_episode_steps,
      tasks,
      env: { type: _, task: __, ...env },
    }) => ({
      version,
      renderer,
      renderer_device,
      max_episode_steps,
      env,
      step_limits: areLimitsKnown && [
        ...new Set(
          tasks.filter((task) => sharedTaskKeys.has(getTaskKey(task))).map((task) => task.max_episode_steps),
        ),
      ],
    }),
  );
  minorDifferences.push(...diffHashes(a.env_identity?.files, b.env_identity?.files, 'env_identity.files'));
  return [...blockingDifferences, ...minorDifferences].map((line) => `A and B differ in ${line}.`);
}

function getNotes(
  side: string,
  { tasks, record, errors, seedsAssumed }: Results,
  pairCount: number,
  seed: number,
): string[] {
  const unpairedCount = tasks.reduce((sum, task) => sum + task.episodes.size, 0) - pairCount;
  return [
    !record && `${side} does not record its engine or conventions, so they were not checked.`,
    record && !record.engine && `${side} does not record its engine, so it was not checked.`,
    seedsAssumed && `${side} does not record its seeds: they are assumed to start at ${seed} (see --seed).`,
    errors > 0 && `Episodes of ${side} that ended in an error, and are left out: ${errors}.`,
    unpairedCount > 0 && `Episodes of ${side} that have no counterpart, and are left out: ${unpairedCount}.`,
  ].filter((note) => typeof note === 'string');
}

export function compareRuns(pathA: string, pathB: string, options?: CompareOptions): Comparison {
  const { force, seed } = parseOptions('compareRuns()', compareOptions, options);
  const [a, b] = [pathA, pathB].map((path) => readResults(path, seed));
  const runWithoutSuccess = [a, b].find(({ record }) => record?.has_success === false);
  if (runWithoutSuccess)
    throw new MjgymError(
      'NO_SUCCESS',
      `${runWithoutSuccess.path} is of a benchmark without a success criterion, so success rates cannot be compared. Read the returns in each report.`,
    );
  const settingNotes = a.record && b.record ? checkSettings(a.record, b.record, force) : [];

  // One task can have two names, such as LeRobot 0.6.1's `aloha` for either ALOHA task.
  const isOneTask = force && a.tasks.length === 1 && b.tasks.length === 1;
  const tasksB = new Map(b.tasks.map((task) => [getTaskKey(task), task]));
  const tasks = a.tasks.flatMap(({ episodes, ...task }) => {
    const taskB = isOneTask ? b.tasks[0] : tasksB.get(getTaskKey(task));
    const pairs = [...episodes].flatMap(([key, { index, success }]): Pair[] => {
      const successB = taskB?.episodes.get(key)?.success;
      return successB === undefined ? [] : [[success, successB, index]];
    });
    return pairs.length > 0 ? { task: { ...task, name: task.name ?? taskB?.name }, pairs } : [];
  });
  if (tasks.length === 0) {
    const contents = [a, b].map(({ path, tasks: [task, ...rest] }) => {
      const [firstEpisode] = task?.episodes.keys() ?? [];
      const overflowSuffix = rest.length > 0 ? ` and ${rest.length} more tasks` : '';
      return firstEpisode === undefined
        ? `${path} has no scores`
        : `${path} has ${getTaskKey(task)}${overflowSuffix}, from ${firstEpisode}`;
    });
    const hint =
      'Evaluate both with the same --seed. If each has one task, the same under two names, add --force.';
    throw new MjgymError(
      'NO_PAIRS',
      `These runs share no episode with the same task, index and seed. ${hint}${formatDifferences(contents)}`,
    );
  }

  const summaries = tasks.map(({ task, pairs }) => ({
    ...task,
    ...summarizePairs(pairs),
    episodes_only_a: pairs.flatMap(([a, b, index]) => (a && !b ? index : [])),
    episodes_only_b: pairs.flatMap(([a, b, index]) => (b && !a ? index : [])),
  }));
  const adjustedPValues = applyHolmCorrection(summaries.map((task) => task.p_value));
  const overall = summarizePairs(tasks.flatMap(({ pairs }) => pairs));
  return {
    a: pathA,
    b: pathB,
    overall,
    per_task: summaries.map((task, index) => ({ ...task, p_holm: adjustedPValues[index] })),
    notes: [
      ...settingNotes,
      ...getNotes('A', a, overall.n_pairs, seed),
      ...getNotes('B', b, overall.n_pairs, seed),
    ],
  };
}
