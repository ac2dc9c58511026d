// Gymnasium's tasks versus the floor, EnvPool, Gymnasium's vector envs and the WASM build, resets included.
//   node bench/gymnasium.js [--full] [--seconds=S] [task ...]
// Without --full, 256 envs are timed on two tasks, and Gymnasium's async env only at 16 envs.
import { parseArgs } from 'node:util';
import { Benchmark, make, makeVec } from 'mjgym';
import { getAssetPath } from '#lib/common/paths.js';
import { recordCallTrace } from './support/call-trace.js';
import { measureFloorRate } from './support/floor.js';
import { formatRatio, printTable } from './support/table.js';
import { createActionSampler, measureCallRate, measureVectorRate, runPythonPeer } from './support/timing.js';
import { measureWasmRate } from './support/wasm.js';

const { values, positionals } = parseArgs({
  options: { full: { type: 'boolean' }, seconds: { type: 'string', default: '1' } },
  allowPositionals: true,
});
const type = 'gymnasium';
const { tasks, engine } = new Benchmark({ type, task: positionals.join() || 'all' });
const timing = { seconds: Number(values.seconds), minCalls: 30 };
// V8 recompiles the shared code for each task, which takes CPU time from the envs.
const mjgymTiming = { ...timing, warmUp: 0.3 };
const LARGE_BY_DEFAULT = ['HalfCheetah-v5', 'Reacher-v5'];
const LONG_STEP_RATE = 10_000; // a step of 100 µs

function measureSingleEnv(task) {
  const env = make({ type, task });
  const sampleActions = createActionSampler(env.actionSpace);
  env.reset({ seed: 0 });
  return measureCallRate(() => {
    const { terminated, truncated } = env.step(sampleActions());
    if (terminated || truncated) env.reset();
  }, mjgymTiming);
}

const singleEnvRows = [];
const batches = [];
for (const { name: task } of tasks) {
  const env = make({ type, task });
  const modelPath = getAssetPath(type, env.task.definition.xmlFile);
  const callTrace = recordCallTrace(env);
  const [rate, wasmRate] = [
    await measureSingleEnv(task),
    await measureWasmRate(modelPath, callTrace, timing),
  ];
  for (const numEnvs of values.full || LARGE_BY_DEFAULT.includes(task) ? [1, 16, 256] : [1, 16]) {
    const envs = await makeVec({ type, task, numEnvs, autoreset: 'same-step' });
    const floorRate = measureFloorRate(engine, modelPath, callTrace, { numEnvs, ...timing });
    if (numEnvs === 1)
      singleEnvRows.push([
        task,
        rate,
        wasmRate,
        formatRatio(rate, wasmRate, 1.8),
        formatRatio(floorRate, wasmRate),
      ]);
    batches.push({
      task,
      numEnvs,
      ours: await measureVectorRate(envs, mjgymTiming),
      floor: floorRate,
      isLong: rate < LONG_STEP_RATE,
    });
  }
}

/** A peer's rate for each batch, or 0 where it is not timed. */
function measurePeerRates(venv, peer, isTimed = () => true) {
  const timedBatches = batches.filter(isTimed);
  const jobs = timedBatches.map(({ task, numEnvs }) => ({
    peer,
    task,
    num_envs: numEnvs,
    seconds: timing.seconds,
    min_calls: timing.minCalls,
  }));
  const rates = runPythonPeer(venv, 'bench/gymnasium_peers.py', jobs);
  return batches.map((batch) => rates[timedBatches.indexOf(batch)] ?? 0);
}
const envpoolRates = measurePeerRates('envpool', 'envpool');
const syncRates = measurePeerRates('gymnasium', 'sync');
const asyncRates = measurePeerRates('gymnasium', 'async', ({ numEnvs }) => values.full || numEnvs === 16);

printTable(
  'Vector envs, in env steps per second',
  [
    'Task',
    'Envs',
    'mjgym',
    'Floor',
    'Ratio (0.7x; 0.9x if over 100 µs)',
    'EnvPool',
    'Ratio (1x)',
    'Gymnasium',
    'Ratio (2x)',
    "The floor's own ratio",
  ],
  batches.map(({ task, numEnvs, ours: rate, floor: floorRate, isLong }, index) => {
    const gymnasiumRate = Math.max(syncRates[index], asyncRates[index]);
    const floorRatio = formatRatio(rate, floorRate, numEnvs < 16 ? 0 : isLong ? 0.9 : 0.7);
    return [
      task,
      numEnvs,
      rate,
      floorRate,
      floorRatio,
      envpoolRates[index],
      formatRatio(rate, envpoolRates[index], 1),
      gymnasiumRate,
      formatRatio(rate, gymnasiumRate, 2),
      formatRatio(floorRate, gymnasiumRate),
    ];
  }),
);
printTable(
  'One env on one thread, in steps per second',
  ['Task', 'mjgym', '@mujoco/mujoco', 'Ratio (1.8x)', "The floor's own ratio"],
  singleEnvRows,
);
