// The cpu renderer under random actions, on randomly drawn tasks and cameras, in CPU time on one thread:
// node bench/cpu-renderer.js [--released=CHECKOUT] [--menagerie=DIRECTORY] [--seed=N] [--tasks=3] [--frames=15]
//   [--simd=avx2] [--rows=PATTERN] [--no-llvmpipe]
// With --released, both checkouts draw each case in turn, and their bytes must be equal.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { crc32 } from 'node:zlib';
import * as current from 'mjgym';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { REFERENCE } from '../test/support/rendering/replay.js';
import { formatRatio, printTable } from './support/table.js';

const SIMD_NAMES = ['4-lane', 'avx2', 'avx512'];
const METAWORLD_CAMERAS = ['corner', 'corner2', 'corner3', 'topview', 'behindGripper', 'gripperPOV'];
const LIBERO_SUITES = ['libero_spatial', 'libero_object', 'libero_goal', 'libero_10'];
const SKIPPED_STEPS = 10; // so that the arm has left its initial pose
const WARM_UP_FRAMES = 2; // these build clusters and mipmaps
const LLVMPIPE_FRAMES = 2; // its cost does not depend on the previous frame
const UNCHANGED_REPEATS = 40;
const MENAGERIE_SUBSTEPS = 10;

const { values: flags } = parseArgs({
  allowNegative: true,
  options: {
    released: { type: 'string' },
    menagerie: { type: 'string' },
    seed: { type: 'string', default: String(randomInt(1e6)) },
    tasks: { type: 'string', default: '3' },
    frames: { type: 'string', default: '15' },
    simd: { type: 'string', default: 'avx2' },
    rows: { type: 'string', default: '' },
    llvmpipe: { type: 'boolean', default: true },
    case: { type: 'string' }, // set for a child process
  },
});
const simd = SIMD_NAMES.indexOf(flags.simd);
if (simd < 0) throw new Error(`--simd must be one of ${SIMD_NAMES.join(', ')}; got ${flags.simd}.`);

const seed = Number(flags.seed);
const rng = new current.Rng(seed);
const pickRandom = (values) => values[Math.floor(rng.random() * values.length)];
const computeMean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Draws tasks without replacement. */
function pickTasks(config) {
  const { tasks } = new current.Benchmark(config);
  const shuffled = tasks.map((task) => [rng.random(), task]).sort(([a], [b]) => a - b);
  return shuffled.slice(0, Number(flags.tasks)).map(([, task]) => task);
}

function measureCpuMs(call) {
  const start = process.cpuUsage();
  call();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

/** A simulation is `{ model, data, step }`. Equal seeds give equal actions in each library. */
function openEnv(library, config) {
  if (config.type === 'libero') useLiberoAssets();
  const env = library.make({ ...config, obsType: 'state' });
  const actionRng = new library.Rng(seed);
  env.reset({ seed });
  const step = () => {
    const { terminated, truncated } = env.step(env.actionSpace.sample(actionRng));
    if (terminated || truncated) env.reset();
  };
  return { model: env.model, data: env.data, step };
}

function openMenagerie(library, name) {
  const model = library.Model.fromFile(join(flags.menagerie, name, 'scene.xml'));
  const data = new library.Data(model);
  const actionRng = new library.Rng(seed);
  const step = () => {
    const range = model.actuator_ctrlrange;
    for (let i = 0; i < model.nu; i++) data.ctrl[i] = actionRng.uniform(range[2 * i], range[2 * i + 1]);
    for (let substep = 0; substep < MENAGERIE_SUBSTEPS; substep++) data.step();
  };
  return { model, data, step };
}

/** Each case is `[source, views]`: an env's config or a Menagerie model's name, with the view of each row that it contributes to. */
function* generateCases() {
  for (const { name } of pickTasks({ type: 'metaworld', task: 'mt50' })) {
    const camera = pickRandom(METAWORLD_CAMERAS);
    const [large, small] = [480, 84].map((side) => ({ camera, width: side, height: side }));
    yield [
      { type: 'metaworld', task: name },
      { metaworld: large, metaworldSmall: small, unchangedMetaworld: large },
    ];
  }
  for (let count = 0; count < Math.min(Number(flags.tasks), LIBERO_SUITES.length); count++) {
    const view = { width: 256, height: 256, geomGroups: [1, 2] };
    const [wrist, main] = ['robot0_eye_in_hand', 'agentview'].map((camera) => ({ ...view, camera }));
    const config = { type: 'libero', task: pickRandom(LIBERO_SUITES), taskId: Math.floor(10 * rng.random()) };
    yield [config, { liberoWrist: wrist, liberoMain: main, unchangedLibero: main }];
  }
  for (const task of ['AlohaTransferCube-v0', 'AlohaInsertion-v0']) {
    yield [{ type: 'aloha', task }, { aloha: { camera: 'top', width: 640, height: 480 } }];
  }
  for (const name of flags.menagerie ? ['aloha', 'unitree_g1'] : []) {
    yield [name, { [`menagerie_${name}`]: { width: 640, height: 480 } }];
  }
}

const ROWS = {
  metaworld: { name: 'Meta-World, 480 x 480', target: 2.5, llvmpipeTarget: 40, includesStep: true },
  metaworldSmall: { name: 'Meta-World, 84 x 84', target: 3, llvmpipeTarget: 100 },
  liberoWrist: { name: "LIBERO's wrist camera, 256 x 256", target: 2.4, llvmpipeTarget: 40 },
  liberoMain: { name: "LIBERO's main camera, 256 x 256", target: 1.7 },
  aloha: { name: 'ALOHA, 640 x 480', target: 1.7 },
  menagerie_aloha: { name: "Menagerie's aloha, 640 x 480", target: 1.7 },
  menagerie_unitree_g1: { name: "Menagerie's unitree_g1, 640 x 480", target: 1.7 },
  unchangedMetaworld: { name: 'Unchanged Meta-World scene, 480 x 480', target: 5, isUnchanged: true },
  unchangedLibero: { name: 'Unchanged LIBERO scene, 256 x 256', target: 5, isUnchanged: true },
};

function measureLlvmpipe({ model, data }, view) {
  const renderer = new current.Renderer(model, { ...view, ...REFERENCE });
  assert.ok(renderer.device.isSoftware, `EGL device 0 is ${renderer.device.name}: pass --no-llvmpipe.`);
  renderer.render(data);
  const times = Array.from({ length: LLVMPIPE_FRAMES }, () => measureCpuMs(() => renderer.render(data)));
  renderer.dispose();
  return computeMean(times);
}

/** Returns mean milliseconds, and a checksum of the frames. */
function measureView(library, { model, data, step }, view, { isUnchanged }) {
  const renderer = new library.Renderer(model, { ...view, threads: 1, simd });
  const repeats = isUnchanged ? UNCHANGED_REPEATS : 1;
  const [frameTimes, stepTimes] = [[], []];
  let checksum = 0;
  for (let frame = 0; frame < WARM_UP_FRAMES + Number(flags.frames); frame++) {
    stepTimes.push(isUnchanged ? 0 : measureCpuMs(step));
    let image;
    const totalMs = measureCpuMs(() => {
      for (let repeat = 0; repeat < repeats; repeat++) image = renderer.render(data).data;
    });
    if (frame >= WARM_UP_FRAMES) frameTimes.push(totalMs / repeats);
    checksum = crc32(image, checksum);
  }
  renderer.dispose();
  return { frameMs: computeMean(frameTimes), stepMs: computeMean(stepTimes), checksum };
}

async function measureCase({ checkout, source, views }) {
  const library = checkout ? await import(pathToFileURL(join(resolve(checkout), 'dist/index.js'))) : current;
  const simulation = (typeof source === 'string' ? openMenagerie : openEnv)(library, source);
  for (let count = 0; count < SKIPPED_STEPS; count++) simulation.step();
  const samples = views.map(([key, view]) => measureView(library, simulation, view, ROWS[key]));
  for (const [index, [key, view]] of views.entries()) {
    if (!checkout && flags.llvmpipe && ROWS[key].llvmpipeTarget)
      samples[index].llvmpipeMs = measureLlvmpipe(simulation, view);
  }
  return samples;
}

/** Two checkouts cannot load the same engine into one process. */
function measureInChild(request) {
  const args = [...process.argv.slice(2), `--seed=${seed}`, `--case=${JSON.stringify(request)}`];
  return JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), ...args]));
}

function formatRow({ name, target, llvmpipeTarget, includesStep }, samples) {
  const [frameMs, releasedMs] = ['frameMs', 'releasedMs'].map(
    (key) => samples[0][key] && computeMean(samples.map((sample) => sample[key])),
  );
  const cells = [
    name,
    frameMs,
    releasedMs,
    releasedMs && formatRatio(releasedMs, frameMs, target),
    `${target}x`,
  ];
  if (samples[0].llvmpipeMs === undefined) return [...cells, ...Array(3).fill(undefined)];
  const ratios = samples
    .map((sample) => sample.llvmpipeMs / (sample.frameMs + (includesStep ? sample.stepMs : 0)))
    .sort((a, b) => a - b);
  const median = ratios[Math.floor((ratios.length - 1) / 2)];
  return [...cells, formatRatio(median, 1, llvmpipeTarget), formatRatio(ratios[0], 1), `${llvmpipeTarget}x`];
}

function compareCheckouts() {
  const samplesByRow = new Map(Object.values(ROWS).map((row) => [row, []]));
  for (const [source, allViews] of generateCases()) {
    const views = Object.entries(allViews).filter(([key]) =>
      new RegExp(flags.rows, 'i').test(ROWS[key].name),
    );
    if (views.length === 0) continue;
    const samples = measureInChild({ source, views });
    const released = flags.released ? measureInChild({ checkout: flags.released, source, views }) : [];
    for (const [index, [key]] of views.entries()) {
      const message = `${ROWS[key].name}: the frames of ${JSON.stringify(source)} differ (--seed=${seed}).`;
      if (flags.released) assert.equal(samples[index].checksum, released[index].checksum, message);
      samplesByRow.get(ROWS[key]).push({ ...samples[index], releasedMs: released[index]?.frameMs });
    }
  }
  printTable(
    `The cpu renderer with ${flags.simd}, CPU ms per frame, seed ${seed}`,
    [
      'Frame',
      'mjgym',
      'Released',
      'Ratio',
      'Target',
      'Over llvmpipe, median',
      'Worst task',
      'Target, median',
    ],
    [...samplesByRow]
      .filter(([, samples]) => samples.length > 0)
      .map(([row, samples]) => formatRow(row, samples)),
  );
}

if (flags.case) process.stdout.write(JSON.stringify(await measureCase(JSON.parse(flags.case))));
else compareCheckouts();
