// Cold-start timings on inputs not used for tuning, versus Python or the floor.
//   node bench/sweep.js [--ours] [envs] [models] [batches]      --ours leaves Python out
// Each side of each case is a new process, so that imports, first frames and peak memory are its own.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { make } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { recordCallTrace } from './support/call-trace.js';
import { measureFloorRate } from './support/floor.js';
import { formatRatio, printTable } from './support/table.js';
import { runPythonPeer } from './support/timing.js';

const { values, positionals } = parseArgs({ options: { ours: { type: 'boolean' } }, allowPositionals: true });
const IMPORT_TARGET_MS = 100;
const LONG_STEP_RATE = 10_000; // a step of 100 µs
const directory = mkdtempSync(join(tmpdir(), 'mjgym-sweep-'));

const runProbe = (job) =>
  JSON.parse(execFileSync(process.execPath, [getPackagePath('bench/sweep/probe.js'), JSON.stringify(job)]));

/** One row per entry of `labels`. All values are costs: lower is better. */
function compareWithPython(name, venv, job, labels) {
  const result = runProbe(job);
  const [peerResult] = values.ours ? [{}] : runPythonPeer(venv, 'bench/sweep/probe.py', [job]);
  return Object.entries(labels).map(([key, label], index) => [
    index === 0 ? name : '',
    label + (key === 'import' && result.import > IMPORT_TARGET_MS ? ' (short)' : ''),
    result[key],
    peerResult[key],
    peerResult[key] && formatRatio(peerResult[key], result[key]),
  ]);
}

const PEER_COLUMNS = ['Case', 'Cost', 'mjgym', 'Python', 'Python over mjgym'];
const withImageSize = (observationWidth, observationHeight) => ({ observationWidth, observationHeight });

function benchmarkEnvs() {
  useLiberoAssets();
  const cases = {
    'Meta-World hammer-v3, topview, 224 x 224': {
      task: 'hammer-v3',
      cameraName: 'topview',
      ...withImageSize(224, 224),
    },
    'LIBERO libero_goal 7, 2 x 128 x 128': {
      type: 'libero',
      task: 'libero_goal',
      taskId: 7,
      ...withImageSize(128, 128),
    },
    'Pusher-v5, 1280 x 720': {
      type: 'gymnasium',
      task: 'Pusher-v5',
      obsType: 'pixels',
      width: 1280,
      height: 720,
    },
    'Ant-v5, 64 x 64': { type: 'gymnasium', task: 'Ant-v5', obsType: 'pixels', width: 64, height: 64 },
    'Swimmer-v5, no camera': { type: 'gymnasium', task: 'Swimmer-v5', obsType: 'state' },
  };
  const labels = {
    import: `import, ms (under ${IMPORT_TARGET_MS})`,
    first: 'import to first step, ms',
    reset: 'reset, ms',
    step: 'step, ms',
    memory: 'peak memory, MiB',
  };
  const rows = Object.entries(cases).flatMap(([name, { type = 'metaworld', ...options }]) =>
    compareWithPython(name, type, { kind: 'env', config: { type, ...options } }, labels),
  );
  printTable('One env, from a cold start', PEER_COLUMNS, rows);
}

/** Chains of ten links that hang over a floor. */
function createChainsXml(bodies) {
  const gridSize = Math.ceil(Math.sqrt(bodies / 10));
  const createLinkXml = (index, pos) =>
    `<body name="b${index}" pos="${pos}"><joint axis="${index % 2} ${1 - (index % 2)} 0" damping=".01"/>` +
    '<geom type="capsule" size=".02" fromto="0 0 0 .02 0 -.1"/>';
  const createChainXml = (chainIndex) =>
    Array.from({ length: 10 }, (_, depth) =>
      createLinkXml(
        10 * chainIndex + depth,
        depth > 0
          ? '.02 0 -.1'
          : `${0.6 * (chainIndex % gridSize)} ${0.6 * Math.floor(chainIndex / gridSize)} 1.2`,
      ),
    ).join('') + '</body>'.repeat(10);
  const chainsXml = Array.from({ length: bodies / 10 }, (_, index) => createChainXml(index)).join('');
  return `<mujoco><worldbody><light pos="0 0 9"/><geom type="plane" size="20 20 .1"/>${chainsXml}</worldbody></mujoco>`;
}

function benchmarkModels() {
  const labels = {
    load: 'load, ms',
    data: 'new data, ms',
    step: 'step, ms',
    names: "every body's position by name, ms",
    frame: 'step and 640 x 480 frame, ms',
    memory: 'peak memory, MiB',
  };
  const rows = [10, 2000].flatMap((bodies) => {
    const path = join(directory, `${bodies}.xml`);
    writeFileSync(path, createChainsXml(bodies));
    return compareWithPython(
      `${bodies.toLocaleString('en-US')} bodies`,
      'gymnasium',
      { kind: 'model', path },
      labels,
    );
  });
  printTable("The bindings beside MuJoCo's own, on hanging chains", PEER_COLUMNS, rows);
}

function benchmarkBatches() {
  const cases = [
    [{ type: 'metaworld', task: 'coffee-pull-v3', obsType: 'state', terminateOnSuccess: false }, 100],
    [{ type: 'gymnasium', task: 'Walker2d-v5' }, 40],
    [{ type: 'gymnasium', task: 'InvertedDoublePendulum-v5' }, 100],
  ];
  const rows = cases.flatMap(([config, steps]) => {
    const env = make(config);
    env.reset({ seed: 0 });
    const { engine } = env.model;
    const path = join(directory, 'model.mjb');
    writeFileSync(path, env.model.toBytes());
    const callTrace = recordCallTrace(env, { steps: 4000 });
    let singleEnvRate;
    return [1, 1024].map((numEnvs) => {
      const timing = { seconds: 0.4, minCalls: steps };
      const result = runProbe({ kind: 'batch', config: { ...config, numEnvs }, timing });
      const floorRate = measureFloorRate(engine, path, callTrace, { numEnvs, ...timing });
      singleEnvRate ??= floorRate;
      const target = numEnvs < 16 ? 0 : singleEnvRate < LONG_STEP_RATE ? 0.9 : 0.7;
      return [
        config.task,
        numEnvs.toLocaleString('en-US'),
        result.first,
        result.memory,
        result.rate,
        floorRate,
        formatRatio(result.rate, floorRate, target),
      ];
    });
  });
  const rates = ['Env steps per second', 'Floor', 'Ratio (0.7x at 1,024)'];
  printTable('Vector envs', ['Task', 'Envs', 'Import to first step, ms', 'Peak memory, MiB', ...rates], rows);
}

try {
  for (const [name, runPart] of Object.entries({
    envs: benchmarkEnvs,
    models: benchmarkModels,
    batches: benchmarkBatches,
  })) {
    if (positionals.length === 0 || positionals.includes(name)) runPart();
  }
} finally {
  rmSync(directory, { recursive: true });
}
