// eval_info.json as LeRobot 0.7 writes it, plus the `mjgym` key.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { redactText } from '../../common/secrets.js';
import {
  type EpisodeError,
  type EpisodeId,
  getEpisodeKey,
  getTaskKey,
  groupBy,
  INFO_FILE,
  indexResultsByEpisode,
  type JournalEntry,
  planEpisodes,
  type RunRecord,
  type Score,
} from './run-record.js';
import { computeMean, type Interval, wilsonInterval } from './statistics.js';

/** Excludes episodes that ended in an error. If no episode has a score, the rates are NaN. */
export interface SuccessSummary {
  n_episodes: number;
  n_success: number;
  /** Percent. */
  pc_success: number;
  pc_success_ci95: Interval;
  /** Omitted when zero. */
  n_errors?: number;
}

interface VideoPaths {
  video_paths: string[];
  predicted_video_paths: string[];
}

export interface TaskInfo extends SuccessSummary {
  task_group: string;
  task_id: number;
  metrics: VideoPaths & {
    sum_rewards: number[];
    max_rewards: number[];
    successes: boolean[];
    per_episode: (Score & { episode_ix: number; seed: number })[];
  };
}

export interface GroupInfo extends SuccessSummary, VideoPaths {
  avg_sum_reward: number;
  avg_max_reward: number;
}

export interface EvalInfo {
  per_task: TaskInfo[];
  per_group: Record<string, GroupInfo>;
  overall: GroupInfo & { eval_s: number; eval_ep_s: number };
  mjgym: RunRecord & {
    /** The format version of the `mjgym` key. */
    format: 1;
    node: string;
    platform: string;
    errors: (EpisodeId & EpisodeError & { steps: number })[];
    /** Diagnostics from the policy's `findings()`. */
    findings: string[];
    /** Covers the last process only. Absent after a merge. */
    timing?: EvalTiming;
    /** The limit on videos per task. Absent after a merge. */
    max_videos?: number;
    /** Present if a video could not be written. */
    videos_failed?: true;
  };
}

/** In seconds. `physics_s` and `render_s` are summed over threads, and exclude the videos. */
export interface EvalTiming {
  policy_s: number;
  physics_s: number;
  render_s: number;
  load_s: number;
  video_s: number;
  policy_calls: number;
  mean_batch_size: number;
}

export interface RunData {
  record: RunRecord;
  entries: readonly JournalEntry[];
  findings: readonly string[];
  process?: Pick<EvalInfo['mjgym'], 'timing' | 'max_videos' | 'videos_failed'>;
}

const getScores = (results: JournalEntry[]) => results.flatMap((entry) => entry.score ?? []);

function summarizeSuccess(results: JournalEntry[]): SuccessSummary {
  const scores = getScores(results);
  const successes = scores.filter((score) => score.success).length;
  const [low, high] = wilsonInterval(successes, scores.length);
  return {
    n_episodes: scores.length,
    n_success: successes,
    pc_success: (100 * successes) / scores.length,
    pc_success_ci95: [100 * low, 100 * high],
    ...(results.length > scores.length && { n_errors: results.length - scores.length }),
  };
}

function getVideoPaths(results: JournalEntry[], directory: string): VideoPaths {
  const video_paths = results.flatMap(({ video }) => (video ? join(directory, video) : []));
  return { video_paths, predicted_video_paths: [] };
}

function createTaskInfo(results: JournalEntry[], directory: string): TaskInfo {
  const scores = getScores(results);
  return {
    task_group: results[0].task_group,
    task_id: results[0].task_id,
    metrics: {
      sum_rewards: scores.map((score) => score.sum_reward),
      max_rewards: scores.map((score) => score.max_reward),
      successes: scores.map((score) => score.success),
      ...getVideoPaths(results, directory),
      per_episode: results.flatMap(({ episode_ix, seed, score }) => {
        if (!score) return [];
        const { metrics, ...outcome } = score;
        return { episode_ix, ...outcome, seed, ...(metrics && { metrics }) };
      }),
    },
    ...summarizeSuccess(results),
  };
}

function aggregateResults(results: JournalEntry[]): Omit<GroupInfo, keyof VideoPaths> {
  const scores = getScores(results);
  const { pc_success: _, ...counts } = summarizeSuccess(results);
  return {
    avg_sum_reward: computeMean(scores.map((score) => score.sum_reward)),
    avg_max_reward: computeMean(scores.map((score) => score.max_reward)),
    pc_success: (counts.n_success / counts.n_episodes) * 100, // LeRobot's rounding above the task level
    ...counts,
  };
}

/** The final entry of each episode, in planned order. */
export function getFinalResults({ record, entries }: RunData): JournalEntry[] {
  const byEpisode = indexResultsByEpisode(entries);
  return planEpisodes(record).flatMap((episode) => byEpisode.get(getEpisodeKey(episode)) ?? []);
}

/** Summarizes a journal. Video paths are prefixed with `directory`. */
export function createEvalInfo(run: RunData, directory: string, results = getFinalResults(run)): EvalInfo {
  const { record, entries, findings } = run;
  const groups = [...groupBy(results, (entry) => entry.task_group)];
  const seconds = entries.reduce((sum, entry) => sum + entry.seconds, 0);
  return {
    per_task: [...groupBy(results, getTaskKey).values()].map((task) => createTaskInfo(task, directory)),
    per_group: Object.fromEntries(
      groups.map(([name, group]) => [
        name,
        { ...aggregateResults(group), ...getVideoPaths(group, directory) },
      ]),
    ),
    overall: {
      ...aggregateResults(results),
      eval_s: seconds,
      eval_ep_s: seconds / Math.max(1, results.length),
      ...getVideoPaths(results, directory),
    },
    mjgym: {
      format: 1,
      ...record,
      node: process.version,
      platform: `${process.platform}-${process.arch}`,
      errors: results.flatMap(({ task_group, task_id, episode_ix, seed, steps, error }) =>
        error ? { task_group, task_id, episode_ix, seed, steps, ...error } : [],
      ),
      findings: [...new Set(findings.map(redactText))],
      ...run.process,
    },
  };
}

/** The eval_info.json of a finished run or shard. Undefined if it is missing, unreadable or LeRobot's. */
export function readSavedInfo(directory: string): EvalInfo | undefined {
  try {
    const info = JSON.parse(readFileSync(join(directory, INFO_FILE), 'utf8'));
    return Array.isArray(info.mjgym.findings) ? info : undefined;
  } catch {
    return undefined;
  }
}

/** The journal does not store findings. */
export function readSavedFindings(directory: string): string[] {
  return readSavedInfo(directory)?.mjgym.findings ?? [];
}
