// Meta-World 3.0.0's multi-task and meta-learning benchmarks, as the `metaworld` package defines them.
import { z } from '#zod';
import { defineIntegration, type EpisodeStart } from '../../env/index.js';
import metaworld, { CONVENTIONS } from '../metaworld/index.js';
import { loadTask, preloadTask } from '../metaworld/load.js';
import { options as lerobotOptions } from '../metaworld/options.js';
import { getInstruction } from '../metaworld/suites.js';
import { getTaskDefinition } from '../metaworld/tasks/index.js';
import { GOAL_COUNT, type Goal, sampleGoals } from './goals.js';
import { getSuite, LISTED_SUITES } from './suites.js';

const options = lerobotOptions.extend({
  obsType: lerobotOptions.shape.obsType
    .unwrap()
    .default('state')
    .describe("state has the package's vector as environment_state; the others have the camera instead"),
  terminateOnSuccess: z
    .boolean()
    .optional()
    .describe('End the episode at its first success. Default: only in the test splits, as in the package'),
  benchmarkSeed: z
    .int()
    .min(0)
    .max(2 ** 32 - 2)
    .default(42)
    .describe("The seed of every task's 50 goals"),
  goalSelection: z
    .enum(['random', 'episode'])
    .default('random')
    .describe("random samples an episode's goal from its seed; episode gives episode e goal e modulo 50"),
  useOneHot: z.boolean().default(false).describe("Append the task's one-hot id to environment_state"),
});

export default defineIntegration({
  type: 'metaworld_rl',
  description: "Meta-World's MT and ML benchmarks: 50 fixed goals for each task, and train and test splits",
  engine: metaworld.engine,
  defaultTask: 'mt10',
  suites: LISTED_SUITES,
  options,
  tasks(suiteName, settings, engine) {
    const { taskNames, isGoalHidden, isTestSplit, seedOffset } = getSuite(suiteName);
    const { benchmarkSeed, goalSelection, useOneHot, terminateOnSuccess = isTestSplit } = settings;
    let goals: Goal[][] | undefined;
    return taskNames.map((name, taskId) => {
      const selectLayout = ({ episode, random }: EpisodeStart) => {
        goals ??= sampleGoals(taskNames, benchmarkSeed + seedOffset);
        return goals[taskId][
          goalSelection === 'random' ? random.integers(0, GOAL_COUNT) : episode % GOAL_COUNT
        ];
      };
      const oneHot = useOneHot ? taskNames.map((_, id) => Number(id === taskId)) : [];
      const protocol = { terminateOnSuccess, selectLayout, isGoalHidden, oneHot };
      return {
        name,
        instruction: getInstruction(name),
        maxEpisodeSteps: 500,
        load: () => loadTask(getTaskDefinition(name), { ...settings, ...protocol }, engine),
        preload: () => preloadTask(getTaskDefinition(name), engine),
      };
    });
  },
  conventions: () => ({ ...CONVENTIONS, semantics: 'metaworld-delta-v1' }),
});
