import { z } from '#zod';
import { MjgymError } from '../../common/errors.js';
import { applyPolicyImageSize } from '../../policy/image-size.js';
import type { Policy } from '../../policy/index.js';
import { overrideInstruction } from '../../policy/wrap.js';
import { SimRobot } from '../../robot/index.js';
import { runRobotEpisode } from '../../robot/play.js';
import { RECORDING_SEED } from '../../robot/record-options.js';
import { checkFps } from '../../robot/sim-robot.js';
import { awaitPolicy } from '../../rollout/policy-watchdog.js';
import { defineCommand, type FlagReader } from '../command.js';
import { configFileFlag, toEnvConfig } from '../env-flags.js';
import { runInterruptible } from '../interrupt.js';
import { loadPolicy, policyFlags } from '../policy-flags.js';
import { createRobotEnvFlags, datasetFlags, robotFlags, soundAndDisplayFlags } from '../robot-flags.js';
import { closePolicy, runRecording, toDatasetOptions } from '../run-recording.js';

const EVALUATION_SEED = 1000;

const createFlagsSchema = async (readFlag: FlagReader) =>
  z.object({
    robot: z.object({ ...robotFlags, env: await createRobotEnvFlags(readFlag) }).prefault({} as never),
    ...policyFlags,
    strategy: z
      .object({
        type: z.enum(['base', 'episodic']).default('base').describe('episodic records, as mjgym record does'),
      })
      .prefault({}),
    task: z.string().optional().describe("The instruction for the policy. Default: the task's own"),
    fps: z.number().optional().describe("Must be the env's, which is the default"),
    realTime: z.boolean().default(true).describe('False disables rate limiting'),
    duration: z.number().min(0).default(0).describe('Simulated seconds to run for; 0 is no limit'),
    nEpisodes: z.int().min(1).optional().describe('Episodes to run. Default: no limit'),
    seed: z
      .int()
      .min(0)
      .optional()
      .describe('Episode e gets seed + e. Default: as in eval, or as in record,'),
    dataset: datasetFlags.optional(),
    resume: z.boolean().default(false).describe('Append to an existing dataset'),
    ...soundAndDisplayFlags,
    configPath: configFileFlag,
  });

type Flags = z.output<Awaited<ReturnType<typeof createFlagsSchema>>>;

async function runEpisodes(flags: Flags, policy: Policy, signal: AbortSignal): Promise<number> {
  const { realTime, duration, nEpisodes = Infinity, seed: firstSeed = EVALUATION_SEED } = flags;
  const robot = await SimRobot.open({
    ...applyPolicyImageSize(toEnvConfig(flags.robot.env), policy, console.error),
    taskId: flags.robot.taskId,
  });
  try {
    checkFps('--fps', flags.fps, robot.envs.descriptor);
    await awaitPolicy('admit', policy.admit?.(robot.envs), { signal, onNotice: console.error });
    let maxSteps = duration > 0 ? Math.max(1, Math.round(duration * robot.fps)) : Infinity;
    for (let episode = 0; episode < nEpisodes && maxSteps > 0; episode++) {
      const [seed, startTime] = [firstSeed + episode, performance.now()];
      const { steps, sumReward, success } = await runRobotEpisode(robot, policy, {
        seed,
        episode,
        realTime,
        maxSteps,
        signal,
        onNotice: console.error,
      });
      maxSteps -= steps;
      const speed = steps / robot.fps / ((performance.now() - startTime) / 1000);
      const outcome = success ? 'success' : maxSteps > 0 ? 'no success' : 'out of time';
      console.log(
        `Episode ${episode}, seed ${seed}: ${outcome} after ${steps} steps, reward ${sumReward.toFixed(2)}, ${speed.toFixed(2)}x real time`,
      );
    }
    return 0;
  } finally {
    await robot.close();
  }
}

function createRecordingOptions({
  robot,
  dataset,
  resume,
  task,
  fps,
  seed = RECORDING_SEED,
  duration,
  nEpisodes,
}: Flags) {
  if (!dataset || duration > 0 || nEpisodes !== undefined) {
    const hint =
      'It needs --dataset.root, and stops after --dataset.num_episodes, not --duration or --n_episodes.';
    throw new MjgymError('INVALID_ARGUMENT', `--strategy.type=episodic records a dataset. ${hint}`);
  }
  const options = toDatasetOptions(
    { ...dataset, fps: dataset.fps ?? fps, singleTask: dataset.singleTask ?? task },
    resume,
  );
  return { env: toEnvConfig(robot.env), taskId: robot.taskId, seed, ...options };
}

export default defineCommand({
  flags: createFlagsSchema,
  configFlag: 'config_path',
  examples: [
    'mjgym rollout --robot.env.type=metaworld --robot.env.task=push-v3 --policy.type=expert --duration=5',
    'mjgym rollout --robot.env.type=aloha --policy.module=./policy.js --real_time=false --n_episodes=3',
  ],
  async run(flags) {
    const recording = flags.strategy.type === 'episodic' ? createRecordingOptions(flags) : undefined;
    if (flags.dataset && !recording)
      throw new MjgymError(
        'INVALID_ARGUMENT',
        'The base strategy records nothing. With --dataset.*, add --strategy.type=episodic.',
      );
    const basePolicy = await loadPolicy(flags);
    const policy = overrideInstruction(basePolicy, flags.task ?? flags.dataset?.singleTask);
    try {
      if (recording) return await runRecording({ ...recording, policy });
      return await runInterruptible((signal) => runEpisodes(flags, policy, signal), 'Stopped.');
    } finally {
      await closePolicy(basePolicy);
    }
  },
});
