import { createInvalidArgumentError, createUnknownNameError, MjgymError } from '../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../common/options.js';
import { getResetSchema, type ResetOptions } from '../env/contract/options.js';
import {
  type Descriptor,
  type Feature,
  type MakeOptions,
  rowOf,
  type StepResult,
  type Tensor,
  type VectorEnv,
} from '../env/index.js';
import { makeVec } from '../serve/make-vec.js';
import '../integrations/index.js';
import '../serve/index.js';

const STATE_KEY = 'observation.state';

/** `observation.images.top` is `top`, and `observation.image` is `image`. */
export function getShortName({ name }: Feature): string {
  return name.replace(/^observation\.(images\.)?/, '');
}

/** Throws unless `fps` is undefined or equals the env's control frequency. */
export function checkFps(name: string, fps: number | undefined, { fps: envFps, simType }: Descriptor): void {
  if (fps !== undefined && Math.abs(fps - envFps) > 1e-6 * envFps)
    throw createInvalidArgumentError(name, `${envFps}, the rate at which this ${simType} env steps`, fps);
}

/** The options of `make`. With `server`, the env is remote. */
export type SimRobotOptions<Type extends string = string> = MakeOptions<Type> & { server?: string | object };

const getStepSchema = createLazySchema((z) => z.strictObject({ frames: z.boolean().default(true) }));

/** One env, local or served, as a robot with named joints and cameras. Simulated time advances only with an action. */
export class SimRobot {
  readonly robotType: string;
  /** Actions per simulated second. */
  readonly fps: number;
  readonly stateNames: readonly string[];
  readonly actionNames: readonly string[];
  /** The shape of each camera's image, [H, W, 3]. */
  readonly cameras: Readonly<Record<string, readonly number[]>>;
  #latest: StepResult | undefined;

  /** Takes ownership of `envs`, which must have `numEnvs` 1. */
  constructor(readonly envs: VectorEnv) {
    if (envs?.numEnvs !== 1)
      throw createInvalidArgumentError('envs', 'a vector env with numEnvs 1', envs?.numEnvs ?? envs);
    const { robotType, fps, features, actionFeature } = envs.descriptor;
    this.robotType = robotType || 'sim_robot';
    this.fps = fps;
    this.stateNames = features.find(({ name }) => name === STATE_KEY)?.names ?? [];
    this.actionNames = actionFeature.names;
    const cameras = features.filter(({ kind }) => kind === 'rgb');
    this.cameras = Object.fromEntries(cameras.map((camera) => [getShortName(camera), camera.shape]));
  }

  /** Builds the env, or connects to its server. Call `startEpisode` next. */
  static async open<Type extends string>(options: SimRobotOptions<Type>): Promise<SimRobot> {
    return new SimRobot(await makeVec<string>({ ...options, numEnvs: 1 }));
  }

  /** The last reset's or step's result, as a policy gets it in an evaluation. */
  get latest(): StepResult {
    if (this.#latest) return this.#latest;
    throw new MjgymError('NEEDS_RESET', 'Call startEpisode() first.');
  }

  /** @internal For the episode loop, which steps `envs` directly. */
  setLatest(result: StepResult): void {
    this.#latest = result;
  }

  /** After termination or truncation the robot keeps its state and ignores actions. */
  get episodeEnded(): boolean {
    return this.#latest !== undefined && (this.#latest.terminated[0] | this.#latest.truncated[0]) !== 0;
  }

  async startEpisode(options?: ResetOptions): Promise<void> {
    const { seed, episode } = parseOptions('startEpisode()', getResetSchema, options);
    this.#latest = await this.envs.reset({
      seed: seed ?? undefined,
      episodes: episode === undefined ? undefined : [episode],
    });
  }

  /** A number for each state name, and a tensor for each camera and any other observation. */
  getObservation(): Record<string, number | Tensor> {
    const { obs } = this.latest;
    const otherFeatures = this.envs.descriptor.features.filter(
      ({ name }) => name !== STATE_KEY && name in obs,
    );
    return Object.fromEntries([
      ...this.stateNames.map((name, index) => [name, obs[STATE_KEY].data[index]]),
      ...otherFeatures.map((feature) => [getShortName(feature), rowOf(obs[feature.name], 0)]),
    ]);
  }

  /** Takes one step. The action has a number for each of `actionNames`. */
  async sendAction(action: Readonly<Record<string, number>>): Promise<void> {
    if (typeof action !== 'object' || action === null)
      throw createInvalidArgumentError('action', 'a map from names to numbers', action);
    for (const name of Object.keys(action))
      if (!this.actionNames.includes(name))
        throw createUnknownNameError('action component', name, this.actionNames);
    for (const name of this.actionNames)
      if (!Number.isFinite(action[name]))
        throw createInvalidArgumentError(`The action's ${name}`, 'a finite number', action[name]);
    await this.step(this.actionNames.map((name) => action[name]));
  }

  /** `sendAction` for values in the order of `actionNames`. With `frames: false`, a local env skips rendering. */
  async step(action: ArrayLike<number>, options?: OptionsInput<typeof getStepSchema>): Promise<void> {
    const { frames } = parseOptions('step()', getStepSchema, options);
    if (this.episodeEnded) return;
    const step = await this.envs.step([action], { frames });
    this.#latest = step;
    if (step.failures.length > 0) throw step.failures[0].error;
  }

  close(): Promise<void> {
    return this.envs.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
