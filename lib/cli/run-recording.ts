// Shared implementation of `mjgym record` and `mjgym rollout --strategy.type=episodic`.
import type { z } from '#zod';
import { MjgymError } from '../common/errors.js';
import { Progress } from '../eval/progress.js';
import type { Policy } from '../policy/index.js';
import { type RecordOptions, type RecordProgress, recordDataset } from '../robot/index.js';
import { runInterruptible } from './interrupt.js';
import { formatLocalTime } from './output-dir.js';
import { type datasetFlags, resolveDatasetRoot } from './robot-flags.js';

type DatasetFlags = z.output<typeof datasetFlags>;

/** Uses LeRobot's format, such as `_20270102_113000`. */
const formatTimestampSuffix = () => `_${formatLocalTime().join('_').replace(/[-:]/g, '')}`;

/** Validates the --dataset.* flags and converts them to `recordDataset` options. */
export function toDatasetOptions(flags: DatasetFlags, resume: boolean) {
  if (flags.pushToHub) {
    throw new MjgymError(
      'UNSUPPORTED',
      'mjgym uploads nothing. Record without --dataset.push_to_hub=true, then run: hf upload USER/NAME DIRECTORY --repo-type=dataset',
    );
  }
  const {
    numEpisodes,
    successesOnly,
    maxAttempts,
    singleTask,
    episodeTimeS,
    fps,
    video,
    rgbEncoder,
    rewards,
  } = flags;
  return {
    root: resolveDatasetRoot(flags, resume || flags.noStamp ? '' : formatTimestampSuffix()),
    ...{ nEpisodes: numEpisodes, instruction: singleTask, episodeSeconds: episodeTimeS, encoder: rgbEncoder },
    ...{ successesOnly, maxAttempts, fps, video, rewards, resume },
  };
}

/** Prints the policy's findings and closes it. */
export async function closePolicy(policy: Policy): Promise<void> {
  for (const finding of policy.findings?.() ?? []) console.error(finding);
  await policy.close?.();
}

/** Resolves to the exit code. */
export async function runRecording(options: RecordOptions): Promise<number> {
  const progressBar = new Progress('episodes');
  let latestProgress: RecordProgress | undefined;
  try {
    return await runInterruptible(async (signal) => {
      const summary = await recordDataset({
        ...options,
        signal,
        onNotice: (message) => progressBar.note(message),
        onProgress(progressInfo) {
          latestProgress = progressInfo;
          progressBar.update(
            progressInfo.saved,
            progressInfo.wanted,
            `${progressInfo.successes} of ${progressInfo.played} succeeded`,
          );
        },
      }).finally(() => progressBar.stop());
      latestProgress = undefined;
      const { saved, wanted: expected, played, successes, root, totalEpisodes, totalFrames } = summary;
      console.log(`Saved ${saved} of ${expected} episodes; ${successes} of the ${played} played succeeded.`);
      if (totalEpisodes > 0) console.log(`${root} holds ${totalEpisodes} episodes, ${totalFrames} frames.`);
      return saved < expected && !options.teleop ? 1 : 0;
    }, 'Stopped.');
  } finally {
    if (latestProgress?.saved)
      console.error(
        `${latestProgress.saved} of ${latestProgress.wanted} episodes are saved. To add more: --resume --dataset.root=${options.root}`,
      );
  }
}
