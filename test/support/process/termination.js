import { runScript } from './script.js';

/**
 * Starts and terminates workers that run `work`, in a process that must then exit without errors. `setUp` and
 * `work` are statements of an async function, with the package imported as `mjgym`.
 */
export function testTermination(t, name, { setUp, work, rounds = 4 }) {
  const body = `(async () => {
    const { parentPort, workerData } = require('node:worker_threads');
    const mjgym = await import(workerData);
    ${setUp};
    // Warm up first: optimized code checks for termination least often.
    for (let warm = Date.now() + 30; ; ) {
      ${work};
      if (Date.now() > warm) parentPort.postMessage((warm = Infinity));
    }
  })()`;
  const source = `
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    for (let round = 0; round < ${rounds}; round++) {
      const worker = new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [], workerData: import.meta.resolve('mjgym') });
      await once(worker, 'message');
      await new Promise((resolve) => setTimeout(resolve, round % 7));
      await worker.terminate();
    }`;
  const { status, signal, stderr } = runScript(source, { timeout: 120_000 });
  t.same({ status, signal, stderr }, { status: 0, signal: null, stderr: '' }, name);
}
