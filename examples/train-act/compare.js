// Evaluates the policy that train.js wrote to DIRECTORY in mjgym and lerobot-eval, and prints the differences
// as JSON.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compareRuns, flipImage, loadCheckpoint, makeVec } from 'mjgym';
import { RECIPES, runLerobotEval, runMjgymEval, toEnvConfig } from './recipes.js';

const FIRST_SEED = 1000;
const CAMERA = 'observation.image';

const [name, directory] = process.argv.slice(2);
if (!Object.hasOwn(RECIPES, name) || !directory) {
  console.error('Usage: node compare.js state|camera DIRECTORY');
  process.exit(2);
}
const { env, eval: settings } = RECIPES[name];
const path = join(directory, 'policy');
const trace = mkdtempSync(join(tmpdir(), 'mjgym-trace-'));
process.on('exit', () => rmSync(trace, { recursive: true }));

const [mjgymDirectory, lerobotDirectory] = ['mjgym', 'lerobot'].map((side) => join(directory, side));
for (const previousOutput of [mjgymDirectory, lerobotDirectory])
  rmSync(previousOutput, { recursive: true, force: true });
const sharedFlags = { 'policy.path': path, seed: FIRST_SEED, ...settings };
runMjgymEval(env, { ...sharedFlags, output_dir: mjgymDirectory });
runLerobotEval({ ...env, trace }, { ...sharedFlags, output_dir: lerobotDirectory });
const { overall } = await compareRuns(mjgymDirectory, lerobotDirectory);

const envs = await makeVec(toEnvConfig(env));
const policy = await loadCheckpoint(path);
const errors = { same_observations: [], own_observations: [], mirrored_frames: [], pixels: [] };

/** Reads one key of lerobot-eval's trace: the values of all steps, concatenated. */
const readTrace = (seed, key, Type) =>
  new Type(new Uint8Array(readFileSync(join(trace, `${seed}.${key}`))).buffer);
const computeAbsErrors = (a, b) => Array.from(a, (value, index) => Math.abs(value - b[index]));
const computeMean = (values) => values.reduce((sum, value) => sum + value) / values.length;

// The mjgym env replays lerobot-eval's actions, so that both observe the same scenes.
for (let seed = FIRST_SEED; seed < FIRST_SEED + settings['eval.n_episodes']; seed++) {
  const actor = await policy.start({ envs, seeds: [seed] });
  const { size } = envs.actionSpace;
  let step = await envs.reset({ seed });
  const actions = readTrace(seed, 'action', Float32Array);
  const tracedObs = Object.entries(step.obs).map(([key, { data }]) => [
    key,
    readTrace(seed, key, data.constructor),
  ]);

  for (let stepIndex = 0; stepIndex * size < actions.length; ) {
    const rows = tracedObs.map(([key, values]) => {
      const { data, shape } = step.obs[key];
      return [key, { shape, data: values.subarray(stepIndex * data.length, (stepIndex + 1) * data.length) }];
    });
    const views = { same_observations: Object.fromEntries(rows), own_observations: step.obs };
    if (CAMERA in step.obs) {
      views.mirrored_frames = { ...step.obs, [CAMERA]: flipImage(step.obs[CAMERA], 'horizontal') };
      const { data } = step.obs[CAMERA];
      errors.pixels.push(computeMean(computeAbsErrors(views.same_observations[CAMERA].data, data)));
    }
    let tracedActions;
    for (const [view, obs] of Object.entries(views)) {
      const { data: chunk } = await actor.act({ ...step, obs }, []);
      tracedActions = actions.subarray(stepIndex * size, stepIndex * size + chunk.length);
      errors[view].push(...computeAbsErrors(tracedActions, chunk));
    }
    for (let offset = 0; offset < tracedActions.length; offset += size, stepIndex++)
      step = await envs.step(tracedActions.slice(offset, offset + size));
  }
}
await Promise.all([envs.close(), policy.close()]);

const summarizeValues = (values) => ({
  mean: computeMean(values),
  max: values.reduce((a, b) => Math.max(a, b)),
});
const { pixels, ...actionErrors } = errors;
const report = {
  episodes: overall.n_pairs,
  pc_success: { mjgym: overall.pc_success_a, lerobot: overall.pc_success_b, p_value: overall.p_value },
  same_outcome: overall.n_pairs - overall.n_only_a - overall.n_only_b,
  action_differences: Object.fromEntries(
    Object.entries(actionErrors)
      .filter(([, values]) => values.length > 0)
      .map(([view, values]) => [view, summarizeValues(values)]),
  ),
  mean_pixel_difference: pixels.length > 0 ? computeMean(pixels) : undefined,
};
console.log(JSON.stringify(report, null, 2));
