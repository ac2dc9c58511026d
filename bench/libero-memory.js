// The memory of all 40 standard LIBERO tasks in one batch of 64, with cameras (Linux): node bench/libero-memory.js
import { readFileSync } from 'node:fs';
import { makeVec } from 'mjgym';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { getPeakRssMiB, getSharedAssetMiB } from '../test/support/process/memory.js';
import { printTable } from './support/table.js';
import { createActionSampler } from './support/timing.js';

const ENV_COUNT = 64;
const STEP_COUNT = 3;

function readStatusMiB(field) {
  return Number.parseInt(readFileSync('/proc/self/status', 'utf8').split(`${field}:`)[1], 10) / 1024;
}

useLiberoAssets();
const envs = await makeVec({
  type: 'libero',
  task: 'libero_spatial,libero_object,libero_goal,libero_10',
  numEnvs: ENV_COUNT,
});
await envs.reset({ seed: 0 });
const sampleActions = createActionSampler(envs.actionSpace, ENV_COUNT);
for (let step = 0; step < STEP_COUNT; step++) await envs.step(sampleActions());

// RSS counts shared mesh pages once for each model that has read them, and not at all if none has.
const [privateMiB, sharedMiB] = [readStatusMiB('RssAnon') + readStatusMiB('RssFile'), getSharedAssetMiB()];
printTable(
  `${ENV_COUNT} LIBERO envs of 40 tasks, MiB`,
  ['Private', 'Shared meshes', 'Total', 'Peak RSS', 'Limit'],
  [[privateMiB, sharedMiB, privateMiB + sharedMiB, getPeakRssMiB(), '4,096']],
);
await envs.close();
