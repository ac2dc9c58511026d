// Compares the `metaworld_rl` benchmarks with the `metaworld` package.
import { Benchmark, make } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { UNUSED } from '#lib/integrations/metaworld/placement.js';
import { getTaskDefinition } from '#lib/integrations/metaworld/tasks/index.js';
import { sampleGoals } from '#lib/integrations/metaworld_rl/goals.js';
import { getSuite } from '#lib/integrations/metaworld_rl/suites.js';
import { runPython } from '../process/python.js';

const STATE_TOLERANCE = 1e-9;
const REWARD_TOLERANCE = 1e-6;

function findMismatch(label, actual, expected, tolerance) {
  if (actual.length !== expected.length)
    return `${label} has length ${actual.length}, not ${expected.length}`;
  const index = expected.findIndex((value, i) => !(Math.abs(actual[i] - value) <= tolerance));
  return index < 0 ? undefined : `${label}[${index}] is ${actual[index]}, not ${expected[index]}`;
}

function findEpisodeMismatch(env, resetOptions, { observations, actions, outcomes }) {
  const { obs } = env.reset(resetOptions);
  let mismatch = findMismatch('reset', obs.environment_state.data, observations[0], STATE_TOLERANCE);
  for (const [step, action] of actions.entries()) {
    const { obs, reward, terminated, truncated, info } = env.step(Float32Array.from(action));
    mismatch ??=
      findMismatch(
        `step ${step}: state`,
        obs.environment_state.data,
        observations[step + 1],
        STATE_TOLERANCE,
      ) ??
      findMismatch(
        `step ${step}: outcome`,
        [reward, info.isSuccess, terminated, truncated],
        outcomes[step],
        REWARD_TOLERANCE,
      );
  }
  return mismatch;
}

/**
 * Checks each suite's task order, all 50 goals of each task, and two episodes of each task: one of a single
 * step, then one of up to `stepCount` steps of the package's expert.
 */
export function checkProtocols(t, suites, seed, stepCount) {
  const jobs = suites.map((suite) => {
    const [, benchmark, split, taskName] = /^(m[tl]\d+)(?:-(train|test))?(?:-(.+))?$/.exec(suite);
    return { benchmark: benchmark.toUpperCase(), split, task_name: taskName, step_count: stepCount };
  });
  const script = getPackagePath('test/reference/metaworld_protocols.py');
  const references = JSON.parse(
    runPython('metaworld', script, [], { input: JSON.stringify({ seed, jobs }) }),
  );

  for (const [suiteIndex, suite] of suites.entries()) {
    const { split, task_name: taskName } = jobs[suiteIndex];
    const config = {
      ...{ type: 'metaworld_rl', task: suite, benchmarkSeed: seed },
      ...(split ? { goalSelection: 'episode' } : { useOneHot: !taskName }),
    };
    const names = new Benchmark(config).tasks.map(({ name }) => name);
    t.strictSame(
      names,
      references[suiteIndex].map(({ name }) => name),
      `${suite}: task order`,
    );
    const goals = sampleGoals(names, seed + getSuite(suite).seedOffset);

    for (const [taskId, reference] of references[suiteIndex].entries()) {
      const { second } = getTaskDefinition(reference.name).sampling;
      // Compares only x and y: some tasks ignore the sampled z, and the episodes check z for the others.
      const width = second && second !== UNUSED ? 5 : 2;
      const flattenRows = (rows) =>
        rows.flatMap((row) =>
          row
            .flat()
            .slice(0, width)
            .filter((_, i) => i !== 2),
        );
      let mismatch = findMismatch('goals', flattenRows(goals[taskId]), flattenRows(reference.goals), 0);
      const env = make({ ...config, taskId });
      for (const [index, episode] of reference.episodes.entries()) {
        // The package seeds each env with the benchmark seed, and later resets continue that generator.
        const resetOptions = split ? { episode: 7 * taskId + 49 * index } : index === 0 ? { seed } : {};
        mismatch ??= findEpisodeMismatch(env, resetOptions, episode);
      }
      env.close();
      t.equal(mismatch, undefined, `${suite}, ${reference.name}, seed ${seed}`);
    }
  }
}
