import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { checkParity, Rng } from 'mjgym';
import t from 'tap';
import { getAssetPath, getPackagePath } from '#lib/common/paths.js';
import { runBin, startServer } from '../support/servers/env-server.js';

const cwd = t.testdir();
const FAULTY = ['--sim.type=faulty', `--sim.module=${getPackagePath('test/parity/fixtures/faulty.js')}`];
const runParity = (...flags) => runBin('check-sim-parity', flags, { cwd });

t.test("local against a spawned server, with LeRobot's flags", async (t) => {
  const { code, stdout } = await runParity(
    '--config',
    getPackagePath('benchmarks/configs/metaworld.yaml'),
    '--steps',
    '3',
  );
  t.equal(code, 0);
  t.match(stdout, /^served matches local \(episodes: 2, steps: 6\)\n.*rendering +passed.*clean up +passed/s);
});

t.test('a running server needs no config', async (t) => {
  const { endpoint, server } = await startServer(t, {
    sim: { type: 'gymnasium', task: 'Hopper-v5', kwargs: { frame_skip: 3 } },
  });
  t.match(await checkParity({ endpoint }), {
    ok: true,
    tolerance: 0,
    checks: { freezing: 'passed', episode_length: 'passed' },
  });
  t.equal(server.sessions, 0);
});

t.test('a trace is recorded, and a mismatch with it exits 1', async (t) => {
  t.match(await runParity(...FAULTY, '--record=runs/good.trace'), { code: 0, stdout: 'Recorded 10 steps' });
  const path = join(cwd, 'runs/good.trace');
  const lines = gunzipSync(readFileSync(path)).toString().trim().split('\n');
  const random = new Rng(17);
  t.equal(JSON.parse(lines[1]).seed, 123);
  t.strictSame(
    JSON.parse(lines[2]).action,
    [0, 1, 2].map(() => Math.fround(random.uniform(-0.1, 0.1))),
    "LeRobot's actions",
  );

  const faultyFlags = [...FAULTY, '--trace', path, '--sim.kwargs.faults=[degrees]'];
  const [text, json] = await Promise.all([runParity(...faultyFlags), runParity(...faultyFlags, '--json')]);
  t.match(text, {
    code: 1,
    stdout: /reset of seed 123: observation.state, component 2 \(turn\).*Likely cause: .*in degrees/s,
  });
  t.equal(json.code, 1);
  t.match(JSON.parse(json.stdout), {
    ok: false,
    mismatch: { step: 0, causes: [{ id: 'degrees' }], image: /\.png$/ },
  });

  const sim = { type: 'faulty', module: getPackagePath('test/parity/fixtures/faulty.js') };
  const checkFile = (bytes) => {
    writeFileSync(join(cwd, 'edited.trace'), bytes);
    return checkParity({ sim, trace: join(cwd, 'edited.trace') });
  };
  t.ok(
    (await checkFile(gzipSync(`\ufeff${lines.join('\r\n')}\r\n\r\n`))).ok,
    'a BOM and CRLF change nothing',
  );
  const invalidTraces = [
    [/incorrect header/, 'not gzip'],
    [/unexpected end/, readFileSync(path).subarray(0, -30)],
    [/no episode/, gzipSync(lines[0])],
    [/version 1 only/, gzipSync(lines[0].replace('"version":1', '"version":2'))],
    [/start with a reset/, gzipSync([lines[0], lines[2]].join('\n'))],
    [/line 2.*does not fill/, gzipSync([lines[0], lines[1].replace('[48,64,3]', '[48,65,3]')].join('\n'))],
  ];
  for (const [message, bytes] of invalidTraces)
    await t.rejects(checkFile(bytes), { code: 'BAD_TRACE', message });
});

t.test('native against WASM physics', async (t) => {
  const report = await checkParity({ against: 'wasm', model: getAssetPath('gymnasium/ant.xml') });
  t.match(report, { ok: true, sides: ['native', 'wasm'], steps: 200, checks: { observations: 'passed' } });
});

t.test('an error exits 1, and is JSON when asked', async (t) => {
  const { code, stdout } = await runParity('--json');
  t.equal(code, 1);
  t.match(JSON.parse(stdout), { ok: false, error: /--config/ });
  await t.rejects(
    checkParity({ against: 'egl', sim: { type: 'gymnasium' }, trace: 'x' }),
    /cannot be combined with/,
  );
});
