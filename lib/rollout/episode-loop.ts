// The episode loop shared by evaluation, recording, the sim robot and the live view.
import { raceWithAbort } from '../common/abort.js';
import type { SlotCommand, SlotReset } from '../env/index.js';
import type { Episode } from './episode.js';
import type { Planner } from './planner.js';
import type { SlotChannel } from './slot-channel.js';

export interface EpisodeContext {
  channel: SlotChannel;
  planner: Planner;
  signal?: AbortSignal;
  /** Called before each step, which disables chunked stepping. If it returns true, the episode ends. */
  shouldStop?(): boolean;
}

/** Runs `episode` to its end. Many run concurrently: `channel` and `planner` batch their awaits. */
export async function runEpisode(
  episode: Episode,
  reset: Omit<SlotReset, 'index' | 'seed'>,
  { channel, planner, signal, shouldStop }: EpisodeContext,
): Promise<void> {
  const { slot, seed } = episode.options;
  let command: SlotCommand = { ...reset, index: slot, seed, frames: episode.needsFrame(0) };
  planner.add(episode);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const { task, steps } = await channel.execute(command);
      episode.instruction = task;
      for (const step of steps) {
        const action = episode.addStep(step);
        for (const observer of episode.observers) {
          const pending = observer.onStep(step, action);
          if (pending) await raceWithAbort(pending, signal);
        }
      }
      if (episode.isDone) return;
      if (episode.actions.length === 0) await planner.plan(episode);
      if (shouldStop?.()) return;
      command = episode.createCommand(shouldStop ? 1 : Infinity);
    }
  } finally {
    planner.remove(episode);
  }
}
