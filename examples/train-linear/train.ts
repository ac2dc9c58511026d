// Trains a linear policy on a Gymnasium task by augmented random search (Mania, Guy and Recht, 2018).
//   npx tsc && node train.js [TASK] [ITERATIONS] [weights.json]
import { writeFileSync } from 'node:fs';
import { makeVec, normalizeObservation, Rng } from 'mjgym';
import { computeActions, STATE } from './policy.js';

const DIRECTIONS = 16; // each is evaluated with both signs
const TOP_DIRECTIONS = 4;
const NOISE = 0.03;
const STEP_SIZE = 0.02;

const [task = 'InvertedPendulum-v5', iterations = '100', file = 'weights.json'] = process.argv.slice(2);
const normalizer = normalizeObservation();
const envs = await makeVec({ type: 'gymnasium', task, numEnvs: 2 * DIRECTIONS, wrappers: [normalizer] });
const { mean, variance } = normalizer.statistics[STATE];
const weights = new Float64Array(envs.actionSpace.size * mean.length);
const random = new Rng(0);

/** The return of one episode of each candidate. Finished envs freeze, with reward 0. */
async function evaluateCandidates(candidates: Float64Array[], seed: number) {
  const returns = new Float64Array(envs.numEnvs);
  let result = await envs.reset({ seed: candidates.map(() => seed) });
  while (result.terminated.some((isTerminated, env) => !isTerminated && !result.truncated[env])) {
    result = await envs.step(computeActions(result.obs[STATE], (env) => candidates[env]));
    for (const [env, reward] of result.reward.entries()) returns[env] += reward;
  }
  return returns;
}

for (let iteration = 1; iteration <= Number(iterations); iteration++) {
  const directions = Array.from({ length: DIRECTIONS }, () => weights.map(() => random.normal()));
  const perturbWeights = (direction: Float64Array, scale: number) =>
    weights.map((weight, index) => weight + scale * direction[index]);
  const returns = await evaluateCandidates(
    directions.flatMap((direction) => [perturbWeights(direction, NOISE), perturbWeights(direction, -NOISE)]),
    iteration,
  );

  // Update along the best directions, weighted by the difference between the returns of the two signs.
  const topDirections = directions
    .map((direction, index) => ({ direction, pair: [returns[2 * index], returns[2 * index + 1]] }))
    .sort((a, b) => Math.max(...b.pair) - Math.max(...a.pair))
    .slice(0, TOP_DIRECTIONS);
  const topReturns = topDirections.flatMap(({ pair }) => pair);
  const average = topReturns.reduce((sum, value) => sum + value) / topReturns.length;
  const deviation =
    Math.hypot(...topReturns.map((value) => value - average)) / Math.sqrt(topReturns.length) || 1;
  for (const { direction, pair } of topDirections)
    weights.set(perturbWeights(direction, (STEP_SIZE * (pair[0] - pair[1])) / (TOP_DIRECTIONS * deviation)));
  if (iteration % 10 === 0) console.log(`iteration ${iteration}: return ${average.toFixed(0)}`);
}

writeFileSync(file, JSON.stringify({ weights: [...weights], mean: [...mean], variance: [...variance] }));
await envs.close();
