// Tests both directions of the protocol against LeRobot 0.7's client and server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { checkParity, describeServer, makeVec } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { findFreeEndpoint } from '#lib/serve/launch.js';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import { computePsnr } from '../../support/rendering/images.js';
import { spawnServer } from '../../support/servers/env-server.js';
import { computeSha256, createPythonEnv, getLerobotBinPath, runScript } from './lerobot.js';

useLiberoAssets();
const getConfigFlag = (name) => `--config_path=${getPackagePath('benchmarks/configs', `${name}.yaml`)}`;

/** `fields` are LeRobot's --env.* flags, and `kwargs` are the equivalent server options. */
const CASES = [
  { benchmark: 'metaworld', type: 'metaworld', fields: { task: 'drawer-close-v3' }, action: [0, 1, -0.3, 0] },
  { benchmark: 'gymnasium', type: 'envhub', fields: { task: 'Hopper-v5' }, action: [0.5, -0.5, 0.5] },
  {
    benchmark: 'aloha',
    type: 'aloha',
    fields: { task: 'AlohaTransferCube-v0', episode_length: 4 },
    kwargs: { episode_length: 4 },
    action: Array(14).fill(0.1),
  },
  {
    benchmark: 'libero',
    type: 'libero',
    fields: { task: 'libero_goal', episode_length: 3 },
    kwargs: { episode_length: 3 },
    action: Array(7).fill(0.1),
  },
];

async function runLocally({ benchmark, fields, kwargs, action }) {
  const envs = await makeVec({ type: benchmark, task: fields.task, taskId: 0, ...kwargs, numEnvs: 2 });
  const arrays = [];
  let result;
  for (const seed of [7, undefined]) {
    await envs.reset({ seed });
    do {
      result = await envs.step([action, action]);
      const { obs, reward, terminated, truncated, isSuccess } = result;
      arrays.push(...Object.values(obs).map(({ data }) => data), reward, terminated, truncated, isSuccess);
    } while (!result.terminated.every((ended, index) => ended || result.truncated[index]));
  }
  await envs.close();
  return { digest: computeSha256(...arrays), steps: [...result.elapsedSteps], task: result.task };
}

t.test("LeRobot's client runs whole episodes of every benchmark, and gets the local bytes", async (t) => {
  const cases = [];
  for (const testCase of CASES) {
    const flags = [
      getConfigFlag(testCase.benchmark),
      `--sim.task=${testCase.fields.task}`,
      `--sim.kwargs=${JSON.stringify(testCase.kwargs ?? {})}`,
    ];
    cases.push({ ...testCase, endpoint: (await spawnServer(t, flags)).endpoint });
  }
  const clientResult = await runScript('0.7', 'stock_client.py', cases);
  t.strictSame(
    clientResult.warnings.filter((line) => !line.includes('make_env_kwargs')),
    [],
    'its check of the settings finds nothing',
  );
  for (const [index, { jpeg_psnr, ...episodeSummary }] of clientResult.cases.entries()) {
    t.strictSame(episodeSummary, await runLocally(CASES[index]), CASES[index].benchmark);
    if (CASES[index].benchmark !== 'gymnasium') t.ok(jpeg_psnr > 30, `JPEG at ${jpeg_psnr} dB`);
  }
});

t.test("our client drives LeRobot's server, which reads our file", async (t) => {
  const endpoint = await findFreeEndpoint();
  const flags = [
    getConfigFlag('metaworld'),
    `--zenoh.listen_endpoints=[${endpoint}]`,
    '--sim.task=drawer-close-v3',
  ];
  const child = spawn(getLerobotBinPath('0.7', 'lerobot-env-server'), flags, {
    env: createPythonEnv(),
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(child, 'exit');
  t.teardown(() => child.kill('SIGKILL'));
  process.on('exit', () => child.kill('SIGKILL')); // tap skips teardown on a timeout
  const server = { endpoint, handshakeTimeoutS: 300 };
  const { descriptor, suites } = await describeServer({ type: 'metaworld', server });
  t.strictSame(suites, { 'drawer-close-v3': [0] });

  const options = { type: 'metaworld', task: 'drawer-close-v3', numEnvs: 2 };
  const vectorEnvs = [
    await makeVec(options),
    await makeVec({ ...options, server: { endpoint, encoding: 'jpeg' } }),
  ];
  for (const key of [
    'features',
    'actionFeature',
    'fps',
    'controlMode',
    'semantics',
    'robotType',
    'maxEpisodeSteps',
  ]) {
    t.strictSame(descriptor[key], vectorEnvs[0].descriptor[key], key);
  }
  await t.rejects(makeVec({ ...options, obsType: 'pixels', server }), {
    message: /obs_type: the server has 'pixels_agent_pos'/,
  });

  let results = await Promise.all(vectorEnvs.map((envs) => envs.reset({ seed: 7 })));
  const psnr = computePsnr(...results.map(({ obs }) => obs['observation.image']));
  t.ok(psnr > 30, `its JPEG frames are ${psnr} dB from ours`);
  // The second env never succeeds, so the batch keeps stepping after the first env is frozen.
  for (let step = 0; step < 20; step++)
    results = await Promise.all(vectorEnvs.map((envs) => envs.step([0, 1, -0.3, 0, 0, 0, 0, 0])));
  const [actual, expected] = results.map(({ obs, metrics: _, ...rest }) => ({
    ...rest,
    state: obs['observation.state'],
  }));
  t.strictSame(expected, actual);
  t.same([...expected.isSuccess], [1, 0]);

  await vectorEnvs[1].close();
  t.match(await checkParity({ endpoint, steps: 3, outputDir: t.testdir() }), {
    ok: true,
    checks: { rendering: 'passed', clean_up: 'passed' },
  });
  const finalEnvs = await makeVec({ ...options, numEnvs: 1, server });
  await finalEnvs.reset();
  child.kill('SIGKILL');
  await exited;
  await t.rejects(finalEnvs.step([0, 0, 0, 0]), { code: 'SERVER_LOST' });
});
