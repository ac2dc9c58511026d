// Assigns episodes to the slots of one vector env.
import { raceWithAbort } from '../common/abort.js';
import type { Descriptor, VectorEnv } from '../env/index.js';
import { ActorPlanner } from './actor-planner.js';
import { Episode, EpisodeFailure } from './episode.js';
import { runEpisode } from './episode-loop.js';
import { type EpisodeId, type EpisodeOutcome, getTaskKey } from './episode-result.js';
import { InferPlanner } from './infer-planner.js';
import type { ObserverFactory } from './observer.js';
import type { Planner, PlannerOptions } from './planner.js';
import type { Reporter } from './reporter.js';
import { SlotChannel } from './slot-channel.js';

/** The number of envs constructed between memory checks. */
const RAMP_SIZE = 16;
/**
 * Without a barrier, `recvSlots` waits for this fraction of the commands: fewer wake-ups, and no slow env
 * blocks.
 */
const RECV_FRACTION = 1 / 8;

/** With `actions`, [T, A] flattened, the episode replays them instead of calling the policy. */
export type EpisodeSpec = EpisodeId & { actions?: Float32Array };

/** Episodes that may share a vector env. */
export interface Backlog {
  /** In reverse order: the next episode is the last entry. */
  episodes: EpisodeSpec[];
  numEnvs: number;
  mixesTasks: boolean;
}

export interface FailedEpisode {
  spec: EpisodeSpec;
  outcome: EpisodeOutcome;
}

export interface BatchOptions extends PlannerOptions {
  signal: AbortSignal;
  maxEpisodeSteps?: number | null;
  observers: readonly ObserverFactory[];
  reporter: Reporter;
  /** In bytes of resident memory. Without it, all `numEnvs` envs start at once. */
  memoryLimit?: number;
  /** Whether this is the only batch running on the main thread. */
  isExclusive: boolean;
  /** Loads the next episode's task. Resolves to undefined if it removed that task from the backlog instead. */
  loadTask(episode: EpisodeId): Promise<Descriptor | undefined>;
  abort(error: unknown): void;
}

/** Runs one planner until the backlog is empty, the planner accepts no more episodes, or a call fails. */
export class Batch {
  /** The episodes of a failed policy call or server request. None of them is reported. */
  readonly failedEpisodes: FailedEpisode[] = [];
  readonly #envs: VectorEnv;
  readonly #backlog: Backlog;
  readonly #options: BatchOptions;
  readonly #planner: Planner;
  readonly #channel: SlotChannel;
  readonly #descriptors = new Map<string, Descriptor>();

  constructor(envs: VectorEnv, backlog: Backlog, options: BatchOptions) {
    this.#envs = envs;
    this.#backlog = backlog;
    this.#options = options;
    const planner = options.policy.infer
      ? new InferPlanner(options, () => this.#channel.msPerCommand)
      : new ActorPlanner(options, envs, backlog.mixesTasks);
    const getRecvOptions = (pendingCount: number) => ({
      minCount: planner instanceof InferPlanner ? Math.ceil(pendingCount * RECV_FRACTION) : pendingCount,
      mayBlock: options.isExclusive && planner.isIdle,
    });
    this.#planner = planner;
    this.#channel = new SlotChannel(envs, getRecvOptions);
  }

  get rejectedMixedTasks(): boolean {
    return this.#planner instanceof ActorPlanner && this.#planner.rejectedMixedTasks;
  }

  /** A fatal error goes to `options.abort`. */
  async run(): Promise<void> {
    const slots: Promise<void>[] = [];
    const { abort } = this.#options;
    await this.#startSlots((slot, spec) => slots.push(this.#runSlot(slot, spec).catch(abort))).catch(abort);
    await Promise.all(slots);
    this.#planner.close();
  }

  async #startSlots(start: (slot: number, spec: EpisodeSpec) => void): Promise<void> {
    const { memoryLimit, loadTask } = this.#options;
    const { episodes } = this.#backlog;
    const { numEnvs, supportsPartialReset } = this.#envs;
    // An actor's first call must include all of its rows, so their tasks load before any starts.
    if (this.#planner instanceof ActorPlanner)
      for (const spec of episodes.slice(-numEnvs).reverse()) await loadTask(spec);

    // LeRobot's server gives env i of B the episode i + k × B at its k-th reset, so a served batch shares one
    // k.
    const getRound = (spec?: EpisodeId) =>
      supportsPartialReset || !spec ? 0 : Math.floor(spec.episode_ix / numEnvs);
    const round = getRound(episodes.at(-1));
    for (let count = 0; count < numEnvs && getRound(episodes.at(-1)) === round; count++) {
      const spec = await this.#takeEpisode();
      if (!spec) return;
      start(supportsPartialReset ? count : spec.episode_ix % numEnvs, spec);
      if (memoryLimit === undefined || (count + 1) % RAMP_SIZE !== 0) continue;
      await this.#channel.waitForSlot(count);
      if (process.memoryUsage.rss() > memoryLimit) return;
    }
  }

  async #runSlot(slot: number, first: EpisodeSpec): Promise<void> {
    await this.#runEpisode(slot, first);
    while (this.#envs.supportsPartialReset) {
      const spec = await this.#takeEpisode();
      if (!spec) return;
      await this.#runEpisode(slot, spec);
    }
  }

  async #takeEpisode(): Promise<EpisodeSpec | undefined> {
    const { reporter, signal, loadTask } = this.#options;
    const { episodes } = this.#backlog;
    const planner = this.#planner;
    while (episodes.length > 0 && planner.acceptsEpisodes && this.failedEpisodes.length === 0) {
      signal.throwIfAborted();
      const spec = episodes[episodes.length - 1];
      const backpressure = reporter.getBackpressure(2 * this.#envs.numEnvs);
      if (backpressure) await raceWithAbort(backpressure, signal);
      // An actor may read the envs, so no reset starts during `act`.
      else if (planner instanceof ActorPlanner && !planner.isIdle) await planner.pendingCall;
      else if (this.#descriptors.has(getTaskKey(spec))) return episodes.pop();
      else {
        const descriptor = await loadTask(spec);
        if (descriptor) this.#descriptors.set(getTaskKey(spec), descriptor);
      }
    }
    return undefined;
  }

  async #runEpisode(slot: number, spec: EpisodeSpec): Promise<void> {
    const { policy, signal, maxEpisodeSteps, observers, reporter } = this.#options;
    const { actions, ...id } = spec;
    const descriptor = this.#descriptors.get(getTaskKey(id)) as Descriptor;
    const maxSteps = actions ? actions.length / this.#envs.actionSpace.size : (maxEpisodeSteps ?? Infinity);
    const episode = new Episode({ slot, seed: id.seed, descriptor, maxSteps, policy });
    if (actions) episode.actions = actions;
    const describeEpisode = () => ({ ...id, steps: episode.stepCount, instruction: episode.instruction });
    try {
      for (const createObserver of observers) {
        const observer = createObserver(id, descriptor);
        if (observer) episode.observers.push(observer);
      }
      const reset = { suite: id.task_group, taskId: id.task_id, episode: id.episode_ix };
      await runEpisode(episode, reset, { channel: this.#channel, planner: this.#planner, signal });
      reporter.add({ ...describeEpisode(), score: episode.score }, episode.observers);
    } catch (failure) {
      if (!(failure instanceof EpisodeFailure)) this.#options.abort(failure);
      const { source: cause, message, isShared } = failure as EpisodeFailure;
      const outcome = { ...describeEpisode(), error: { cause, message } };
      if (signal.aborted || isShared) {
        this.failedEpisodes.push({ spec, outcome });
        await Promise.all(episode.observers.map((observer) => observer.discard?.()));
      } else reporter.add(outcome, episode.observers);
    }
    // A server steps only once every running env has an action.
    if (!signal.aborted && !this.#channel.hasFailed) this.#envs.stop(slot);
  }
}
