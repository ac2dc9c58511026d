import { z } from '#zod';
import { MjgymError } from '../../common/errors.js';
import { recordOptions } from '../../robot/record-options.js';
import { defineCommand } from '../command.js';
import { configFileFlag, toEnvConfig } from '../env-flags.js';
import { loadPolicy, policyFlags } from '../policy-flags.js';
import { createRobotEnvFlags, datasetFlags, robotFlags, soundAndDisplayFlags } from '../robot-flags.js';
import { closePolicy, runRecording, toDatasetOptions } from '../run-recording.js';

export default defineCommand({
  flags: async (readFlag) =>
    z.object({
      robot: z
        .object({
          ...robotFlags,
          env: await createRobotEnvFlags(readFlag),
          taskId: recordOptions.shape.taskId,
        })
        .prefault({} as never),
      ...policyFlags,
      teleop: z
        .object({
          type: z
            .enum(['keyboard', 'gamepad'])
            .describe('Teleoperation from a browser page, which accepts both devices'),
          port: z
            .int()
            .min(0)
            .max(65535)
            .default(0)
            .describe('Loopback port of the page; 0 selects a free one'),
        })
        .optional(),
      dataset: datasetFlags.prefault({}),
      resume: recordOptions.shape.resume,
      seed: recordOptions.shape.seed,
      batchSize: recordOptions.shape.batchSize,
      threads: recordOptions.shape.threads,
      ...soundAndDisplayFlags,
      configPath: configFileFlag,
    }),
  configFlag: 'config_path',
  examples: [
    'mjgym record --robot.env.type=metaworld --robot.env.task=push-v3 --policy.type=expert --dataset.root=push',
    'mjgym record --robot.env.type=metaworld --robot.env.task=mt10 --robot.task_id=all --policy.type=expert --dataset.root=mt10 --dataset.successes_only',
    'mjgym record --robot.env.type=metaworld --robot.env.task=reach-v3 --teleop.type=keyboard --dataset.root=reach',
  ],
  async run(flags) {
    const { robot, seed, batchSize, threads } = flags;
    const dataset = toDatasetOptions(flags.dataset, flags.resume);
    const options = {
      env: toEnvConfig(robot.env),
      taskId: robot.taskId,
      seed,
      batchSize,
      threads,
      ...dataset,
    };
    if (!flags.teleop) {
      const policy = await loadPolicy(flags);
      return runRecording({ ...options, policy }).finally(() => closePolicy(policy));
    }
    if (Object.keys(flags.policy).length > 0)
      throw new MjgymError(
        'INVALID_ARGUMENT',
        'Record a policy (--policy.*) or teleoperation (--teleop.type), not both.',
      );
    const { createBrowserTeleoperator } = await import('../../viewer/teleoperator.js');
    const teleop = await createBrowserTeleoperator({ port: flags.teleop.port });
    console.log(`Drive the robot at ${teleop.url}`);
    return runRecording({ ...options, teleop }).finally(() => teleop.close());
  },
});
