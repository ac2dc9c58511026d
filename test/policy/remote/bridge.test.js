// Tests the bridge's startup errors. test/reference/remote tests a running bridge.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { startBridge } from '#lib/policy/remote/bridge.js';

t.test('the error says what to install', async (t) => {
  const directory = t.testdir();
  await t.rejects(
    startBridge({ directory, python: join(directory, 'nothing') }),
    /nothing cannot be started.*pip install 'lerobot.*--policy.python/,
  );
  execFileSync('python3', ['-m', 'venv', '--without-pip', directory]);
  await t.rejects(
    startBridge({ directory, python: join(directory, 'bin/python') }),
    /bin\/python lacks lerobot, websockets, msgpack.*pip install 'lerobot.*--policy.python/,
  );
  await t.rejects(startBridge({ directory, python: 'false' }), /false ended \(1\) before it served/);
});

t.test('a host other than loopback needs a key', async (t) => {
  // -S makes LeRobot unimportable, so a valid `host` fails the next check and no socket is bound.
  const runBridge = (host, key) =>
    spawnSync('python3', ['-S', '-B', '-m', 'mjgym_bridge', 'checkpoint', `--host=${host}`], {
      env: { PATH: process.env.PATH, PYTHONPATH: getPackagePath('python'), MJGYM_POLICY_API_KEY: key },
      encoding: 'utf8',
    }).stdout;
  for (const host of ['0.0.0.0', '::', '', 'localhost.invalid'])
    t.match(runBridge(host, ' '), /^Error: --host=.* is not a loopback address.*MJGYM_POLICY_API_KEY/, host);
  for (const [host, key] of [['127.0.0.1'], ['::1'], ['localhost'], ['0.0.0.0', 'key']])
    t.match(runBridge(host, key), /^Error: .* lacks lerobot/, host);
});

t.test('a bridge that is still starting can be cancelled', async (t) => {
  const directory = t.testdir({ python: '#!/bin/sh\nexec sleep 1000\n' });
  const python = join(directory, 'python');
  chmodSync(python, 0o755);
  await t.rejects(startBridge({ directory, python, signal: AbortSignal.timeout(100) }), {
    name: 'TimeoutError',
  });
});
