import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { make } from 'mjgym';
import t from 'tap';
import {
  downsampleImage,
  findFirstDifference,
  MT50,
  makeStateEnv,
  runEpisode,
} from '../../support/benchmarks/metaworld.js';
import { computePsnr, readPng } from '../../support/rendering/images.js';

const getFixturePath = (name) => join(import.meta.dirname, 'fixtures', name);
const recorded = JSON.parse(readFileSync(getFixturePath('traces.json'), 'utf8'));
const getRecordedCases = (task) => recorded.filter(({ episode }) => episode.task === task);

for (const task of MT50) {
  t.test(task, async (t) => {
    const env = makeStateEnv(task);
    t.teardown(() => env.close());
    const cases = getRecordedCases(task);
    t.equal(cases.length, 3);

    // One env runs all the episodes; Python used a new env for each.
    for (const { episode, trace } of cases) {
      t.equal(
        findFirstDifference(runEpisode(env, episode), trace),
        undefined,
        `seed ${episode.seed} equals Python's`,
      );
    }

    const [firstObservation, otherObservation, repeatedObservation] = [7, 8, 7].map((seed) => {
      env.reset({ seed });
      return env.step([0, 0, 0, 0]).obs.environment_state.data;
    });
    t.strictSame(repeatedObservation, firstObservation, 'a seed repeats its episode');
    t.notSame(otherObservation, firstObservation, 'another seed gives a different episode');

    // The env runs another episode between the snapshot and the restore.
    const runFiveSteps = () => Array.from({ length: 5 }, () => env.step(env.expertAction()));
    const saved = env.snapshot();
    const first = runFiveSteps();
    env.reset({ seed: 9 });
    runFiveSteps();
    env.restore(saved);
    t.strictSame(runFiveSteps(), first, 'a restored snapshot repeats the episode');
  });
}

t.test('the comparison fails an env that ignores its seed, or whose reward is off by 2e-6', async (t) => {
  const [{ episode, trace }] = getRecordedCases('push-v3');
  const env = makeStateEnv('push-v3');
  t.teardown(() => env.close());
  t.match(findFirstDifference(runEpisode(env, { ...episode, seed: 0 }), trace), /^step 0: state\[4\]/);
  const perturbed = runEpisode(env, episode);
  perturbed.rows[60].outcome[1] += 2e-6;
  t.match(findFirstDifference(perturbed, trace), /^step 60: outcome\[1\]/);
});

t.test("the image's orientation and the state's order are LeRobot's", async (t) => {
  const env = make({ type: 'metaworld', task: 'push-v3' });
  t.teardown(() => env.close());
  const [{ episode, trace }] = getRecordedCases('push-v3');
  const { obs } = env.reset({ seed: episode.seed });
  t.strictSame(Object.keys(obs), ['pixels', 'agent_pos']);
  t.equal(obs.agent_pos.data.length, 4);
  for (const [index, value] of obs.agent_pos.data.entries())
    t.ok(Math.abs(value - trace.rows[0].state[index]) < 1e-9);

  let last = env.reset({ seed: 7 });
  for (let step = 0; step < 30; step++) last = env.step(env.expertAction());
  t.strictSame(last.obs.pixels.shape, [480, 480, 3]);
  t.ok(
    computePsnr(downsampleImage(last.obs.pixels, 8), readPng(getFixturePath('push-seed-7-step-30.png'))) > 45,
  );
});
