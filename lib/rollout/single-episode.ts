import type { SlotStep, VectorEnv } from '../env/index.js';
import type { Policy } from '../policy/index.js';
import { ActorPlanner } from './actor-planner.js';
import { Episode, EpisodeFailure } from './episode.js';
import { runEpisode } from './episode-loop.js';
import { InferPlanner } from './infer-planner.js';
import type { WatchdogOptions } from './policy-watchdog.js';
import { SlotChannel } from './slot-channel.js';

export interface SingleEpisodeOptions extends WatchdogOptions {
  seed: number;
  /** The reset's episode index. Default: the next. */
  episode?: number;
  maxSteps?: number;
  /** Whether every step must include images. */
  needsFrames?: boolean;
  onStep(step: SlotStep, action: Float32Array | undefined, instruction: string): Promise<unknown> | undefined;
  /** Called before each step. If it returns true, the episode ends. */
  shouldStop(): boolean;
}

/** Runs one episode on a vector env of size 1. Returns a simulation error, and throws any other. */
export async function runSingleEpisode(
  envs: VectorEnv,
  policy: Policy,
  options: SingleEpisodeOptions,
): Promise<{ episode: Episode; error?: unknown }> {
  const { seed, maxSteps = Infinity, needsFrames = false, onStep, shouldStop, signal, onNotice } = options;
  const episode = new Episode({ slot: 0, seed, descriptor: envs.descriptor, maxSteps, policy });
  episode.observers.push({
    needsFrame: () => needsFrames,
    onStep: (step, action) => onStep(step, action, episode.instruction ?? ''),
  });
  const plannerOptions = { policy, signal, onNotice };
  const planner = policy.infer
    ? new InferPlanner(plannerOptions, () => 0)
    : new ActorPlanner(plannerOptions, envs);
  // A local step is short, and awaiting it leaves the env usable after an abort.
  const channel = new SlotChannel(envs, () => ({}), envs.supportsPartialReset ? undefined : signal);
  try {
    await runEpisode(episode, { episode: options.episode }, { channel, planner, signal, shouldStop });
    return { episode };
  } catch (error) {
    if (!(error instanceof EpisodeFailure)) throw error;
    if (error.source !== 'simulation' || error.isShared) throw error.cause;
    return { episode, error: error.cause };
  } finally {
    planner.close();
  }
}
