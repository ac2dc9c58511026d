// Compares ALOHA with gym-aloha, the floor and the WASM build. Actions are random and resets are included.
//   node bench/aloha.js [--full] [task ...]      --full adds 256 envs
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { make, makeVec } from 'mjgym';
import { getAssetPath } from '#lib/common/paths.js';
import { TASKS } from '#lib/integrations/aloha/tasks.js';
import { recordCallTrace } from './support/call-trace.js';
import { measureFloorRate } from './support/floor.js';
import { printComparison } from './support/table.js';
import { measureVectorRate, runPythonPeer } from './support/timing.js';
import { measureWasmRate } from './support/wasm.js';

const { values, positionals } = parseArgs({ options: { full: { type: 'boolean' } }, allowPositionals: true });
const type = 'aloha';
const cores = availableParallelism();
const EPISODE_STEPS = 400;
const STEPS = 32 * EPISODE_STEPS; // an episode's cost depends on its contacts
const measureRate = async (task, options, timing) =>
  measureVectorRate(await makeVec({ type, task, autoreset: 'same-step', ...options }), timing);

const rows = [];
const pythonRows = [];
for (const task of positionals.length > 0 ? positionals : Object.keys(TASKS)) {
  const env = make({ type, task, obsType: 'state' });
  const { engine } = env.model;
  const callTrace = recordCallTrace(env, { steps: STEPS });
  const path = getAssetPath(type, TASKS[task].file);
  const addPythonComparison = (name, rate, target, job) =>
    pythonRows.push({ name, ours: rate, target, job: { task, ...job } });

  for (const numEnvs of values.full ? [1, 16, 256] : [1, 16]) {
    const timing = { seconds: 0.5, minCalls: Math.max(EPISODE_STEPS, STEPS / numEnvs) };
    const name = `${task}, ${numEnvs} without camera`;
    const rate = await measureRate(task, { obsType: 'state', numEnvs }, timing);
    const floorRate = measureFloorRate(engine, path, callTrace, { numEnvs, ...timing });
    rows.push({
      name,
      ours: rate,
      peer: 'floor',
      theirs: floorRate,
      target: numEnvs >= 16 ? 0.9 : undefined,
    });
    if (numEnvs === 1) {
      const wasmRate = await measureWasmRate(path, callTrace, { directory: getAssetPath(type), ...timing });
      rows.push({ name, ours: rate, peer: '@mujoco/mujoco', theirs: wasmRate, target: 1.8 });
      rows.push({
        name: `${task}, the floor's own`,
        ours: floorRate,
        peer: '@mujoco/mujoco',
        theirs: wasmRate,
      });
    }
    const batch = numEnvs === 1 ? { vector: 'sync', num_envs: 1 } : { vector: 'async', num_envs: cores };
    if (numEnvs <= 16)
      addPythonComparison(name, rate, undefined, {
        ...batch,
        cameras: false,
        seconds: 0.5,
        min_calls: STEPS / 8,
      });
  }

  const camera = { cameras: true, seconds: 2, min_calls: 4 };
  addPythonComparison(`${task}, 1 with camera`, await measureRate(task, {}, { seconds: 1.5 }), 30, {
    ...camera,
    vector: 'sync',
    num_envs: 1,
  });
  addPythonComparison(
    `${task}, 16 with camera`,
    await measureRate(task, { numEnvs: 16 }, { seconds: 1.5 }),
    30,
    {
      ...camera,
      vector: 'async',
      num_envs: cores,
    },
  );
}

const rates = runPythonPeer(
  type,
  'bench/aloha_peers.py',
  pythonRows.map(({ job }) => job),
);
for (const [index, row] of pythonRows.entries())
  rows.push({ ...row, peer: `gym-aloha, ${row.job.num_envs} ${row.job.vector}`, theirs: rates[index] });
printComparison('ALOHA, in env steps per second', rows);
