// End-to-end tests of LIBERO with its assets.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { canonicalObservation, checkEnv, make, makeVec, openDataset, Renderer, recordDataset } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { getSuiteTasks } from '#lib/integrations/libero/suites.js';
import { flipImage } from '#lib/math/index.js';
import { useLiberoAssets } from '../support/benchmarks/libero-assets.js';
import { computeMaxAbsError } from '../support/benchmarks/libero-compare.js';
import { createRandomActions } from '../support/benchmarks/libero-reference.js';
import { runScript, SCRIPTS } from '../support/benchmarks/libero-scripts.js';
import { runScript as runProgram } from '../support/process/script.js';
import { computePsnr } from '../support/rendering/images.js';

const ASSETS = useLiberoAssets();
const readFixture = (name) => readFileSync(getPackagePath('test/integrations/libero/fixtures', name), 'utf8');
const SMALL = { observationWidth: 96, observationHeight: 64 };
// It has a fixture to place and a joint to draw, which upstream draws differently on later resets.
const STOVE = { type: 'libero', task: 'libero_90', taskId: 39, ...SMALL };

function openEnv(t, config) {
  const env = make({ type: 'libero', ...config });
  t.teardown(() => env.close());
  return env;
}

const stove = openEnv(t, STOVE);

t.test('spatial task 5 settles, and moves, as recorded on MuJoCo 3.3.1', async (t) => {
  const { seed, options, actions, steps, settled } = JSON.parse(readFixture('observation.json'));
  const env = openEnv(t, { task: options.suite, taskId: options.task_id, obsType: 'state' });
  const results = [env.reset({ seed, episode: options.episode_index })];
  t.ok(computeMaxAbsError(env.data.qpos, settled) < 1e-6);
  results.push(...actions.map((action) => env.step(Float32Array.from(action))));
  for (const [index, { obs }] of results.entries())
    t.ok(computeMaxAbsError(obs.agent_pos.data, steps[index].state) < 1e-6);
});

t.test('policies see mirror images', async (t) => {
  const canonical = canonicalObservation(stove.reset({ seed: 0 }).obs);
  t.same(Object.keys(canonical), [
    'observation.images.image',
    'observation.images.image2',
    'observation.state',
  ]);
  const renderer = new Renderer(stove.model, { width: 96, height: 64, geomGroups: [1] });
  for (const [name, camera] of [
    ['image', 'agentview'],
    ['image2', 'robot0_eye_in_hand'],
  ]) {
    const unflipped = renderer.render(stove.data, { camera });
    const observed = canonical[`observation.images.${name}`];
    t.same(observed.shape, [64, 96, 3]);
    t.ok(
      computePsnr(observed, flipImage(unflipped, 'horizontal')) > 50 && computePsnr(observed, unflipped) < 30,
      camera,
    );
  }
});

t.test('an episode depends on its seed and number, and on nothing before it', async (t) => {
  const runEpisodeStart = (seed, episode) => {
    const { obs } = stove.reset({ seed, episode });
    const observed = { obs, qpos: stove.data.qpos.slice(), fixtures: stove.model.body_pos.slice() };
    for (const action of createRandomActions(seed, 3)) stove.step(action);
    return observed;
  };
  const first = runEpisodeStart(7, 1);
  t.notSame(runEpisodeStart(8, 1).fixtures, first.fixtures);
  t.notSame(runEpisodeStart(7, 2).qpos, first.qpos);
  t.same(runEpisodeStart(7, 51), first, 'the 50 stored states repeat');
});

t.test('ten episodes are the same in batches of 1, 3 and 10', async (t) => {
  const runInBatches = async (numEnvs) => {
    const envs = await makeVec({ ...STOVE, obsType: 'state', numEnvs });
    const rows = [];
    for (let first = 0; first < 10; first += numEnvs) {
      await envs.reset({ seed: 100 + first });
      const { obs } = await envs.step(new Float32Array(7 * numEnvs).fill(0.5));
      const { data, shape } = obs['observation.environment_state'];
      for (let env = 0; env < numEnvs; env++)
        rows.push(data.subarray(env * shape[1], (env + 1) * shape[1]).join());
    }
    await envs.close();
    return rows.slice(0, 10);
  };
  const unbatchedRows = await runInBatches(1);
  t.equal(new Set(unbatchedRows).size, 10);
  t.same(await runInBatches(3), unbatchedRows);
  t.same(await runInBatches(10), unbatchedRows);
});

t.test('checkEnv, at a rate where a step can repeat its observation', async (t) => {
  const { taskId, ...config } = STOVE;
  t.same(await checkEnv({ ...config, taskIds: [taskId], fps: 30 }, { steps: 30 }), [stove.spec.name]);
});

t.test('success ends the episode with a reward of 1', async (t) => {
  const script = SCRIPTS[2];
  const { result } = runScript(
    openEnv(t, { task: script.suite, taskId: script.taskId, obsType: 'state' }),
    script,
  );
  t.match(result, { reward: 1, terminated: true, truncated: false, info: { isSuccess: true } });
});

t.test('a custom BDDL file', async (t) => {
  const task = join(t.testdir(), 'my task.bddl');
  const writeEditedTask = (original, replacement) =>
    writeFileSync(task, readFixture('custom_task.bddl').replaceAll(original, replacement));
  const resetTask = () => openEnv(t, { task, obsType: 'state' }).reset({ seed: 0 });

  writeEditedTask('top_side', 'top_sied');
  t.throws(
    resetTask,
    /my task.bddl:15: Unknown region of wooden_cabinet_1 'top_sied'. Did you mean 'top_side'/,
  );
  writeEditedTask('(Open wooden_cabinet_1_top_region', '(Open wooden_cabinet_1_top_side');
  t.throws(resetTask, /:30: wooden_cabinet_1_top_side has no joint/);
  writeEditedTask('(On cream_cheese_1 butter_1)', '(In cream_cheese_1 wooden_cabinet_1_top_side)');
  t.throws(resetTask, /:25: There is no room for cream_cheese_1/);

  const [{ bddl, startStates }] = getSuiteTasks('libero_90').slice(STOVE.taskId);
  cpSync(startStates, task.replace('.bddl', '.pruned_init'));
  t.throws(resetTask, { code: 'INVALID_START_STATES' });
  cpSync(bddl, task);
  t.same(
    resetTask().obs.agent_pos,
    stove.reset({ seed: 0, episode: 0 }).obs.agent_pos,
    'stored states beside it are used',
  );
});

t.test('a missing asset is named, and never replaced', async (t) => {
  const directory = t.testdir();
  cpSync(ASSETS, directory, { recursive: true, filter: (path) => !/\.(png|msh|stl)$/.test(path) });
  t.teardown(() => Object.assign(process.env, { MJGYM_LIBERO_ASSETS: ASSETS }));
  process.env.MJGYM_LIBERO_ASSETS = directory;
  t.throws(() => make(STOVE), /gray_ceramic_tile.png, which does not exist. MJGYM_LIBERO_ASSETS/);
  rmSync(join(directory, 'scenes'), { recursive: true });
  t.throws(() => make(STOVE), { code: 'MISSING_ASSET' });
});

t.test('32 camera envs fit in 1.5 GiB, and closed tasks give their memory back', async (t) => {
  const { stdout } = runProgram(`
    import { makeVec } from 'mjgym';
    import { getPeakRssMiB } from './test/support/process/memory.js';
    for (const [taskId, numEnvs] of [[0, 32], [1, 2], [2, 2], [5, 2], [7, 2]]) {
      const envs = await makeVec({ type: 'libero', task: 'libero_10', taskId, numEnvs });
      await envs.reset({ seed: 0 });
      for (let step = 0; step < 3; step++) await envs.step(new Float32Array(7 * numEnvs).fill(0.3));
      await envs.close();
    }
    console.log(getPeakRssMiB() / 1024);`);
  t.ok(Number(stdout) > 0.3 && Number(stdout) < 1.5, `${stdout.trim()} GiB`);
});

t.test('the 40 standard tasks run in one batch of 64 camera envs within 4 GiB', async (t) => {
  const { stdout, stderr } = runProgram(`
    import { makeVec } from 'mjgym';
    import { getPeakRssMiB, getSharedAssetMiB } from './test/support/process/memory.js';
    const task = 'libero_spatial,libero_object,libero_goal,libero_10';
    const envs = await makeVec({ type: 'libero', task, numEnvs: 64 });
    let result = await envs.reset({ seed: 0 });
    for (let step = 0; step < 5; step++) result = await envs.step(new Float32Array(64 * 7).fill(0.3));
    const names = result.task.map((_, index) => envs.getSlotInfo(index).name);
    // An upper bound, since RSS also counts the shared pages that were read.
    const peakGiB = (getPeakRssMiB() + getSharedAssetMiB()) / 1024;
    console.log(JSON.stringify([new Set(names).size, result.failures.length, peakGiB]));`);
  t.ok(stdout, stderr);
  const [taskCount, failureCount, peakGiB] = JSON.parse(stdout);
  t.strictSame([taskCount, failureCount], [40, 0]);
  t.ok(peakGiB < 4, `${peakGiB} GiB`);
});

t.test('recordings draw initial states from the seed, unless stored ones are requested', async (t) => {
  const config = { type: 'libero', task: 'libero_goal', obsType: 'state' };
  const root = join(t.testdir(), 'set');
  const options = { root, policy: 'zero', nEpisodes: 1, episodeSeconds: 0.05, seed: 7, resume: true };
  for (const overrides of [{}, { init_states: true }])
    await recordDataset({ ...options, env: { ...config, ...overrides } });
  const dataset = await openDataset(root);
  const getInitialState = (initStates, episode) =>
    Float32Array.from(
      openEnv(t, { ...config, initStates }).reset({ seed: 7 + episode, episode }).obs.environment_state.data,
    );
  for (const [episode, initStates] of [false, true].entries()) {
    const recorded = (await dataset.read(episode))['observation.environment_state'].data;
    t.same(recorded, getInitialState(initStates, episode));
    t.notSame(recorded, getInitialState(!initStates, episode));
  }
});
