// Decorators for policies and actors.
import { startActor } from './infer-actor.js';
import type { Actor, Policy } from './policy.js';

const POLICY_MEMBERS = Object.keys({
  identity: 0,
  imageSize: 0,
  readsImages: 0,
  history: 0,
  maxEnvs: 0,
  admit: 0,
  infer: 0,
  maxBatchSize: 0,
  maxConcurrentCalls: 0,
  endEpisode: 0,
  start: 0,
  actsInBackground: 0,
  findings: 0,
  close: 0,
} satisfies Record<keyof Policy, 0>) as (keyof Policy)[];

/** Members of both arguments are read on each access, since some are known only after `admit`. */
export function wrapPolicy(policy: Policy, overrides: Partial<Policy>): Policy {
  const result = {};
  for (const name of POLICY_MEMBERS) {
    const source = name in overrides ? overrides : policy;
    Object.defineProperty(result, name, {
      enumerable: true,
      configurable: true,
      get() {
        const value = source[name];
        return typeof value === 'function' ? value.bind(source) : value;
      },
      set: (value) => Object.defineProperty(result, name, { value, writable: true }),
    });
  }
  return result;
}

export function wrapActor(actor: Actor, act: Actor['act']): Actor {
  return { act, restart: actor.restart?.bind(actor), close: actor.close?.bind(actor) };
}

/** Replaces every task's instruction with `instruction` in the policy's inputs. */
export function overrideInstruction(policy: Policy, instruction: string | undefined): Policy {
  if (!instruction) return policy;
  return wrapPolicy(policy, {
    get infer(): Policy['infer'] {
      const infer = policy.infer?.bind(policy);
      return infer && ((requests) => infer(requests.map((request) => ({ ...request, task: instruction }))));
    },
    async start(rollout) {
      const actor = await startActor(policy, rollout);
      const task = rollout.seeds.map(() => instruction);
      return wrapActor(actor, (step, earlier) =>
        actor.act(
          { ...step, task },
          earlier.map((result) => ({ ...result, task })),
        ),
      );
    },
  });
}
