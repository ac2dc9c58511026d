import { Data, Model } from 'mjgym';
import t from 'tap';
import { ARM } from '../support/fixtures/models.js';
import { runWithBindings as run } from './support.js';

t.test('dispose empties views, and later use throws', async (t) => {
  const model = Model.fromString(ARM);
  const clone = model.clone();
  const [data, orphan] = [new Data(model), new Data(model)];
  const [{ qpos }, { gravity }] = [data, model.opt];
  data.dispose();
  data.dispose();
  t.equal(qpos.length, 0);
  t.throws(() => data.step(), /This Data has been disposed of/);
  model[Symbol.dispose]();
  t.equal(gravity.length, 0);
  t.throws(() => orphan.step(), /Model has been disposed of/);
  t.throws(() => new Data(model), { code: 'DISPOSED' });
  t.equal(clone.tex_data[0], 255);
});

t.test('a transfer does not detach the live buffer', async (t) => {
  const data = new Data(Model.fromString(ARM));
  try {
    structuredClone(data.qpos, { transfer: [data.qpos.buffer] });
  } catch (error) {
    t.equal(error.name, 'DataCloneError'); // Node 20 copies the buffer instead of throwing
  }
  data.step();
  t.equal(data.qpos.length, 12);
});

t.test('a view outlives its owner', async (t) => {
  const source = `
    const { qpos } = new Data(Model.fromString(ARM));
    for (let i = 0; i < 100; i++) { if (i % 20 === 0) gc(); new Data(Model.fromString(createBoxPileXml(1))).qpos.fill(7); }
    console.log(qpos[7]);`;
  t.equal(run(t, source, { flags: ['--expose-gc'] }), '0.099');
});

t.test('the process exits by itself, or in the middle of a step', async (t) => {
  const batch = 'const batch = new Batch(Model.fromString(createBoxPileXml(3)), { size: 4, threads: 3 });';
  const source = `${batch} await batch.stepAsync(); const done = Date.now(); process.on('exit', () => console.log(Date.now() - done));`;
  t.ok(Number(run(t, source)) < 2000);
  t.equal(run(t, `${batch} batch.stepAsync(300).then(() => console.log('finished'));`), 'finished');
  run(t, `${batch} batch.stepAsync(300); process.exit(0);`);
});

t.test('workers get the same results, and may be terminated in a step', async (t) => {
  const source = `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const body = \`import { parentPort, workerData } from 'node:worker_threads';
      const { Batch, Model } = await import(workerData.url);
      const batch = new Batch(Model.fromString(workerData.xml), { size: 2 });
      await batch.stepAsync(50);
      parentPort.postMessage(batch.data[1].qpos[2]);
      for (;;) await batch.stepAsync(100);\`;
    const workerData = { url: import.meta.resolve('mjgym'), xml: createBoxPileXml(3) };
    const heights = await Promise.all([0, 1, 2].map(async () => {
      const worker = new Worker(new URL('data:text/javascript,' + encodeURIComponent(body)), { workerData, execArgv: [] });
      const [height] = await once(worker, 'message');
      await worker.terminate();
      return height;
    }));
    const data = new Data(Model.fromString(createBoxPileXml(3)));
    data.step(50);
    console.log(heights.map((height) => height === data.qpos[2]).join());`;
  t.equal(run(t, source), 'true,true,true');
});
