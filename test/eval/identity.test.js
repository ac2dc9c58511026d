// A resumed or merged score never mixes two policies or two definitions of an env.
import { appendFileSync, copyFileSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate, Model, mergeShards, register } from 'mjgym';
import t from 'tap';
import { diffRunRecords } from '#lib/eval/results/identity.js';
import { hashModel } from '#lib/mujoco/model-hash.js';
import { loadPolicyModule } from '#lib/policy/module.js';
import { readEvalInfo, runMjgym } from '../support/process/cli.js';
import puck from './fixtures/puck.js';

register(puck);
const createPolicy = (action, identity) => ({
  identity,
  infer: (requests) => requests.map(() => ({ data: Float32Array.of(action), shape: [1, 1] })),
});
const runPuck = (policy, options) => evaluate({ env: { type: 'puck' }, policy, nEpisodes: 2, ...options });

t.test('a policy without an identity resumes only if the user asserts that it is the same', async (t) => {
  const options = { outputDir: t.testdir(), resume: true };
  const { per_task } = await runPuck(createPolicy(1), options);
  for (const identity of [undefined, {}, { id: 'other' }])
    await t.rejects(runPuck(createPolicy(-1, identity), options), {
      code: 'SETTINGS_DIFFER',
      message: /cannot be identified.*--policy.id=unlabelled/,
    });
  t.strictSame((await runPuck(createPolicy(1, { id: 'unlabelled' }), options)).per_task, per_task);
});

t.test('a labelled policy resumes only with its label', async (t) => {
  const options = { outputDir: t.testdir(), resume: true };
  await runPuck(createPolicy(1, { id: 'a' }), options);
  await t.rejects(runPuck(createPolicy(1, { id: 'b' }), options), /policy.id: 'a' against 'b'/);
  await t.rejects(runPuck(createPolicy(1), options), /--policy.id=a /);
  t.equal((await runPuck(createPolicy(1, { id: 'a' }), options)).overall.n_episodes, 4);
});

t.test('merging and the queue need a label too', async (t) => {
  const root = t.testdir();
  const shards = [0, 1].map((index) => join(root, String(index)));
  for (const [index, outputDir] of shards.entries())
    await runPuck(createPolicy(1), { outputDir, shard: `${index}/2` });
  await t.rejects(mergeShards(shards, join(root, 'all')), /cannot be identified.*--policy.id=LABEL/);
  t.equal(runMjgym(['merge', ...shards, `--output_dir=${root}/all`, '--policy.id=same']).status, 0);
  t.match(readEvalInfo(join(root, 'all')), { overall: { n_episodes: 4 }, mjgym: { policy: { id: 'same' } } });
  // It is refused before the URL is used.
  await t.rejects(runPuck(createPolicy(1), { queue: { url: '' } }), /every worker the same --policy.id/);
});

t.test("a policy module's identity covers what it imports, reads and is given", async (t) => {
  const root = t.testdir({
    'policy.mjs': `import { readFile } from 'node:fs/promises';
      import './lib/helper.cjs';
      export default async () => {
        await readFile(new URL('./statistics.json', import.meta.url));
        return { infer: () => [import('./lazy.mjs'), 'network.onnx'] };
      };`,
    lib: { 'helper.cjs': "require('./nested');", 'nested.js': '', 'package.json': '{}' },
    model: { layers: { 'a.bin': '' } },
    ...Object.fromEntries(
      ['lazy.mjs', 'statistics.json', 'network.onnx', 'weights', 'unrelated.js'].map((name) => [name, '']),
    ),
  });
  const options = { nested: [join(root, 'weights')], model: join(root, 'model'), log: join(root, 'log') };
  const loadRecord = async (extra) => ({
    env: {},
    env_identity: {},
    policy: (await loadPolicyModule(join(root, 'policy.mjs'), { ...options, ...extra })).identity,
  });
  for (const [path, expected] of [
    ['weights', ['options.nested.0']],
    ['model/layers/a.bin', ['options.model']],
    ['model/layers/b.bin', ['options.model']],
    ['lib/nested.js', ['nested.js']],
    ['lazy.mjs', ['lazy.mjs']],
    ['statistics.json', ['statistics.json']],
    ['network.onnx', ['network.onnx']],
    ['unrelated.js', []],
    ['log', []], // an output, which did not exist before the first run
  ]) {
    const saved = await loadRecord();
    appendFileSync(join(root, path), '\n');
    const differences = diffRunRecords(saved, await loadRecord());
    t.strictSame(
      differences.map((line) => /^policy.files.(.*?):/.exec(line)[1]),
      expected,
      path,
    );
  }
  t.equal((await loadRecord({ root: '.' })).policy.id, null, 'the working directory cannot be hashed');
});

t.test("an env module's identity covers its imports, data and model, but not its directory", async (t) => {
  const cwd = t.testdir({
    a: {
      'env.mjs': `import { readFileSync } from 'node:fs';
        import { Box, Data, Model } from 'mjgym';
        import { reward } from './reward.mjs';
        const resolve = (name) => new URL(name, import.meta.url);
        readFileSync(resolve('tasks.json'));
        function load() {
          readFileSync(resolve('goal.txt'));
          const base = Model.fromFile(resolve('scene.xml'));
          const create = (model = base.clone()) =>
            ({ model, data: new Data(model), *reset() {}, *step(_, outcome) { outcome.reward = reward; }, observe() {} });
          return { actionSpace: new Box(-1, 1, [1]), states: { agent_pos: Box.unbounded(1) }, cameras: [], metricNames: [], create };
        }
        export default { type: 'custom', engine: '4.2.0', defaultTask: 't', suites: ['t'], tasks: () => [{ name: 't', maxEpisodeSteps: 1, load }] };`,
      'reward.mjs': 'export const reward = 1;',
      'tasks.json': '1',
      'goal.txt': '1',
      'scene.xml': '<mujoco><asset><mesh file="part.obj"/></asset><include file="body.xml"/></mujoco>',
      'part.obj': 'v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n',
      'body.xml': '<mujoco><worldbody><geom size="1"/></worldbody></mujoco>',
    },
  });
  const resume = (directory) =>
    runMjgym(
      [
        'eval',
        `--env.module=${directory}/env.mjs`,
        '--policy.type=zero',
        '--eval.n_episodes=1',
        '--output_dir=out',
        '--resume',
      ],
      { cwd },
    );
  t.match(resume('a'), { status: 0 });
  cpSync(join(cwd, 'a'), join(cwd, 'b'), { recursive: true });
  t.match(resume('b'), { status: 0 });
  for (const name of ['env.mjs', 'reward.mjs', 'tasks.json', 'goal.txt', 'body.xml'])
    writeFileSync(join(cwd, 'b', name), readFileSync(join(cwd, 'b', name), 'utf8').replace('1', '2'));
  const { status, stderr } = resume('b');
  t.equal(status, 1);
  t.strictSame([...stderr.matchAll(/env_identity\.(.*?):/g)].map(([, name]) => name).sort(), [
    'files.env.mjs',
    'files.goal.txt',
    'files.reward.mjs',
    'files.tasks.json',
    'tasks.t_0',
  ]);
});

t.test("a model's hash covers its options, meshes and textures, on every engine", async (t) => {
  for (const engine of ['3.3.1', '3.15.0', '4.2.0']) {
    const hash = (gravity, height, red = 0) =>
      hashModel(
        Model.fromString(
          `<mujoco><option gravity="0 0 ${gravity}"/><asset><texture name="t" type="2d" builtin="flat" width="64" height="64" rgb1="${red} 0 0"/><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 ${height}"/></asset></mujoco>`,
          { engine },
        ),
      );
    t.equal(hash(1, 1), hash(1, 1));
    t.equal(new Set([hash(1, 1), hash(2, 1), hash(1, 2), hash(1, 1, 1)]).size, 4);
  }
});

t.test('a journal of release 0.1.0 resumes, and is still checked', async (t) => {
  const outputDir = t.testdir();
  copyFileSync(new URL('fixtures/journal-0.1.0.jsonl', import.meta.url), join(outputDir, 'journal.jsonl'));
  const env = { type: 'metaworld', task: 'push-v3,reach-v3', observationWidth: 64, observationHeight: 64 };
  const options = { env, policy: 'expert', nEpisodes: 4, nVideos: 0, outputDir, resume: true };
  await t.rejects(evaluate({ ...options, policy: 'zero' }), /policy.type: 'expert' against 'zero'/);
  t.equal((await evaluate(options)).overall.avg_sum_reward, 250.3420810699463);
});

t.test('a record of release 0.1.0 is compared on the settings that it has', async (t) => {
  const diff = (saved, current, env) =>
    diffRunRecords(
      { version: '0.1.0', env: { type: 'puck' }, policy: saved },
      {
        version: '9.0.0',
        env: { type: 'puck', hazard: false, ...env },
        env_identity: { tasks: { a: '' } },
        policy: current,
      },
    );
  const openpi = { type: 'openpi', endpoint: 'a' };
  t.strictSame(diff({}, { id: null }), []);
  t.strictSame(diff({ sha256: 'a' }, { sha256: 'a', files: { weights: 'b' } }), []);
  t.strictSame(diff(openpi, { ...openpi, id: 'label' }), []);
  t.match(diff(openpi, { ...openpi, id: null, endpoint: 'b' }), [/^policy.endpoint/]);
  t.match(diff({}, { id: null }, { hazard: true }), [/^env.hazard/]);
});
