import { raceWithAbort } from '../../common/abort.js';
import { MjgymError } from '../../common/errors.js';
import { type EvalProgress, evaluate } from '../../eval/index.js';
import { Progress } from '../../eval/progress.js';
import { formatPercent } from '../../eval/report/format.js';
import { formatRerunFlags } from '../../eval/report/rerun.js';
import { defineCommand } from '../command.js';
import { toEnvConfig } from '../env-flags.js';
import { createEvalFlags } from '../eval-flags.js';
import { printSummary } from '../eval-summary.js';
import { runInterruptible } from '../interrupt.js';
import { generateOutputDirectoryPath } from '../output-dir.js';
import { loadPolicy } from '../policy-flags.js';

function formatProgress({ done, successes, errors }: EvalProgress): string {
  return `success ${formatPercent((100 * successes) / (done - errors))}${errors > 0 ? `, ${errors} errors` : ''}`;
}

export default defineCommand({
  flags: createEvalFlags,
  configFlag: 'config_path',
  examples: [
    'mjgym eval --env.type=metaworld --env.task=mt10 --policy.type=expert --eval.n_episodes=5',
    'mjgym eval --env.type=aloha --policy.module=./policy.js --output_dir=out --resume',
  ],
  async run({
    env,
    eval: { useAsyncEnvs: _, recordingRepoId, recordingPrivate: __, ...settings },
    ...otherFlags
  }) {
    const { seed, resume, shard } = otherFlags;
    if (resume && !otherFlags.outputDir)
      throw new MjgymError(
        'INVALID_ARGUMENT',
        '--resume needs --output_dir: the directory of the run to resume.',
      );
    if (recordingRepoId)
      throw new MjgymError(
        'UNSUPPORTED',
        'mjgym uploads nothing: leave out --eval.recording_repo_id, and send recordings/ with `hf upload`.',
      );
    const policy = await loadPolicy(otherFlags);
    const shardSuffix = shard ? `_shard-${shard.replace('/', '-of-')}` : '';
    const outputDir =
      otherFlags.outputDir ??
      generateOutputDirectoryPath(
        'eval',
        `${otherFlags.jobName ?? `${env.type}_${policy.identity?.type}`.replace(/[^\w-]/g, '_')}${shardSuffix}`,
      );
    const progress = new Progress('episodes');
    if (otherFlags.queue)
      progress.note('Waiting for workers: start each with mjgym worker and these same flags.');

    return runInterruptible(async (signal) => {
      const info = await evaluate({
        ...{ env: toEnvConfig(env), policy, seed, outputDir, resume, shard, signal, ...settings },
        rerunFlags: formatRerunFlags({ ...otherFlags, env }),
        maxParallelTasks: env.maxParallelTasks,
        queue:
          otherFlags.queue === undefined ? undefined : { url: otherFlags.queue, name: otherFlags.queueName },
        onProgress: (progressInfo) =>
          progress.update(progressInfo.done, progressInfo.total, formatProgress(progressInfo)),
        onNotice: (message) => progress.note(message),
      }).finally(() => {
        progress.stop();
        return raceWithAbort(policy.close?.(), signal);
      });
      return printSummary(info, outputDir);
    }, `Stopped. To finish, run the same command with --resume --output_dir=${outputDir}`);
  },
});
