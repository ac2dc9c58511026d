import { z } from '#zod';
import { type Replay, replayDataset } from '../../robot/index.js';
import { defineCommand, type FlagReader } from '../command.js';
import { configFileFlag, toEnvConfig } from '../env-flags.js';
import { runInterruptible } from '../interrupt.js';
import {
  createRobotEnvFlags,
  locationFlags,
  resolveDatasetRoot,
  robotFlags,
  soundAndDisplayFlags,
} from '../robot-flags.js';

/** The dataset stores its env config, so even `--robot.env.type` is optional. */
async function createOptionalEnvFlags(readFlag: FlagReader) {
  const env = (await createRobotEnvFlags(readFlag)).unwrap();
  return env.partial({ type: true }).optional();
}

const formatNumber = (value: number) => String(Number(value.toPrecision(3)));

function formatReplay({ episode, seed, frames, steps, success, recordedSuccess, drift }: Replay): string {
  const frameSummary =
    steps < frames ? `the env ended after ${steps} of ${frames} frames` : `${frames} frames`;
  const formatOutcome = (value: boolean) => (value ? 'success' : 'no success');
  const outcomeChange = recordedSuccess === !success ? ` (recorded: ${formatOutcome(recordedSuccess)})` : '';
  const drifts = Object.entries(drift).map(([name, { first, last, max, frame, component }]) =>
    max === 0
      ? `${name} is identical`
      : `${name} drifts by up to ${formatNumber(max)} (${component}, frame ${frame}), from ${formatNumber(first)} to ${formatNumber(last)} at the end`,
  );
  return `Episode ${episode}, seed ${seed}: ${frameSummary}, ${formatOutcome(success)}${outcomeChange}; ${drifts.join('; ') || 'no state to compare'}`;
}

export default defineCommand({
  flags: async (readFlag) =>
    z.object({
      dataset: z
        .object({
          ...locationFlags,
          episode: z.int().min(0).optional().describe('Default: Every episode'),
          fps: z
            .number()
            .optional()
            .describe('Accepted as in LeRobot; the fps stored in the dataset is used'),
        })
        .prefault({}),
      robot: z.object({ ...robotFlags, env: await createOptionalEnvFlags(readFlag) }).prefault({}),
      seed: z
        .int()
        .min(0)
        .optional()
        .describe('Episode e gets seed + e. Default: its stored seed, or else 1000 + e,'),
      tolerance: z
        .number()
        .min(0)
        .optional()
        .describe('Exits with 1 if a state drifts further, or an episode ends early'),
      realTime: z.boolean().default(false).describe("Limit the rate to the dataset's fps"),
      ...soundAndDisplayFlags,
      configPath: configFileFlag,
    }),
  configFlag: 'config_path',
  examples: [
    'mjgym replay --dataset.root=push',
    'mjgym replay --dataset.repo_id=me/push --dataset.episode=0 --robot.env.type=metaworld --robot.env.task=push-v3 --seed=0',
  ],
  run: ({ dataset, robot, seed, tolerance, realTime }) =>
    runInterruptible(async (signal) => {
      const replays = replayDataset({
        ...{ root: resolveDatasetRoot(dataset), taskId: robot.taskId, seed, realTime, signal },
        episodes: dataset.episode === undefined ? undefined : [dataset.episode],
        env: robot.env && toEnvConfig(robot.env as { type: string }),
      });
      let [divergedCount, lacksSeed] = [0, false];
      for await (const replay of replays) {
        console.log(formatReplay(replay));
        const drifts = Object.values(replay.drift);
        lacksSeed ||= seed === undefined && replay.recordedSuccess === undefined;
        const isWithinTolerance = drifts.length > 0 && drifts.every(({ max }) => max <= (tolerance ?? 0));
        if (!isWithinTolerance || replay.steps < replay.frames) divergedCount++;
      }
      if (lacksSeed && divergedCount > 0)
        console.error(
          'This dataset stores no seeds, so its episodes may have had other initial states. Give --seed if you know it.',
        );
      if (tolerance === undefined || divergedCount === 0) return 0;
      console.error(`Episodes that were not shown to stay within ${tolerance}: ${divergedCount}.`);
      return 1;
    }, 'Stopped.'),
});
