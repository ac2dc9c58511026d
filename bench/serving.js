// Served against local throughput, and the real lerobot-eval with and without the plugin.
//   node bench/serving.js            served against local, in a minute
//   node bench/serving.js --eval=4   lerobot-eval on that many episodes, each over a minute in LeRobot's own env
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { makeVec } from 'mjgym';
import { ServerProcess } from '#lib/serve/launch.js';
import { installPlugin, runLerobot, runScript } from '../test/reference/serve/lerobot.js';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { readEvalInfo } from '../test/support/process/cli.js';
import { formatRatio, printTable } from './support/table.js';
import { createActionSampler } from './support/timing.js';

const BATCH_SIZE = 8;
const SERVED_TARGET = 0.8;
const EVAL_TARGET = 10;
const ROUND_MS = 600;
const ROUNDS = 6;

const CASES = [
  ['Meta-World, 480 x 480', { type: 'metaworld', task: 'push-v3' }, SERVED_TARGET],
  ['ALOHA, 480 x 640', { type: 'aloha', task: 'AlohaInsertion-v0' }, SERVED_TARGET],
  ['LIBERO, 2 x 360 x 360', { type: 'libero', task: 'libero_spatial' }, SERVED_TARGET],
  ['Meta-World, JPEG', { type: 'metaworld', task: 'push-v3' }, undefined, 'jpeg'],
  ['HalfCheetah, no camera', { type: 'gymnasium', task: 'HalfCheetah-v5' }],
];

/** Returns each vector env's steps per second, interleaved, with the same actions and seeds. */
async function measureInterleavedRates(vectorEnvs) {
  const totals = vectorEnvs.map(() => 0);
  let steps = 2;
  for (let round = -1; round < ROUNDS; round++) {
    const times = [];
    for (const envs of vectorEnvs) {
      const sampleActions = createActionSampler(envs.actionSpace, BATCH_SIZE);
      await envs.reset({ seed: round + 1 });
      const start = performance.now();
      for (let step = 0; step < steps; step++) await envs.step(sampleActions());
      times.push(performance.now() - start);
    }
    // The first round is a warm-up, and determines the step count of the others.
    if (round < 0) steps = Math.min(400, Math.max(4, Math.round((steps * ROUND_MS) / times[0])));
    else for (const [index, time] of times.entries()) totals[index] += time;
  }
  return totals.map((time) => (1000 * ROUNDS * steps * BATCH_SIZE) / time);
}

async function compareServedWithLocal() {
  useLiberoAssets();
  const rows = [];
  for (const [name, config, target, encoding] of CASES) {
    const server = await ServerProcess.start([`--sim=${JSON.stringify(config)}`]);
    const options = { ...config, taskId: 0, numEnvs: BATCH_SIZE };
    const vectorEnvs = [
      await makeVec(options),
      await makeVec({ ...options, server: { endpoint: server.endpoint, encoding } }),
    ];
    const [local, served] = await measureInterleavedRates(vectorEnvs);
    rows.push([name, served, local, formatRatio(served, local, target), target && `${target}x`]);
    for (const envs of vectorEnvs) await envs.close();
    await server.stop();
  }
  printTable(
    `Env steps per second at batch ${BATCH_SIZE}, on loopback`,
    ['Case', 'Served', 'Local', 'Ratio', 'Target'],
    rows,
  );
}

/** The checkpoint runs inference once per episode and never succeeds, so each episode lasts 500 steps. */
async function compareLerobotEval(episodes) {
  const task = 'push-v3';
  const directory = mkdtempSync(join(tmpdir(), 'mjgym-bench-'));
  try {
    const env = installPlugin(directory);
    const checkpoint = join(directory, 'checkpoint');
    await runScript('0.6', 'checkpoint.py', { directory: checkpoint, chunk: 500 });
    const times = [];
    for (const type of ['mjgym', 'metaworld']) {
      const output = join(directory, type);
      const flags = [
        `--env.type=${type}`,
        `--env.task=${task}`,
        `--policy.path=${checkpoint}`,
        `--output_dir=${output}`,
      ];
      const start = performance.now();
      await runLerobot(
        '0.6',
        'lerobot-eval',
        [...flags, `--eval.n_episodes=${episodes}`, '--eval.batch_size=2'],
        env,
      );
      times.push([readEvalInfo(output).overall.eval_s, (performance.now() - start) / 1000]);
    }
    const [mjgymTimes, peerTimes] = times;
    const createRow = (name, index) => [
      name,
      mjgymTimes[index],
      peerTimes[index],
      formatRatio(peerTimes[index], mjgymTimes[index], EVAL_TARGET),
      `${EVAL_TARGET}x`,
    ];
    printTable(
      `lerobot-eval 0.6.1 on ${task}: ${episodes} episodes with videos, in seconds`,
      ['Time', 'Through mjgym', "LeRobot's own env", 'Ratio', 'Target'],
      [createRow('Episodes (eval_s)', 0), createRow('Whole command', 1)],
    );
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

const { values } = parseArgs({ options: { eval: { type: 'string' } } });
await (values.eval ? compareLerobotEval(values.eval) : compareServedWithLocal());
