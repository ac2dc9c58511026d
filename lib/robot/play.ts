import {
  createCallbackSchema,
  createLazySchema,
  createSignalSchema,
  type OptionsInput,
  parseOptions,
} from '../common/options.js';
import type { StepResult } from '../env/index.js';
import type { Policy } from '../policy/index.js';
import type { EpisodeObserver } from '../rollout/observer.js';
import type { WatchdogOptions } from '../rollout/policy-watchdog.js';
import { runSingleEpisode } from '../rollout/single-episode.js';
import { stackSteps } from '../rollout/stack-steps.js';
import { createRateLimiter } from './rate-limiter.js';
import type { SimRobot } from './sim-robot.js';

type StepCallback = EpisodeObserver['onStep'];

const getPlayEpisodeSchema = createLazySchema((z) =>
  z.strictObject({
    seed: z.int().min(0),
    /** The reset's episode index. Default: the next. */
    episode: z.int().min(0).optional(),
    /** Runs in real time. Default: as fast as possible. */
    realTime: z.boolean().optional(),
    maxSteps: z.union([z.int().min(1), z.literal(Infinity)]).optional(),
    /** On abort, the call rejects immediately, even during a policy call. */
    signal: createSignalSchema().optional(),
    /** Receives the reset's result, then each step's with the action that led to it, all with their images. */
    see: createCallbackSchema<
      (step: StepResult, index: number, action: Float32Array | undefined) => Promise<unknown> | undefined
    >().optional(),
    /** Called after each inference. If it returns true, the episode ends without that action. */
    isOver: createCallbackSchema<() => boolean>().optional(),
  }),
);

/** Options of `playEpisode`. */
export type PlayEpisodeOptions = OptionsInput<typeof getPlayEpisodeSchema>;

/** The result of `playEpisode`. */
export interface PlayedEpisode {
  steps: number;
  sumReward: number;
  /** At any step. */
  success: boolean;
}

/** Runs one episode on a robot. The policy receives the same inputs as in an evaluation; call its `admit` first. */
export async function playEpisode(
  robot: SimRobot,
  policy: Policy,
  options: PlayEpisodeOptions,
): Promise<PlayedEpisode> {
  const { see, ...settings } = parseOptions('playEpisode()', getPlayEpisodeSchema, options);
  const onStep: StepCallback = (_step, action) => see?.(robot.latest, 0, action);
  return runRobotEpisode(robot, policy, { ...settings, onStep: see && onStep });
}

/** `playEpisode` without option parsing. `onStep` receives every step with its images. */
export async function runRobotEpisode(
  robot: SimRobot,
  policy: Policy,
  options: Omit<PlayEpisodeOptions, 'see'> & WatchdogOptions & { onStep?: StepCallback },
): Promise<PlayedEpisode> {
  const { realTime, isOver, onStep } = options;
  const waitForNextStep = createRateLimiter(robot.fps);
  const { episode, error } = await runSingleEpisode(robot.envs, policy, {
    ...options,
    needsFrames: onStep !== undefined,
    shouldStop: () => isOver?.() ?? false,
    async onStep(step, action, instruction) {
      robot.setLatest(stackSteps([step], [instruction]));
      await onStep?.(step, action);
      if (action && realTime) await waitForNextStep();
    },
  });
  if (!error) return { steps: episode.stepCount, sumReward: episode.sumReward, success: episode.success };
  robot.setLatest(stackSteps([episode.getStep()], [episode.instruction ?? '']));
  throw error;
}
