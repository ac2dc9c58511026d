// Runs an episode and measures its error against the reference (see libero-reference.js).
import { crc32 } from 'node:zlib';
import { canonicalObservation, Model, make } from 'mjgym';
import { getAssetDirectory } from '#lib/integrations/libero/assets.js';
import { readProblem } from '#lib/integrations/libero/bddl.js';
import { composeScene } from '#lib/integrations/libero/scene.js';
import { getSuiteTasks } from '#lib/integrations/libero/suites.js';
import { computePsnr } from '../rendering/images.js';
import { useLiberoAssets } from './libero-assets.js';
import { runReferenceEpisodes } from './libero-reference.js';
import { GRASP_STEPS, runScript, SCRIPT_START } from './libero-scripts.js';

useLiberoAssets();

export const STATE_TOLERANCE = 1e-6;
export const MIN_PSNR = 40;
// In these scenes a book never settles, and its contacts depend on rounding. A 1-ulp change in one joint
// changes the reference's own velocities by 1.1e-5.
const JITTERING_SCENES = /^STUDY_SCENE[34]_/;
const JITTER_TOLERANCE = 2e-5;

export const computeMaxAbsError = (actual, expected) =>
  expected.reduce((maxValue, value, index) => Math.max(maxValue, Math.abs(value - actual[index])), 0);

/** Creates the mjgym env that corresponds to play.py's options. */
export function makeMatchingEnv({
  suite,
  bddl,
  task_id: taskId,
  episode_index: _,
  cameras,
  size,
  ...options
}) {
  const cameraOptions = cameras ? { observationWidth: size, observationHeight: size } : { obsType: 'state' };
  return make({ type: 'libero', task: bddl ?? suite, taskId, ...cameraOptions, ...options });
}

/** Returns the maximum errors over an episode, and the steps at which each implementation reports success. */
export function replayEpisode(env, { seed, options, actions = [] }, reference) {
  const { obs: initialObs } = env.reset({ seed, episode: options.episode_index ?? 0 });
  const fixtures = Math.max(
    computeMaxAbsError(env.model.body_pos, reference.bodyPos),
    computeMaxAbsError(env.model.body_quat, reference.bodyQuat),
  );
  const errors = {
    fixtures,
    observation: 0,
    qpos: 0,
    qvel: 0,
    psnr: Infinity,
    actualSuccessSteps: [],
    expectedSuccessSteps: [],
  };
  for (const [index, step] of reference.steps.entries()) {
    const { obs, info } =
      index === 0 ? { obs: initialObs, info: {} } : env.step(Float32Array.from(actions[index - 1]));
    const canonical = canonicalObservation(obs);
    errors.observation = Math.max(
      errors.observation,
      computeMaxAbsError(canonical['observation.state'].data, step.state),
    );
    errors.qpos = Math.max(errors.qpos, computeMaxAbsError(env.data.qpos, step.qpos));
    errors.qvel = Math.max(errors.qvel, computeMaxAbsError(env.data.qvel, step.qvel));
    for (const [key, image] of Object.entries(step.images)) {
      errors.psnr = Math.min(errors.psnr, computePsnr(canonical[key].data, Buffer.from(image, 'base64')));
    }
    if (info.isSuccess) errors.actualSuccessSteps.push(index);
    if (step.success) errors.expectedSuccessSteps.push(index);
  }
  return errors;
}

/** Asserts that an episode matches the reference, and returns the errors. */
export function checkEpisode(t, env, episode, reference) {
  const errors = replayEpisode(env, episode, reference);
  for (const field of ['fixtures', 'observation', 'qpos', 'qvel']) {
    const isJitter = field === 'qvel' && JITTERING_SCENES.test(env.spec.name);
    t.ok(
      errors[field] <= (isJitter ? JITTER_TOLERANCE : STATE_TOLERANCE),
      `${field} within ${errors[field]}`,
    );
  }
  if (episode.options.cameras)
    t.ok(errors.psnr >= MIN_PSNR && errors.psnr < Infinity, `frames at ${errors.psnr} dB`);
  t.same(errors.actualSuccessSteps, errors.expectedSuccessSteps, 'success at the same steps');
  return errors;
}

const PATH_FIELD_PATTERN = /^paths$|_pathadr$/;

const checksums = new Map(); // keyed by MJCF text, which many tasks share

function computeModelChecksums(xml, names) {
  const model = Model.fromString(xml, { engine: '3.3.1' });
  const computeChecksum = (name) => {
    const [field, member] = name.split('.');
    const setting = member && model[field][member];
    const value = member ? Float64Array.from(setting.length ? setting : [setting]) : model[field];
    return value?.length === 0 ? 0 : value && crc32(value);
  };
  const checksumsByName = Object.fromEntries(names.map((name) => [name, computeChecksum(name)]));
  model.dispose();
  return checksumsByName;
}

/** Asserts that the compiled scene has the reference's arrays and options. */
export function checkModel(t, { suite, bddl, task_id: taskId }, reference) {
  const { xml } = composeScene(readProblem(bddl ?? getSuiteTasks(suite)[taskId].bddl), getAssetDirectory());
  const names = Object.keys(reference.model).filter((name) => !PATH_FIELD_PATTERN.test(name));
  if (!checksums.has(xml)) checksums.set(xml, computeModelChecksums(xml, names));
  t.ok(names.length > 400, `${names.length} arrays`);
  t.same(
    names.filter((name) => checksums.get(xml)[name] !== reference.model[name]),
    [],
    'all equal',
  );
}

/** Asserts that scripted runs grasp, lift and succeed identically in both implementations. */
export function checkScripts(t, scripts) {
  for (const script of scripts) {
    t.test(`a scripted run solves ${script.suite} ${script.taskId}`, async (t) => {
      const options = { suite: script.suite, task_id: script.taskId, episode_index: SCRIPT_START.episode };
      const env = makeMatchingEnv(options);
      t.teardown(() => env.close());
      const { actions } = runScript(env, script);
      // Extra steps, in case a chaotic run succeeds later in the reference.
      const episode = {
        seed: SCRIPT_START.seed,
        options,
        actions: [...actions, ...Array(5).fill(actions.at(-1))],
      };
      const reference = runReferenceEpisodes([episode])[0]();
      t.ok(
        reference.steps.some((step) => step.success),
        'the original succeeds too',
      );
      const comparableStepCount = script.isChaotic ? GRASP_STEPS : actions.length;
      checkEpisode(t, env, episode, {
        ...reference,
        steps: reference.steps.slice(0, 1 + comparableStepCount),
      });
    });
  }
}
