// Compares remote LeRobot policies with lerobot-eval's loop, which runs one episode at a time and observes
// every step.
import { join } from 'node:path';
import { loadCheckpoint } from 'mjgym';
import {
  computeLerobotActions,
  ensureTinyCheckpoints,
  PUCK,
  PYTHON,
  playEpisodes,
  replayObservations,
} from './support.js';

/** Batch size and instruction padding change the floating-point summation order. */
const TOLERANCE = 1e-5;

function computeMaxDifference(actual, reference) {
  const [left, right] = [actual.flat(2), reference.flat(2)];
  if (left.length !== right.length || left.length === 0) return Infinity;
  return Math.max(...left.map((value, index) => Math.abs(value - right[index])));
}

/** Wraps `policy` to log each call of `infer` or `act` in `calls`. */
function spyOnPolicy(policy, calls) {
  async function start(rollout) {
    const actor = await policy.start(rollout);
    const act = async (step, earlier) => {
      const chunk = await actor.act(step, earlier);
      const stepIndices = new Set(
        step.elapsedSteps.filter((_, index) => !step.terminated[index] && !step.truncated[index]),
      );
      calls.push({ steps: chunk.shape[1], stepIndices });
      return chunk;
    };
    return { ...actor, act };
  }
  async function infer(requests) {
    const chunks = await policy.infer(requests);
    const stepIndices = new Set(requests.map(({ step }) => step));
    calls.push(...chunks.map(({ shape: [steps] }) => ({ steps, stepIndices })));
    return chunks;
  }
  // `infer` is a getter: after `admit`, it is undefined if the policy needs every step's observation.
  return Object.create(policy, { start: { value: start }, infer: { get: () => policy.infer && infer } });
}

async function runCase({ name, env, renameMap = {}, overrides = {}, play, connect }) {
  const directory = join(await ensureTinyCheckpoints(), name);
  const policy = await (connect?.(directory) ??
    loadCheckpoint(directory, { renameMap, overrides, python: PYTHON }));
  const calls = [];
  const recordedEpisodes = await playEpisodes(spyOnPolicy(policy, calls), env, play).finally(() =>
    policy.close(),
  );
  const episodes = [];
  for (const episode of recordedEpisodes) episodes.push(await replayObservations(env, episode));
  // PushT represents any env without processors of its own.
  const job = {
    directory,
    overrides,
    rename_map: renameMap,
    env_type: env === PUCK ? 'pusht' : env.type,
    episodes,
  };
  return { identity: policy.identity, calls, ours: recordedEpisodes.map(({ actions }) => actions), job };
}

/** Runs a subtest per case. `chunk` is the expected number of actions per request. */
export async function compareWithLerobot(t, cases) {
  const runs = [];
  for (const item of Object.values(cases)) runs.push(await runCase(item));
  const withOtherPrompt = ({ job }) => ({
    ...job,
    episodes: [{ ...job.episodes[0], prompt: 'close the stove' }],
  });
  const languageRuns = runs.filter((_, index) => Object.values(cases)[index].readsInstruction);
  const reference = await computeLerobotActions([
    ...runs.map(({ job }) => job),
    ...languageRuns.map(withOtherPrompt),
  ]);

  for (const [index, [title, expected]] of Object.entries(cases).entries()) {
    await t.test(title, async (t) => {
      const { identity, calls, ours: actual } = runs[index];
      const difference = computeMaxDifference(actual, reference[index]);
      t.ok(difference < TOLERANCE, `${actual.length} episodes differ by ${difference}`);
      const values = actual.flat(2);
      t.ok(
        new Set(values).size > values.length / 4,
        `${new Set(values).size} of ${values.length} values differ`,
      );
      t.same([...new Set(calls.map(({ steps }) => steps))], [expected.chunk]);
      t.match(identity, expected.identity ?? { runtime: 'lerobot', device: 'cpu' });
      if (expected.refills)
        t.ok(
          calls.some(({ stepIndices }) => stepIndices.has(0) && stepIndices.size > 1),
          'an env was refilled beside a running one',
        );
      if (!expected.readsInstruction) return;
      const change = computeMaxDifference(
        [actual[0]],
        reference[runs.length + languageRuns.indexOf(runs[index])],
      );
      t.ok(change > 100 * TOLERANCE, `another instruction changes the actions by ${change}`);
    });
  }
}
