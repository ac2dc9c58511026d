// Runs the same episodes in mjgym and in gym-aloha, from the seed alone.
import { make, Rng } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { runPython } from '../process/python.js';

export const TASKS = ['AlohaTransferCube-v0', 'AlohaInsertion-v0'];

const POLICIES = {
  expert: (env) => env.expertAction(),
  random: (env) => env.actionSpace.sample(),
  // A noisy expert drops and misses objects, which covers the other reward branches.
  shaky: (env, random) => env.expertAction().map((value) => value + random.normal(0, 0.03)),
};

/** Random actions sometimes make the simulation diverge, which must happen on the same step in both. */
function stepUnlessDiverged(env, action) {
  try {
    return env.step(action);
  } catch (error) {
    if (error.code !== 'DIVERGED') throw error;
    return undefined;
  }
}

/**
 * Runs one episode and returns it in the format of test/reference/aloha/record.py, with actions and frames.
 */
export function runEpisode({ task, seed, policy, action_dtype, keep_every = 1, frames }) {
  const env = make({ type: 'aloha', task, obsType: 'state' });
  const random = new Rng(seed);
  const episode = { actions: [], states: [], outcomes: [], frames: [] };
  const recordObservation = ({ agent_pos, environment_state }) => {
    if (episode.actions.length % keep_every !== 0) return;
    episode.states.push([...agent_pos.data, ...environment_state.data]);
    if (frames) episode.frames.push(env.render());
  };

  env.actionSpace.seed(seed);
  recordObservation(env.reset({ seed }).obs);
  for (let hasEnded = false; !hasEnded; ) {
    const action = POLICIES[policy](env, random);
    const result = stepUnlessDiverged(env, action_dtype === 'float64' ? [...action] : action);
    episode.actions.push([...action]);
    if (!result) {
      episode.outcomes.push('diverged');
      break;
    }
    const { obs, reward, terminated, truncated, info } = result;
    episode.outcomes.push(
      `${reward}${terminated ? 'T' : ''}${truncated ? 't' : ''}${info.isSuccess ? 'S' : ''}`,
    );
    recordObservation(obs);
    hasEnded = terminated || truncated;
  }
  env.close();
  return { ...episode, outcomes: episode.outcomes.join(' ') };
}

/** Returns gym-aloha's trace for each of `jobs`, using the actions of mjgym's `episodes`. */
export function recordReferenceTraces(jobs, episodes) {
  const input = JSON.stringify(
    jobs.map(({ policy: _, ...job }, index) => ({ ...job, actions: episodes[index].actions })),
  );
  return JSON.parse(runPython('aloha', getPackagePath('test/reference/aloha/record.py'), [], { input }));
}

export function compareTraces(t, { task, seed, policy }, actual, expected) {
  const expectedValues = expected.states.flat();
  const errors = actual.states.flat().map((value, index) => Math.abs(value - expectedValues[index]));
  const name = `${task}, seed ${seed}, ${policy}`;
  t.equal(errors.length, expectedValues.length, `${name}: same state count`);
  t.ok(Math.max(...errors) <= 1e-9, `${name}: arms and objects within ${Math.max(...errors)}`);
  t.equal(actual.outcomes, expected.outcomes, `${name}: rewards and flags`);
}
