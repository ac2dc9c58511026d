// `mjgym view` on an env: consecutive episodes, controlled by a policy or by the user.
import type { SlotStep, VectorEnv } from '../../env/index.js';
import type { Policy } from '../../policy/index.js';
import type { WatchdogOptions } from '../../rollout/policy-watchdog.js';
import { runSingleEpisode } from '../../rollout/single-episode.js';
import { stackSteps } from '../../rollout/stack-steps.js';
import type { LiveView } from './live-view.js';

/** The time for which an episode's last frame stays on screen. */
const END_DELAY_S = 1;

export interface EpisodeStart {
  seed: number;
  episode: number;
}

async function showEpisode(
  view: LiveView,
  envs: VectorEnv,
  start: EpisodeStart,
  policy: Policy,
  options: WatchdogOptions,
) {
  let shouldContinue = true;
  const onStep = async (step: SlotStep, action: Float32Array | undefined, instruction: string) => {
    const result = stackSteps([step], [instruction]);
    if (action) view.showStep(result, action);
    else view.startEpisode(envs, start, result);
    shouldContinue = await view.waitForStep(step.terminated || step.truncated ? END_DELAY_S : undefined);
  };
  const { episode, error } = await runSingleEpisode(envs, policy, {
    ...start,
    ...options,
    onStep,
    shouldStop: () => !shouldContinue,
  });
  if (error)
    await onStep(
      episode.getStep(),
      episode.stepCount > 0 ? new Float32Array() : undefined,
      episode.instruction ?? '',
    );
}

/** Resolves when the view is closed. As in an evaluation, the seed and the episode index increase together. */
export async function runLiveView(
  view: LiveView,
  envs: VectorEnv,
  first: EpisodeStart,
  policy?: Policy,
  options: WatchdogOptions = {},
): Promise<void> {
  const userPolicy: Policy = { readsImages: false, start: () => ({ act: () => view.takeAction() }) };
  for (let start = first; !view.isClosed; ) {
    await showEpisode(view, envs, start, policy ?? userPolicy, options);
    const request = view.takeRequest();
    const { seed, episode } =
      request?.type === 'reset' ? request : { seed: start.seed + 1, episode: start.episode + 1 };
    start = { seed, episode };
  }
}
