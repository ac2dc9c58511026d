// `mjgym serve` and its clients as processes: config files, termination and loaded modules.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Benchmark, describeServer, makeVec } from 'mjgym';
import t from 'tap';
import { parseFlags, readConfigFile } from '#lib/cli/flags.js';
import { getPackagePath } from '#lib/common/paths.js';
import { serveOptions } from '#lib/serve/options.js';
import { getDefaultDeployment } from '#lib/serve/server/simulator.js';
import {
  runBin,
  runProgram,
  spawnServer,
  startServer,
  TOY_MODULE,
  waitUntil,
} from '../support/servers/env-server.js';

const CONFIGS = getPackagePath('benchmarks/configs');
const spawnOptions = { cwd: getPackagePath() };
const createClientArguments = (endpoint, rest) => [
  '--input-type=module',
  '--eval',
  `import { makeVec } from 'mjgym';
   const envs = await makeVec({ server: '${endpoint}' });
   await envs.reset();
   ${rest}`,
];

t.test("each shipped file equals the command line's defaults", async (t) => {
  const manifest = readConfigFile(getPackagePath('benchmarks/benchmarks.yaml')).benchmarks;
  const types = readdirSync(CONFIGS).map((file) => basename(file, '.yaml'));
  const builtIn = readdirSync(getPackagePath('lib/integrations')).filter(
    (name) => !name.includes('.') && name !== 'model-file',
  );
  t.strictSame(types, builtIn, 'one file for each benchmark');
  t.strictSame(manifest.map(({ name }) => name).sort(), builtIn, 'and one entry in the manifest');
  for (const type of types) {
    const { sim, deployment, ...rest } = parseFlags(serveOptions, [], {
      file: readConfigFile(join(CONFIGS, `${type}.yaml`)),
    }).flags;
    const { sim: _, ...defaults } = parseFlags(serveOptions, [`--sim.type=${type}`]).flags;
    const defaultBenchmark = new Benchmark({ type });
    t.strictSame(
      new Benchmark({ ...sim.kwargs, type: sim.type, task: sim.task }).simConfig(),
      defaultBenchmark.simConfig(),
      type,
    );
    t.equal(deployment, getDefaultDeployment(defaultBenchmark.integration));
    t.strictSame(rest, defaults);
    t.strictSame(rest.zenoh.listenEndpoints, ['tcp/127.0.0.1:7448']);
  }
});

t.test('flags merge over the file, and the server loads no policy runtime', async (t) => {
  const directory = t.testdir({
    'server.yaml': `\ufeffsim:\r\n  type: toy\r\n  module: ${TOY_MODULE}\r\n  kwargs: {substeps: 4}\r\n`,
    'hooks.mjs': `import { appendFileSync } from 'node:fs';
      export function load(url, context, next) {
        appendFileSync(new URL('loaded.txt', import.meta.url), url + '\\n');
        return next(url, context);
      }`,
    'register.mjs': "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
  });
  const customServer = await spawnServer(t, [
    `--config_path=${join(directory, 'server.yaml')}`,
    '--sim.kwargs.pixels=true',
    '--sim.task=b',
  ]);
  t.intercept(process, 'env', {
    value: { ...process.env, NODE_OPTIONS: `--import=${join(directory, 'register.mjs')}` },
  });
  const builtIn = await spawnServer(t, [`--config_path=${join(CONFIGS, 'gymnasium.yaml')}`]);
  t.match((await describeServer({ server: customServer.endpoint })).descriptor.config, {
    task: 'b',
    kwargs: { substeps: 4, pixels: true },
  });
  const envs = await makeVec({ type: 'gymnasium', server: builtIn.endpoint });
  await envs.reset();
  const loaded = readFileSync(join(directory, 'loaded.txt'), 'utf8');
  t.match(loaded, /serve\/server\/server\.js/);
  t.notMatch(loaded, /dist\/(policy|eval)\/|onnx|torch|tfjs|transformers/);
  t.notMatch(readFileSync(`/proc/${builtIn.child.pid}/maps`, 'utf8'), /onnx|torch|tensorflow/);

  builtIn.child.kill('SIGINT');
  t.same(await once(builtIn.child, 'exit'), [0, null], 'SIGINT ends it cleanly with a session open');
  await envs.close();
  customServer.child.stdin.end();
  t.same(await once(customServer.child, 'exit'), [0, null], 'and so does losing its parent');
});

t.test('bad settings are refused before anything is served', async (t) => {
  const parseServeFlags = (...flags) => parseFlags(serveOptions, ['--sim.type=toy', ...flags]);
  t.throws(() => parseServeFlags('--max_env=3'), /Did you mean '--max_envs'/);
  t.throws(() => parseServeFlags('--deployment=a/b'), /--deployment/);
  t.throws(
    () => parseServeFlags('--zenoh.listen_endpoints=[]'),
    /needs listen_endpoints or connect_endpoints/,
  );
  t.throws(
    () => parseServeFlags('--zenoh.mode=client', '--zenoh.listen_endpoints=[tcp/127.0.0.1:1]'),
    /cannot listen/,
  );
  t.match(await runBin('mjgym', ['serve', '--sim.type=envhub']), {
    code: 1,
    stderr: /serve it with lerobot-env-server/,
  });
});

t.test('a port in use gives an error with the remedy', async (t) => {
  const { endpoint } = await startServer(t);
  t.match(
    await runBin('mjgym', ['serve', '--sim.type=gymnasium', `--zenoh.listen_endpoints=[${endpoint}]`]),
    {
      code: 1,
      stderr: /choose another in --zenoh.listen_endpoints/,
    },
  );
});

t.test("a killed client's session is freed", async (t) => {
  const { server, endpoint } = await startServer(t);
  const script = createClientArguments(
    endpoint,
    "await envs.step([0]); console.log('open'); setInterval(() => {}, 1000);",
  );
  const client = spawn(process.execPath, script, { ...spawnOptions, stdio: ['ignore', 'pipe', 'inherit'] });
  await Promise.race([once(client.stdout, 'data'), once(client, 'exit')]);
  t.equal(server.sessions, 1);
  client.kill('SIGKILL');
  await waitUntil(() => server.sessions === 0, 5000);
  const { code, stderr } = await runProgram(
    process.execPath,
    createClientArguments(endpoint, 'await envs.step([0]);'),
    {
      ...spawnOptions,
      timeout: 20_000,
    },
  );
  t.equal(code, 0, `a client that closes nothing still exits${stderr}`);
});

t.test('a killed server gives a clear error, long before the time-out', async (t) => {
  const server = await spawnServer(t, ['--sim.type=toy', `--sim.module=${TOY_MODULE}`, '--max_sessions=2']);
  const connectClient = () => makeVec({ type: 'toy', server: { endpoint: server.endpoint, timeoutS: 1000 } });
  const [waiting, idle] = [await connectClient(), await connectClient()];
  await Promise.all([waiting.reset(), idle.reset()]);
  server.child.kill('SIGSTOP');
  const step = waiting.step([0]);
  setTimeout(() => server.child.kill('SIGKILL'), 100);
  const expectedError = {
    code: 'SERVER_LOST',
    message: `The env server at ${server.endpoint} did not answer the step request`,
  };
  await t.rejects(step, expectedError);
  await t.rejects(idle.step([0]), expectedError);
  await Promise.all([waiting.close(), idle.close()]);
});
