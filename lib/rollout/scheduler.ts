// Assigns episodes to vector envs, and isolates failures. docs/architecture.md describes the design.
import { setMaxListeners } from 'node:events';
import { raceWithAbort } from '../common/abort.js';
import type { MjgymError } from '../common/errors.js';
import type { Descriptor, EnvTimings, VectorEnv } from '../env/index.js';
import { type Backlog, Batch, type EpisodeSpec, type FailedEpisode } from './batch.js';
import { type EnvCountOptions, getEnvCounts, getMemoryLimit } from './env-counts.js';
import { EpisodeFailure } from './episode.js';
import { type EpisodeId, type EpisodeOutcome, getTaskKey, type TaskId } from './episode-result.js';
import type { ObserverFactory } from './observer.js';
import type { PolicyStatistics } from './planner.js';
import { awaitPolicy } from './policy-watchdog.js';
import { Reporter } from './reporter.js';

/** The grace period after an abort for reporting finished episodes. */
const ABORT_FLUSH_MS = 300;

export interface SchedulerOptions extends EnvCountOptions {
  source: { readonly isServed: boolean; open(task: TaskId, numEnvs: number): Promise<VectorEnv> };
  maxEpisodeSteps?: number | null;
  observers?: readonly ObserverFactory[];
  signal?: AbortSignal;
  /** Called exactly once for each episode, in completion order. */
  onResult(result: EpisodeOutcome): void;
  onNotice(message: string): void;
}

export type RolloutStatistics = PolicyStatistics & EnvTimings;

class Scheduler {
  readonly statistics: RolloutStatistics = {
    policySeconds: 0,
    callCount: 0,
    requestCount: 0,
    physicsSeconds: 0,
    renderSeconds: 0,
    loadSeconds: 0,
  };
  readonly #options: SchedulerOptions;
  readonly #controller = new AbortController();
  readonly #signal: AbortSignal;
  readonly #abort = (error: unknown) => this.#controller.abort(error);
  readonly #reporter: Reporter;
  readonly #backlogs: Backlog[] = [];
  readonly #admissions = new Map<string, Promise<void>>();
  #nextBacklogIndex = 0;
  #groupCount = 1;

  constructor(options: SchedulerOptions) {
    this.#options = options;
    this.#signal = AbortSignal.any([this.#controller.signal, ...(options.signal ? [options.signal] : [])]);
    setMaxListeners(0, this.#signal);
    this.#reporter = new Reporter(options.onResult, this.#abort);
  }

  async run(episodes: readonly EpisodeSpec[]): Promise<void> {
    const { policy, source, maxParallelTasks } = this.#options;
    // A policy's members are final only after `admit`. A server disconnect is reported later, with its
    // episodes.
    await this.#admit(episodes[0]).catch((error) => error instanceof EpisodeFailure || Promise.reject(error));
    if (source.isServed) this.#addBacklogs(episodes, getTaskKey);
    else if (policy.infer) this.#addBacklogs(episodes, () => '');
    else if (policy.actsInBackground && !maxParallelTasks) this.#addBacklogs(episodes, (id) => id.task_group);
    else this.#addBacklogs(episodes, getTaskKey);

    await Promise.all(Array.from({ length: this.#groupCount }, () => this.#runGroup().catch(this.#abort)));
    const flushed = this.#reporter.flush();
    await raceWithAbort(flushed, this.#signal)
      .catch(() => raceWithAbort(flushed, AbortSignal.timeout(ABORT_FLUSH_MS)))
      .catch(() => this.#reporter.close());
    this.#signal.throwIfAborted();
  }

  #addBacklogs(episodes: readonly EpisodeSpec[], getKey: (episode: EpisodeId) => string): void {
    const groups = new Map<string, EpisodeSpec[]>();
    for (const episode of episodes) {
      const key = getKey(episode);
      if (groups.has(key)) groups.get(key)?.push(episode);
      else groups.set(key, [episode]);
    }
    for (const group of groups.values()) {
      const mixesTasks = group.some((episode) => getTaskKey(episode) !== getTaskKey(group[0]));
      const counts = getEnvCounts(this.#options, group.length, this.#options.source.isServed, mixesTasks);
      this.#groupCount = Math.max(this.#groupCount, counts.groupCount);
      this.#backlogs.push({ episodes: group.reverse(), numEnvs: counts.numEnvs, mixesTasks });
    }
  }

  /** Runs backlogs on one vector env at a time. If all have started, it shares one that is in progress. */
  async #runGroup(): Promise<void> {
    for (;;) {
      const hasUnstarted = this.#nextBacklogIndex < this.#backlogs.length;
      if (!hasUnstarted && this.#options.source.isServed) return;
      const backlog = hasUnstarted
        ? this.#backlogs[this.#nextBacklogIndex++]
        : this.#backlogs.find(({ episodes }) => episodes.length > 0);
      if (!backlog) return;
      await this.#runBacklog(backlog);
    }
  }

  /** Resolves to the number of episodes that a shared failure left without a score. */
  async #runBacklog(backlog: Backlog): Promise<number> {
    let errorCount = 0;
    while (backlog.episodes.length > 0) {
      const failed = await this.#runOnNewEnvs(backlog).catch((error) => {
        if (!(error instanceof EpisodeFailure)) throw error;
        const fields = { steps: 0, error: { cause: error.source, message: error.message } };
        for (const { actions: _, ...id } of backlog.episodes.splice(0).reverse())
          this.#reporter.add({ ...id, ...fields });
        errorCount++;
        return [];
      });
      if (backlog.numEnvs > 1) await this.#retrySingly(failed);
      else for (const { outcome } of failed) this.#reporter.add(outcome);
      errorCount += failed.length;
    }
    return errorCount;
  }

  /** One episode's error must not fail the rest of its batch, or scores would depend on batching. */
  async #retrySingly(failed: readonly FailedEpisode[]): Promise<void> {
    if (failed.length === 0) return;
    const { error } = failed[0].outcome;
    const specs = failed.map(({ spec }) => spec).reverse();
    let errorCount = 0;
    for (const key of new Set(specs.map(getTaskKey))) {
      const episodes = specs.filter((spec) => getTaskKey(spec) === key);
      errorCount += await this.#runBacklog({ episodes, numEnvs: 1, mixesTasks: false });
    }
    if (errorCount === 0)
      this.#options.onNotice(
        `The ${error?.cause} failed in a batch of ${getTaskKey(specs[0])} (${error?.message}). Its episodes were run again one at a time, without error.`,
      );
  }

  /** Runs until the backlog is empty, or until a shared failure, whose episodes it returns. */
  async #runOnNewEnvs(backlog: Backlog): Promise<FailedEpisode[]> {
    const { policy, source, batchSize, threads, observers = [] } = this.#options;
    const signal = this.#signal;
    const envs = await this.#openEnvs(backlog.episodes[backlog.episodes.length - 1], backlog.numEnvs);
    // Closing cancels the commands in flight, which rejects their episodes.
    const closeEnvs = () => void envs.close().catch(() => {});
    signal.addEventListener('abort', closeEnvs);
    try {
      const options = {
        ...this.#options,
        observers,
        signal,
        statistics: this.statistics,
        reporter: this.#reporter,
        memoryLimit: policy.infer && !source.isServed && !batchSize ? getMemoryLimit(threads) : undefined,
        isExclusive: this.#groupCount === 1,
        loadTask: this.#createTaskLoader(envs, backlog),
        abort: this.#abort,
      };
      while (backlog.episodes.length > 0) {
        const batch = new Batch(envs, backlog, options);
        await batch.run();
        signal.throwIfAborted();
        const failed = batch.failedEpisodes.sort((a, b) => a.spec.episode_ix - b.spec.episode_ix);
        if (batch.rejectedMixedTasks)
          this.#addBacklogs(
            [...failed.map(({ spec }) => spec), ...backlog.episodes.splice(0).reverse()],
            getTaskKey,
          );
        else if (failed.length > 0) return failed;
      }
      return [];
    } finally {
      signal.removeEventListener('abort', closeEnvs);
      for (const name of ['physicsSeconds', 'renderSeconds', 'loadSeconds'] as const)
        this.statistics[name] += envs.timings[name];
      await raceWithAbort(envs.close(), signal);
    }
  }

  /**
   * Loads and admits each task once, and prefetches the next. Tasks with different spaces get separate
   * backlogs.
   */
  #createTaskLoader(envs: VectorEnv, backlog: Backlog): (task: TaskId) => Promise<Descriptor | undefined> {
    const loads = new Map<string, Promise<Descriptor | undefined>>();
    const load = async ({ task_group: suite, task_id: taskId }: TaskId) =>
      backlog.mixesTasks ? envs.loadTask({ suite, taskId }) : envs.descriptor;
    const prepareTask = async (task: TaskId) => {
      const key = getTaskKey(task);
      try {
        const descriptor = await raceWithAbort(load(task), this.#signal);
        await this.#admit(task);
        const nextEpisode =
          backlog.mixesTasks && backlog.episodes.findLast((id) => !loads.has(getTaskKey(id)));
        if (nextEpisode) load(nextEpisode).catch(() => {}); // rethrown when that task starts
        return descriptor;
      } catch (error) {
        if ((error as MjgymError).code !== 'SPACE_MISMATCH') throw error;
        const episodes = backlog.episodes.splice(0);
        const deferred: EpisodeSpec[] = [];
        for (const episode of episodes)
          (getTaskKey(episode) === key ? deferred : backlog.episodes).push(episode);
        this.#addBacklogs(deferred.reverse(), getTaskKey);
        return undefined;
      }
    };
    return (task) => {
      if (!loads.has(getTaskKey(task))) loads.set(getTaskKey(task), prepareTask(task));
      return loads.get(getTaskKey(task)) as Promise<Descriptor | undefined>;
    };
  }

  async #openEnvs(task: TaskId, numEnvs: number): Promise<VectorEnv> {
    const { source } = this.#options;
    this.#signal.throwIfAborted();
    return raceWithAbort(source.open(task, numEnvs), this.#signal).catch((error) => {
      throw source.isServed && !this.#signal.aborted ? new EpisodeFailure('server', error) : error;
    });
  }

  /** `admit` receives a vector env of only that task, whose slots are never constructed. */
  #admit(task: TaskId): Promise<void> {
    const { policy, onNotice } = this.#options;
    const admit = async () => {
      if (!policy.admit) return;
      await using envs = await this.#openEnvs(task, 1);
      await awaitPolicy('admit', policy.admit(envs), { signal: this.#signal, onNotice });
    };
    if (!this.#admissions.has(getTaskKey(task))) this.#admissions.set(getTaskKey(task), admit());
    return this.#admissions.get(getTaskKey(task)) as Promise<void>;
  }
}

/** Runs the episodes and reports each. Rejects on abort, or if the policy, an observer or the set-up fails. */
export async function runEpisodes(
  episodes: readonly EpisodeSpec[],
  options: SchedulerOptions,
): Promise<RolloutStatistics> {
  const scheduler = new Scheduler(options);
  if (episodes.length > 0) await scheduler.run(episodes);
  return scheduler.statistics;
}
