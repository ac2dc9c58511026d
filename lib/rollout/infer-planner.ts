import { checkInteger, INT_MAX } from '../common/errors.js';
import { DEFAULT_MAX_BATCH_SIZE, type Policy, type PolicyRequest } from '../policy/policy.js';
import { inferChunks } from '../policy/requests.js';
import type { Episode } from './episode.js';
import { LatencyModel } from './latency-model.js';
import { Planner, type PlannerOptions } from './planner.js';

export function getBatchLimits({ maxBatchSize = DEFAULT_MAX_BATCH_SIZE, maxConcurrentCalls = 1 }: Policy) {
  return {
    maxBatchSize: checkInteger("A policy's maxBatchSize", Math.min(maxBatchSize, INT_MAX), 1, INT_MAX),
    maxConcurrentCalls: checkInteger("A policy's maxConcurrentCalls", maxConcurrentCalls, 1, INT_MAX),
  };
}

function createRequest(episode: Episode): PolicyRequest {
  const { seed, descriptor } = episode.options;
  const earlierObs = [];
  for (let stepsAgo = episode.history - 1; stepsAgo > 0; stepsAgo--)
    earlierObs.push(episode.getStep(stepsAgo).obs);
  const task = episode.instruction ?? '';
  return {
    episodeId: episode.id,
    task,
    seed,
    step: episode.stepCount,
    obs: episode.getStep().obs,
    earlierObs,
    descriptor,
  };
}

/** Batches requests for `policy.infer`, and decides whether simulation overlaps inference. */
export class InferPlanner extends Planner {
  readonly acceptsEpisodes = true;
  readonly #limits: ReturnType<typeof getBatchLimits>;
  readonly #getMsPerCommand: () => number;
  readonly #latency = new LatencyModel();
  #inferringCount = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(options: PlannerOptions, getMsPerCommand: () => number) {
    super(options);
    this.#limits = getBatchLimits(options.policy);
    this.#getMsPerCommand = getMsPerCommand;
  }

  override remove(episode: Episode): void {
    super.remove(episode);
    this.options.policy.endEpisode?.(episode.id);
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  protected dispatch(isOverdue = false): void {
    const { maxBatchSize, maxConcurrentCalls } = this.#limits;
    while (this.requests.length > 0 && this.pendingCallCount < maxConcurrentCalls) {
      const fullSize = Math.min(maxBatchSize, Math.ceil(this.episodes.size / maxConcurrentCalls));
      const isFull = this.requests.length >= Math.min(fullSize, this.episodes.size - this.#inferringCount);
      // A partial batch overlaps with the other episodes' simulation, but adds one call's fixed overhead.
      const { overheadMs } = this.#latency;
      if (!isFull && !isOverdue && fullSize * this.#getMsPerCommand() < overheadMs) {
        this.#timer ??= setTimeout(() => this.dispatch(true), overheadMs);
        return;
      }
      clearTimeout(this.#timer);
      this.#timer = undefined;
      void this.#infer(Math.min(fullSize, this.requests.length));
    }
  }

  async #infer(count: number): Promise<void> {
    const { policy } = this.options;
    this.#inferringCount += count;
    const durationMs = await this.call(count, async (episodes) =>
      this.awaitPolicy('infer', inferChunks(policy, episodes.map(createRequest))),
    );
    this.#inferringCount -= count;
    this.#latency.add(count, durationMs);
  }
}
