// Selects the episodes that get a video, and keeps their actions to render it after the outcome is known.
import type { ObserverFactory } from '../../rollout/observer.js';
import { type EpisodeResult, getTaskKey, groupBy } from '../results/run-record.js';

/** Per task, if `nVideos` is not given. */
export const DEFAULT_MAX_VIDEOS = 10;

const getOutcomeRank = ({ score }: EpisodeResult) => (score ? 1 + Number(score.success) : 0);

/** Errors, then failures, then successes; each by episode index. */
function comparePriority(a: EpisodeResult, b: EpisodeResult): number {
  return getOutcomeRank(a) - getOutcomeRank(b) || a.episode_ix - b.episode_ix;
}

/** Adds `actions` to the results of tasks with a camera: float32 [steps, A], in base64. */
export const createActionLog: ObserverFactory = (_, { features }) => {
  if (!features.some(({ kind }) => kind === 'rgb')) return undefined;
  const values: number[] = [];
  return {
    onStep: (_step, action) => void values.push(...(action ?? [])),
    finish: async () =>
      values.length > 0
        ? { actions: Buffer.from(Float32Array.from(values).buffer).toString('base64') }
        : undefined,
  };
};

export function decodeActions(base64: string): Float32Array {
  return new Float32Array(Uint8Array.from(Buffer.from(base64, 'base64')).buffer);
}

/** Returns a predicate: whether a result ranks in its task's top `count` so far, and so needs its actions. */
export function createCandidateFilter(count: number): (result: EpisodeResult) => boolean {
  const candidatesByTask = new Map<string, EpisodeResult[]>();
  return (result) => {
    if (!result.actions) return false;
    const candidates = candidatesByTask.get(getTaskKey(result)) ?? [];
    candidatesByTask.set(getTaskKey(result), candidates);
    candidates.splice(candidates.findLastIndex((other) => comparePriority(other, result) < 0) + 1, 0, result);
    return candidates.length <= count || candidates.pop() !== result;
  };
}

/** The first `count` of each task, by priority. */
export function selectByPriority<Result extends EpisodeResult>(
  results: readonly Result[],
  count: number,
): Result[] {
  return [...groupBy(results, getTaskKey).values()].flatMap((group) =>
    group.sort(comparePriority).slice(0, count),
  );
}

/** Selects the episodes needed for `count` videos per task. Every task's failures precede any success. */
export function selectMissingVideos(results: readonly EpisodeResult[], count: number): EpisodeResult[] {
  return [...groupBy(results, getTaskKey).values()]
    .flatMap((taskResults) => {
      const existingCount = taskResults.filter(({ video }) => video).length;
      return taskResults
        .filter(({ video, score, actions }) => !video && (score || actions))
        .sort(comparePriority)
        .slice(0, Math.max(0, count - existingCount))
        .map((result, index) => ({ result, rank: existingCount + index }));
    })
    .sort((a, b) => getOutcomeRank(a.result) - getOutcomeRank(b.result) || a.rank - b.rank)
    .map(({ result }) => result);
}
