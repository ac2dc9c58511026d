import type { StepResult } from '../env/index.js';
import { type Actor, DEFAULT_MAX_BATCH_SIZE, type Policy, type Rollout, stepBefore } from './policy.js';
import { createEpisodeId, getObservationRow, inferChunks } from './requests.js';

/** Implements `start` with `policy.infer`, for programs that call `act` in their own loop. */
export function createActor(policy: Policy, { envs, seeds }: Rollout): Actor {
  const { history = 1, maxBatchSize = DEFAULT_MAX_BATCH_SIZE } = policy;
  const actionSize = envs.actionSpace.size;
  const createEpisode = (seed: number) => ({
    episodeId: createEpisodeId(),
    seed,
    actions: new Float32Array() as Float32Array,
  });
  const episodes = seeds.map(createEpisode);

  const createRequest = (step: StepResult, earlier: readonly StepResult[], index: number) => ({
    episodeId: episodes[index].episodeId,
    task: step.task[index],
    seed: episodes[index].seed,
    step: step.elapsedSteps[index],
    obs: getObservationRow(step.obs, index),
    earlierObs: Array.from({ length: history - 1 }, (_, i) =>
      getObservationRow(stepBefore(step, earlier, index, history - 1 - i).obs, index),
    ),
    descriptor: envs.descriptor,
  });

  return {
    async act(step, earlier = []) {
      const running = [...episodes.keys()].filter((i) => !step.terminated[i] && !step.truncated[i]);
      const pending = running.filter((i) => episodes[i].actions.length === 0);
      while (pending.length > 0) {
        const batch = pending.splice(0, maxBatchSize);
        const chunks = await inferChunks(
          policy,
          batch.map((i) => createRequest(step, earlier, i)),
        );
        for (const [row, i] of batch.entries()) episodes[i].actions = chunks[row];
      }
      // Chunk lengths may differ between rows: the remaining actions stay queued.
      const length =
        running.length > 0 ? Math.min(...running.map((i) => episodes[i].actions.length)) : actionSize;
      const data = new Float32Array(episodes.length * length);
      for (const i of running) {
        data.set(episodes[i].actions.subarray(0, length), i * length);
        episodes[i].actions = episodes[i].actions.subarray(length);
      }
      return { data, shape: [episodes.length, length / actionSize, actionSize] };
    },
    restart(index, seed) {
      policy.endEpisode?.(episodes[index].episodeId);
      episodes[index] = createEpisode(seed);
    },
    close() {
      for (const { episodeId } of episodes) policy.endEpisode?.(episodeId);
    },
  };
}

/** `policy.start`, or its equivalent for a policy that only has `infer`. */
export function startActor(policy: Policy, rollout: Rollout): Actor | Promise<Actor> {
  return policy.start ? policy.start(rollout) : createActor(policy, rollout);
}
