import * as mjgym from 'mjgym';
import { evaluateAgent, loadEnvironment } from 'mjgym/agents';
import t from 'tap';
import { parseOptions } from '#lib/common/options.js';
import { z } from '#zod';
import { runMjgym } from '../support/process/cli.js';
import { runScript } from '../support/process/script.js';

const XML =
  '<mujoco><worldbody><body name="b"><joint name="j"/><geom size="1"/><site name="s"/></body></worldbody></mujoco>';
const CONFIG = { type: 'gymnasium', task: 'Reacher-v5' };

t.test('every entry point refuses a misspelt option, and suggests the right one', async (t) => {
  const model = mjgym.Model.fromString(XML);
  const envs = await mjgym.makeVec(CONFIG);
  await envs.reset();
  const robot = await mjgym.SimRobot.open(CONFIG);
  const agentEnv = loadEnvironment('kubernetes-code-search');
  const createSpec = () => mjgym.Spec.fromString(XML);
  const calls = [
    ['taskId', (options) => mjgym.make({ ...CONFIG, ...options })],
    ['numEnvs', (options) => mjgym.makeVec({ ...CONFIG, ...options })],
    ['threads', (options) => new mjgym.Env(envs.spec, options)],
    ['numEnvs', (options) => new mjgym.LocalVectorEnv(envs.spec, options)],
    ['episode', (options) => mjgym.make(CONFIG).reset(options)],
    ['episodes', (options) => envs.reset(options)],
    ['frames', (options) => envs.step([0, 0], options)],
    ['episode', (options) => envs.resetSlots([{ index: 0, ...options }])],
    ['observeSteps', (options) => envs.stepChunk(new Float32Array(2), options)],
    ['frames', (options) => envs.send([0, 0], [0], options)],
    ['minCount', (options) => envs.recv(options)],
    ['steps', (options) => mjgym.checkEnv(CONFIG, options)],
    ['gamma', mjgym.normalizeReward],
    ['epsilon', mjgym.normalizeObservation],
    ['keep', mjgym.episodeStatistics],
    ['nEpisodes', (options) => mjgym.evaluate({ env: CONFIG, policy: 'zero', ...options })],
    ['name', (options) => mjgym.evaluate({ env: CONFIG, policy: 'zero', queue: { url: '', ...options } })],
    ['force', (options) => mjgym.compareRuns('a', 'b', options)],
    ['device', (options) => mjgym.loadCheckpoint('./absent', options)],
    ['python', (options) => mjgym.exportCheckpoint('./absent', options)],
    ['endpoint', mjgym.connectPolicy],
    ['maxEnvs', mjgym.serve],
    ['tolerance', mjgym.checkParity],
    ['endpoint', (server) => mjgym.describeServer({ server })],
    ['maxSteps', (options) => mjgym.playEpisode(robot, {}, { seed: 0, ...options })],
    ['episode', (options) => robot.startEpisode(options)],
    ['frames', (options) => robot.step([0, 0], options)],
    [
      'rewards',
      (options) => mjgym.recordDataset({ env: CONFIG, policy: 'zero', root: 'absent', ...options }),
    ],
    ['realTime', (options) => mjgym.replayDataset({ root: 'absent', ...options }).next()],
    ['resume', (options) => mjgym.openDatasetWriter('absent', options)],
    ['assets', (options) => mjgym.Model.fromString(XML, options)],
    ['onWarning', (options) => createSpec().compile(options)],
    ['prefix', (options) => createSpec().worldbody.attach(createSpec(), options)],
    ['threads', (options) => new mjgym.Batch(model, { size: 1, ...options })],
    ['stiffness', (options) => new mjgym.OperationalSpaceController(new mjgym.Data(model), options)],
    ['width', (options) => new mjgym.Renderer(model, options)],
    ['numExamples', (options) => evaluateAgent({ env: agentEnv, model: 'm', ...options })],
    ['baseUrl', (options) => agentEnv.start({ model: 'm', ...options })],
    ['max_turns', (options) => loadEnvironment('kubernetes-code-search', options)],
  ];
  for (const [name, call] of calls) {
    const message = new RegExp(`'${name}x'\\. Did you mean '${name}'`);
    await t.rejects(
      async () => call({ [`${name}x`]: 1 }),
      { code: 'UNKNOWN_NAME', message },
      `${call}`.slice(0, 80),
    );
  }
});

t.test('an error states the option, what it takes and its value', async (t) => {
  const schema = z.strictObject({
    count: z.int().min(1).max(8).optional(),
    seed: z.union([z.int().min(0), z.array(z.int().min(0))]).optional(),
    inner: z.strictObject({ rate: z.number().positive(), name: z.string().min(1).optional() }).optional(),
  });
  for (const [options, message] of [
    [{ count: 1.5 }, 'count must be an integer from 1 to 8; got 1.5.'],
    [{ seed: 'a' }, "seed must be an integer >= 0 or an array; got 'a'."],
    [{ seed: [0, -1] }, 'seed[1] must be an integer >= 0; got -1.'],
    [{ inner: {} }, 'inner.rate must be a number > 0; got undefined.'],
    [{ inner: { rate: 1, name: '' } }, "inner.name must not be empty; got ''."],
    [5, 'The options of run() must be an object; got 5.'],
  ])
    t.equal(t.throws(() => parseOptions('run()', schema, options)).message, message);
});

t.test('an error names the option as it was typed', async (t) => {
  t.throws(() => mjgym.make({ type: 'metaworld', observation_width: 0 }), /^observation_width must be/);
  t.throws(() => mjgym.make({ type: 'metaworld', observationWidth: 0 }), /^observationWidth must be/);
  t.throws(() => mjgym.make({ type: 'metaworld', obs_typ: 1 }), /'obs_typ'. Did you mean 'obs_type'/);
  const cwd = t.testdir();
  for (const [flags, message] of [
    [
      '--env.task=all --eval.n_episodes=400000',
      /Error: --eval.n_episodes must be an integer from 1 to 45454/,
    ],
    ['--env.camera_name=track --env.camera_id=0', /--env.camera_name or --env.camera_id, not both/],
    ['--eval.task_ids=[5]', /Error: --eval.task_ids must be/],
  ])
    t.match(
      runMjgym(['eval', '--env.type=gymnasium', '--policy.type=zero', ...flags.split(' ')], { cwd }).stderr,
      message,
    );
});

t.test('a synchronous call can load zod while an import() of it is in progress', async (t) => {
  const { stdout, stderr } = runScript(`
    import { Model } from 'mjgym';
    const loading = import('zod');
    await new Promise((resolve) => setTimeout(resolve, 5));
    console.log(Model.fromString('<mujoco/>', { assets: {} }).nbody);
    await loading;`);
  t.equal(stdout, '1\n', stderr);
});
