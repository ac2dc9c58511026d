// `mjgym benchmark`, run from an outside project on that project's own benchmark.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { getPackagePath } from '#lib/common/paths.js';
import { computeImageTag } from '#lib/manifest/image-tag.js';
import { readEntries } from '#lib/manifest/manifest.js';
import { runBin } from '../support/servers/env-server.js';

const BENCHMARK = `
import { Box, Data, defineIntegration, Model, Work } from 'mjgym';

const XML = '<mujoco><worldbody><body><freejoint/><geom size="0.1"/></body></worldbody></mujoco>';

function create(model) {
  const data = new Data(model);
  const work = new Work(data);
  return {
    model,
    data,
    *reset({ random }) {
      data.reset();
      data.qpos[2] = random.random();
      // Episodes differ between processes, which the parity check must detect.
      if (process.env.NONDETERMINISTIC) data.qpos[0] = process.pid;
      yield work.call('forward');
    },
    *step(action, outcome) {
      yield work.step(5);
      outcome.reward = action[0];
      outcome.isSuccess = action[0] === 2;
    },
    observe: ({ agent_pos }) => agent_pos.set(data.qpos),
  };
}

function load(engine) {
  const model = Model.fromString(XML, { engine });
  const spaces = { actionSpace: new Box(-2, 2, [1]), states: { agent_pos: Box.unbounded(7) } };
  return { ...spaces, cameras: [], metricNames: [], create: () => create(model.clone()) };
}

export default defineIntegration({
  type: 'drop',
  description: 'A falling ball',
  engine: '4.2.0',
  defaultTask: 'ball',
  suites: ['ball'],
  tasks: (name, _, engine) => [{ name, instruction: 'Let it fall', maxEpisodeSteps: 10, load: () => load(engine) }],
});
`;

const project = t.testdir({
  'package.json': '{ "name": "outside", "type": "module" }',
  node_modules: { mjgym: t.fixture('symlink', getPackagePath()) },
  src: {
    'drop.js': BENCHMARK,
    'policy.js': 'export default { start: ({ envs }) => ({ act: () => Array(envs.numEnvs).fill(2) }) };',
    'notes.log': '',
  },
  docker: {
    Dockerfile: 'FROM node\nCOPY --chown=node src \\\n  package*.json ./\nCOPY --from=build /other .\n',
  },
  '.dockerignore': '**/*.log\nnode_modules\n',
  benchmarks: {
    'benchmarks.yaml': `benchmarks:
      - { name: drop, task: ball, policy: src/policy.js, episodes: 3, batch_size: 2, max_episode_steps: 4, parity: true }
      - { name: whole, task: ball, sim_config: benchmarks/configs/drop.yaml, max_episode_steps: null, gpu: true }`,
    configs: { 'drop.yaml': 'sim: { type: drop, module: src/drop.js }' },
  },
});
const runBenchmark = (args, env) =>
  runBin('mjgym', ['benchmark', ...args], { cwd: project, env: { ...process.env, ...env } });
const getMetricsPath = (name) => join(project, 'outputs/benchmarks', name, 'metrics.json');

t.test('each entry is served, checked, evaluated and reported', async (t) => {
  const { code, stderr } = await runBenchmark(['run']);
  t.equal(code, 0, stderr);
  t.match(stderr, 'served matches local');
  const metrics = JSON.parse(readFileSync(getMetricsPath('drop')));
  const expected = {
    ...{ env: 'drop', task: 'ball', policy: 'src/policy.js', policy_revision: null },
    ...{
      sim_tag: computeImageTag(project, 'docker/Dockerfile'),
      commit: metrics.commit,
      max_episode_steps: 4,
      smoke: true,
    },
    ...{ pc_success: 100, n_episodes: 3, avg_sum_reward: 8, eval_s: metrics.eval_s },
    task_descriptions: { ball_0: 'Let it fall' },
  };
  t.strictSame(Object.entries(metrics), Object.entries(expected));
  t.ok(metrics.eval_s > 0);
  t.match(JSON.parse(readFileSync(getMetricsPath('whole'))), {
    smoke: false,
    max_episode_steps: null,
    pc_success: 0,
  });
});

t.test('a failed parity check fails the job, and leaves no metrics', async (t) => {
  t.match(await runBenchmark(['run', '--name=drop'], { NONDETERMINISTIC: '1' }), {
    code: 1,
    stderr: /First mismatch.*parity check failed/s,
  });
  t.notOk(existsSync(getMetricsPath('drop')));
});

t.test('the matrix has what the workflow reads', async (t) => {
  const { include } = JSON.parse((await runBenchmark(['matrix'])).stdout);
  t.match(include, [
    { name: 'drop', gpu: false, sim_tag: /^[0-9a-f]{24}$/ },
    { name: 'whole', gpu: true },
  ]);
  const workflow = readFileSync(getPackagePath('.github/workflows/benchmarks.yml'), 'utf8');
  const { matrix, benchmark: job } = parse(workflow).jobs;
  t.match(matrix.steps.at(-1).run, 'benchmark matrix');
  t.match(job['runs-on'], 'matrix.gpu');
  for (const [, key] of JSON.stringify(job).matchAll(/(?<![.\w])matrix\.(\w+)/g))
    t.ok(key in include[0], key);
});

t.test('the tag follows what the image copies, and nothing else', async (t) => {
  const computeTagAfterEdit = (file) => {
    appendFileSync(join(project, file), '\n');
    return computeImageTag(project, 'docker/Dockerfile');
  };
  const initialTag = computeTagAfterEdit('src/notes.log');
  t.same([computeTagAfterEdit('src/notes.log'), computeTagAfterEdit('README.md')], [initialTag, initialTag]);
  t.equal(
    new Set([initialTag, ...['src/drop.js', 'package.json', 'docker/Dockerfile'].map(computeTagAfterEdit)])
      .size,
    4,
  );
  t.equal(computeImageTag(project, 'no/Dockerfile'), null);
});

t.test('an invalid manifest names the offending key', async (t) => {
  const entry = { name: 'a', task: 'b' };
  t.throws(() => readEntries({ benchmarks: [entry, entry] }), /only once/);
  t.throws(() => readEntries({ benchmarks: [{ ...entry, name: '../a' }] }), /benchmarks\[0\]\.name/);
  t.throws(() => readEntries({ benchmarks: [{ ...entry, episode: 2 }] }), /episode/);
});
