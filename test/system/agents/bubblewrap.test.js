import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { prepareBubblewrap } from '#lib/agents/sandbox/bubblewrap.js';
import { startChatServer } from '../../support/servers/chat-server.js';

process.env.TEST_KEY = 'sk-never-inside';
const root = t.testdir({
  tree: { 'a.txt': 'one two\n' },
  'beside.txt': 'private',
  bin: { bwrap: '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1' },
});
const tree = join(root, 'tree');
const sandbox = await (await prepareBubblewrap(tree, '/workspace/tree'))();
const runCommand = (command, seconds = 60, signal = undefined) => sandbox.run(command, seconds, signal);
const readStdout = async (command) => (await runCommand(command)).stdout;
const isRunning = (pattern) =>
  spawnSync('sh', ['-c', 'cat /proc/[0-9]*/cmdline'], { encoding: 'utf8' }).stdout.includes(pattern);

t.test('the usual tools work', async (t) => {
  t.strictSame(await runCommand("pwd; awk '{ print $2 }' a.txt; echo é >&2; cat; exit 3"), {
    stdout: '/workspace/tree\ntwo\n',
    stderr: 'é\n',
    exitCode: 3,
  });
  t.equal((await runCommand('--version')).exitCode, 127, 'a command is never an option');
  t.equal((await runCommand('kill -9 0')).exitCode, 137, 'a command cannot turn its failure into an error');
});

t.test('only /tmp can be written, and it does not persist', async (t) => {
  t.equal(
    await readStdout('for at in . / /usr /usr/local /dev /tmp; do touch $at/x && echo $at; done; rm a.txt'),
    '/tmp\n',
  );
  t.strictSame(readdirSync(tree), ['a.txt']);
  t.equal(await readStdout('ls /tmp'), '');
  t.match(await runCommand('head -c 70M /dev/zero > /tmp/x'), { stderr: /No space|size limit/ });
});

t.test("the host's files, variables and network are inaccessible", async (t) => {
  t.equal(
    await readStdout(
      `cat ${root}/beside.txt ../beside.txt; find /usr/local /usr/src /home /root -mindepth 1`,
    ),
    '',
  );
  t.notMatch(await readStdout('env; cat /proc/*/environ /proc/*/cmdline'), 'sk-never-inside');
  t.equal(await readStdout('cat /proc/1/environ'), '');
  t.match(await readStdout('grep CapEff /proc/self/status'), /:\s+0+\n/);
  t.equal(await readStdout("tail -n +3 /proc/net/dev | cut -d: -f1 | tr -d ' '"), 'lo\n');
  const { port } = new URL((await startChatServer(t, () => '')).endpoint.baseUrl);
  t.match(await runCommand(`echo > /dev/tcp/127.0.0.1/${port}`), { exitCode: 1, stderr: /refused/ });
});

t.test('a time-out, an abort and an exit each leave no process', async (t) => {
  t.has(await runCommand('echo early; setsid sleep 61.25 & sleep 61.25', 2), {
    stdout: 'early\n',
    stoppedAt: 'time',
  });
  t.has(await runCommand('sleep 61.25', 0.001), { stoppedAt: 'time' });
  await t.rejects(runCommand('sleep 61.25', 60, AbortSignal.timeout(200)), { name: 'TimeoutError' });
  t.has(await runCommand('sleep 61.25 &'), { exitCode: 0 });
  t.notOk(isRunning('sleep\x0061.25'));
});

t.test('output, memory and processes are limited', async (t) => {
  const overflow = await runCommand('yes');
  t.equal(overflow.stoppedAt, 'output');
  t.ok(overflow.stdout.length < 5 * 2 ** 20);
  t.match(await runCommand('dd if=/dev/zero of=/dev/null bs=600M count=1'), {
    exitCode: 1,
    stderr: /memory exhausted/,
  });
  t.has(await runCommand('for n in 1 2 3; do dd if=/dev/zero bs=400M count=1 | sleep 50 & done; wait'), {
    stoppedAt: 'memory',
  });
  // The kernel enforces the process limit for non-root users, and mjgym enforces it for root.
  const forkResult = await runCommand('for n in $(seq 200); do sleep 50 & done; wait', 20);
  t.ok(forkResult.stoppedAt === 'processes' || /fork/.test(forkResult.stderr));
});

t.test("a sandbox failure is an error, not a command's failure", async (t) => {
  const removedDirectory = t.testdir();
  const broken = await (await prepareBubblewrap(removedDirectory, '/workspace/tree'))();
  rmSync(removedDirectory, { recursive: true });
  await t.rejects(broken.run('ls', 30), { code: 'SANDBOX_FAILED' });
});

t.test('when no sandbox can start, the reason is given', async (t) => {
  const { PATH } = process.env;
  t.teardown(() => Object.assign(process.env, { PATH }));
  process.env.PATH = tree;
  await t.rejects(prepareBubblewrap(tree, '/w'), { code: 'NO_SANDBOX', message: /not on PATH/ });
  chmodSync(join(root, 'bin/bwrap'), 0o755);
  process.env.PATH = join(root, 'bin');
  await t.rejects(prepareBubblewrap(tree, '/w'), {
    code: 'NO_SANDBOX',
    message: /No permissions.*user namespaces/s,
  });
});
