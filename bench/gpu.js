// The gpu renderer versus the cpu and egl renderers and Python's EGL, on a machine with a GPU: node
// bench/gpu.js [envs] [frames] [threads] [fidelity] It needs no network if --metaworld_python and
// --libero_python name interpreters and MJGYM_LIBERO_ASSETS is set.
import { spawn } from 'node:child_process';
import { availableParallelism, tmpdir } from 'node:os';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { Data, make, makeVec, Renderer, Rng } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { getPythonPath } from '../test/support/process/python.js';
import { computePsnr } from '../test/support/rendering/images.js';
import { formatRatio, printTable } from './support/table.js';
import { measureCallRate, measureVectorRate } from './support/timing.js';

const { values: flags, positionals } = parseArgs({
  options: {
    seconds: { type: 'string', default: '3' },
    num_envs: { type: 'string', default: '256' },
    metaworld_task: { type: 'string', default: 'pick-place-v3' },
    libero_suite: { type: 'string', default: 'libero_spatial' },
    metaworld_python: { type: 'string' },
    libero_python: { type: 'string' },
  },
  allowPositionals: true,
});
const seconds = Number(flags.seconds);
const numEnvs = Number(flags.num_envs);
const CORE_COUNT = availableParallelism();
const FRAME_TARGET = 14_000;
const LIBERO_SHARE_TARGET = 0.85;

const metaworld = { type: 'metaworld', task: flags.metaworld_task };
const libero = { type: 'libero', task: flags.libero_suite, taskId: 0 };
const liberoViews = ['agentview', 'robot0_eye_in_hand'].map((camera) => ({ camera, geomGroups: [1, 2] }));
const CASES = [
  { name: 'Meta-World, 480 x 480', env: metaworld, size: 480, views: [{ camera: 'corner2' }], target: 5 },
  { name: 'Meta-World, 84 x 84', env: metaworld, size: 84, views: [{ camera: 'corner2' }], target: 20 },
  { name: 'LIBERO, two 256 x 256', env: libero, size: 256, views: liberoViews },
];

/** Env steps per second. Without a `renderer`, the envs have no cameras. */
async function measureEnvRate({ env, size }, renderer, options = {}) {
  const cameras = renderer
    ? { renderer, observationWidth: size, observationHeight: size }
    : { obsType: 'state' };
  return measureVectorRate(
    await makeVec({ ...env, ...cameras, numEnvs, autoreset: 'next-step', ...options }),
    {
      seconds,
    },
  );
}

/**
 * The summed rate of one Python process per core. Unlike a vector env's workers, they are not synchronized.
 */
async function measurePythonRate({ env, size }, deviceName) {
  const python = flags[`${env.type}_python`] ?? getPythonPath(env.type);
  const workers = Array.from({ length: CORE_COUNT }, () => {
    const child = spawn(python, [getPackagePath('bench/gpu_peers.py')], {
      cwd: tmpdir(),
      env: { ...process.env, MUJOCO_GL: 'egl', OMP_NUM_THREADS: '1', PYTHONDONTWRITEBYTECODE: '1' },
    });
    const worker = {
      child,
      stderr: '',
      lines: createInterface({ input: child.stdout })[Symbol.asyncIterator](),
    };
    child.stderr.on('data', (text) => (worker.stderr += text));
    return worker;
  });
  const sendRequest = (line) =>
    Promise.all(
      workers.map(async (worker) => {
        worker.child.stdin.write(`${line}\n`);
        const { value } = await worker.lines.next();
        if (value === undefined) throw new Error(`gpu_peers.py failed:\n${worker.stderr}`);
        return JSON.parse(value);
      }),
    );
  try {
    const [peerDeviceName] = await sendRequest(JSON.stringify({ ...env, size, seconds }));
    if (peerDeviceName !== deviceName)
      throw new Error(`Python draws on ${peerDeviceName}, not on ${deviceName}.`);
    return (await sendRequest('start')).reduce((sum, rate) => sum + rate);
  } finally {
    for (const { child } of workers) child.kill();
  }
}

/** `count` simulations, at successive steps of an episode under random actions. */
function sampleStates(options, count) {
  const env = make({ ...options, obsType: 'state' });
  const random = new Rng(0);
  env.reset({ seed: 0 });
  const model = env.model.clone();
  const batch = Array.from({ length: count }, () => {
    const { terminated, truncated } = env.step(env.actionSpace.sample(random));
    const data = new Data(model);
    data.setState(env.data.getState());
    data.forward();
    if (terminated || truncated) env.reset();
    return data;
  });
  env.close();
  return { model, batch };
}

async function compareEnvs(deviceName) {
  const rows = [];
  for (const entry of CASES) {
    const python = await measurePythonRate(entry, deviceName);
    const stateOnly = await measureEnvRate(entry);
    const gpu = await measureEnvRate(entry, 'gpu');
    const otherRates = [await measureEnvRate(entry, 'cpu'), await measureEnvRate(entry, 'egl')];
    const rateRatio = formatRatio(gpu, stateOnly, entry.target ? 0 : LIBERO_SHARE_TARGET);
    rows.push([
      entry.name,
      gpu,
      ...otherRates,
      python,
      formatRatio(gpu, python, entry.target),
      stateOnly,
      rateRatio,
    ]);
  }
  const header = ['Case', 'gpu', 'cpu', 'egl', 'Python', 'gpu / Python', 'No cameras', 'gpu / no cameras'];
  printTable(`Env steps per second, ${numEnvs} envs or ${CORE_COUNT} Python processes`, header, rows);
}

async function measureFrames() {
  const rows = [];
  for (const { name, env, size, views } of CASES) {
    const { model, batch } = sampleStates(env, numEnvs);
    const renderer = new Renderer(model, { width: size, height: size, backend: 'gpu' });
    const output = renderer.view(views[0]).allocate(numEnvs);
    const renderViews = () => views.map((view) => renderer.view(view).renderBatch(batch, output));
    renderViews();
    const initialStatistics = renderer.getGpuStatistics();
    const rate = numEnvs * views.length * (await measureCallRate(renderViews, { seconds }));
    const finalStatistics = renderer.getGpuStatistics();
    const getChange = (key) => finalStatistics[key] - initialStatistics[key];
    const belowTargetLabel = env === libero && rate < FRAME_TARGET ? ' (short)' : '';
    rows.push([
      name,
      `${Math.round(rate).toLocaleString('en')}${belowTargetLabel}`,
      getChange('frameCount') / getChange('submissionCount'),
      (getChange('recordBytes') + getChange('assetBytes')) / getChange('frameCount') / 1024,
      finalStatistics.deviceMemory / 2 ** 20,
    ]);
    renderer.dispose();
    for (const data of batch) data.dispose();
  }
  const header = [
    'Case',
    'Frames per second',
    'Frames per submission',
    'Upload per frame, KiB',
    'GPU memory, MiB',
  ];
  printTable(`The gpu renderer alone, batches of ${numEnvs}`, header, rows);
}

async function measureScaling() {
  const threadCounts = [1, 2, 4, 8, 16].filter((threads) => threads <= CORE_COUNT);
  const rows = [];
  for (const entry of CASES) {
    for (const renderer of ['gpu', 'cpu']) {
      const rates = [];
      for (const threads of threadCounts)
        rates.push(
          await measureEnvRate(entry, renderer, { threads, numEnvs: Math.min(numEnvs, 16 * threads) }),
        );
      rows.push([entry.name, renderer, ...rates]);
    }
  }
  printTable(
    'Env steps per second by threads, 16 envs per thread',
    ['Case', 'Renderer', ...threadCounts],
    rows,
  );
}

function measureFidelity() {
  const rows = CASES.map(({ name, env, size, views }) => {
    const { model, batch } = sampleStates(env, 64);
    const [gpu, cpu, egl] = ['gpu', 'cpu', 'egl'].map((backend) => {
      const renderer = new Renderer(model, { width: size, height: size, backend });
      const frames = batch.flatMap((data) => views.map((view) => renderer.render(data, view)));
      renderer.dispose();
      return frames;
    });
    const findMinPsnr = (frames, references) =>
      Math.min(...frames.map((frame, index) => computePsnr(frame, references[index])));
    return [name, findMinPsnr(gpu, cpu), findMinPsnr(gpu, egl), findMinPsnr(cpu, egl)];
  });
  printTable(
    'Lowest PSNR of 64 steps, dB',
    ['Case', 'gpu to cpu', 'gpu to mjr_render', 'cpu to mjr_render'],
    rows,
  );
}

const SECTIONS = {
  envs: compareEnvs,
  frames: measureFrames,
  threads: measureScaling,
  fidelity: measureFidelity,
};

useLiberoAssets();
const probe = new Renderer(sampleStates(metaworld, 0).model, { backend: 'gpu' });
const { name: deviceName } = probe.device;
probe.dispose();
console.log(`Device: ${deviceName}`);
for (const section of positionals.length > 0 ? positionals : Object.keys(SECTIONS))
  await SECTIONS[section](deviceName);
