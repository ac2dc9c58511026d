// Vector envs whose slots run different tasks.
import { make, makeVec, register, rowOf } from 'mjgym';
import t from 'tap';
import { liveCounts, toyIntegration } from '../support/fixtures/toy-benchmark.js';

const STATE = 'observation.environment_state';

async function openEnvs(t, options) {
  const envs = await makeVec({ type: 'toy', ...options });
  t.teardown(() => envs.close());
  return envs;
}

t.test('tasks are assigned round robin, each with its own step limit', async (t) => {
  const envs = await openEnvs(t, { task: 'a,b', numEnvs: 5 });
  t.strictSame((await envs.reset()).task, ['a-3', 'a-5', 'b-3', 'b-5', 'a-3']);
  t.strictSame([...(await envs.stepChunk(new Float32Array(5 * 6))).stepCounts], [3, 5, 3, 5, 3]);
  t.match(envs.getSlotInfo(3), { suite: 'b', taskId: 1, name: 'b-5', descriptor: { maxEpisodeSteps: 5 } });

  const listTasks = async (options) =>
    (await (await openEnvs(t, { task: 'a,b', numEnvs: 3, ...options })).reset()).task;
  t.strictSame(await listTasks({ suite: 'b' }), ['b-3', 'b-5', 'b-3']);
  t.strictSame(await listTasks({ taskId: 1 }), ['a-5', 'a-5', 'a-5']);
});

t.test('a reset changes the task, and a task that no env runs is freed', async (t) => {
  const envs = await makeVec({ type: 'toy', task: 'a,b', taskId: 0, numEnvs: 2 });
  await envs.reset();
  t.strictSame(liveCounts, { loaded: 1, envs: 2 });
  t.strictSame((await envs.resetSlots([{ index: 1, suite: 'b', taskId: 1 }])).task, ['a-3', 'b-5']);
  t.strictSame((await envs.resetSlots([{ index: 1, taskId: 0 }])).task, ['a-3', 'b-3'], 'in the same suite');
  t.strictSame((await envs.reset()).task, ['a-3', 'b-3'], 'later resets keep the task');
  t.strictSame(liveCounts, { loaded: 2, envs: 2 });
  await t.rejects(envs.resetSlots([{ index: 0, taskId: 2 }]), /taskId in a must be 0 or 1; got 2/);
  await t.rejects(envs.resetSlots([{ index: 0, suite: 'c' }]), /Unknown suite 'c'/);
  await envs.close();
  t.strictSame(liveCounts, { loaded: 0, envs: 0 });
});

t.test('the number of tasks that are loaded ahead is bounded', async (t) => {
  const envs = await makeVec({ type: 'toy', task: 'a,b,c,d,e,f,g,h' });
  await envs.reset();
  for (const suite of 'bcdefgh') t.equal((await envs.loadTask({ suite, taskId: 1 })).maxEpisodeSteps, 5);
  t.strictSame(liveCounts, { loaded: 1 + 4, envs: 1 });
  t.strictSame(
    (await envs.resetSlots([{ index: 0, suite: 'b', taskId: 1 }])).task,
    ['b-5'],
    'an evicted one loads again',
  );
  await envs.close();
  t.strictSame(liveCounts, { loaded: 0, envs: 0 });
});

t.test('other envs keep stepping while a task loads, and a load error fails one env', async (t) => {
  const preloads = [];
  const preload = () => new Promise((resolve, reject) => preloads.push({ resolve, reject }));
  const tasks = (...args) => toyIntegration.tasks(...args).map((spec) => ({ ...spec, preload }));
  register({ ...toyIntegration, type: 'slow-toy', tasks });
  const envs = await makeVec({ type: 'slow-toy', task: 'a,b', taskId: 0, numEnvs: 3 });
  await envs.reset();
  envs.sendSlots([
    { index: 0, actions: new Float32Array(2) },
    { index: 1, taskId: 1 },
    { index: 2, suite: 'b' },
  ]);
  t.match(await envs.recvSlots(), { length: 1, 0: { index: 0, steps: { length: 2 } } });

  let disposeCount = 0;
  preloads[0].resolve({ [Symbol.dispose]: () => disposeCount++ });
  preloads[1].reject(new Error('No assets.'));
  const results = (await envs.recvSlots({ minCount: 2 })).sort((a, b) => a.index - b.index);
  t.match(results, [
    { task: 'a-5', steps: [{ truncated: false }] },
    { steps: [{ truncated: true, error: { message: 'No assets.' } }] },
  ]);
  t.equal(disposeCount, 1);

  envs.sendSlots([{ index: 2, suite: 'b', taskId: 1 }]);
  const pendingRecv = t.rejects(envs.recvSlots(), { code: 'CLOSED' });
  await envs.close();
  await pendingRecv;
  preloads[2].resolve({ [Symbol.dispose]: () => disposeCount++ });
  await new Promise(setImmediate);
  t.strictSame([disposeCount, liveCounts], [2, { loaded: 0, envs: 0 }], 'close does not wait for a load');
});

t.test('tasks with unequal spaces are rejected by name', async (t) => {
  const config = { type: 'gymnasium', task: 'Hopper-v5,Walker2d-v5', numEnvs: 2 };
  const mismatch = {
    code: 'SPACE_MISMATCH',
    message: /Hopper-v5 and Walker2d-v5 .* action shape \(\[ 3 \] vs. \[ 6 \]\)/,
  };
  await t.rejects(makeVec(config), mismatch);

  const envs = await openEnvs(t, { ...config, taskId: 0 });
  const { obs } = await envs.reset({ seed: 0 });
  await t.rejects(envs.loadTask({ suite: 'Walker2d-v5' }), mismatch);
  await t.rejects(envs.resetSlots([{ index: 0 }, { index: 1, suite: 'Walker2d-v5' }]), mismatch);
  t.strictSame(await envs.observe(), obs, 'no env was reset');
  envs.sendSlots([{ index: 1, suite: 'Walker2d-v5' }]);
  t.match((await envs.recv()).failures, [{ index: 1, error: mismatch }]);
});

t.test("each row of mt10 equals that task's own env", async (t) => {
  const config = { type: 'metaworld', task: 'mt10', obsType: 'state' };
  const envs = await openEnvs(t, { ...config, numEnvs: 10 });
  await envs.reset({ seed: 3 });
  const action = Float32Array.of(0.5, -0.25, 1, 1);
  const { obs, task } = await envs.stepChunk(Array(10).fill(Array(4).fill(action)));
  t.equal(new Set(task).size, 10);
  for (let taskId = 0; taskId < 10; taskId++) {
    const env = make({ ...config, taskId });
    env.reset({ seed: 3 + taskId });
    const expected = [0, 1, 2, 3].map(() => env.step(action)).at(-1).obs.environment_state.data;
    t.strictSame(rowOf(obs[STATE], taskId).data, Float32Array.from(expected), env.spec.name);
    env.close();
  }
});

t.test('a reset to a state continues as the env that was in that state', async (t) => {
  const envs = await openEnvs(t, { type: 'gymnasium', task: 'InvertedDoublePendulum-v5', numEnvs: 2 });
  await envs.reset({ seed: 0 });
  await envs.step([0.1, -0.2]);
  const readState = (index) => {
    const { time, qpos, qvel } = envs.taskAt(index).data;
    return [time, ...qpos, ...qvel];
  };
  const state = readState(0);
  await t.rejects(
    envs.resetSlots([{ index: 1, state: [0] }]),
    /length of state must be 7 \(time, 3 of qpos and 3 of qvel\); got 1/,
  );
  await t.rejects(
    envs.resetSlots([{ index: 1, state: state.with(2, Number.NaN) }]),
    /state\[2\] must be a number/,
  );
  const { obs, elapsedSteps } = await envs.resetSlots([{ index: 1, state: Float64Array.from(state) }]);
  t.strictSame([readState(1), [...elapsedSteps]], [state, [1, 0]]);
  t.strictSame(rowOf(obs[STATE], 1), rowOf(obs[STATE], 0));
  await envs.step([0.3, 0.3]);
  t.strictSame(readState(1), readState(0));
});

t.test('Meta-World observes a given state, and its hand stays there', async (t) => {
  const envs = await openEnvs(t, { type: 'metaworld', task: 'reach-v3', obsType: 'state', numEnvs: 2 });
  await envs.reset({ seed: [5, 5] });
  await envs.stepChunk([Array(15).fill([1, 0, 1, -1]), Array(15).fill([0, 0, 0, -1])]);
  await envs.stepChunk(new Float32Array(2 * 30 * 4));
  const { time, qpos, qvel } = envs.taskAt(0).data;
  const getHandDistance = ({ obs }) => {
    const [first, second] = [0, 1].map((index) => rowOf(obs[STATE], index).data);
    return Math.hypot(...[0, 1, 2].map((axis) => first[axis] - second[axis]));
  };
  t.ok(getHandDistance({ obs: await envs.observe() }) > 0.15);
  t.equal(
    getHandDistance(await envs.resetSlots([{ index: 1, seed: 5, state: [time, ...qpos, ...qvel] }])),
    0,
  );
  t.ok(getHandDistance(await envs.stepChunk(new Float32Array(2 * 10 * 4))) < 0.01);
});

t.test('a snapshot restores the task of each env', async (t) => {
  const config = { task: 'a,b', numEnvs: 2 };
  const [original, restored] = [await openEnvs(t, config), await openEnvs(t, config)];
  await original.reset({ seed: 0 });
  await original.resetSlots([{ index: 0, suite: 'b', taskId: 1, seed: 4 }]);
  restored.restore(structuredClone(original.snapshot()));
  const actions = new Float32Array(2 * 6).fill(0.25);
  const expected = await original.stepChunk(actions);
  t.strictSame([await restored.stepChunk(actions), expected.task], [expected, ['b-5', 'a-5']]);
});
