import { acquireModel, acquireModelAsync, Model } from 'mjgym';
import t from 'tap';

const ENGINE = '4.2.0';

function createSource(name) {
  return { xml: `<mujoco model="${name}"><worldbody><geom size="1"/></worldbody></mujoco>` };
}

function releaseModel(source) {
  acquireModel(source, ENGINE)[Symbol.dispose]();
}

t.test('concurrent and later requests share one compilation, and edits stay private', async (t) => {
  const [syncCalls, asyncCalls] = ['fromString', 'fromStringAsync'].map((name) =>
    t.capture(Model, name, Model[name]),
  );
  const source = createSource('shared');
  const leases = await Promise.all([acquireModelAsync(source, ENGINE), acquireModelAsync(source, ENGINE)]);
  leases[0].model.geom_size[0] = 5;
  leases.push(acquireModel(source, ENGINE));
  t.strictSame(
    leases.map(({ model }) => model.geom_size[0]),
    [5, 1, 1],
  );
  t.strictSame([syncCalls().length, asyncCalls().length], [0, 1]);

  for (const lease of leases) lease[Symbol.dispose]();
  releaseModel(source);
  t.equal(syncCalls().length, 1, 'nothing is kept once no model is in use');
  await t.rejects(acquireModelAsync({ xml: '<mujoco' }, ENGINE), { code: 'BAD_MODEL' });
});

t.test('idle models are evicted beyond 512 MiB, least recently used first', async (t) => {
  // The reported size stands in for models that would take seconds to compile.
  const lease = acquireModel(createSource('in use'), ENGINE);
  t.teardown(() => lease[Symbol.dispose]());
  const { fromString } = Model;
  const calls = t.capture(Model, 'fromString', (...args) =>
    Object.defineProperty(fromString.apply(Model, args), 'nbuffer', { value: 200 * 2 ** 20 }),
  );
  const countCompilations = (name) => {
    releaseModel(createSource(name));
    return calls().length;
  };
  t.strictSame([...'abacab'].map(countCompilations), [1, 1, 0, 1, 0, 1]);
});
