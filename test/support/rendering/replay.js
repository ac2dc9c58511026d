// Real episodes as lists of states, so that several renderers can render identical inputs.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Data, make, Renderer, Rng } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { runPython } from '../process/python.js';

const VENVS = { '4.2.0': 'gymnasium', '3.15.0': 'metaworld', '3.3.1': 'aloha' };
const ARRAYS = { rgb: Uint8Array, depth: Float32Array, segmentation: Int32Array };

/**
 * Records one episode with the task's expert, or random actions if it has none. Returns `{ model, states }`.
 */
export function recordEpisode(config, seed = 1) {
  const env = make({ ...config, obsType: 'state' });
  const random = new Rng(seed);
  env.reset({ seed });
  const states = [env.data.getState()];
  for (let hasEnded = false; !hasEnded; ) {
    const action = env.hasExpert ? env.expertAction() : env.actionSpace.sample(random);
    const { terminated, truncated } = env.step(action);
    states.push(env.data.getState());
    hasEnded = terminated || truncated;
  }
  const model = env.model.clone();
  env.close();
  return { model, states };
}

/** Returns the episode with `count` of its states, including the first and the last. */
export function subsampleEpisode({ model, states }, count) {
  const getStateIndex = (index) => Math.round((index * (states.length - 1)) / Math.max(1, count - 1));
  return { model, states: Array.from({ length: count }, (_, index) => states[getStateIndex(index)]) };
}

/** Yields the same Data once per state, set to that state. */
export function* replayStates({ model, states }) {
  const data = new Data(model);
  for (const state of states) {
    data.setState(state);
    data.forward();
    yield data;
  }
  data.dispose();
}

/** Options for MuJoCo's OpenGL renderer on EGL device 0. */
export const REFERENCE = { backend: 'egl', device: 0 };

/** Options for the gpu renderer on EGL device 0. */
export const GPU = { backend: 'gpu', device: 0 };

/** Renders the frames of `episode` with one Renderer created from `options`. */
export function renderEpisode(episode, options) {
  const renderer = new Renderer(episode.model, options);
  const frames = Array.from(replayStates(episode), (data) => renderer.render(data));
  renderer.dispose();
  return frames;
}

/**
 * Renders each `[episode, options]` with Python's `mujoco.Renderer`; all must use one engine. Returns `{
 * frames, cpuSeconds, wallSeconds }` for each, with the times per frame.
 */
export function renderInPython(jobs) {
  const directory = mkdtempSync(join(tmpdir(), 'mjgym-frames-'));
  try {
    const requests = jobs.map(([{ model, states }, options], index) => {
      const pathPrefix = join(directory, String(index));
      writeFileSync(`${pathPrefix}.mjb`, model.toBytes());
      return { stem: pathPrefix, states: states.map((state) => [...state]), options };
    });
    const script = getPackagePath('test/reference/render_frames.py');
    const stdout = runPython(VENVS[jobs[0][0].model.engine], script, [], {
      input: JSON.stringify(requests),
    });
    return JSON.parse(stdout).map(({ shape, ...times }, index) => {
      const { stem: pathPrefix, states, options } = requests[index];
      const readFrame = (frame) => new Uint8Array(readFileSync(`${pathPrefix}-${frame}.bin`)).buffer;
      const frames = states.map((_, frame) => ({
        data: new ARRAYS[options.mode ?? 'rgb'](readFrame(frame)),
        shape,
      }));
      return { frames, ...times };
    });
  } finally {
    rmSync(directory, { recursive: true });
  }
}

/** The depth and segmentation of an episode's first state. */
export function renderGeometry({ model, states }, options) {
  const renderer = new Renderer(model, options);
  const [frames] = Array.from(replayStates({ model, states: states.slice(0, 1) }), (data) => ({
    depth: renderer.render(data, { mode: 'depth' }),
    segmentation: renderer.render(data, { mode: 'segmentation' }),
  }));
  renderer.dispose();
  return frames;
}
