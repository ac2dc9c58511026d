// The entry point of the thread or child process that model-host.ts starts. It serves inference.ts.
import { parentPort, workerData } from 'node:worker_threads';
import { createExitGuard } from './exit-guard.js';
import type { InferenceBatch, RunnerReply, RunnerSetup } from './inference.js';
import { loadNetwork, type Network } from './network.js';

let network: Network | undefined;

async function handleMessage(message: RunnerSetup | InferenceBatch): Promise<RunnerReply> {
  if (network) return { actions: await network(message as InferenceBatch) };
  network = await loadNetwork(message as RunnerSetup, workerData ?? createExitGuard());
  return {};
}

function sendReply(result: RunnerReply): void {
  if (parentPort) parentPort.postMessage(result);
  else process.send?.(result, () => {}); // the parent may have exited
}

// One message at a time, so that replies stay in order.
let queue = Promise.resolve();
(parentPort ?? process).on('message', (message: RunnerSetup | InferenceBatch) => {
  queue = queue
    .then(() => handleMessage(message))
    .then(sendReply, (error) => sendReply({ error: error.message }));
});
