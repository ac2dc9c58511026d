// Data parallelism over replicas of one policy, such as one for each GPU or server.
import type { Tensor } from '../common/tensor.js';
import { createActor, startActor } from './infer-actor.js';
import { DEFAULT_MAX_BATCH_SIZE, type Policy, type PolicyRequest } from './policy.js';
import { wrapPolicy } from './wrap.js';

interface Replica {
  readonly policy: Policy;
  /** The replica's pending row count; or, if it is stateful, its running episode count. */
  load: number;
}

const getMaxBatchSize = (policy: Policy) => policy.maxBatchSize ?? DEFAULT_MAX_BATCH_SIZE;

/**
 * Splits each `infer` call among `policies`. A policy with `endEpisode` is stateful, so each episode is
 * pinned to one replica.
 */
export function createPolicyPool(policies: readonly Policy[]): Policy {
  const [first] = policies;
  if (policies.length === 1) return first;
  const replicas: Replica[] = policies.map((policy) => ({ policy, load: 0 }));
  const episodeReplicas = new Map<number, Replica>();

  function acquireReplica(load: number): Replica {
    const replica = replicas.reduce((best, candidate) => (candidate.load < best.load ? candidate : best));
    replica.load += load;
    // Moving it to the end makes ties go round robin.
    replicas.push(...replicas.splice(replicas.indexOf(replica), 1));
    return replica;
  }

  function assignReplica({ episodeId }: PolicyRequest): Replica {
    const replica = episodeReplicas.get(episodeId) ?? acquireReplica(1);
    if (first.endEpisode) episodeReplicas.set(episodeId, replica);
    return replica;
  }

  async function infer(requests: readonly PolicyRequest[]): Promise<Tensor[]> {
    const assignments = requests.map(assignReplica);
    const chunks = new Array<Tensor>(requests.length);
    const runReplica = async (replica: Replica) => {
      const rows = [...requests.keys()].filter((row) => assignments[row] === replica);
      const batchSize = getMaxBatchSize(replica.policy);
      try {
        for (let start = 0; start < rows.length; start += batchSize) {
          const batch = rows.slice(start, start + batchSize);
          const results = (await replica.policy.infer?.(batch.map((row) => requests[row]))) ?? [];
          for (const [index, row] of batch.entries()) chunks[row] = results[index];
        }
      } finally {
        if (!first.endEpisode) replica.load -= rows.length;
      }
    };
    await Promise.all(replicas.map(runReplica));
    return chunks;
  }

  const pool: Policy = wrapPolicy(first, {
    get infer() {
      return first.infer && infer;
    },
    get maxBatchSize() {
      return policies.length * getMaxBatchSize(first);
    },
    maxEnvs: first.maxEnvs && policies.length * first.maxEnvs,
    admit: async (envs) => void (await Promise.all(policies.map((policy) => policy.admit?.(envs)))),
    endEpisode(episodeId) {
      const replica = episodeReplicas.get(episodeId);
      if (!replica) return;
      episodeReplicas.delete(episodeId);
      replica.load--;
      replica.policy.endEpisode?.(episodeId);
    },
    async start(rollout) {
      if (first.infer) return createActor(pool, rollout);
      const replica = acquireReplica(rollout.seeds.length);
      const actor = await startActor(replica.policy, rollout);
      return {
        act: actor.act.bind(actor),
        close() {
          replica.load -= rollout.seeds.length;
          actor.close?.();
        },
      };
    },
    close: async () => void (await Promise.all(policies.map((policy) => policy.close?.()))),
  });
  return pool;
}

/** Waits for every replica to open. If one fails, closes the others and rejects. */
export async function openReplicas(pending: readonly Promise<Policy>[]): Promise<Policy[]> {
  const outcomes = await Promise.allSettled(pending);
  const policies = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  const failure = outcomes.find((outcome) => outcome.status === 'rejected');
  if (!failure) return policies;
  await Promise.all(policies.map((policy) => policy.close?.()));
  throw failure.reason;
}

/** The entries of an option that takes a list, as an array or as comma-separated text. */
export function splitList(value: string | readonly string[]): string[] {
  return [value].flat().flatMap((text) => text.split(',').map((entry) => entry.trim()));
}
