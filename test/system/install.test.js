// Tests installation from the packed tarball and from a git URL.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { readEvalInfo } from '../support/process/cli.js';
import { createAnswerCall, createErrorResponse, startChatServer } from '../support/servers/chat-server.js';
import { runProgram } from '../support/servers/env-server.js';
import { startRedis } from '../support/servers/redis.js';

// Outside the repository, so that no import resolves to its node_modules.
const temporaryDirectory = mkdtempSync(join(tmpdir(), 'mjgym install '));
t.teardown(() => rmSync(temporaryDirectory, { recursive: true, force: true }));

const inheritedEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('npm_')),
);
const runCommand = (cwd, command, args, env = {}) =>
  execFileSync(command, args, {
    cwd,
    encoding: 'utf8',
    env: { ...inheritedEnv, ...env },
    stdio: 'pipe',
    maxBuffer: 2 ** 28,
  });

function createMinimalPath(...commands) {
  const bin = mkdtempSync(join(temporaryDirectory, 'bin-'));
  for (const command of commands)
    symlinkSync(runCommand(temporaryDirectory, 'which', [command]).trim(), join(bin, command));
  return bin;
}

const PROGRAM = `import { Data, Model, make, makeVec, mj, Renderer, Spec } from 'mjgym';
const model: Model = Model.fromString('<mujoco/>', { engine: '3.15.0' });
const data = new Data(model);
const position: Float64Array = data.body(0).xpos;
mj.mj_jacBody(model, data, new Float64Array(0), null, 0);
new Spec().worldbody.add('geom', { type: 'box', size: [1, 1, 1] });
const shape: number[] = new Renderer(model, { width: 4, height: 4 }).render(data).shape;
const reward: number = make({ type: 'metaworld', task: 'push-v3' }).step(new Float32Array(4)).reward;
await (await makeVec({ type: 'metaworld', task: 'push-v3', numEnvs: 2 })).reset({ seed: 1 });
// @ts-expect-error
data.qpos.nothing;
console.log(position, shape, reward);`;

function checkInstalled(t, name, source, env) {
  const project = join(temporaryDirectory, name);
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  runCommand(project, 'npm', ['install', '--no-audit', '--no-fund', source, '@types/node@20'], env);

  const flags = [
    '--env.type=metaworld',
    '--env.task=mt10',
    '--policy.type=expert',
    '--eval.n_episodes=1',
    '--output_dir=out',
  ];
  runCommand(project, join(project, 'node_modules/.bin/mjgym'), ['eval', ...flags], {
    PATH: createMinimalPath('node'),
  });
  t.match(JSON.parse(readFileSync(join(project, 'out/eval_info.json'), 'utf8')).overall, {
    n_episodes: 10,
    n_success: 10,
  });

  writeFileSync(join(project, 'program.ts'), PROGRAM);
  const tsc = [
    getPackagePath('node_modules/typescript/bin/tsc'),
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    '--types',
    'node',
  ];
  t.equal(runCommand(project, process.execPath, [...tsc, 'program.ts']), '');
  return project;
}

/** Each example runs from a copy in `project`, so that it resolves only the installed package. */
async function checkExamples(t, project) {
  cpSync(getPackagePath('examples'), project, { recursive: true });
  const runNode = (...args) => runCommand(project, process.execPath, args);

  await t.test('the server answers during steps', async (t) => {
    const server = spawn(process.execPath, ['http-server/server.js', '0'], { cwd: project });
    t.teardown(() => server.kill());
    const url = String(await once(server.stdout, 'data')).trim();
    const responses = [];
    while ((responses.at(-1)?.steps ?? 0) < 20) responses.push(await (await fetch(url)).json());
    // If a step blocked the event loop, there would be at most one response per step.
    t.ok(responses.length > 3 * 20, `${responses.length} answers in 20 steps`);
    t.notSame(responses.at(-1).gripperState, responses[0].gripperState);
  });

  await t.test('workers continue a snapshot as the main thread does', async (t) => {
    const returns = [...runNode('worker-threads/main.js').matchAll(/: (\S+) in a worker, \1 here/g)];
    t.equal(new Set(returns.map(([, total]) => total)).size, 4);
  });

  await t.test('the learner balances the pendulum', async (t) => {
    runNode(getPackagePath('node_modules/typescript/bin/tsc'), '--project', 'train-linear');
    t.match(runNode('train-linear/train.js'), /^iteration 10: return \d\d\n.*iteration 100: return 1000\n$/s);
    const flags = [
      '--env.type=gymnasium',
      '--env.task=InvertedPendulum-v5',
      '--eval.n_episodes=10',
      '--eval.n_videos=0',
    ];
    flags.push('--policy.module=train-linear/policy.js', '--policy.options={file: weights.json}');
    runNode('node_modules/.bin/mjgym', 'eval', ...flags, '--output_dir=learnt');
    t.equal(
      JSON.parse(readFileSync(join(project, 'learnt/eval_info.json'), 'utf8')).overall.avg_sum_reward,
      1000,
    );
  });
}

/** Tests the newest major versions of the peer dependencies. Other tests use those in devDependencies. */
async function checkNewestPeers(t, project) {
  runCommand(project, 'npm', ['install', '--no-audit', '--no-fund', 'openai@7', 'bullmq@6']);
  const runCli = (...args) =>
    runProgram(process.execPath, ['node_modules/.bin/mjgym', ...args], { cwd: project });

  await t.test('the queue runs on BullMQ 6', async (t) => {
    const { url } = await startRedis(t);
    const flags = [
      '--env.type=gymnasium',
      '--env.task=Hopper-v5',
      '--policy.type=random',
      '--eval.n_episodes=20',
    ];
    t.match(await runCli('worker', ...flags, `--queue=${url}`), {
      code: 1,
      stderr: /^Error: .*npm install ioredis/,
    });
    runCommand(project, 'npm', ['install', '--no-audit', '--no-fund', 'ioredis']);
    const results = await Promise.all([
      runCli('eval', ...flags, '--output_dir=local'),
      runCli('eval', ...flags, `--queue=${url}`, '--output_dir=queued'),
      runCli('worker', ...flags, `--queue=${url}`, '--idle_timeout_s=15'),
    ]);
    t.match(results, [{ code: 0 }, { code: 0 }, { code: 0 }]);
    const [local, queued] = ['local', 'queued'].map((name) => readEvalInfo(join(project, name)).per_task);
    t.strictSame(queued, local);
  });

  await t.test('an agent runs on openai 7, and retries', async (t) => {
    const replies = [createErrorResponse(503, 'Overloaded'), [createAnswerCall('correct')]];
    const { endpoint, args } = await startChatServer(t, () => replies.shift());
    writeFileSync(
      join(project, 'questions.json'),
      '[{ "id": "a", "question": "Which port?", "answer": "8080" }]',
    );
    const envArgs = JSON.stringify({ ...args, source_dir: 'http-server', questions_file: 'questions.json' });
    const flags = ['-b', endpoint.baseUrl, '-n', '1', '-r', '1', '-a', envArgs];
    t.match(await runCli('eval-agent', 'kubernetes-code-search', ...flags), {
      code: 0,
      stdout: 'judge_reward: mean 1',
    });
  });
}

async function checkBundling(t, project) {
  runCommand(project, 'npm', ['install', '--no-audit', '--no-fund', 'esbuild']);
  const source =
    "import { make } from 'mjgym'; console.log(make({ type: 'aloha', obsType: 'state' }).spec.name);";
  writeFileSync(join(project, 'app.js'), source);
  const runBundle = (outfile, ...flags) => {
    const options = ['--bundle', '--platform=node', `--outfile=${outfile}`, ...flags];
    runCommand(project, join(project, 'node_modules/.bin/esbuild'), ['app.js', ...options]);
    return runProgram(process.execPath, [outfile], { cwd: project });
  };
  await t.test('a bundle runs if mjgym is external, and otherwise says so', async (t) => {
    t.match(await runBundle('out/app.mjs', '--format=esm', '--external:mjgym'), { code: 0, stdout: 'Aloha' });
    const failure = { code: 1, stderr: /cannot be bundled.*--external:mjgym/ };
    t.match(await runBundle('out/app.mjs', '--format=esm'), failure);
    t.match(await runBundle('out/app.cjs', '--format=cjs'), failure);
  });
}

t.test('the tarball needs no compiler or Python', async (t) => {
  runCommand(getPackagePath(), 'npm', ['pack', '--pack-destination', temporaryDirectory]);
  const tarball = readdirSync(temporaryDirectory).find((name) => name.endsWith('.tgz'));
  const env = { PATH: createMinimalPath('node', 'npm', 'sh') };
  const project = checkInstalled(t, 'packed', join(temporaryDirectory, tarball), env);

  const versions = `import { ENGINES, mjOn } from 'mjgym'; console.log(ENGINES.every((engine) => mjOn(engine).mj_versionString() === engine));`;
  t.equal(
    runCommand(project, process.execPath, ['--input-type=module', '--eval', versions], env).trim(),
    'true',
  );
  await checkExamples(t, project);
  await checkBundling(t, project);
  await checkNewestPeers(t, project);
});

t.test('an install from git builds itself', async (t) => {
  // One engine is sufficient for this test, and takes a third of the time.
  checkInstalled(t, 'cloned', `git+${pathToFileURL(getPackagePath())}`, { MJGYM_ENGINES: '3.15.0' });
});

t.test('set-up names a missing tool and its remedy', async (t) => {
  const createSetupRunner = (env) => () =>
    runCommand(getPackagePath(), process.execPath, ['scripts/setup.mjs'], env);
  t.throws(
    createSetupRunner({ PYTHON: 'no-such-python' }),
    /Python 3.9 or later was not found.*apt install python3/,
  );
  t.throws(
    createSetupRunner({ CXX: 'no-such-compiler' }),
    /No C\+\+20 compiler.*apt install build-essential/,
  );
});
