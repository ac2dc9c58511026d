// A linear policy for `mjgym eval --policy.module=policy.js --policy.options='{file: weights.json}'`.
import { readFileSync } from 'node:fs';
import type { Actor, Policy, Tensor } from 'mjgym';

export const STATE = 'observation.environment_state';

/** Each env's action: its matrix of weights [A, S], times its state. */
export function computeActions(
  { data: states, shape: [numEnvs, size] }: Tensor,
  getWeights: (env: number) => ArrayLike<number>,
) {
  const actionSize = getWeights(0).length / size;
  const actions = new Float32Array(numEnvs * actionSize);
  for (let env = 0; env < numEnvs; env++) {
    const weights = getWeights(env);
    for (let row = 0; row < actionSize; row++) {
      let sum = 0;
      for (let index = 0; index < size; index++)
        sum += weights[row * size + index] * states[env * size + index];
      actions[env * actionSize + row] = Math.min(Math.max(sum, -1), 1);
    }
  }
  return actions;
}

export default function load({ file }: { file: string }): Policy {
  const { weights, mean, variance } = JSON.parse(readFileSync(file, 'utf8'));
  const normalize = (value: number, index: number) =>
    (value - mean[index % mean.length]) / Math.sqrt(variance[index % mean.length] + 1e-8);
  const actor: Actor = {
    act: ({ obs }) => computeActions({ ...obs[STATE], data: obs[STATE].data.map(normalize) }, () => weights),
  };
  return { readsImages: false, start: () => actor };
}
