// Evaluation against a simulated accelerator, which serves one call at a time.
// node bench/scheduler.js [--released=CHECKOUT] [--cases=mt10:single,libero:chunked,push:single] [--libero-steps=30]
// Times run from the first policy call. The bound is the larger of the policy's and the simulator's own best times.
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { evaluate } from 'mjgym';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { printTable } from './support/table.js';

const { values: flags } = parseArgs({
  options: {
    released: { type: 'string' },
    cases: { type: 'string', default: 'mt10:single,mt10:chunked,push:single,push:chunked,libero:chunked' },
    'libero-steps': { type: 'string', default: '30' },
  },
});
const released =
  flags.released && (await import(pathToFileURL(join(resolve(flags.released), 'dist/index.js'))));

const MAX_BATCH_SIZE = 128;
const ACCELERATORS = {
  single: { overheadMs: 20, rowMs: 0.2, chunkLength: 1 },
  chunked: { overheadMs: 80, rowMs: 5, chunkLength: 10 },
};
const WORKLOADS = {
  mt10: { env: { type: 'metaworld', task: 'mt10', obsType: 'state' }, nEpisodes: 10 },
  push: { env: { type: 'metaworld', task: 'push-v3', obsType: 'state' }, nEpisodes: 500 },
  libero: {
    env: { type: 'libero', task: 'libero_spatial,libero_object,libero_goal,libero_10' },
    nEpisodes: 10,
    maxEpisodeSteps: Number(flags['libero-steps']),
  },
};

/** The expert's actions by instruction and seed. Every fifth seed has none, so that its episode fails. */
async function recordExpert(workload) {
  const trajectories = new Map();
  if (workload.env.type !== 'metaworld') return trajectories;
  const start = ({ envs, seeds }) => ({
    act({ task }) {
      const actions = envs.expertActions();
      for (const [index, seed] of seeds.entries()) {
        const key = `${task[index]} ${seed}`;
        if (seed % 5 !== 0 && !trajectories.has(key)) trajectories.set(key, []);
        trajectories.get(key)?.push(...actions.subarray(4 * index, 4 * index + 4));
      }
      return actions;
    },
  });
  await evaluate({ ...workload, policy: { readsImages: false, start }, batchSize: 10 });
  return trajectories;
}

function createModel(trajectories, { overheadMs, rowMs, chunkLength }) {
  const model = { callCount: 0, rowCount: 0, maxStep: 0, startTime: undefined };
  model.infer = async (requests) => {
    const callTime = performance.now();
    model.startTime ??= callTime;
    model.callCount++;
    model.rowCount += requests.length;
    const chunks = requests.map(({ task, seed, step, descriptor }) => {
      const [size] = descriptor.actionFeature.shape;
      const data = new Float32Array(chunkLength * size);
      data.set(trajectories.get(`${task} ${seed}`)?.slice(step * size, step * size + data.length) ?? []);
      model.maxStep = Math.max(model.maxStep, step);
      return { data, shape: [chunkLength, size] };
    });
    if (overheadMs > 0)
      await setTimeout(Math.round(callTime + overheadMs + rowMs * requests.length - performance.now()));
    return chunks;
  };
  return model;
}

/** As with the released checkpoints, all actors share one request queue. */
function createReleasedPolicy(model) {
  const queue = [];
  let isRunning = false;
  const drainQueue = async () => {
    isRunning = true;
    await new Promise(setImmediate);
    while (queue.length > 0) {
      const batch = queue.splice(0, MAX_BATCH_SIZE);
      const chunks = await model.infer(batch);
      for (const [row, { onChunk }] of batch.entries()) onChunk(chunks[row]);
    }
    isRunning = false;
  };
  const start = ({ envs: { descriptor }, seeds: [...seeds] }) => ({
    restart: (index, seed) => seeds.splice(index, 1, seed),
    async act({ task, elapsedSteps, terminated, truncated }) {
      const requestChunk = (seed, index) =>
        new Promise((onChunk) => {
          if (terminated[index] || truncated[index]) return onChunk(undefined);
          queue.push({ task: task[index], seed, step: elapsedSteps[index], descriptor, onChunk });
          if (!isRunning) drainQueue();
        });
      const chunks = await Promise.all(seeds.map(requestChunk));
      const {
        shape,
        data: { length },
      } = chunks.find(Boolean);
      const data = new Float32Array(seeds.length * length);
      for (const [index, chunk] of chunks.entries()) data.set(chunk?.data ?? [], index * length);
      return { data, shape: [seeds.length, ...shape] };
    },
  });
  return { actsInBackground: true, start };
}

async function measureEvaluation(runEvaluation, workload, model, policy) {
  const { per_task } = await runEvaluation({ ...workload, policy });
  const results = JSON.stringify(per_task.map(({ metrics }) => metrics.per_episode));
  return { ...model, seconds: (performance.now() - model.startTime) / 1000, results };
}

const rows = [];
for (const name of flags.cases.split(',')) {
  const [workloadName, acceleratorName] = name.split(':');
  const [workload, accelerator] = [WORKLOADS[workloadName], ACCELERATORS[acceleratorName]];
  if (workloadName === 'libero') await useLiberoAssets();
  const trajectories = await recordExpert(workload);
  const measureCurrent = (model) =>
    measureEvaluation(evaluate, workload, model, { maxBatchSize: MAX_BATCH_SIZE, infer: model.infer });

  const simulator = await measureCurrent(createModel(trajectories, { ...accelerator, overheadMs: 0 }));
  const current = await measureCurrent(createModel(trajectories, accelerator));
  // The call count with full batches, but at least that of the longest episode.
  const minCallCount = Math.max(
    Math.ceil(current.rowCount / MAX_BATCH_SIZE),
    current.maxStep / accelerator.chunkLength + 1,
  );
  const policySeconds = (minCallCount * accelerator.overheadMs + current.rowCount * accelerator.rowMs) / 1000;
  const row = [
    name,
    policySeconds,
    simulator.seconds,
    current.seconds,
    `${(current.seconds / Math.max(policySeconds, simulator.seconds)).toFixed(2)}x`,
    `${current.callCount} x ${(current.rowCount / current.callCount).toFixed(1)}`,
  ];
  if (released) {
    const model = createModel(trajectories, accelerator);
    const { seconds, results } = await measureEvaluation(
      released.evaluate,
      workload,
      model,
      createReleasedPolicy(model),
    );
    if (results !== current.results)
      throw new Error(`${name}: the results differ from the released commit's.`);
    row.push(seconds, `${(seconds / current.seconds).toFixed(1)}x`);
  }
  rows.push(row);
}
printTable(
  `Seconds against a simulated accelerator: "single" is 20 ms + 0.2 ms a row, "chunked" 80 ms + 5 ms a row for 10 steps; LIBERO capped at ${flags['libero-steps']} steps`,
  [
    'Case',
    'Policy alone',
    'Simulator alone',
    'Evaluation',
    'Over the bound',
    'Calls x rows',
    ...(released ? ['Released', 'Speed-up'] : []),
  ],
  rows,
);
