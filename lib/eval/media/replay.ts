import { getCpuCount } from '../../common/cpu-count.js';
import type { Policy } from '../../policy/index.js';
import type { ObserverFactory } from '../../rollout/observer.js';
import { runEpisodes, type SchedulerOptions } from '../../rollout/scheduler.js';
import { type EpisodeResult, getEpisodeKey, getTaskKey, groupBy } from '../results/run-record.js';
import { decodeActions } from './video-selection.js';

/** Each env may feed an encoder process. */
const MAX_REPLAY_ENVS = 32;
/** Episodes with stored actions never call their policy. */
const NO_POLICY: Policy = { readsImages: false, infer: () => [] };

export type ReplayOptions = Pick<
  SchedulerOptions,
  'source' | 'policy' | 'maxEpisodeSteps' | 'threads' | 'signal' | 'onNotice'
>;

/**
 * Runs finished episodes again for `createObserver`: from their stored actions, or else with the policy.
 * The observer of an episode that has a different outcome on replay is discarded.
 */
export async function replayEpisodes(
  results: readonly EpisodeResult[],
  createObserver: ObserverFactory,
  { source, policy, maxEpisodeSteps, threads = getCpuCount(), signal, onNotice }: ReplayOptions,
): Promise<void> {
  const resultsByKey = new Map(results.map((result) => [getEpisodeKey(result), result]));
  const createCheckedObserver: ObserverFactory = (id, descriptor) => {
    const observer = createObserver(id, descriptor);
    const { steps, score, actions } = resultsByKey.get(getEpisodeKey(id)) as EpisodeResult;
    return (
      observer && {
        ...observer,
        async finish(outcome) {
          // Wrappers may have changed the rewards of an episode with stored actions.
          const isEqual =
            outcome.steps === steps &&
            outcome.score?.success === score?.success &&
            (actions || outcome.score?.sum_reward === score?.sum_reward);
          if (isEqual || !score) return observer.finish?.(outcome);
          onNotice(
            `No media are saved for ${getEpisodeKey(id)}: its replay differs from the scored episode.`,
          );
          await observer.discard?.();
          return undefined;
        },
      }
    );
  };
  const specs = [...groupBy(results, getTaskKey).values()]
    .flatMap((taskResults) => taskResults.sort((a, b) => a.episode_ix - b.episode_ix))
    .map(({ task_group, task_id, episode_ix, seed, actions }) => ({
      ...{ task_group, task_id, episode_ix, seed },
      actions: actions ? decodeActions(actions) : undefined,
    }));
  for (const [hasActions, episodes] of groupBy(specs, ({ actions }) => actions !== undefined)) {
    await runEpisodes(episodes, {
      ...{ source, maxEpisodeSteps, threads, signal, onNotice },
      policy: hasActions ? NO_POLICY : policy,
      batchSize: Math.min(2 * threads, MAX_REPLAY_ENVS),
      observers: [createCheckedObserver],
      onResult() {},
    });
  }
}
