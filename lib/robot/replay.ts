// Replays a dataset's actions, and measures how far the states drift from the recorded ones.

import { checkInteger, formatValue, MjgymError } from '../common/errors.js';
import { createLazySchema, createSignalSchema, type OptionsInput, parseOptions } from '../common/options.js';
import { hasRedactedSecret } from '../common/secrets.js';
import { type DatasetEpisode, type DatasetReader, openDataset } from '../dataset/index.js';
import { type BenchmarkConfig, type Feature, rowOf, type Tensor } from '../env/index.js';
import { toCamelCase } from '../env/registry/options.js';
import { createRateLimiter } from './rate-limiter.js';
import { checkFps, SimRobot, type SimRobotOptions } from './sim-robot.js';

/** The default seed of lerobot-eval. */
const DEFAULT_SEED = 1000;

const getReplaySchema = createLazySchema((z) =>
  z.strictObject({
    /** The dataset's directory. */
    root: z.string().min(1),
    /** Default: all. */
    episodes: z.array(z.int().min(0)).readonly().optional(),
    /**
     * Overrides the settings that mjgym stored with each episode. Datasets from other tools require a
     * complete config.
     */
    env: z
      .custom<Partial<BenchmarkConfig>>(
        (value) => typeof value === 'object' && value !== null,
        'must be an object',
      )
      .optional(),
    taskId: z.int().min(0).optional(),
    /** Episode e uses `seed + e`. Default: its stored seed, or else 1000 + e. */
    seed: z.int().min(0).optional(),
    realTime: z.boolean().optional(),
    signal: createSignalSchema().optional(),
  }),
);

/** Options of `replayDataset`. */
export type ReplayOptions = OptionsInput<typeof getReplaySchema>;

/** The result of replaying one episode. */
export interface Replay {
  episode: number;
  seed: number;
  frames: number;
  /** Fewer than `frames` if the env ended the episode early. */
  steps: number;
  success: boolean;
  /** Undefined if mjgym did not record it. */
  recordedSuccess?: boolean;
  /** For each state that the dataset and the env share: the maximum absolute difference, with its frame and component. */
  drift: Record<string, { first: number; last: number; max: number; frame: number; component: string }>;
}

function getRobotOptions(
  root: string,
  { origin }: DatasetEpisode,
  { env = {}, taskId }: ReplayOptions,
): SimRobotOptions {
  const toCamelCaseKeys = (config: object) =>
    Object.fromEntries(
      Object.entries(config).flatMap(([name, value]) =>
        value === undefined ? [] : [[toCamelCase(name), value]],
      ),
    );
  const overrides = toCamelCaseKeys(env);
  if (!origin && overrides.type === undefined)
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `${root} stores no env config. Set --robot.env.type and --robot.env.task.`,
    );
  if (!origin || (overrides.type ?? origin.env.type) !== origin.env.type)
    return { ...overrides, taskId } as SimRobotOptions;
  // A stored `server` is ignored: a file must not trigger a connection. An origin without `engine` came from a
  // LeRobot server, whose option names differ from mjgym's.
  const { server: _, ...stored } = toCamelCaseKeys(origin.env);
  const task = overrides.task === undefined && { task: origin.suite, taskId: origin.taskId };
  const settings = stored.engine ? stored : { type: stored.type };
  const [hiddenName] =
    Object.entries(settings).find(([name, value]) => !(name in overrides) && hasRedactedSecret(value)) ?? [];
  if (hiddenName)
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `${root} does not store the env option ${hiddenName}, which contains a credential. Pass it again.`,
    );
  return { ...settings, ...task, ...overrides, ...(taskId !== undefined && { taskId }) } as SimRobotOptions;
}

/** The dataset index of each env component: matched by name if all names exist there, else by order. */
function getComponentIndices(dataset: DatasetReader, { name, shape, names }: Feature): number[] {
  const stored = dataset.info.features[name];
  if (stored?.shape.join() !== shape.join()) {
    const storedDescription = stored ? `of shape ${formatValue(stored.shape)}` : 'absent';
    throw new MjgymError(
      'MISMATCH',
      `${name} is ${storedDescription} in ${dataset.root}, and of shape ${formatValue(shape)} in this env.`,
    );
  }
  const indices = names.map((value) => (Array.isArray(stored.names) ? stored.names.indexOf(value) : -1));
  const size = shape.reduce((product, length) => product * length, 1);
  return indices.length > 0 && !indices.includes(-1) ? indices : Array.from({ length: size }, (_, i) => i);
}

async function replayEpisode(
  dataset: DatasetReader,
  robot: SimRobot,
  episode: DatasetEpisode,
  options: ReplayOptions,
): Promise<Replay> {
  const { descriptor } = robot.envs;
  const { index, length, origin } = episode;
  checkFps("The dataset's fps", dataset.info.fps, descriptor);
  const actionIndices = getComponentIndices(dataset, descriptor.actionFeature);
  const recorded = (await dataset.read(index)) as Record<string, Tensor>;
  const states = descriptor.features
    .filter(({ kind, name }) => kind === 'tensor' && name in recorded)
    .map((feature) => ({ ...feature, indices: getComponentIndices(dataset, feature) }));

  const seed = origin && options.seed === undefined ? origin.seed : (options.seed ?? DEFAULT_SEED) + index;
  await robot.startEpisode({ seed, episode: origin?.episode ?? index });
  const replay: Replay = {
    episode: index,
    seed,
    frames: length,
    steps: 0,
    success: false,
    recordedSuccess: origin?.success,
    drift: {},
  };
  const limitRate = createRateLimiter(options.realTime ? robot.fps : undefined);
  for (let frame = 0; frame < length && !robot.episodeEnded; frame++) {
    options.signal?.throwIfAborted();
    for (const { name, names, indices } of states) {
      const [actual, expected] = [robot.latest.obs[name].data, rowOf(recorded[name], frame).data];
      const errors = indices
        .map((storedIndex, i) => Math.abs(actual[i] - Number(expected[storedIndex])))
        .map((error) => (Number.isNaN(error) ? Infinity : error));
      const error = errors.reduce((maximum, value) => Math.max(maximum, value));
      const maxDrift = {
        max: error,
        frame,
        component: names[errors.indexOf(error)] ?? String(errors.indexOf(error)),
      };
      const drift = replay.drift[name] ?? { first: error, ...maxDrift };
      replay.drift[name] = { ...drift, last: error, ...(error > drift.max && maxDrift) };
    }
    const action = rowOf(recorded.action, frame).data;
    await robot.step(
      actionIndices.map((storedIndex) => Number(action[storedIndex])),
      { frames: false },
    );
    replay.steps++;
    replay.success ||= robot.latest.isSuccess[0] !== 0;
    await limitRate();
  }
  return replay;
}

/** Replays each episode's actions from its initial state, and yields the state drift. */
export async function* replayDataset(options: ReplayOptions): AsyncGenerator<Replay> {
  parseOptions('replayDataset()', getReplaySchema, options);
  const dataset = await openDataset(options.root);
  const count = dataset.episodes.length;
  if (count === 0) throw new MjgymError('NOT_FOUND', `${dataset.root} has no episodes.`);
  const episodes = options.episodes?.map(
    (index) => dataset.episodes[checkInteger('Each of `episodes`', index, 0, count - 1)],
  );
  let current: { key: string; robot: SimRobot } | undefined;
  try {
    for (const episode of episodes ?? dataset.episodes) {
      const config = getRobotOptions(dataset.root, episode, options);
      const key = JSON.stringify(config);
      if (current?.key !== key) {
        await current?.robot.close();
        current = { key, robot: await SimRobot.open(config) };
      }
      yield await replayEpisode(dataset, current.robot, episode, options);
    }
  } finally {
    await current?.robot.close();
  }
}
