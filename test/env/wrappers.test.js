import {
  episodeStatistics,
  frameStack,
  make,
  makeVec,
  normalizeObservation,
  normalizeReward,
  rowOf,
  timeLimit,
} from 'mjgym';
import t from 'tap';
import { SUCCEED } from '../support/fixtures/toy-benchmark.js';

const formatStackedSteps = ({ data }) => data.filter((_, index) => index % 3 === 2).join('');

for (const autoreset of ['disabled', 'next-step', 'same-step']) {
  t.test(`five 3-step episodes each have return 3 and length 3 (${autoreset})`, async (t) => {
    const statistics = episodeStatistics();
    const envs = await makeVec({ type: 'toy', autoreset, wrappers: [statistics] });
    await envs.reset({ seed: 0 });
    while (statistics.episodes.length < 5) {
      const { truncated, metrics } = await envs.step([0]);
      if (truncated[0]) t.strictSame([metrics.episode_return[0], metrics.episode_length[0]], [3, 3]);
      if (truncated[0] && autoreset === 'disabled') await envs.step([0]).then(() => envs.reset());
    }
    t.strictSame(statistics.episodes, Array(5).fill({ env: 0, return: 3, length: 3, success: false }));
  });
}

t.test('a time limit truncates, and statistics keep the latest episodes', async (t) => {
  const statistics = episodeStatistics({ keep: 1 });
  const env = make({ type: 'toy', wrappers: [timeLimit(2), timeLimit(9), statistics] });
  env.reset();
  t.strictSame([env.step([0]).truncated, env.step([0]).truncated, env.maxEpisodeSteps], [false, true, 2]);
  env.step([0]);
  t.strictSame(
    statistics.episodes,
    [{ env: 0, return: 2, length: 2, success: false }],
    'a step past the end is no episode',
  );
  env.reset();
  t.match(env.step([SUCCEED]).info.metrics, { steps: 1, episode_return: 1 });
  t.strictSame(statistics.episodes, [{ env: 0, return: 1, length: 1, success: true }]);
});

t.test('a frame stack contains the last observations of the current episode, oldest first', async (t) => {
  const envs = await makeVec({
    type: 'toy',
    numEnvs: 2,
    pixels: true,
    substeps: 300,
    autoreset: 'same-step',
    wrappers: [frameStack(3)],
  });
  t.strictSame(envs.descriptor.features[0].shape, [3, 24, 32, 3]);
  const start = await envs.reset({ seed: 0 });
  t.equal(formatStackedSteps((await envs.step([0.5, 0.5])).obs['observation.counters']), '001001');
  const { obs, finalObs } = await envs.step([SUCCEED, 0.5]);
  t.strictSame(
    [finalObs, obs].map((item) => formatStackedSteps(item['observation.counters'])),
    ['012012', '000012'],
  );
  const getFrame = (batch, age) => rowOf(rowOf(batch['observation.images.plain'], 1), age);
  t.strictSame([getFrame(obs, 0), getFrame(obs, 2)], [getFrame(start.obs, 2), (await envs.render([1]))[0]]);
  await t.rejects(envs.step([0, 0], { frames: false }), /needs every frame/);
});

t.test("a snapshot covers the wrappers' state", async (t) => {
  const makeWrappedEnv = () =>
    make({
      type: 'toy',
      taskId: 1,
      wrappers: [episodeStatistics(), normalizeObservation(), normalizeReward(), frameStack(2)],
    });
  const [original, restored] = [makeWrappedEnv(), makeWrappedEnv()];
  original.reset({ seed: 1 });
  t.ok(original.observationSpace.contains(original.step([0.5]).obs));
  restored.restore(original.snapshot());
  t.strictSame(restored.step([0.1]), original.step([0.1]));
  t.throws(() => make({ type: 'toy', taskId: 1 }).restore(original.snapshot()), /other wrappers/);
});

t.test('normalisers share their statistics between envs, and can freeze them', async (t) => {
  const normalizer = normalizeObservation();
  const envs = await makeVec({ type: 'toy', numEnvs: 3, wrappers: [normalizer] });
  await envs.reset({ seed: [2, 4, 9] });
  const { mean, variance } = normalizer.statistics['observation.counters'];
  t.strictSame([mean[0].toFixed(2), variance[0].toFixed(2)], ['5.00', '8.67']);
  normalizer.update = false;
  const { obs } = make({ type: 'toy', wrappers: [normalizer] }).reset({ seed: 8 });
  t.equal(obs.counters.data[0].toFixed(2), (3 / Math.sqrt(26 / 3)).toFixed(2));
});

t.test('invalid arguments are rejected', async (t) => {
  t.throws(() => make({ type: 'toy', wrappers: [frameStack] }), /a list such as \[frameStack\(4\)\]/);
  t.throws(() => frameStack(0), /from 1 to 256/);
  t.throws(() => timeLimit('5'), /^steps must be an integer/);
  t.throws(() => normalizeReward({ gamma: 99 }), /gamma must be a number from 0 to 1/);
});

t.test("normalizeReward restarts its return where Gymnasium 1.4.0's vector wrapper does", async (t) => {
  // The reward is -1 at every step. The variances are Gymnasium's.
  for (const [autoreset, maxEpisodeSteps, stepCount, resetInterval, variance] of [
    ['same-step', 50, 500, Infinity, 128.125],
    ['same-step', 1000, 3000, Infinity, 394.512],
    ['next-step', 50, 500, 25, 40.616],
  ]) {
    const normalizer = normalizeReward({ gamma: 0.99 });
    const envs = await makeVec({
      ...{
        type: 'gymnasium',
        task: 'HalfCheetah-v5',
        forwardRewardWeight: 0,
        ctrlCostWeight: 1,
        frameSkip: 1,
      },
      ...{ maxEpisodeSteps, autoreset, wrappers: [normalizer] },
    });
    for (let step = 0; step < stepCount; step++) {
      if (step % resetInterval === 0) await envs.reset({ seed: 1 });
      await envs.step(Float32Array.of(1, 0, 0, 0, 0, 0));
    }
    await envs.close();
    t.ok(
      Math.abs(normalizer.statistics.variance[0] / variance - 1) < 2e-5,
      `${autoreset}, ${maxEpisodeSteps}`,
    );
  }
});

for (const autoreset of ['disabled', 'next-step', 'same-step']) {
  t.test(`chunks and asynchronous calls update wrappers as steps do (${autoreset})`, async (t) => {
    const ACTIONS = [0.1, 0.2, 0.3, -0.4];
    /** Runs 4 episodes of 3 steps per env, as chunks of 2 actions and 1 action. */
    async function runEpisodes(sendActions) {
      const [statistics, observations, rewards] = [
        episodeStatistics(),
        normalizeObservation(),
        normalizeReward(),
      ];
      const envs = await makeVec({
        type: 'toy',
        taskId: 0,
        numEnvs: 2,
        autoreset,
        wrappers: [statistics, frameStack(2), observations, rewards],
      });
      await envs.reset({ seed: 0 });
      for (const action of ACTIONS) {
        await sendActions(envs, [action, -action]);
        await sendActions(envs, [action]);
        if (autoreset === 'next-step') await sendActions(envs, [0]);
        if (autoreset === 'disabled')
          for (const index of [1, 0]) await envs.resetSlots([{ index, seed: 5 + index }]);
      }
      await envs.close();
      const moments = [rewards.statistics, ...Object.values(observations.statistics)].flatMap(({ memory }) =>
        memory.flatMap((values) => [...values].map((value) => Number(value.toFixed(8)) + 0)),
      );
      return { moments, episodes: statistics.episodes.toSorted((a, b) => a.env - b.env) };
    }
    const expected = await runEpisodes(async (envs, actions) => {
      for (const action of actions) await envs.step([action, action]);
    });
    t.equal(expected.episodes.length, 8);
    const createChunk = (rows, actions) => ({
      data: Float32Array.from(Array(rows).fill(actions).flat()),
      shape: [rows, actions.length, 1],
    });
    t.strictSame(await runEpisodes((envs, actions) => envs.stepChunk(createChunk(2, actions))), expected);
    const sendOneByOne = async (envs, actions) => {
      for (const index of [1, 0]) {
        envs.send(createChunk(1, actions), [index]);
        await envs.recv();
      }
    };
    t.strictSame(await runEpisodes(sendOneByOne), expected);
  });
}
