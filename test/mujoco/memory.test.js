import t from 'tap';
import { runWithBindings as run } from './support.js';

t.test('memory is flat in loops that never yield', async (t) => {
  // If nothing were freed, memory would grow by several hundred MiB in each loop's second phase.
  const source = `
    const model = Model.fromString(ARM);
    const resting = new Data(Model.fromString(createBoxPileXml(1)));
    const loops = {
      data: [4000, () => new Data(model.clone()).step()],
      specs: [2000, () => Spec.fromString(ARM).compile()],
      contacts: [100000, () => { resting.step(); return resting.contact.map((contact) => contact.pos[0]); }],
    };
    const growth = Object.entries(loops).map(([name, [count, body]]) => {
      let peak = 0;
      for (let i = 0; i < count / 4; i++) { body(); if (i % 50 === 0) peak = Math.max(peak, process.memoryUsage.rss()); }
      for (let i = 0; i < count; i++) body();
      return [name, (process.memoryUsage.rss() - peak) / 2 ** 20];
    });
    console.log(JSON.stringify(growth));`;
  for (const [name, mebibytes] of JSON.parse(run(t, source)))
    t.ok(mebibytes < 64, `${name}: ${mebibytes} MiB`);
});

t.test('arenas larger than the memory of any machine leave child processes working', async (t) => {
  const source = `
    import { spawnSync } from 'node:child_process';
    const batch = new Batch(Model.fromString(createBoxPileXml(1, '1G')), { size: 1024 });
    batch.step();
    const spawnNode = () => spawnSync(process.execPath, ['--version']).error?.code ?? 'ok';
    const results = [spawnNode()];
    batch.dispose();
    console.log(...results, spawnNode());`;
  t.equal(run(t, source), 'ok ok');
});
