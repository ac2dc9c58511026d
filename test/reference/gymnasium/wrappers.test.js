// Compares every wrapper with Gymnasium's, on a single env and in each autoreset mode. Episodes end by both
// termination and truncation. test/env/wrappers.test.js checks that chunks and asynchronous calls give the
// same results.
import { randomInt } from 'node:crypto';
import {
  episodeStatistics,
  frameStack,
  make,
  makeVec,
  normalizeObservation,
  normalizeReward,
  Rng,
  timeLimit,
} from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { runPython } from '../../support/process/python.js';

const TOLERANCE = 1e-5; // Gymnasium rounds normalized observations to float32
const CONFIG = { type: 'gymnasium', task: 'Hopper-v5' };
const [ENV_COUNT, STEP_COUNT, STEP_LIMIT, RESET_STEP, STACK_DEPTH] = [3, 200, 20, 130, 3];

const seed = Number(process.env.MJGYM_SEED ?? randomInt(2 ** 40));
const random = new Rng(seed);
const createList = (length, createItem) => Array.from({ length }, createItem);
const jobs = ['single', 'next-step', 'same-step', 'disabled'].map((mode) => ({
  ...{ mode, seed, step_limit: STEP_LIMIT, reset_step: RESET_STEP },
  actions: createList(STEP_COUNT, () =>
    createList(mode === 'single' ? 1 : ENV_COUNT, () =>
      createList(3, () => Math.fround(random.uniform(-1, 1))),
    ),
  ),
}));
const script = getPackagePath('test/reference/gymnasium/wrapped.py');
const references = JSON.parse(runPython('gymnasium', script, [], { input: JSON.stringify(jobs) }));

function runSingle(actions, wrappers) {
  const env = make({
    ...CONFIG,
    wrappers: [...wrappers, normalizeObservation(), normalizeReward(), frameStack(STACK_DEPTH)],
  });
  let episodeSeed = seed;
  env.reset({ seed });
  return actions.map(([action]) => {
    const { obs, reward, terminated, truncated } = env.step(Float32Array.from(action));
    if (terminated || truncated) env.reset({ seed: ++episodeSeed });
    return [...obs.environment_state.data, reward, terminated, truncated];
  });
}

async function runVector(autoreset, actions, wrappers) {
  const observationWrapper = autoreset === 'next-step' ? normalizeObservation() : frameStack(STACK_DEPTH);
  const envs = await makeVec({
    ...CONFIG,
    numEnvs: ENV_COUNT,
    autoreset,
    wrappers: [...wrappers, normalizeReward(), observationWrapper],
  });
  const steps = [];
  let seeds;
  const resetAll = () => {
    seeds = createList(ENV_COUNT, (_, index) => seed + index);
    return envs.reset({ seed });
  };
  await resetAll();
  for (const [step, action] of actions.entries()) {
    const { obs, reward, terminated, truncated } = await envs.step(action);
    steps.push([...obs['observation.environment_state'].data, ...reward, ...terminated, ...truncated]);
    const ended = [...seeds.keys()].filter((index) => terminated[index] || truncated[index]);
    if (step === RESET_STEP) await resetAll();
    else if (autoreset === 'disabled' && ended.length > 0) {
      for (const index of ended) seeds[index] += ENV_COUNT;
      await envs.resetSlots(ended.map((index) => ({ index, seed: seeds[index] })));
    }
  }
  await envs.close();
  return steps;
}

/** The error is absolute for magnitudes up to 1, and relative above 1. */
function computeMaxError(actual, expected) {
  const [actualValues, expectedValues] = [actual.flat(), expected.flat()];
  if (actualValues.length !== expectedValues.length) return Infinity;
  const errors = expectedValues.map(
    (value, index) => Math.abs(actualValues[index] - value) / Math.max(1, Math.abs(value)),
  );
  return errors.reduce((a, b) => Math.max(a, b));
}

for (const [jobIndex, { mode, actions }] of jobs.entries()) {
  t.test(`${mode} (MJGYM_SEED=${seed})`, async (t) => {
    const statistics = episodeStatistics();
    const wrappers = [timeLimit(STEP_LIMIT), statistics];
    const steps = mode === 'single' ? runSingle(actions, wrappers) : await runVector(mode, actions, wrappers);
    const episodes = statistics.episodes.map((episode) => [episode.return, episode.length]);
    for (const [name, actual] of Object.entries({ steps, episodes })) {
      const error = computeMaxError(actual, references[jobIndex][name]);
      t.ok(error < TOLERANCE, `${name}: within ${error} of Gymnasium's`);
    }
  });
}
