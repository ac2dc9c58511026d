// Runs the shipped manifest as CI does, a local vs. served comparison of every task, and a long fuzz test.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Benchmark, makeVec, Rng } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import { getPythonPath } from '../../support/process/python.js';
import { runBin, runProgram, startServer } from '../../support/servers/env-server.js';

useLiberoAssets();
process.env.MJGYM_PYTHON = getPythonPath('lerobot-0.7'); // for train_smoke

const EVERY_TASK = [
  { type: 'metaworld', task: 'mt50', observationWidth: 96, observationHeight: 96 },
  { type: 'gymnasium', task: 'all' },
  { type: 'aloha', task: 'AlohaInsertion-v0,AlohaTransferCube-v0' },
  {
    type: 'libero',
    task: 'libero_spatial,libero_object,libero_goal,libero_10',
    observationWidth: 96,
    observationHeight: 96,
  },
];

t.test('every entry of the manifest passes', async (t) => {
  const output = t.testdir();
  const { code, stderr } = await runBin('mjgym', [
    'benchmark',
    'run',
    '--root',
    getPackagePath(),
    '--output_dir',
    output,
  ]);
  t.equal(code, 0, stderr);
  t.equal(
    JSON.parse(readFileSync(join(output, 'libero/train_smoke/eval/eval_info.json'))).overall.n_episodes,
    10,
  );
  for (const { type } of EVERY_TASK) {
    t.match(JSON.parse(readFileSync(join(output, type, 'metrics.json'))), {
      env: type,
      smoke: true,
      sim_tag: /^[0-9a-f]{24}$/,
    });
  }
});

for (const config of EVERY_TASK) {
  t.test(`each task of ${config.type} ${config.task} is bit-identical local and served`, async (t) => {
    const { type, task, ...kwargs } = config;
    const { endpoint } = await startServer(t, { sim: { type, task, kwargs } });
    for (const { suite, id, name } of new Benchmark(config).tasks) {
      const options = { ...config, suite, taskId: id, numEnvs: 2 };
      const vectorEnvs = [await makeVec(options), await makeVec({ ...options, server: endpoint })];
      const random = new Rng(id);
      let results;
      for (const envs of vectorEnvs) await envs.reset({ seed: 3 });
      for (let step = 0; step < 5; step++) {
        const actions = [0, 1].map(() => vectorEnvs[0].actionSpace.sample(random));
        results = [await vectorEnvs[0].step(actions), await vectorEnvs[1].step(actions)];
      }
      t.ok(isDeepStrictEqual(...results), name);
      for (const envs of vectorEnvs) await envs.close();
    }
  });
}

t.test('a million fuzzed messages', async (t) => {
  const fuzzer = getPackagePath('test/serve/fixtures/fuzz.js');
  const { code, stdout, stderr } = await runProgram(process.execPath, [
    '--max-old-space-size=48',
    fuzzer,
    '1000000',
  ]);
  t.equal(code, 0, stderr);
  t.ok(JSON.parse(stdout).peakMiB < 250, stdout);
});
