// LIBERO versus LeRobot's own env, on the same cores: node bench/libero.js
import { make, makeVec } from 'mjgym';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { printComparison, printTable } from './support/table.js';
import { createActionSampler, measureCallRate, runPythonPeer } from './support/timing.js';

const TASKS = [
  ['libero_spatial', 0],
  ['libero_object', 0],
  ['libero_10', 2],
];
const SECONDS = 1;
const MIN_TRIANGLE_COUNT = 250_000; // a scene with placeholder assets is far below this
const BATCH_SIZE = 32;

useLiberoAssets();

/** Steps per second under random actions, from a reset. */
function measureStepRate(env) {
  const sampleActions = createActionSampler(env.actionSpace);
  env.reset({ seed: 0, episode: 0 });
  return measureCallRate(() => env.step(sampleActions()), { seconds: SECONDS });
}

async function measureTask(task, taskId) {
  const cameraEnv = make({ type: 'libero', task, taskId });
  const stateEnv = make({ type: 'libero', task, taskId, obsType: 'state' });
  if (cameraEnv.model.nmeshface < MIN_TRIANGLE_COUNT)
    throw new Error("These are not LIBERO's real meshes, so times would mislead.");
  const taskRates = {
    cameras: await measureStepRate(cameraEnv),
    state_only: await measureStepRate(stateEnv),
  };
  taskRates.reset = await measureCallRate(() => cameraEnv.reset(), { seconds: SECONDS });
  cameraEnv.close();
  stateEnv.close();
  return taskRates;
}

// Runs first, so that the peak memory reflects this case alone.
async function measureBatch(task, taskId) {
  const envs = await makeVec({ type: 'libero', task, taskId, numEnvs: BATCH_SIZE });
  const sampleActions = createActionSampler(envs.actionSpace, BATCH_SIZE);
  await envs.reset({ seed: 0 });
  const steps = BATCH_SIZE * (await measureCallRate(() => envs.step(sampleActions()), { minCalls: 15 }));
  await envs.close();
  return [`${task} ${taskId}`, steps, process.resourceUsage().maxRSS / 1024, '1,536'];
}

const batch = await measureBatch(...TASKS[0]);
const rates = [];
for (const task of TASKS) rates.push(await measureTask(...task));
const peerRates = runPythonPeer(
  'libero',
  'bench/libero_peers.py',
  TASKS.map(([suite, id]) => ({ suite, task_id: id, seconds: SECONDS })),
);

const CASES = [
  ['cameras', 'step, two 360 x 360 cameras', 20],
  ['state_only', 'step, no cameras', 3],
  ['reset', 'reset', 30],
];
printComparison(
  'LIBERO, one env: calls per second',
  CASES.flatMap(([key, label, target]) =>
    TASKS.map((task, index) => ({
      name: `${task.join(' ')}: ${label}`,
      ours: rates[index][key],
      peer: 'LeRobot',
      theirs: peerRates[index][key],
      target,
    })),
  ),
);
printTable(
  `${BATCH_SIZE} envs with cameras`,
  ['Task', 'Steps per second', 'Peak memory, MiB', 'Limit'],
  [batch],
);
