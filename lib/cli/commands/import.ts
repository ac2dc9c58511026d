import { z } from '#zod';
import { Progress } from '../../eval/progress.js';
import { listFormats } from '../../robot/import/files.js';
import { importOptions } from '../../robot/import/options.js';
import { importDemonstrations } from '../../robot/index.js';
import { defineCommand } from '../command.js';
import { configFileFlag, createEnvFlags, toEnvConfig } from '../env-flags.js';
import { runInterruptible } from '../interrupt.js';
import { datasetFlags, resolveDatasetRoot } from '../robot-flags.js';

const { mode, dropNoops, resume, batchSize, threads } = importOptions.shape;

export default defineCommand({
  flags: async (readFlag) =>
    z.object({
      env: await createEnvFlags(
        (name) => readFlag(name) ?? (name === 'env.type' ? listFormats()[0].type : undefined),
        {},
      ),
      mode,
      dropNoops,
      dataset: datasetFlags
        .pick({ root: true, repoId: true, singleTask: true, video: true, rgbEncoder: true, rewards: true })
        .extend({
          successesOnly: z
            .boolean()
            .default(false)
            .describe('Leaves out demonstrations that do not end in success'),
        })
        .prefault({}),
      resume,
      batchSize,
      threads,
      configPath: configFileFlag,
    }),
  configFlag: 'config_path',
  operands: { usage: '<demonstration file or directory>...', min: 1, max: Infinity },
  examples: [
    'mjgym import demos.hdf5 --dataset.root=out --env.observation_width=256 --env.observation_height=256',
    'mjgym import datasets/libero_spatial --dataset.root=spatial --mode=actions --drop_noops --dataset.successes_only',
  ],
  async run({ env, dataset, configPath: _, ...flags }, paths) {
    const { singleTask: instruction, rgbEncoder: encoder, successesOnly, video, rewards } = dataset;
    const progressBar = new Progress('demonstrations');
    return runInterruptible(async (signal) => {
      const { total, saved, existing, dropped, root, totalEpisodes, totalFrames } =
        await importDemonstrations({
          ...flags,
          ...{ paths, instruction, encoder, successesOnly, video, rewards, signal },
          env: toEnvConfig(env),
          root: resolveDatasetRoot(dataset),
          onNotice: (message) => progressBar.note(message),
          onProgress: (counts) =>
            progressBar.update(
              counts.saved + counts.existing + counts.dropped,
              counts.total,
              `${counts.dropped} left out`,
            ),
        }).finally(() => progressBar.stop());
      console.log(
        `Imported ${saved} of ${total} demonstrations; ${dropped} left out, ${existing} already in the dataset.`,
      );
      if (totalEpisodes > 0) console.log(`${root} holds ${totalEpisodes} episodes, ${totalFrames} frames.`);
      return totalEpisodes > 0 ? 0 : 1;
    }, 'Stopped. To import the rest, repeat the command with --resume.');
  },
});
