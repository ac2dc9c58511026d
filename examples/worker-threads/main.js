// Continues one snapshot of an episode with four seeds, each in a worker thread.
//   node main.js
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { make } from 'mjgym';

// An env belongs to the thread that created it. Snapshots are plain data, so they can cross threads.
const env = make({ type: 'gymnasium', task: 'HalfCheetah-v5' });

function runFromSnapshot({ snapshot, seed }) {
  env.restore(snapshot);
  env.actionSpace.seed(seed);
  let totalReward = 0;
  for (let step = 0; step < 500; step++) totalReward += env.step(env.actionSpace.sample()).reward;
  return totalReward;
}

if (isMainThread) {
  env.reset({ seed: 7 });
  for (let step = 0; step < 50; step++) env.step([1, 0, 0, -1, 0, 0]);
  const jobs = [1, 2, 3, 4].map((seed) => ({ snapshot: env.snapshot(), seed }));
  const results = jobs.map((job) =>
    once(new Worker(new URL(import.meta.url), { workerData: job }), 'message'),
  );
  for (const [index, [totalReward]] of (await Promise.all(results)).entries())
    console.log(`seed ${jobs[index].seed}: ${totalReward} in a worker, ${runFromSnapshot(jobs[index])} here`);
} else {
  parentPort.postMessage(runFromSnapshot(workerData));
}
env.close();
