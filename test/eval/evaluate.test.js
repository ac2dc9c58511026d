import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate, make, mergeShards, register } from 'mjgym';
import t from 'tap';
import chunkPolicy from './fixtures/chunk-policy.js';
import puck from './fixtures/puck.js';

register(puck);
const runEvaluation = (options) =>
  evaluate({ env: { type: 'puck' }, policy: chunkPolicy(), nEpisodes: 17, ...options });
const getEpisodes = (info) => info.per_task.map((task) => task.metrics.per_episode);
const baseline = await runEvaluation({ batchSize: 1, threads: 1 });
const omitSeed = (seed) =>
  getEpisodes(baseline).map((task) => task.filter((episode) => episode.seed !== seed));

t.test('scores are those of a plain loop over one env', async (t) => {
  const info = await runEvaluation({ policy: 'random', nEpisodes: 3, seed: 5, maxEpisodeSteps: 7 });
  const env = make({ type: 'puck', taskId: 1 });
  env.reset({ seed: 7 });
  env.actionSpace.seed(7);
  const steps = Array.from({ length: 7 }, () => env.step(env.actionSpace.sample()));
  const rewards = steps.map((step) => Math.fround(step.reward));
  t.strictSame(getEpisodes(info)[1][2], {
    episode_ix: 2,
    sum_reward: Math.fround(rewards.reduce((sum, reward) => sum + reward)),
    max_reward: Math.max(...rewards),
    success: false,
    seed: 7,
    metrics: { speed: Math.fround(steps[6].info.metrics.speed) },
  });
  t.match(info.mjgym, {
    engine: '4.2.0',
    renderer: 'cpu',
    conventions: { lines: { fps: 10 } },
    policy: { type: 'random' },
  });
});

t.test('batch size and threads change nothing', async (t) => {
  t.ok(
    baseline.overall.n_success > 0 && baseline.overall.n_success < 34,
    'the episodes differ from one another',
  );
  for (const [batchSize, threads] of [
    [3, 1],
    [3, 2],
    [16, 7],
    [0, 2],
  ]) {
    t.strictSame((await runEvaluation({ batchSize, threads })).per_task, baseline.per_task);
    t.strictSame(
      getEpisodes(await runEvaluation({ policy: 'random', batchSize, threads })),
      getEpisodes(await runEvaluation({ policy: 'random', batchSize: 1 })),
    );
  }
});

t.test('an error is no score, and costs no other episode its own', async (t) => {
  const throwing = {
    start(rollout) {
      const actor = chunkPolicy().start(rollout);
      const shouldFail = (step) => rollout.seeds.includes(1002) && step.elapsedSteps[0] === 2;
      return {
        act: (step) => (shouldFail(step) ? Promise.reject(new Error('out of memory')) : actor.act(step)),
      };
    },
  };
  const kinds = [
    [{ env: { type: 'puck', hazard: true } }, { cause: 'simulation', message: /diverge/i }],
    [
      { policy: chunkPolicy({ nanSeed: 1002 }) },
      { cause: 'policy', message: /Component 0 of the action is NaN/ },
    ],
    [{ policy: throwing }, { cause: 'policy', message: 'out of memory', steps: 2 }],
  ];
  for (const [options, error] of kinds) {
    for (const batchSize of [1, 3, 16]) {
      const info = await runEvaluation({ ...options, batchSize });
      t.strictSame(getEpisodes(info), omitSeed(1002));
      t.match(
        info.mjgym.errors,
        [0, 1].map((task_id) => ({ task_id, episode_ix: 2, ...error })),
      );
      t.match(info.overall, { n_episodes: 32, n_errors: 2 });
    }
  }
  const shortRun = await runEvaluation({ policy: { start: () => ({ act: () => [] }) }, nEpisodes: 2 });
  t.match(shortRun.mjgym.errors[0].message, /must have length 1; got length 0/);
  t.ok(Number.isNaN(shortRun.overall.pc_success));
});

t.test('a stopped run resumes to the same results, playing only what is left', async (t) => {
  const outputDir = t.testdir();
  const controller = new AbortController();
  const onProgress = ({ done }) => done === 20 && controller.abort(new Error('enough'));
  await t.rejects(
    runEvaluation({ outputDir, batchSize: 1, signal: controller.signal, onProgress }),
    /enough/,
  );
  await t.rejects(runEvaluation({ outputDir }), { code: 'RESULTS_EXIST' });
  await t.rejects(runEvaluation({ outputDir, resume: true, seed: 1 }), /seed: 1000 against 1/);
  await t.rejects(runEvaluation({ outputDir, resume: true, policy: 'zero' }), /policy.type/);

  const completedEpisodes = [];
  const info = await runEvaluation({
    outputDir,
    resume: true,
    batchSize: 5,
    onProgress: ({ result }) => result && completedEpisodes.push(result),
  });
  t.equal(completedEpisodes.length, 14);
  t.strictSame(info.per_task, baseline.per_task);
  const readOutput = (name) => JSON.parse(readFileSync(join(outputDir, name), 'utf8'));
  t.strictSame(readOutput('eval_info.json').per_task, baseline.per_task);
  t.strictSame(readOutput('task_descriptions.json'), {
    lines_0: 'Push the puck past 0.1',
    lines_1: 'Push the puck past 0.7',
  });
});

t.test('resuming plays the errors again', async (t) => {
  const outputDir = t.testdir();
  await runEvaluation({ outputDir, policy: chunkPolicy({ nanSeed: 1002 }) });
  const info = await runEvaluation({ outputDir, resume: true });
  t.strictSame([info.per_task, info.mjgym.errors], [baseline.per_task, []]);
});

t.test("LeRobot's own results are never overwritten", async (t) => {
  const outputDir = t.testdir({ 'eval_info.json': '{}' });
  for (const resume of [false, true])
    await t.rejects(runEvaluation({ outputDir, resume }), { code: 'RESULTS_EXIST' });
});

t.test('shards merge to the unsharded results, or say what is wrong', async (t) => {
  const root = t.testdir();
  const shards = [0, 1, 2].map((index) => join(root, `shard ${index}`));
  for (const [index, outputDir] of shards.entries()) await runEvaluation({ outputDir, shard: `${index}/3` });
  await runEvaluation({ outputDir: join(root, 'other'), shard: '2/3', seed: 1 });
  const mergeDirectories = (directories) => mergeShards(directories, join(root, 'all'));

  await t.rejects(
    mergeDirectories([shards[0], shards[0], shards[2]]),
    /shard 0\/3 is repeated.*\n.*shard 1\/3 is missing/,
  );
  await t.rejects(
    mergeDirectories([shards[0], shards[1], join(root, 'other')]),
    /differ in seed: 1000 against 1/,
  );
  const merged = await mergeDirectories(shards.toReversed());
  t.strictSame([merged.per_task, merged.per_group], [baseline.per_task, baseline.per_group]);
  await t.rejects(mergeDirectories(shards), { code: 'RESULTS_EXIST' });

  const journal = join(shards[1], 'journal.jsonl');
  writeFileSync(journal, readFileSync(journal).subarray(0, -5));
  await t.rejects(mergeDirectories(shards), /shard 1\/3 in .* has 1 episodes remaining/);
});

t.test('more shards than episodes', async (t) => {
  const root = t.testdir();
  const shards = [0, 1, 2].map((index) => join(root, String(index)));
  for (const [index, outputDir] of shards.entries())
    await runEvaluation({ outputDir, nEpisodes: 1, shard: `${index}/3` });
  t.equal((await mergeShards(shards, join(root, 'all'))).overall.n_episodes, 2);
});

t.test('bad options', async (t) => {
  await t.rejects(runEvaluation({ numEpisodes: 3 }), /Did you mean 'nEpisodes'/);
  await t.rejects(runEvaluation({ episodes: 3 }), /episodes must be an array/);
  await t.rejects(runEvaluation({ taskIds: [2] }), /taskIds must be among 0, 1/);
  await t.rejects(runEvaluation({ nEpisodes: 400_000 }), /from 1 to 250000/);
  await t.rejects(runEvaluation({ shard: '3/3' }), /i from 0 to n - 1/);
  await t.rejects(runEvaluation({ policy: 'exprt' }), /Did you mean 'expert'/);
  await t.rejects(runEvaluation({ resume: true }), /`outputDir` is required/);
  await t.rejects(
    runEvaluation({ policy: { ...chunkPolicy(), admit: () => Promise.reject(new Error('unfit')) } }),
    /unfit/,
  );
});
