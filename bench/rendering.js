// Compares the renderers with Python MuJoCo on llvmpipe, over the same episodes: `node bench/rendering.js`.
// `node bench/rendering.js --ours [pattern]` times the cpu renderer alone, on the scenes whose names match.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { makeVec, Renderer } from 'mjgym';
import { loadEngine } from '#lib/mujoco/engine.js';
import { computePsnr } from '../test/support/rendering/images.js';
import {
  REFERENCE,
  recordEpisode,
  renderEpisode,
  renderInPython,
  replayStates,
  subsampleEpisode,
} from '../test/support/rendering/replay.js';
import { formatRatio, printTable } from './support/table.js';

const metaworld = { type: 'metaworld', task: 'pick-place-v3' };
const aloha = { type: 'aloha', task: 'AlohaTransferCube-v0' };
const humanoid = { type: 'gymnasium', task: 'Humanoid-v5' };

const SCENES = [
  ['Meta-World corner2', metaworld, { camera: 'corner2', width: 480, height: 480 }, 30],
  ['Meta-World corner2', metaworld, { camera: 'corner2', width: 96, height: 96 }, 40],
  ['ALOHA top', aloha, { camera: 'top', width: 640, height: 480 }, 20],
  ['Meta-World gripperPOV', metaworld, { camera: 'gripperPOV', width: 480, height: 480 }, 10],
  ['Humanoid track', humanoid, { camera: 'track', width: 480, height: 480 }, 10],
].map(([label, config, options, target]) => {
  return { name: `${label}, ${options.width} x ${options.height}`, config, options, target };
});

// Most processors lack AVX-512, so where it is present AVX2 is timed as well.
const AVX2 = 1;
const HAS_AVX512 = loadEngine().native.widestSimd() > AVX2;

const FRAMES = 200; // a minimum, rounded up to whole episodes
const PEER_FRAMES = 10; // OpenGL's cost is independent of the previous frame, so a subset suffices
const FIRST_FRAME_TARGET_MS = 300;
const MEMORY = { envs: 64, steps: 20, targetMiB: 600 };

/**
 * Milliseconds per frame over whole episodes, each from a reset. Only the first frame overall is excluded.
 */
function timeFrames(episode, options, frames) {
  const renderer = new Renderer(episode.model, options);
  const total = { cpu: 0, wall: 0, frames: -1 };
  while (total.frames < frames) {
    for (const data of replayStates(episode)) {
      const [cpuStart, wallStart] = [process.cpuUsage(), performance.now()];
      renderer.render(data);
      const { user, system } = process.cpuUsage(cpuStart);
      if (++total.frames === 0) continue;
      total.cpu += (user + system) / 1000;
      total.wall += performance.now() - wallStart;
    }
  }
  renderer.dispose();
  return { cpu: total.cpu / total.frames, wall: total.wall / total.frames };
}

function timeCpuRenderer(episode, options) {
  return [
    timeFrames(episode, { ...options, threads: 1 }, FRAMES).cpu,
    HAS_AVX512 ? timeFrames(episode, { ...options, threads: 1, simd: AVX2 }, FRAMES).cpu : undefined,
    timeFrames(episode, options, FRAMES).wall,
  ];
}

/** These measurements need a process that has not rendered yet. */
const PROBES = {
  firstFrame(index) {
    const { config, options } = SCENES[index];
    const episode = recordEpisode(config);
    const [milliseconds] = Array.from(replayStates(subsampleEpisode(episode, 1)), (data) => {
      const start = performance.now();
      new Renderer(episode.model, options).render(data);
      return performance.now() - start;
    });
    return milliseconds;
  },
  async peakMemory() {
    const envs = await makeVec({ ...metaworld, numEnvs: MEMORY.envs });
    await envs.reset({ seed: 0 });
    for (let step = 0; step < MEMORY.steps; step++) await envs.step(envs.expertActions());
    return process.resourceUsage().maxRSS / 1024;
  },
};

function runProbe(name, ...args) {
  return Number(execFileSync(process.execPath, [fileURLToPath(import.meta.url), `--probe=${name}`, ...args]));
}

function compareRenderers() {
  const cpuRows = [];
  const eglRows = [];
  for (const [index, { name, config, options, target }] of SCENES.entries()) {
    const episode = recordEpisode(config);
    const sample = subsampleEpisode(episode, PEER_FRAMES);
    const [peer] = renderInPython([[sample, options]]);
    const [peerCpu, peerWall] = [1000 * peer.cpuSeconds, 1000 * peer.wallSeconds];
    const [cpu, avx2, wall] = timeCpuRenderer(episode, options);
    const minPsnr = Math.min(
      ...renderEpisode(sample, options).map((frame, frameIndex) =>
        computePsnr(frame, peer.frames[frameIndex]),
      ),
    );
    const firstFrameMs = runProbe('firstFrame', index);
    const ratios = [formatRatio(peerCpu, cpu, target), avx2, avx2 && formatRatio(peerCpu, avx2, target)];
    cpuRows.push([name, peerCpu, cpu, ...ratios, `${target}x`, wall, firstFrameMs, minPsnr]);
    const egl = timeFrames(sample, { ...options, ...REFERENCE }, PEER_FRAMES - 1).wall;
    eglRows.push([name, egl, peerWall, formatRatio(peerWall, egl)]);
  }

  const columns = ['Python CPU ms', 'CPU ms', 'Ratio', 'With AVX2', 'Ratio', 'Target', 'Wall ms, all cores'];
  const extraColumns = [`First frame, ms (target ${FIRST_FRAME_TARGET_MS})`, 'Worst PSNR, dB'];
  printTable('The cpu renderer, per frame', ['Scene', ...columns, ...extraColumns], cpuRows);
  const { name } = new Renderer(recordEpisode(humanoid).model, REFERENCE).device;
  printTable(
    `The egl renderer on ${name}, per frame`,
    ['Scene', 'Wall ms', 'Python wall ms', 'Ratio'],
    eglRows,
  );
  const memory = [`${MEMORY.envs} Meta-World envs, 480 x 480`, runProbe('peakMemory'), MEMORY.targetMiB];
  printTable('Peak memory of the whole process', ['Case', 'MiB', 'Target'], [memory]);
}

const { values, positionals } = parseArgs({
  options: { ours: { type: 'boolean' }, probe: { type: 'string' } },
  allowPositionals: true,
});
if (values.probe) {
  process.stdout.write(String(await PROBES[values.probe](...positionals)));
} else if (values.ours) {
  const selectedScenes = SCENES.filter(({ name }) => new RegExp(positionals[0] ?? '', 'i').test(name));
  const rows = selectedScenes.map(({ name, config, options }) => [
    name,
    ...timeCpuRenderer(recordEpisode(config), options),
  ]);
  printTable('The cpu renderer, per frame', ['Scene', 'CPU ms', 'With AVX2', 'Wall ms, all cores'], rows);
} else {
  compareRenderers();
}
