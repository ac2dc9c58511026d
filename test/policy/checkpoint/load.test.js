import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { evaluate, loadCheckpoint, makeVec } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import {
  CHUNK_SIZE,
  createToyFiles,
  STATE_KEY,
  toBytes,
  writeFiles,
} from '../../support/fixtures/toy-checkpoint.js';
import { readEvalInfo, runMjgym } from '../../support/process/cli.js';
import { runScript } from '../../support/process/script.js';
import { testTermination } from '../../support/process/termination.js';
import { serveRepository } from '../../support/servers/hub-server.js';

const root = t.testdir();
let directoryCount = 0;
const saveCheckpoint = (files) => writeFiles(join(root, `checkpoint ${directoryCount++}`), files);
const ENV = { type: 'metaworld', task: 'reach-v3', observationWidth: 8, observationHeight: 6 };
const envs = await makeVec(ENV);
t.teardown(() => envs.close());

const STEP = {
  obs: {
    [STATE_KEY]: { data: Float32Array.of(1, 1, 1, 1), shape: [1, 4] },
    'observation.image': { data: new Uint8Array(144).fill(255), shape: [1, 6, 8, 3] },
  },
  ...{ task: [''], terminated: [0], truncated: [0], elapsedSteps: [0] },
};
const EXPECTED_CHUNK = [1, 1, 0.5, 0.75, 2, 2, 1, 1.25, 3, 3, 1.5, 1.75];

async function inferChunk(path, options) {
  const policy = await loadCheckpoint(path, options);
  try {
    return [...(await (await policy.start({ envs, seeds: [0] })).act(STEP, [])).data];
  } finally {
    await policy.close();
  }
}

t.test('the saved processing is applied around the network', async (t) => {
  const directory = saveCheckpoint(createToyFiles());
  t.same(await inferChunk(directory), EXPECTED_CHUNK);
  t.same(await inferChunk(directory, { overrides: { n_action_steps: 2 } }), EXPECTED_CHUNK.slice(0, 8));
  const config = Buffer.from(`\uFEFF${toBytes(createToyFiles()['config.json'])}`.replaceAll('\n', '\r\n'));
  t.same(
    await inferChunk(saveCheckpoint({ ...createToyFiles(), 'config.json': config })),
    EXPECTED_CHUNK,
    'with a BOM and CRLF',
  );
});

t.test('a worker gets the same chunk, exits unaided, and can be terminated during inference', async (t) => {
  const createSetupScript = (directory, size) => `
    const policy = await mjgym.loadCheckpoint(${JSON.stringify(directory)});
    const envs = await mjgym.makeVec({ ...${JSON.stringify(ENV)}, observationWidth: ${size}, observationHeight: ${size} });
    const actor = await policy.start({ envs, seeds: [0] });
    const step = await envs.reset({ seed: 0 });`;
  const body = `import('mjgym').then(async (mjgym) => { ${createSetupScript(saveCheckpoint(createToyFiles()), 8)}
    step.obs['${STATE_KEY}'].data.fill(1);
    console.log(JSON.stringify([...(await actor.act(step, [])).data]));
  })`;
  const { stdout, stderr, status } = runScript(`import { Worker } from 'node:worker_threads';
    new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] });`);
  t.same(
    { stdout, stderr, status },
    { stdout: `${JSON.stringify(EXPECTED_CHUNK)}\n`, stderr: '', status: 0 },
  );

  const directory = saveCheckpoint(createToyFiles({ camera: 'observation.image' }));
  testTermination(t, 'terminated', {
    setUp: createSetupScript(directory, 480),
    work: 'await actor.act(step, [])',
    rounds: 7,
  });
});

t.test("ONNX Runtime's telemetry, which begins by storing a device id, is off", async (t) => {
  const HOME = join(root, 'home');
  mkdirSync(HOME);
  const body = `import('mjgym').then(async ({ loadCheckpoint, makeVec }) => {
    const policy = await loadCheckpoint(${JSON.stringify(saveCheckpoint(createToyFiles()))});
    await policy.admit(await makeVec(${JSON.stringify(ENV)}));
    await policy.close();
  })`;
  const inWorker = `import { Worker } from 'node:worker_threads';
    new Worker(${JSON.stringify(body)}, { eval: true, execArgv: [] });`;
  for (const source of [body, inWorker]) {
    const { status, stderr } = runScript(source, { env: { HOME } });
    t.same({ status, stderr, stored: readdirSync(HOME) }, { status: 0, stderr: '', stored: [] });
  }
});

t.test('the saved map applies until another is given', async (t) => {
  const directory = saveCheckpoint(
    createToyFiles({ camera: 'top', renameMap: { 'observation.image': 'top' } }),
  );
  t.same((await inferChunk(directory)).slice(0, 4), [2, 2, 1, 1.75]);
  await t.rejects(inferChunk(directory, { renameMap: {} }), /The env has no top/);
});

t.test('an older checkpoint has its statistics among its weights', async (t) => {
  const weights = {
    'normalize_inputs.buffer_observation_state.mean': [0, 0.5, 0, 0],
    'normalize_inputs.buffer_observation_state.std': [1, 0.5, 1, 2],
    'unnormalize_outputs.buffer_action.mean': [0, 0, 0, 0.25],
    'unnormalize_outputs.buffer_action.std': [1, 1, 0.5, 1],
  };
  const withoutProcessors = { 'policy_preprocessor.json': undefined, 'policy_postprocessor.json': undefined };
  t.same(
    await inferChunk(saveCheckpoint({ ...createToyFiles({ weights }), ...withoutProcessors })),
    EXPECTED_CHUNK,
  );
  await t.rejects(
    inferChunk(saveCheckpoint({ ...createToyFiles(), ...withoutProcessors })),
    /no statistics for observation.state/,
  );
  await t.rejects(
    inferChunk(saveCheckpoint({ ...createToyFiles({ weights }), ...withoutProcessors }), {
      runtime: 'lerobot',
    }),
    /after: mjgym export/,
  );
});

t.test('what cannot be run exactly is refused', async (t) => {
  const getSteps = (files) => files['policy_preprocessor.json'].steps;
  const replaceFile = (name, content) => (files) => Object.assign(files, { [name]: content });
  const cases = [
    [
      (files) => getSteps(files).push({ registry_name: 'joint_affine_processor' }),
      /step joint_affine_processor.*--policy.runtime=lerobot/,
    ],
    [(files) => getSteps(files).push({ class: 'mine.Step' }), /preprocessing step mine.Step/],
    [(files) => getSteps(files).reverse(), /rename_observations_processor at that position/],
    [(files) => Object.assign(getSteps(files)[2].config, { float_dtype: 'half' }), /with float_dtype half/],
    [(files) => Object.assign(getSteps(files)[3], { state_file: '../other' }), /a file of this directory/],
    [
      (files) => Object.assign(getSteps(files)[3].config, { norm_map: { STATE: 'LOG' } }),
      /norm_map.STATE: .*MEAN_STD/,
    ],
    [
      (files) => Object.assign(files['config.json'], { n_heads: 2 }),
      /n_heads in config.json changed.*mjgym export/,
    ],
    [(files) => Object.assign(files['config.json'], { type: undefined }), /must name the policy's type/],
    [(files) => Object.assign(files['mjgym-onnx/export.json'], { version: 2 }), /a later mjgym/],
    [
      replaceFile('model.safetensors', Buffer.from('retrained')),
      /model.safetensors changed after the export/,
    ],
    [replaceFile('model.safetensors'), /has no model.safetensors/],
    [replaceFile('policy_postprocessor.json'), /has no policy_postprocessor.json/],
    [replaceFile('config.json', Buffer.from('{"type": ')), /config.json is not JSON/],
    [
      replaceFile('policy_preprocessor_step_3.safetensors', Buffer.from('version https://git-lfs')),
      /git lfs pull/,
    ],
    [
      replaceFile('mjgym-onnx/model.onnx', Buffer.from('cut')),
      /cannot run .*model.onnx on the CPU.*Export it again/,
    ],
  ];
  for (const [edit, message] of cases) {
    const files = createToyFiles();
    edit(files);
    await t.rejects(inferChunk(saveCheckpoint(files)), message);
  }

  const directory = saveCheckpoint(createToyFiles());
  for (const [options, message] of [
    [{ overrides: { n_action_steps: CHUNK_SIZE + 1 } }, /n_action_steps must be an integer from 1 to 3/],
    [{ overrides: { temporal_ensemble_coeff: 0.01 } }, /n_action_steps must be 1/],
    [{ overrides: { chunk_size: 3 } }, /Unknown setting of an exported act policy 'chunk_size'/],
    [{ device: 'mps' }, /cpu, cuda or cuda:N/],
    [{ device: 'cuda:99' }, /cannot run .* on cuda:99/],
    [{ revision: 'v2' }, /has no revision v2/],
  ])
    await t.rejects(inferChunk(directory, options), message);
  const { message } = await inferChunk(directory, { device: 'cuda:99' }).catch((error) => error);
  const scriptPath = JSON.parse(/ONNXRUNTIME_NODE_INSTALL=cuda12 node (".*")/.exec(message)[1]);
  t.ok(existsSync(scriptPath), 'the suggested install script exists');
  const run = writeFiles(join(root, 'run'), { 'checkpoints/last/pretrained_model/config.json': {} });
  await t.rejects(loadCheckpoint(run), /Did you mean .*checkpoints\/last\/pretrained_model\?/);
  await t.rejects(loadCheckpoint(join(run, 'checkpoints')), /Did you mean .*last\/pretrained_model\?/);
  await t.rejects(loadCheckpoint(root), /Did you mean .*checkpoint \d/);
  await t.rejects(loadCheckpoint('./nowhere'), /neither a directory nor a hub id.*nothing is at \//);
});

t.test('admission comes before the model loads or Python starts', async (t) => {
  const directory = saveCheckpoint({
    ...createToyFiles({ camera: 'top' }),
    'mjgym-onnx/model.onnx': Buffer.from('cut'),
  });
  for (const options of [{}, { runtime: 'lerobot', python: join(root, 'no-python') }])
    await t.rejects(inferChunk(directory, options), { code: 'INCOMPATIBLE_CHECKPOINT' });
});

t.test('the identity follows the files and settings, not the directory', async (t) => {
  const variants = [
    [{}],
    [{}],
    [{ weights: { weight: [2] } }],
    [{ statistics: { 'action.mean': [1, 1, 1, 1] } }],
    [{}, { overrides: { n_action_steps: 1 } }],
    [{}, { device: 'cuda' }],
    [{}, { renameMap: { a: 'b' } }],
    [{}, { device: 'cuda:1' }], // so that shards on several GPUs merge
  ];
  const identities = [];
  for (const [files, options] of variants)
    identities.push(
      JSON.stringify((await loadCheckpoint(saveCheckpoint(createToyFiles(files)), options)).identity),
    );
  t.same(
    identities.map((item) => identities.indexOf(item)),
    [0, 0, 2, 3, 4, 5, 6, 5],
  );
});

t.test("a LoRA checkpoint's identity covers its adapter's settings and its base model", async (t) => {
  const base = saveCheckpoint(createToyFiles());
  const getFileHashes = async (lora_alpha) => {
    const { 'model.safetensors': weights, ...files } = createToyFiles();
    const adapter = { base_model_name_or_path: base, lora_alpha };
    const path = saveCheckpoint({
      ...files,
      'adapter_model.safetensors': weights,
      'adapter_config.json': adapter,
    });
    return (await loadCheckpoint(path, { runtime: 'lerobot' })).identity.files;
  };
  const original = await getFileHashes(8);
  t.strictSame(await getFileHashes(8), original);
  t.not((await getFileHashes(16))['adapter_config.json'], original['adapter_config.json']);
  writeFiles(base, createToyFiles({ weights: { weight: [2] } }));
  t.not((await getFileHashes(8)).base_model, original.base_model);
});

t.test('infer() takes rows of several tasks, on one device or several', async (t) => {
  const otherEnvs = await makeVec({ ...ENV, task: 'push-v3' });
  t.teardown(() => otherEnvs.close());
  const requests = [envs, otherEnvs, envs].map(({ descriptor }, episodeId) => ({
    ...{ episodeId, descriptor, task: '', seed: 0, step: 0, earlierObs: [] },
    obs: { [STATE_KEY]: { data: Float32Array.of(episodeId, 1, 1, 1), shape: [4] } },
  }));
  const expected = [0, 1, 2].map((x) => ({
    data: Float32Array.from(EXPECTED_CHUNK, (value, index) => (index % 4 === 0 ? x * value : value)),
    shape: [CHUNK_SIZE, 4],
  }));
  const directory = saveCheckpoint(createToyFiles());
  for (const device of ['cpu', 'cpu, cpu', ['cpu', 'cpu']]) {
    const policy = await loadCheckpoint(directory, { device });
    t.strictSame(await policy.infer(requests), expected);
    t.equal(policy.identity.device, 'cpu');
    await policy.close();
  }
  await t.rejects(loadCheckpoint(directory, { device: 'cpu,cuda:0' }), /one type of device/);
});

t.test('results do not depend on the batch, and ensembles do not outlive their episodes', async (t) => {
  const overrides = { n_action_steps: 1, temporal_ensemble_coeff: 0.1 };
  const policy = await loadCheckpoint(saveCheckpoint(createToyFiles({ camera: 'observation.image' })), {
    overrides,
    device: 'cpu,cpu',
  });
  const evaluateReturns = async (options) => {
    const env = { ...ENV, task: 'reach-v3,push-v3' };
    const info = await evaluate({ env, policy, nEpisodes: 3, maxEpisodeSteps: 4, nVideos: 0, ...options });
    return info.per_task.map(({ metrics }) => metrics.sum_rewards);
  };
  t.same(
    await evaluateReturns({ batchSize: 1, maxParallelTasks: 1 }),
    await evaluateReturns({ batchSize: 3, maxParallelTasks: 2 }),
  );
  await policy.close();
});

t.test('mjgym eval records the device, and reports states far from the training data', async (t) => {
  // Statistics of a dataset with y in centimetres and z fixed at the hand's initial height.
  const statistics = {
    [`${STATE_KEY}.min`]: [-1, 55, 0.19, 0],
    [`${STATE_KEY}.max`]: [1, 90, 0.2, 1],
    'action.mean': [0, 0, 1, 0],
  };
  const flags = [
    'eval',
    '--env.type=metaworld',
    '--env.obs_type=state',
    '--eval.n_episodes=1',
    '--eval.max_episode_steps=30',
    '--eval.n_videos=0',
  ];
  const path = `--policy.path=${saveCheckpoint(createToyFiles({ statistics }))}`;
  const { status, stderr } = runMjgym([
    ...flags,
    path,
    '--policy.n_action_steps=2',
    `--output_dir=${root}/out`,
  ]);
  t.equal(status, 0, stderr);
  t.match(
    stderr,
    /Check the units.*\n {2}observation.state\[1\] \(eef.y\) ran from 0.\d+ to .*trained on 55 to 90; far out in 100%/,
  );
  t.match(stderr, /the policy drove.*\n {2}observation.state\[2\] \(eef.z\)/);
  t.notMatch(stderr, /eef.x|gripper/);
  t.match(readEvalInfo(`${root}/out`).mjgym.policy, {
    type: 'act',
    runtime: 'onnx',
    device: 'cpu',
    overrides: { n_action_steps: 2 },
  });
  t.match(
    runMjgym([...flags, '--policy.type=zero', '--rename_map={}']).stderr,
    '--rename_map does not apply to --policy.type',
  );
});

t.test('a hub id is downloaded once, and then works offline', async (t) => {
  const revision = 'a'.repeat(40);
  const files = Object.entries({ ...createToyFiles(), 'checkpoints/1/model.safetensors': {} });
  const hub = await serveRepository(
    { type: 'model', name: 'someone/toy', revision },
    Object.fromEntries(files.map(([path, content]) => [path, toBytes(content)])),
  );
  t.teardown(hub.close);
  Object.assign(process.env, { HF_ENDPOINT: hub.url, MJGYM_CACHE: join(root, 'cache'), HF_HUB_OFFLINE: '1' });
  await t.rejects(inferChunk('someone/toy'), /HF_HUB_OFFLINE is set/);
  process.env.HF_HUB_OFFLINE = '';
  t.same(await inferChunk('someone/toy'), EXPECTED_CHUNK);
  t.match((await loadCheckpoint('someone/toy', { revision })).identity, { repo: 'someone/toy', revision });
  t.equal(hub.downloads.length, files.length - 1);
  await t.rejects(
    inferChunk('someone/toy', { revision: 'v2' }),
    /Cannot download the model someone\/toy.*Check the name and the revision/,
  );
  hub.close();
  process.env.HF_HUB_OFFLINE = '1';
  t.match((await loadCheckpoint('someone/toy')).identity, { revision });
});

t.test('a process exits without close(), and a missing package is named', async (t) => {
  const path = JSON.stringify(saveCheckpoint(createToyFiles()));
  const runEntry = (entry) =>
    runScript(
      `const { loadCheckpoint } = await import('${entry}');
      await (await loadCheckpoint(${path})).admit({ descriptor: ${JSON.stringify(envs.descriptor)} });`,
      { timeout: 60_000 },
    );
  t.match(runEntry('mjgym'), { status: 0, stderr: /^$/ });

  const copy = mkdtempSync(join(tmpdir(), 'mjgym-no-onnx-'));
  t.teardown(() => rmSync(copy, { recursive: true }));
  for (const name of ['dist', 'package.json'])
    cpSync(getPackagePath(name), join(copy, name), { recursive: true });
  mkdirSync(join(copy, 'node_modules'));
  for (const name of readdirSync(getPackagePath('node_modules')).filter(
    (item) => item !== 'onnxruntime-node',
  ))
    symlinkSync(getPackagePath('node_modules', name), join(copy, 'node_modules', name));
  t.match(runEntry(pathToFileURL(join(copy, 'dist/index.js'))).stderr, 'npm install onnxruntime-node');
});
