// The conformance suite for benchmarks: checks the task invariants that mjgym relies on.

import { throws } from 'node:assert';
import { isDeepStrictEqual } from 'node:util';
import { MjgymError } from '../common/errors.js';
import { createLazySchema, type OptionsInput, parseOptions } from '../common/options.js';
import { rowOf } from '../common/tensor.js';
import { canonicalObservation } from './contract/observation.js';
import { Rng } from './random/rng.js';
import { Benchmark, type BenchmarkTask } from './registry/benchmark.js';
import type { BenchmarkConfig } from './registry/options.js';
import { Env, type EnvStep } from './runtime/env.js';
import { LocalVectorEnv } from './runtime/local-vector-env.js';

const START = { seed: 7, episode: 0 };
const OTHER_START = { seed: 8, episode: 1 };

/** Two envs of one task, a list of actions, and the episode that a new env produces from them. */
class TaskFixture {
  readonly env: Env;
  readonly secondEnv: Env;
  readonly actions: Float32Array[];
  readonly episode: Pick<EnvStep, 'obs' | 'info'>[];

  constructor(
    readonly spec: BenchmarkTask,
    steps: number,
  ) {
    this.env = new Env(spec);
    this.secondEnv = new Env(spec);
    const random = new Rng(0);
    this.actions = Array.from({ length: steps }, () =>
      Float32Array.from(this.env.actionSpace.sample(random)),
    );
    this.episode = this.runEpisode(this.env);
  }

  /** The reset's result, then each step's, until the actions or the episode end. */
  runEpisode(env: Env, start = START, beforeStep?: () => void): Pick<EnvStep, 'obs' | 'info'>[] {
    const results = [env.reset(start)];
    for (const action of this.actions) {
      beforeStep?.();
      const result = env.step(action);
      results.push(result);
      if (result.terminated || result.truncated) break;
    }
    return results;
  }

  assertSameEpisode(results: unknown[], problem: string): void {
    const firstDifference = this.episode.findIndex(
      (result, step) => !isDeepStrictEqual(result, results[step]),
    );
    assertCondition(
      firstDifference < 0,
      `${problem} (it first differs ${firstDifference === 0 ? 'at the reset' : `at step ${firstDifference}`})`,
    );
  }
}

function assertCondition(condition: boolean, problem: string): void {
  if (!condition) throw new Error(problem);
}

const CHECKS: Record<string, (fixture: TaskFixture) => void | Promise<void>> = {
  spaces({ env, episode }) {
    const { shape, dtype, low, high } = env.actionSpace;
    assertCondition(
      shape.length === 1 && dtype === 'float32',
      'the action space must be one-dimensional float32',
    );
    assertCondition(
      low.every((bound, i) => bound <= high[i]),
      'a lower bound of the action space is above its upper one',
    );
    assertCondition(
      episode.every(({ obs }) => env.observationSpace.contains(obs)),
      'an observation lies outside its space',
    );
    const metrics = episode.flatMap(({ info }) => Object.values(info.metrics));
    assertCondition(metrics.every(Number.isFinite), 'a metric is not a finite number');
  },

  seeding(fixture) {
    const otherEpisode = fixture.runEpisode(fixture.secondEnv, OTHER_START);
    assertCondition(
      !isDeepStrictEqual(otherEpisode, fixture.episode),
      'another seed and episode index give the same episode',
    );
    const repeatedEpisode = fixture.runEpisode(fixture.secondEnv);
    fixture.assertSameEpisode(
      repeatedEpisode,
      'an episode depends on earlier ones, or on randomness that is not from `random`',
    );
  },

  recovery(fixture) {
    const { secondEnv, actions } = fixture;
    secondEnv.reset(OTHER_START);
    secondEnv.data.qvel.fill(Number.NaN);
    throws(() => secondEnv.step(actions[0]), 'a step from a NaN state did not throw');
    fixture.assertSameEpisode(fixture.runEpisode(secondEnv), 'a reset does not recover from a failed step');
  },

  snapshots({ env, secondEnv, actions }) {
    const continueEpisode = (instance: Env) => [
      ...actions.map((action) => [instance.hasExpert && instance.expertAction(), instance.step(action)]),
      instance.reset(),
      instance.step(actions[0]),
    ];
    env.reset(START);
    env.step(actions[0]);
    secondEnv.reset(OTHER_START);
    secondEnv.restore(structuredClone(env.snapshot()));
    assertCondition(
      isDeepStrictEqual(continueEpisode(env), continueEpisode(secondEnv)),
      'a restored env continues differently: is all its state in `memory`?',
    );
  },

  onlookers(fixture) {
    const { secondEnv } = fixture;
    const renderedEpisode = fixture.runEpisode(secondEnv, START, () => {
      if (secondEnv.hasExpert)
        assertCondition(secondEnv.expertAction().every(Number.isFinite), "the expert's action is not finite");
      if (secondEnv.hasCamera) secondEnv.render();
    });
    fixture.assertSameEpisode(renderedEpisode, 'rendering or calling the expert changes the episode');
    const frame = secondEnv.hasCamera ? secondEnv.render().data : undefined;
    assertCondition(
      frame?.some((byte, i) => byte !== frame[i % 3]) ?? true,
      'the main camera renders a uniform image',
    );
  },

  async batches({ spec, actions, episode }) {
    const envs = new LocalVectorEnv(spec, { numEnvs: 3, threads: 2 });
    try {
      assertCondition(
        envs.taskAt(0).model !== envs.taskAt(1).model,
        'two envs share a model: give each a model.clone()',
      );
      const starts = [OTHER_START, START, OTHER_START];
      let result = await envs.reset({
        seed: starts.map(({ seed }) => seed),
        episodes: starts.map(({ episode }) => episode),
      });
      for (const [step, { obs }] of episode.entries()) {
        const action = actions[step - 1];
        if (step > 0) result = await envs.step([actions[0], action, actions[0]]);
        const row = Object.fromEntries(
          Object.entries(result.obs).map(([key, batch]) => [key, rowOf(batch, 1)]),
        );
        assertCondition(
          isDeepStrictEqual(row, canonicalObservation(obs)),
          `step ${step} differs in a batch: do envs share state?`,
        );
      }
    } finally {
      await envs.close();
    }
  },
};

async function findProblems(spec: BenchmarkTask, steps: number): Promise<string[]> {
  const fixture = new TaskFixture(spec, steps);
  const problems: string[] = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    try {
      await check(fixture);
    } catch (error) {
      problems.push(`${spec.name}, ${name}: ${(error as Error).message}`);
    }
  }
  fixture.env.close();
  fixture.secondEnv.close();
  return problems;
}

/** Throws an error that lists every failed check of these tasks, if any. */
export async function checkTasks(tasks: readonly BenchmarkTask[], steps: number): Promise<void> {
  const problems: string[] = [];
  for (const spec of tasks) problems.push(...(await findProblems(spec, steps)));
  if (problems.length > 0)
    throw new MjgymError('CHECK_FAILED', `checkEnv failed:\n- ${problems.join('\n- ')}`);
}

const getCheckEnvSchema = createLazySchema((z) =>
  z.strictObject({ steps: z.int().min(1).max(100_000).default(10) }),
);

/**
 * Checks every task that `config` names, over episodes of up to `steps` steps. Returns their names, or
 * throws an error that lists every failed check.
 */
export async function checkEnv(
  config: BenchmarkConfig,
  options?: OptionsInput<typeof getCheckEnvSchema>,
): Promise<string[]> {
  const { steps } = parseOptions('checkEnv()', getCheckEnvSchema, options);
  const benchmark = new Benchmark(config);
  await benchmark.prepare();
  await checkTasks(benchmark.tasks, steps);
  return benchmark.tasks.map((spec) => spec.name);
}
