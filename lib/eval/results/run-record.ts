// An evaluation's stored types. They are file formats, so their keys are in LeRobot's snake_case.
import { createInvalidArgumentError } from '../../common/errors.js';
import { type EpisodeId, type EpisodeOutcome, getTaskKey } from '../../rollout/episode-result.js';
import type { Pictures } from '../report/data.js';

export { type EpisodeError, type EpisodeId, getTaskKey, type Score } from '../../rollout/episode-result.js';

export const JOURNAL_FORMAT = 'mjgym-eval';
export const JOURNAL_FILE = 'journal.jsonl';
export const INFO_FILE = 'eval_info.json';
export const RECORDINGS_DIRECTORY = 'recordings';

export interface TaskRecord {
  task_group: string;
  task_id: number;
  /** `name` and `max_episode_steps` are absent for a served task. */
  name?: string;
  max_episode_steps?: number;
}

/** An env's identity besides its options: SHA-256 digests, and any other value that affects results. */
export interface EnvIdentity {
  /** By file name: a user's module, and the files that it imports or reads. */
  files?: Record<string, string>;
  /** By task: its compiled model, or the files that the benchmark lists for it. */
  tasks?: Record<string, string>;
  [entry: string]: unknown;
}

/** The settings that determine an evaluation's scores. Batch size and thread count do not, so they are omitted. */
export interface RunRecord {
  /** The version of mjgym. */
  version: string;
  /** The MuJoCo version. Null if the env server does not report it. */
  engine: string | null;
  renderer: string | null;
  /** OpenGL's name of the device. Absent for the cpu renderer, and in the files of release 0.1.0. */
  renderer_device?: string;
  /** The type, the task and every option, defaults included. */
  env: Record<string, unknown>;
  /** Absent if the run had no output directory or queue, and in the files of release 0.1.0. */
  env_identity?: EnvIdentity;
  /** Present if the benchmark has no success criterion. */
  has_success?: false;
  /** By suite. */
  conventions: Record<string, Record<string, unknown>>;
  policy: Record<string, unknown>;
  seed: number;
  /** Episodes per task. */
  n_episodes: number;
  /** The selected episode indices. If absent, 0 to `n_episodes` - 1. */
  episodes?: number[];
  max_episode_steps: number | null;
  tasks: TaskRecord[];
  shard: Shard | null;
}

export interface Shard {
  /** Zero-based. */
  index: number;
  count: number;
}

/** An episode's media files. Paths are relative to the output directory. */
export interface EpisodeFiles {
  /** Videos are rendered after their episodes are journalled, so `resolveMedia` derives this from the disk. */
  video?: string;
  pictures?: Pictures;
  /** @internal For an episode that may get a video: float32 [steps, A], in base64. */
  actions?: string;
}

export type EpisodeResult = EpisodeOutcome & EpisodeFiles;

/** `seconds` is the wall time since the previous entry, so that the entries sum to the run's duration. */
export type JournalEntry = EpisodeResult & { seconds: number };

export function getEpisodeKey(episode: EpisodeId): string {
  return `${getTaskKey(episode)} episode ${episode.episode_ix}`;
}

export function parseShard(text: string): Shard {
  const [index, count] = /^\s*(\d+)\s*\/\s*(\d+)\s*$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index < count) return { index, count };
  throw createInvalidArgumentError('shard', 'i/n with i from 0 to n - 1, such as 0/4', text);
}

/** The episodes of a run, in order. A shard is one contiguous range, so it loads few tasks. */
export function planEpisodes({ tasks, n_episodes, episodes, seed, shard }: RunRecord): EpisodeId[] {
  const { index, count } = shard ?? { index: 0, count: 1 };
  const [first, end] = [index, index + 1].map((boundary) =>
    Math.floor((boundary * tasks.length * n_episodes) / count),
  );
  return Array.from({ length: end - first }, (_, offset) => {
    const { task_group, task_id } = tasks[Math.floor((first + offset) / n_episodes)];
    const position = (first + offset) % n_episodes;
    const episode_ix = episodes?.[position] ?? position;
    return { task_group, task_id, episode_ix, seed: seed + episode_ix };
  });
}

/** Whether an episode is among the first `count` of its task in the run. */
export function isAmongFirst(count: number, { episodes }: Pick<RunRecord, 'episodes'>) {
  const end = episodes ? (episodes[count] ?? Infinity) : count;
  return (episode: EpisodeId) => episode.episode_ix < end;
}

/** The final entry of each episode: its score, or else its latest error. */
export function indexResultsByEpisode(entries: readonly JournalEntry[]): Map<string, JournalEntry> {
  const results = new Map<string, JournalEntry>();
  for (const entry of entries)
    if (!results.get(getEpisodeKey(entry))?.score) results.set(getEpisodeKey(entry), entry);
  return results;
}

/** Groups items in the order in which their keys first appear. */
export function groupBy<T, Key>(
  items: Iterable<T>,
  getKey: (item: T, position: number) => Key,
): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const [position, item] of [...items].entries()) {
    const key = getKey(item, position);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
