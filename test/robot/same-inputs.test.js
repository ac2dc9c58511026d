// Every policy runner must pass the same inputs to a policy, and close its actors.
import { join } from 'node:path';
import { evaluate, makeVec, openDataset, playEpisode, recordDataset, SimRobot } from 'mjgym';
import t from 'tap';
import { loadPolicyModule } from '#lib/policy/module.js';
import { overrideInstruction } from '#lib/policy/wrap.js';
import { runLiveView } from '#lib/viewer/live/play.js';
import '../support/fixtures/toy-benchmark.js';

const env = { type: 'toy', pixels: true, maxEpisodeSteps: 9 };
const seed = 3;
const directory = t.testdir({
  'policy.js': 'export default () => globalThis.spy;',
  'bad.js': 'export default {',
});
let roots = 0;
const runRecording = (options) =>
  recordDataset({ env, seed, nEpisodes: 1, video: false, root: join(directory, `${roots++}`), ...options });

/** Like a Python checkpoint, this policy's `history` is known only after `admit`. */
function createSpyPolicy() {
  const log = [];
  const policy = {
    admit() {
      this.history = 2;
    },
    start: () => ({
      act(step, earlier) {
        log.push([...earlier, step].map(({ obs, task }) => ({ obs, task })));
        return { data: Float32Array.of(0.5, 0.5, -0.5, 0.25), shape: [1, 4, 1] };
      },
      close: () => log.push('closed'),
    }),
  };
  return { policy, log };
}

const RUNNERS = {
  eval: (policy) => evaluate({ env, policy, taskIds: [0], nEpisodes: 1, seed }),
  record: (policy) => runRecording({ policy }),
  async rollout(policy) {
    const robot = await SimRobot.open(env);
    await policy.admit(robot.envs);
    await playEpisode(robot, policy, { seed, episode: 0 }).finally(() => robot.close());
  },
  async view(policy) {
    const envs = await makeVec(env);
    const view = {
      startEpisode: () => (view.isClosed = true),
      waitForStep: async () => true,
      showStep() {},
      takeRequest() {},
    };
    await policy.admit(envs);
    await runLiveView(view, envs, { seed, episode: 0 }, policy).finally(() => envs.close());
  },
};

async function recordCalls(run, wrap = (policy) => policy) {
  const { policy, log } = createSpyPolicy();
  await run(await wrap(policy));
  return log;
}

const expected = await recordCalls(RUNNERS.eval);
const withInstruction = (task) =>
  expected.map((call) => call.map?.((step) => ({ ...step, task: [task] })) ?? call);

t.test('in each command, bare, from a module and with an instruction', async (t) => {
  t.same(
    expected.map((call) => (call === 'closed' ? call : call.length)),
    [1, 2, 2, 'closed'],
  );
  const fromModule = (policy) => {
    globalThis.spy = policy;
    return loadPolicyModule(join(directory, 'policy.js'));
  };
  for (const [name, run] of Object.entries(RUNNERS)) {
    t.same(await recordCalls(run), expected, name);
    t.same(await recordCalls(run, fromModule), expected, `${name}, from a module`);
    t.same(
      await recordCalls(run, (policy) => overrideInstruction(policy, 'Go')),
      withInstruction('Go'),
      `${name}, instructed`,
    );
  }
});

t.test("a recording's instruction is the one that the policy followed", async (t) => {
  const { policy, log } = createSpyPolicy();
  const { root } = await runRecording({ policy, instruction: 'Go left' });
  t.same((await openDataset(root)).tasks, ['Go left']);
  t.same(log, withInstruction('Go left'));
});

t.test('a module that does not load is named', async (t) => {
  await t.rejects(
    loadPolicyModule(join(directory, 'bad.js')),
    /Cannot load the policy module .*bad.js: Unexpected/,
  );
});
