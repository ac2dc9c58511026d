// Measures the serial fraction of a batch step: node bench/threads.js [pattern]
//
// Each case runs the same episodes on one thread and on all of them. Fractions are of the one-thread time.
// - Serial: the time in which no engine work or frame is queued or running, so only the main thread can run.
//   The native queue measures it. It includes this script's own loop and every garbage collection.
// - Main thread: its time excluding engine work and waits, mostly concurrent with the other threads.
//   The speedup on any number of cores is at most the reciprocal of this fraction.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { makeVec } from 'mjgym';
import { loadEngine } from '#lib/mujoco/engine.js';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { formatRatio, printTable } from './support/table.js';
import { createActionSampler } from './support/timing.js';

const SERIAL_TARGET = 0.02;
const ROUNDS = 12;
const metaworld = { type: 'metaworld', task: 'push-v3' };
const libero = { type: 'libero', task: 'libero_spatial', taskId: 0 };
const aloha = { type: 'aloha', task: 'AlohaInsertion-v0' };
const stateOnly = { obsType: 'state' };
const smallFrames = { observationWidth: 96, observationHeight: 96 };

// [name, options, steps per round]. A round takes 0.25 s on one thread, or 1 s with large frames, so that one
// garbage collection does not dominate the result.
const CASES = [
  ['Meta-World', { ...metaworld, ...stateOnly, numEnvs: 32 }, 100],
  ['Meta-World', { ...metaworld, ...stateOnly, numEnvs: 256 }, 12],
  ['Meta-World, 96 x 96', { ...metaworld, ...smallFrames, numEnvs: 32 }, 10],
  ['Meta-World, 480 x 480', { ...metaworld, numEnvs: 32 }, 8],
  ['LIBERO', { ...libero, ...stateOnly, numEnvs: 32 }, 3],
  ['LIBERO, 2 x 360 x 360', { ...libero, numEnvs: 32 }, 3],
  ['ALOHA', { ...aloha, ...stateOnly, numEnvs: 32 }, 20],
  ['ALOHA, 480 x 640', { ...aloha, numEnvs: 32 }, 12],
  ['ALOHA, 480 x 640, reuseBuffers', { ...aloha, numEnvs: 32, reuseBuffers: true }, 12],
];

function readThreadCpuMs() {
  process.cpuUsage(); // makes Linux update the CPU time counter
  return Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'utf8'), 10) / 1e6;
}

/** Returns a function that reads clocks, in milliseconds. */
function createClockReader({ native }) {
  const { takeWork } = native;
  // In blocking mode, main-thread time is the wall time outside engine work. In background mode the main
  // thread has no dedicated core, so CPU time is used to exclude scheduling delays.
  let isBlockingMode = 0;
  let offset = 0;
  const readMainThreadTime = () => offset + (isBlockingMode ? performance.now() : readThreadCpuMs());
  native.takeWork = (job, ids, errors, minCount, isBlockingCall, seconds) => {
    if (isBlockingCall !== isBlockingMode) {
      const startTime = readMainThreadTime();
      isBlockingMode = isBlockingCall;
      offset += startTime - readMainThreadTime();
    }
    const start = performance.now();
    const count = takeWork(job, ids, errors, minCount, isBlockingCall, seconds);
    if (isBlockingCall) offset -= performance.now() - start;
    return count;
  };
  return () => {
    const wall = performance.now();
    return { wall, serial: wall - 1000 * native.getBusyTime(), main: readMainThreadTime() };
  };
}

const clocks = new Map();

async function measureCase(options, steps) {
  const configurations = [];
  for (const threads of [1, availableParallelism()]) {
    const envs = await makeVec({ ...options, threads, autoreset: 'same-step' });
    await envs.reset({ seed: 0 });
    configurations.push({
      envs,
      sampleActions: createActionSampler(envs.actionSpace, envs.numEnvs),
      elapsed: {},
    });
  }
  const engine = loadEngine(configurations[0].envs.taskAt(0).model.engine);
  if (!clocks.has(engine)) clocks.set(engine, createClockReader(engine));
  const readClocks = clocks.get(engine);

  // The first rounds let V8 compile the task, and the renderer fill its caches.
  for (let round = options.obsType === 'state' ? -4 : -2; round < ROUNDS; round++) {
    for (const configuration of configurations) {
      const startClocks = readClocks();
      for (let step = 0; step < steps; step++) await configuration.envs.step(configuration.sampleActions());
      const endClocks = readClocks();
      if (round >= 0)
        for (const clock of Object.keys(endClocks))
          configuration.elapsed[clock] =
            (configuration.elapsed[clock] ?? 0) + endClocks[clock] - startClocks[clock];
    }
  }
  for (const { envs } of configurations) await envs.close();
  return configurations.map(({ elapsed }) => elapsed);
}

useLiberoAssets();
const formatPercent = (fraction, target = 1) =>
  `${(100 * fraction).toFixed(2)}%${fraction > target ? ' (short)' : ''}`;
const rows = [];
for (const [name, options, steps] of CASES) {
  if (!new RegExp(process.argv[2] ?? '', 'i').test(name)) continue;
  const [singleThread, allThreads] = await measureCase(options, steps);
  const microseconds = (1000 * singleThread.wall) / (ROUNDS * steps * options.numEnvs);
  const fractions = [
    formatPercent(allThreads.serial / singleThread.wall, SERIAL_TARGET),
    formatPercent(allThreads.main / singleThread.wall),
  ];
  rows.push([
    name,
    options.numEnvs,
    microseconds,
    ...fractions,
    formatRatio(singleThread.wall, allThreads.wall, 1.8),
  ]);
}
printTable(
  'Shares of a batch step, under random actions',
  [
    'Case',
    'Envs',
    'µs per env on one thread',
    'Serial (under 2%)',
    'Main thread',
    'All threads over one (1.8x on 2)',
  ],
  rows,
);
