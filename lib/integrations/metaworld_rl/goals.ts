// The fixed goals of a benchmark. A goal is one layout: the object's start and the target.
import { RandomState } from '../../env/index.js';
import { samplePoints } from '../metaworld/placement.js';
import { getTaskDefinition } from '../metaworld/tasks/index.js';
import type { Triple } from '../metaworld/vec.js';

export const GOAL_COUNT = 50;

export type Goal = readonly [first: Triple, second: Triple];

/** The goals of each task. The package samples them all from one stream of NumPy's global generator. */
export function sampleGoals(taskNames: readonly string[], seed: number): Goal[][] {
  const random = new RandomState(seed);
  return taskNames.map((name) => {
    const { sampling } = getTaskDefinition(name);
    return Array.from({ length: GOAL_COUNT }, (): Goal => {
      // Each of its resets samples two layouts, and keeps the second.
      samplePoints(random, sampling);
      const [first, second] = samplePoints(random, sampling);
      return [first.toTriple(), second.toTriple()];
    });
  });
}
