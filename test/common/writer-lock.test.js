import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import t from 'tap';
import { lockForWriting, waitForLock } from '#lib/common/writer-lock.js';

const MODULE_URL = JSON.stringify(import.meta.resolve('#lib/common/writer-lock.js'));

/** Runs `body` in a worker thread, with `lockForWriting`, `path` and `counter` in scope. */
function startWorker(workerData, body) {
  const source = `const { parentPort, workerData: { path, counter } } = require('node:worker_threads');
    import(${MODULE_URL}).then(({ lockForWriting }) => { ${body} });`;
  return new Worker(source, { eval: true, execArgv: [], workerData });
}

t.test('another thread is excluded, until it is terminated', async (t) => {
  const directory = t.testdir();
  const path = join(directory, 'journal');
  const worker = startWorker(
    { path },
    'lockForWriting(path); parentPort.postMessage(0); setInterval(() => {}, 1000);',
  );
  await once(worker, 'message');
  t.throws(() => lockForWriting(path), { code: 'BUSY' });
  await worker.terminate();
  const release = lockForWriting(path);
  t.throws(() => lockForWriting(path), { code: 'BUSY' }, 'the same thread is excluded too');
  release();
  const releaseNext = lockForWriting(path);
  release();
  t.throws(
    () => lockForWriting(path),
    { code: 'BUSY' },
    'a repeated release does not affect the next holder',
  );
  releaseNext();
  t.same(readdirSync(directory), []);
});

t.test('a killed process releases its lock, though its child process still runs', async (t) => {
  const path = join(t.testdir(), 'journal');
  const source = `import { spawn } from 'node:child_process';
    (await import(${MODULE_URL})).lockForWriting(${JSON.stringify(path)});
    console.log(spawn('sleep', ['60']).pid);`;
  const holder = spawn(process.execPath, ['--input-type=module', '--eval', source]);
  const childPid = Number((await once(holder.stdout, 'data'))[0]);
  t.teardown(() => process.kill(childPid));
  t.throws(() => lockForWriting(path), { code: 'BUSY' });
  const waiting = waitForLock(path);
  holder.kill('SIGKILL');
  (await waiting)();
  t.ok(process.kill(childPid, 0));
});

t.test('the content of a lock file has no effect, so a reused PID blocks nothing', async (t) => {
  const path = join(t.testdir(), 'journal');
  writeFileSync(`${path}.lock`, `${process.ppid} ${hostname()}`);
  const release = lockForWriting(path);
  writeFileSync(`${path}.lock`, '1 another-host');
  t.throws(() => lockForWriting(path), { code: 'BUSY' });
  release();
});

t.test('threads that lock and release concurrently never overlap', async (t) => {
  const path = join(t.testdir(), 'journal');
  const counter = new Int32Array(new SharedArrayBuffer(8)); // [current holders, overlaps]
  const body = `for (let count = 0; count < 300; ) {
      let release;
      try { release = lockForWriting(path); } catch (error) { if (error.code === 'BUSY') { Atomics.wait(counter, 1, 0, 0.05); continue; } throw error; }
      if (Atomics.add(counter, 0, 1) > 0) Atomics.add(counter, 1, 1);
      Atomics.wait(counter, 1, 0, 0.1);
      Atomics.sub(counter, 0, 1);
      release();
      count++;
    }`;
  t.same(await Promise.all([1, 2, 3].map(() => once(startWorker({ path, counter }, body), 'exit'))), [
    [0],
    [0],
    [0],
  ]);
  t.same([...counter], [0, 0]);
});
