import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { runScript } from './support/process/script.js';

t.test('input over a limit is rejected before memory is allocated for it', async (t) => {
  const directory = t.testdir({ 'huge.xml': '', 'huge.bddl': '', 'deep.bddl': '('.repeat(100_000) });
  for (const name of ['huge.xml', 'huge.bddl']) truncateSync(join(directory, name), 2 ** 30);
  const quotePath = (name) => JSON.stringify(join(directory, name));
  const cases = [
    [`makeVec({ type: 'metaworld', numEnvs: 1e6 })`, /16384/],
    [`makeVec({ type: 'gymnasium', task: 'Ant-v5', obsType: 'pixels', numEnvs: 16000 })`, /at most 3106/],
    [`make({ type: 'metaworld', observationWidth: 1e5 })`, /4096/],
    [`new Renderer(Model.fromString('<mujoco/>'), { width: 1e5 })`, /8192/],
    [`new Batch(Model.fromString('<mujoco/>'), { size: 1e6 })`, /65536/],
    [`Model.fromFile(${quotePath('huge.xml')})`, /the limit is/],
    [`Model.fromString('<mujoco>' + '<body>'.repeat(1e5))`, /DEPTH/],
    [`make({ type: 'libero', task: ${quotePath('huge.bddl')} })`, /huge\.bddl/],
    [`make({ type: 'libero', task: ${quotePath('deep.bddl')} })`, /32/],
    [`evaluate({ env: { type: 'metaworld' }, policy: 'zero', nEpisodes: 1e9 })`, /500000/],
  ];
  const source = `import { Batch, evaluate, Model, make, makeVec, Renderer } from 'mjgym';
    import { getPeakRssMiB } from './test/support/process/memory.js';
    const messages = [];
    for (const attempt of [${cases.map(([code]) => `async () => ${code}`)}]) {
      messages.push(await attempt().then(() => 'accepted', (error) => error.message));
    }
    console.log(JSON.stringify({ messages, peakMiB: getPeakRssMiB() }));`;
  const { messages, peakMiB } = JSON.parse(runScript(source, { flags: ['--max-old-space-size=64'] }).stdout);
  for (const [index, [code, message]] of cases.entries()) t.match(messages[index], message, code);
  t.ok(peakMiB < 256, `${peakMiB} MiB`);
});
