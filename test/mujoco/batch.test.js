import { Batch, Data, Model, runWork, Work } from 'mjgym';
import t from 'tap';
import { ARM, createBoxPileXml } from '../support/fixtures/models.js';

const boxPile = Model.fromString(createBoxPileXml(3));

function perturbState(data, index) {
  data.qvel[0] = 0.01 * index;
  data.model.geom_friction[0] = 0.2 + 0.01 * index;
}

t.test('64 contact-rich simulations equal a serial loop at any thread count', async (t) => {
  const serial = Array.from({ length: 64 }, (_, index) => {
    const data = new Data(boxPile.clone());
    perturbState(data, index);
    data.step(100);
    return data.getState();
  });
  t.notSame(serial[0], serial[1]);
  for (const threads of [1, 2, 7]) {
    const batch = new Batch(boxPile, { size: 64, threads });
    batch.data.forEach(perturbState);
    batch.step(50);
    await batch.stepAsync(50);
    t.ok(
      batch.data.every(
        (data, index) =>
          data.ncon > 0 && Buffer.from(data.getState().buffer).equals(Buffer.from(serial[index].buffer)),
      ),
    );
  }
});

t.test('an async step leaves the event loop free, and its simulations throw BUSY', async (t) => {
  const batch = new Batch(boxPile, { size: 2 });
  const [data] = batch.data;
  const body = data.body(1);
  let tickCount = 0;
  const timer = setInterval(() => tickCount++, 1);
  const step = batch.stepAsync(3000);
  const accesses = [
    () => data.qpos,
    () => data.time,
    () => body.xpos,
    () => data.step(),
    () => batch.step(),
    () => data.model.setIndex('geom_condim', 0, 1),
  ];
  for (const access of accesses) t.throws(access, { code: 'BUSY' });
  await Promise.all([t.rejects(batch.stepAsync(), { code: 'BUSY' }), step]);
  clearInterval(timer);
  t.ok(tickCount > 0);
  t.ok(Math.abs(data.time - 6) < 1e-9);
});

t.test('a failure in one simulation does not stop the others', async (t) => {
  const batch = new Batch(boxPile, { size: 4, threads: 2 });
  batch.data[2].qvel[0] = Number.POSITIVE_INFINITY;
  const error = await batch.stepAsync(5).catch((caught) => caught);
  t.match(error.message, /^Simulation 2 failed: The simulation diverged/);
  t.same([...error.failures.keys()], [2]);
  t.same(
    [0, 1, 3].map((index) => batch.data[index].time),
    [0.01, 0.01, 0.01],
  );
  batch.reset();
  batch.step();
});

t.test('an engine error on a pool thread is reported for its simulation', async (t) => {
  const batch = new Batch(Model.fromString(ARM), { size: 4, threads: 4 });
  // mj_implicit fails if the model's integrator is Euler.
  const error = await batch
    .runAsync((work) => work.call('forward').call('implicit'))
    .catch((caught) => caught);
  t.same(
    [...error.failures.values()].map(({ code }) => code),
    Array(4).fill('ENGINE_ERROR'),
  );
});

t.test('dispose waits for a running step', async (t) => {
  const batch = new Batch(boxPile, { size: 4 });
  const { qpos } = batch.data[0];
  const step = batch.stepAsync(500);
  batch.dispose();
  t.equal(qpos.length, 0);
  await step;
  t.throws(() => batch.step(), { code: 'DISPOSED' });
});

t.test('refuses work that it cannot run, and stays usable', async (t) => {
  const data = new Data(boxPile);
  const otherData = new Data(Model.fromString(ARM, { engine: '3.3.1' }));
  t.throws(() => runWork([new Work(data).step(), new Work(data).step()]), /only once/);
  t.throws(() => runWork([new Work(data).step(), new Work(otherData).step()]), /on one engine/);
  t.throws(() => new Work(data).call('froward'), /Did you mean 'forward'/);
  t.throws(() => new Batch(boxPile, { size: 1e9 }), /from 1 to 65536/);
  new Work(data).step(2).run();
  t.equal(data.time, 0.004);
});
