import { getEventListeners } from 'node:events';
import { Batch, Data, Model, OperationalSpaceController, runWorkAsync, Work } from 'mjgym';
import t from 'tap';
import { runScript } from '../support/process/script.js';

const PENDULUM = `<mujoco><worldbody><body><joint name="j" axis="0 1 0"/><geom size=".1" pos=".3 0 0"/><site name="s"/></body></worldbody>
  <actuator><motor joint="j"/></actuator></mujoco>`;
/** Hours of stepping, so a test that is not interrupted times out. */
const STEP_COUNT = 2e9;
const SET_UP = `const { Batch, Data, Model } = await import(${JSON.stringify(import.meta.resolve('mjgym'))});
  const model = Model.fromString(${JSON.stringify(PENDULUM)});
  const batch = new Batch(model, { size: 5, threads: 2 });`;

function expectExit(t, source, expected = { status: 0, signal: null }) {
  const { status, signal, stderr } = runScript(source, { timeout: 30_000 });
  t.same({ status, signal, stderr }, { ...expected, stderr: '' });
}

t.test('an AbortSignal stops a batch at a timestep boundary', async (t) => {
  const model = Model.fromString(PENDULUM);
  const batch = new Batch(model, { size: 5, threads: 2 });
  await t.rejects(batch.stepAsync(STEP_COUNT, { signal: AbortSignal.timeout(20) }), { name: 'TimeoutError' });
  batch.step(3);
  for (const data of batch.data) {
    const expected = new Data(model);
    expected.step(Math.round(data.time / model.opt.timestep));
    t.same(data.qpos, expected.qpos);
  }
});

t.test('a signal that is already aborted runs nothing, and one that never aborts is released', async (t) => {
  const batch = new Batch(Model.fromString(PENDULUM), { size: 1 });
  await t.rejects(batch.stepAsync(5, { signal: AbortSignal.abort() }), { name: 'AbortError' });
  const { signal } = new AbortController();
  await batch.stepAsync(1, { signal });
  t.same([batch.data[0].time, getEventListeners(signal, 'abort')], [0.002, []]);
  await t.rejects(batch.stepAsync(1, { singal: signal }), /Did you mean 'signal'/);
});

t.test("aborting stops a controller's substeps, and no other batch", async (t) => {
  const model = Model.fromString(PENDULUM);
  const data = new Data(model);
  const controller = new OperationalSpaceController(data, { site: 's', joints: ['j'] });
  const otherBatch = new Batch(model, { size: 1, threads: 2 });
  const abortController = new AbortController();
  const otherStep = otherBatch.stepAsync(100_000);
  const step = runWorkAsync([controller.record(new Work(data), STEP_COUNT)], 2, {
    signal: abortController.signal,
  });
  setTimeout(() => abortController.abort(new Error('stop')), 10);
  await Promise.all([t.rejects(step, { message: 'stop' }), otherStep]);
  t.equal(Math.round(otherBatch.data[0].time), 200);
});

t.test('process.exit, an uncaught exception and Ctrl-C end a background step', async (t) => {
  const start = `${SET_UP} batch.stepAsync(${STEP_COUNT});`;
  const interrupt = `setTimeout(() => process.kill(process.pid, 'SIGINT'), 20);`;
  expectExit(t, `${start} setTimeout(() => process.exit(0), 20);`);
  expectExit(t, `${start} ${interrupt}`, { status: null, signal: 'SIGINT' });
  expectExit(t, `${start} process.on('SIGINT', () => process.exit(130)); ${interrupt}`, {
    status: 130,
    signal: null,
  });
  t.equal(runScript(`${start} setTimeout(() => { throw new Error(); }, 20);`, { timeout: 30_000 }).status, 1);
});

t.test('terminate and process.exit end a worker in any long call', async (t) => {
  const calls = [
    `await batch.stepAsync(${STEP_COUNT})`,
    `batch.step(${STEP_COUNT})`,
    `batch.run((work, index) => work.step(index === 1 ? ${STEP_COUNT} : 2000))`,
    `new Data(model).step(${STEP_COUNT})`,
    `batch.stepAsync(${STEP_COUNT}); batch.dispose()`,
  ];
  for (const call of calls) {
    const body = `(async () => { ${SET_UP} require('node:worker_threads').parentPort.postMessage(0); ${call}; })()`;
    const startWorker = `{
      worker = new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] });
      await once(worker, 'message');
      await setTimeout(50);
    }`;
    expectExit(
      t,
      `import { once } from 'node:events';
      import { setTimeout } from 'node:timers/promises';
      import { Worker } from 'node:worker_threads';
      let worker;
      ${startWorker} await worker.terminate();
      ${startWorker} process.exit(0);`,
    );
  }
});

t.test('process.exit and terminate are safe during a background compilation', async (t) => {
  const xml =
    '<mujoco><asset><texture name="t" type="2d" builtin="checker" width="1024" height="1024"/></asset></mujoco>';
  const compile = `const { Model } = await import(${JSON.stringify(import.meta.resolve('mjgym'))});
    for (let index = 0; index < 5; index++) Model.fromStringAsync(${JSON.stringify(xml)});`;
  expectExit(t, `${compile} process.exit(0);`);
  const body = `(async () => { ${compile} require('node:worker_threads').parentPort.postMessage(0); })()`;
  expectExit(
    t,
    `import { Worker } from 'node:worker_threads';
    const worker = new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] });
    worker.on('message', () => worker.terminate());`,
  );
});
