// Meta-World versus LeRobot's env, Gymnasium's vector envs of it, EnvPool, the WASM build and the floor.
// Actions are random and resets are included.
//   node bench/metaworld.js           push-v3 against every peer, and two more tasks against the native ones
//   node bench/metaworld.js mt50      these tasks at 16 envs, against the floor and EnvPool alone
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Benchmark, make, makeVec } from 'mjgym';
import { getAssetPath, getPackagePath } from '#lib/common/paths.js';
import { getModelPath } from '#lib/integrations/metaworld/load.js';
import { getTaskDefinition } from '#lib/integrations/metaworld/tasks/index.js';
import { runPython } from '../test/support/process/python.js';
import { recordCallTrace } from './support/call-trace.js';
import { measureFloorRate } from './support/floor.js';
import { formatRatio, printComparison, printTable } from './support/table.js';
import { createActionSampler, measureCallRate, measureVectorRate, runPythonPeer } from './support/timing.js';
import { measureWasmRate } from './support/wasm.js';

const type = 'metaworld';
const MAIN_TASK = 'push-v3';
const CAMERA = 'pixels_agent_pos';
const EPISODE_STEPS = 500;
const LONG_STEP_RATE = 10_000; // a step of 100 µs
// Each env runs several complete episodes, to include resets and average over initial states.
const timing = { seconds: 3, minCalls: EPISODE_STEPS };

const selectedTasks = process.argv.slice(2).join();
const { tasks, engine } = new Benchmark({
  type,
  task: selectedTasks || `${MAIN_TASK},drawer-open-v3,handle-press-v3`,
});

async function measureSingleEnv(task, obsType, seconds) {
  const env = make({ type, task, obsType });
  const sampleActions = createActionSampler(env.actionSpace);
  env.reset({ seed: 0 });
  const runStep = () => {
    const { terminated, truncated } = env.step(sampleActions());
    if (terminated || truncated) env.reset();
  };
  const result = await measureCallRate(runStep, { seconds });
  env.close();
  return result;
}

async function measureBatch(task, options, timingOptions = timing) {
  return measureVectorRate(
    await makeVec({ type, task, obsType: 'state', autoreset: 'same-step', ...options }),
    timingOptions,
  );
}

function measureLerobot(obsType, vector = 'none', numEnvs = 1) {
  const flags = {
    task: MAIN_TASK,
    obs_type: obsType,
    vector,
    num_envs: numEnvs,
    seconds: obsType === CAMERA ? 3 : 1,
  };
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const env = { OMP_NUM_THREADS: '1' };
  return JSON.parse(runPython(type, getPackagePath('python/peers/metaworld_env.py'), args, { env }))
    .steps_per_second;
}

/** The engine calls of 32 episodes, because a layout with contacts triples the step time. */
function recordTask(task) {
  const env = make({ type, task, obsType: 'state', terminateOnSuccess: false });
  env.reset({ seed: 0 });
  const fields = { eq_data: env.model.eq_data.slice() };
  return {
    bytes: env.model.toBytes(),
    fields,
    callTrace: recordCallTrace(env, { steps: 32 * EPISODE_STEPS }),
  };
}

const directory = mkdtempSync(join(tmpdir(), 'mjgym-bench-'));
const batches = [];
const singleEnvRows = [];
for (const { name: task } of tasks) {
  const { bytes, fields, callTrace } = recordTask(task);
  writeFileSync(join(directory, 'model.mjb'), bytes);
  const measureFloorForBatch = (numEnvs) =>
    measureFloorRate(engine, join(directory, 'model.mjb'), callTrace, { numEnvs, ...timing });
  const floorRate = measureFloorForBatch(1);
  for (const numEnvs of task === MAIN_TASK && !selectedTasks ? [1, 16, 256] : [16]) {
    // EnvPool's episodes always last 500 steps.
    const rate = await measureBatch(task, { numEnvs, terminateOnSuccess: false });
    const target = numEnvs < 16 ? 0 : floorRate < LONG_STEP_RATE ? 0.9 : 0.7;
    batches.push({ task, numEnvs, ours: rate, floor: measureFloorForBatch(numEnvs), target });
  }
  if (selectedTasks) continue;
  const files = { directory: getAssetPath(type), fields };
  const wasmRate = await measureWasmRate(getModelPath(getTaskDefinition(task)), callTrace, {
    ...files,
    ...timing,
  });
  singleEnvRows.push({
    task,
    ours: await measureSingleEnv(task, 'state', 1),
    wasm: wasmRate,
    floor: floorRate,
  });
}
rmSync(directory, { recursive: true });

const jobs = batches.map(({ task, numEnvs }) => ({
  task,
  num_envs: numEnvs,
  seconds: timing.seconds,
  min_calls: numEnvs > 16 ? 100 : EPISODE_STEPS, // avoids EnvPool's resets for large batches, which saves ten seconds
}));
const envpoolRates = runPythonPeer('envpool', 'bench/metaworld_envpool.py', jobs);
printTable(
  'Vector envs without cameras, in env steps per second',
  ['Task', 'Envs', 'mjgym', 'Floor', 'Ratio (0.7x; 0.9x if over 100 µs)', 'EnvPool', 'Ratio (1x; aim 2x)'],
  batches.map(({ task, numEnvs, ours: rate, floor: floorRate, target }, index) => [
    task,
    numEnvs,
    rate,
    floorRate,
    formatRatio(rate, floorRate, target),
    envpoolRates[index],
    formatRatio(rate, envpoolRates[index], 1),
  ]),
);

if (!selectedTasks) {
  printTable(
    'One env on one thread, in steps per second',
    ['Task', 'mjgym', '@mujoco/mujoco', 'Ratio (1.8x)', 'Floor', "The floor's own ratio"],
    singleEnvRows.map(({ task, ours: rate, wasm: wasmRate, floor: floorRate }) => [
      task,
      rate,
      wasmRate,
      formatRatio(rate, wasmRate, 1.8),
      floorRate,
      formatRatio(floorRate, wasmRate),
    ]),
  );

  // 256 Python envs would need 5 GB for models, and are no faster than 16.
  const [singleEnvRate, sixteenEnvRate] = [1, 16].map((numEnvs) =>
    Math.max(...['sync', 'async'].map((kind) => measureLerobot('state', kind, numEnvs))),
  );
  const gymnasiumRows = batches.slice(0, 3).map(({ numEnvs, ours: rate }) => ({
    name: `${MAIN_TASK}, ${numEnvs} in a vector env`,
    ours: rate,
    peer: `Gymnasium's better vector env, of ${Math.min(numEnvs, 16)}`,
    theirs: numEnvs === 1 ? singleEnvRate : sixteenEnvRate,
    target: 3,
  }));
  const compareThreadCounts = async (name, options, timingOptions) => ({
    name: `${MAIN_TASK}, ${name}, 2 threads`,
    ours: await measureBatch(MAIN_TASK, { ...options, threads: 2 }, timingOptions),
    peer: 'mjgym, 1 thread',
    theirs: await measureBatch(MAIN_TASK, { ...options, threads: 1 }, timingOptions),
    target: 1.8,
  });
  printComparison('Env steps per second', [
    {
      name: MAIN_TASK,
      ours: singleEnvRows[0].ours,
      peer: 'LeRobot, its render call removed',
      theirs: measureLerobot('state'),
      target: 3,
    },
    {
      name: `${MAIN_TASK}, 480 x 480`,
      ours: await measureSingleEnv(MAIN_TASK, CAMERA, 2),
      peer: 'LeRobot',
      theirs: measureLerobot(CAMERA),
      target: 10,
    },
    ...gymnasiumRows,
    await compareThreadCounts('64 envs', { numEnvs: 64 }, timing),
    await compareThreadCounts('16 envs, 480 x 480', { numEnvs: 16, obsType: CAMERA }, { seconds: 1.5 }),
  ]);
}
