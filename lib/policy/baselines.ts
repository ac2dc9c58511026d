import { createInvalidArgumentError, createUnknownNameError, MjgymError } from '../common/errors.js';
import { getElementCount } from '../common/tensor.js';
import { Rng } from '../env/index.js';
import { isPolicy, type Policy } from './policy.js';

/** For policies that read no observation: a chunk needs only one round trip to the thread pool. */
const CHUNK_LENGTH = 16;

/** The benchmark's scripted expert, which reads the simulation itself. */
const expert: Policy = {
  identity: { type: 'expert' },
  readsImages: false,
  admit(envs) {
    if (envs.hasExpert) return;
    const subject = envs.supportsPartialReset ? `This ${envs.descriptor.simType} task` : 'A served env';
    throw new MjgymError(
      'NO_EXPERT',
      `${subject} has no scripted expert. Use the random or zero policy, or your own.`,
    );
  },
  start: ({ envs }) => ({ act: () => envs.expertActions(), restart() {} }),
};

/** Matches Gymnasium's `action_space.sample()`, seeded with the episode's seed. */
const random: Policy = {
  identity: { type: 'random' },
  readsImages: false,
  start({ envs: { actionSpace }, seeds }) {
    const generators = seeds.map((seed) => new Rng(seed));
    const { size } = actionSpace;
    return {
      act() {
        const data = new Float32Array(seeds.length * CHUNK_LENGTH * size);
        for (let row = 0; row < seeds.length * CHUNK_LENGTH; row++)
          data.set(actionSpace.sample(generators[Math.floor(row / CHUNK_LENGTH)]), row * size);
        return { data, shape: [seeds.length, CHUNK_LENGTH, size] };
      },
      restart: (index, seed) => generators[index].seed(seed),
    };
  },
};

const zero: Policy = {
  identity: { type: 'zero' },
  readsImages: false,
  start({ envs }) {
    const shape = [envs.numEnvs, CHUNK_LENGTH, envs.actionSpace.size];
    const chunk = { data: new Float32Array(getElementCount(shape)), shape };
    return { act: () => chunk, restart() {} };
  },
};

export const BASELINES = { expert, random, zero } as const;
export type BaselineName = keyof typeof BASELINES;

export function resolvePolicy(policyOrName: Policy | BaselineName): Policy {
  if (typeof policyOrName === 'string' && !Object.hasOwn(BASELINES, policyOrName))
    throw createUnknownNameError('policy', policyOrName, Object.keys(BASELINES));
  const policy = typeof policyOrName === 'string' ? BASELINES[policyOrName] : policyOrName;
  if (!isPolicy(policy))
    throw createInvalidArgumentError('policy', 'a name, or an object with infer() or start()', policyOrName);
  return policy;
}
