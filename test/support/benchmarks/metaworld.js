// Runs the same Meta-World episode in mjgym and in Python, from its seed alone, and compares them.
import { randomInt } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { make, Rng } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { acquireTaskModel } from '#lib/integrations/metaworld/load.js';
import { computeSettledState } from '#lib/integrations/metaworld/sawyer.js';
import { getTaskNames } from '#lib/integrations/metaworld/suites.js';
import { getTaskDefinition } from '#lib/integrations/metaworld/tasks/index.js';
import { runPython } from '../process/python.js';
import { computePsnr, readPng } from '../rendering/images.js';

export const MT10 = getTaskNames('mt10');
export const MT50 = getTaskNames('mt50');

/** An action is `skill` times the expert's plus uniform terms: `noise` per step, `bias` per episode. */
export const POLICIES = {
  expert: { skill: 1, noise: 0 },
  random: { skill: 0, noise: 1 },
  // A noisy expert, which covers reward branches that the other policies miss.
  clumsy: { skill: 1, noise: 0.6, bias: 0.3 },
};

const TOLERANCES = { state: 1e-9, expert: 1e-9, outcome: 1e-6 };
const METRICS = [
  'near_object',
  'grasp_success',
  'grasp_reward',
  'in_place_reward',
  'obj_to_target',
  'unscaled_reward',
];

/** Python's traces of episodes: `{ task, seed, steps, skill, noise, bias?, dtype?, rows?, frames?, directory?, camera? }`. */
export function runPythonEpisodes(episodes) {
  const script = getPackagePath('test/reference/metaworld_episodes.py');
  return JSON.parse(runPython('metaworld', script, [], { input: JSON.stringify(episodes) }));
}

export function makeStateEnv(task, options = {}) {
  return make({ type: 'metaworld', task, obsType: 'state', terminateOnSuccess: false, ...options });
}

/** Returns mjgym's trace in the same format. `onStep(step, obs)` receives each observation. */
export function runEpisode(env, { seed, steps, skill, noise, bias = 0, dtype }, onStep) {
  const random = new Rng(seed);
  const offset = Array.from({ length: 4 }, () => bias * random.uniform(-1, 1));
  const trace = { rows: [], totals: new Array(2 + METRICS.length).fill(0) };
  const ActionArray = dtype === 'float64' ? Float64Array : Float32Array;
  for (let step = 0; step <= steps; step++) {
    const mixAction = (expert, index) => skill * expert + noise * random.uniform(-1, 1) + offset[index];
    const { obs, reward, info } =
      step === 0 ? env.reset({ seed }) : env.step(ActionArray.from(trace.rows.at(-1).expert, mixAction));
    const outcome =
      step === 0 ? [] : [Number(info.isSuccess), reward, ...METRICS.map((name) => info.metrics[name])];
    for (const [index, value] of outcome.entries()) trace.totals[index] += value;
    trace.rows.push({ step, state: obs.environment_state?.data, expert: env.expertAction(), outcome });
    onStep?.(step, obs);
  }
  return trace;
}

/** Describes the first value that differs from Python's trace; undefined if there is none. */
export function findFirstDifference(actual, expectedTrace) {
  const findMismatch = (label, actualValues, expected, tolerance) => {
    const index = expected.findIndex((value, index) => !(Math.abs(actualValues[index] - value) <= tolerance));
    return index < 0
      ? undefined
      : `${label}[${index}] is ${actualValues[index]}, and ${expected[index]} in Python`;
  };
  for (const row of expectedTrace.rows) {
    for (const [field, tolerance] of Object.entries(TOLERANCES)) {
      const difference = findMismatch(
        `step ${row.step}: ${field}`,
        actual.rows[row.step][field],
        row[field],
        tolerance,
      );
      if (difference) return difference;
    }
  }
  // The totals cover the steps that a sparse trace omits.
  return findMismatch('totals', actual.totals, expectedTrace.totals, 10 * TOLERANCES.outcome);
}

/** The hand position must match bitwise: a 1-ulp error exceeds the tolerances only on rare seeds. */
function findFirstHandDrift(actual, expectedTrace) {
  const driftedRow = expectedTrace.rows.find(({ step, state }) =>
    [0, 1, 2].some((index) => state[index] !== actual.rows[step].state[index]),
  );
  return driftedRow && `step ${driftedRow.step}: the hand differs in its last bits`;
}

/** Averages blocks of `factor` x `factor` pixels. */
export function downsampleImage({ data, shape: [height, width] }, factor) {
  const shape = [height / factor, width / factor, 3];
  const sums = new Float64Array(shape[0] * shape[1] * 3);
  for (const [index, value] of data.entries()) {
    const pixel = Math.floor(index / 3);
    const [row, column] = [Math.floor(pixel / width / factor), Math.floor((pixel % width) / factor)];
    sums[(row * shape[1] + column) * 3 + (index % 3)] += value;
  }
  return { data: Uint8Array.from(sums, (sum) => Math.round(sum / factor ** 2)), shape };
}

/** Printed in each test's name, and repeated by setting MJGYM_SEED. */
export const SEED = Number(process.env.MJGYM_SEED ?? randomInt(1e9));

/** Checks whole episodes of these tasks against Python, with each policy. */
export function checkEpisodes(t, tasks, seed) {
  const episodes = tasks.flatMap((task) =>
    Object.entries(POLICIES).map(([policy, weights], index) => ({
      task,
      seed: seed + index,
      steps: 500,
      policy,
      mix: weights,
    })),
  );
  const traces = runPythonEpisodes(
    episodes.map(({ policy, mix: weights, ...rest }) => ({ ...rest, ...weights })),
  );
  let env;
  for (const [index, { task, policy, mix: weights, ...rest }] of episodes.entries()) {
    // One env runs all of a task's episodes, whereas Python creates one per episode.
    if (env?.spec.name !== task) {
      env?.close();
      env = makeStateEnv(task);
    }
    const actual = runEpisode(env, { ...rest, ...weights });
    t.equal(
      findFirstDifference(actual, traces[index]) ?? findFirstHandDrift(actual, traces[index]),
      undefined,
      `${task}, ${policy}, seed ${rest.seed}`,
    );
  }
  env.close();
}

const MIN_PSNR = 40;

/** Checks `count` frames, spread from the reset to the expert's success, against Python's. */
export function checkFrames(t, cases, seed, count) {
  const root = mkdtempSync(join(tmpdir(), 'mjgym-frames-'));
  t.teardown(() => rmSync(root, { recursive: true }));
  const episodes = cases.map(({ task, camera = 'corner2' }) => {
    const env = makeStateEnv(task);
    const { rows } = runEpisode(env, { seed, steps: 500, ...POLICIES.expert });
    env.close();
    const steps = rows.find(({ outcome: [success] }) => success)?.step ?? 500;
    const frames = Array.from({ length: count }, (_, index) => Math.round((index * steps) / (count - 1)));
    const directory = join(root, `${task}-${camera}`);
    mkdirSync(directory);
    return { task, camera, seed, steps, ...POLICIES.expert, rows: [], frames, directory };
  });
  runPythonEpisodes(episodes);
  for (const episode of episodes) {
    const { task, camera, frames, directory } = episode;
    const env = makeStateEnv(task, { cameraName: camera });
    const scores = [];
    runEpisode(env, episode, (step) => {
      if (frames.includes(step))
        scores.push(computePsnr(env.render(), readPng(join(directory, `${step}.png`))));
    });
    env.close();
    const minPsnr = Math.min(...scores);
    t.ok(
      scores.length > 1 && minPsnr >= MIN_PSNR,
      `${task}, ${camera}, seed ${seed}: ${minPsnr.toFixed(1)} dB at worst`,
    );
  }
}

/**
 * Checks that a task is marked `settlesOnReset` exactly if its layout changes how it settles, in any bit. Half
 * of the coordinates tried are the ends of their ranges, where a fixture comes nearest to the arm.
 */
export function checkSettling(t, task, layouts, seed) {
  const definition = getTaskDefinition(task);
  const { first, second, minDistance = 0, referencePoint } = definition.sampling;
  const random = new Rng(seed);
  const sampleCoordinate = (span) =>
    typeof span === 'number' ? span : (span[random.integers(0, 4)] ?? random.uniform(...span));
  const samplePoint = ({ x, y, z }) => ({
    x: sampleCoordinate(x),
    y: sampleCoordinate(y),
    z: sampleCoordinate(z),
  });
  const { model } = acquireTaskModel(definition, '3.15.0');
  const baselineState = computeSettledState(model, definition);
  let varies = false;
  for (let layoutCount = 0; layoutCount < layouts && !varies; ) {
    const sampling = { first: samplePoint(first), second: second && samplePoint(second) };
    const [x, y] = referencePoint ?? Object.values(sampling.second ?? sampling.first);
    if (Math.hypot(sampling.first.x - x, sampling.first.y - y) < minDistance) continue;
    varies = computeSettledState(model, { ...definition, sampling }).some(
      (value, index) => value !== baselineState[index],
    );
    layoutCount++;
  }
  model.dispose();
  t.equal(varies, definition.settlesOnReset === true, `${task}, seed ${seed}`);
}
