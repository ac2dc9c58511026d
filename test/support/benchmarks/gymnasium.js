// Runs the same jobs in Gymnasium and in mjgym, from the seed alone.
import { tmpdir } from 'node:os';
import { Benchmark, make } from 'mjgym';
import { getPackagePath } from '#lib/common/paths.js';
import { runPython } from '../process/python.js';

export const TASKS = new Benchmark({ type: 'gymnasium', task: 'all' }).tasks;

const OBSERVATION_TOLERANCE = 1e-9;
const REWARD_TOLERANCE = 1e-6;

/** Returns one trace per job; see test/reference/gymnasium/record.py. */
export function recordReferenceTraces(jobs) {
  const script = getPackagePath('test/reference/gymnasium/record.py');
  const cwd = tmpdir(); // MuJoCo writes a log file to the working directory
  return JSON.parse(runPython('gymnasium', script, [], { input: JSON.stringify(jobs), cwd }));
}

/** Runs `job` and compares it with `trace`. If `job.frames` is set, returns an image per recorded step. */
export function replayTrace(t, job, trace) {
  const { task, seed, kwargs, action_dtype, frames } = job;
  const env = make({ type: 'gymnasium', task, ...kwargs });
  const checkpoints = new Map(trace.kept.map((entry) => [entry.step, entry]));
  const maxErrors = { observation: 0, reward: 0 };
  const images = [];
  const episodeEnds = [];
  const updateMaxError = (kind, actual, expected) => {
    if (actual.length !== expected.length) maxErrors[kind] = Infinity;
    for (const [index, value] of expected.entries())
      maxErrors[kind] = Math.max(maxErrors[kind], Math.abs(actual[index] - value));
  };
  const compareStep = (step, { obs, reward, info }) => {
    const expected = checkpoints.get(step);
    if (!expected) return;
    updateMaxError('observation', obs.environment_state.data, expected.obs);
    if (frames) images.push(env.render());
    if (step === 0) return;
    const metrics = Object.keys(info.metrics);
    updateMaxError(
      'reward',
      [reward, ...metrics.map((name) => info.metrics[name])],
      [expected.reward, ...metrics.map((name) => expected.metrics[name])],
    );
    if (metrics.length !== Object.keys(expected.metrics).length) maxErrors.reward = Infinity;
  };

  env.actionSpace.seed(seed);
  compareStep(0, env.reset({ seed }));
  for (let step = 1; step <= trace.steps; step++) {
    const action = env.actionSpace.sample();
    const result = env.step(action_dtype === 'float64' ? Float64Array.from(action) : action);
    compareStep(step, result);
    if (!result.terminated && !result.truncated) continue;
    episodeEnds.push([step, result.terminated, result.truncated]);
    env.reset();
  }
  const name = `${task}, seed ${seed}${kwargs ? ', with options' : ''}`;
  t.ok(
    maxErrors.observation <= OBSERVATION_TOLERANCE,
    `${name}: observations within ${maxErrors.observation}`,
  );
  t.ok(maxErrors.reward <= REWARD_TOLERANCE, `${name}: rewards and metrics within ${maxErrors.reward}`);
  t.strictSame(episodeEnds, trace.ends, `${name}: same episode ends`);
  t.equal(env.spec.benchmark.conventions().fps, trace.fps, `${name}: fps`);
  env.close();
  return images;
}
