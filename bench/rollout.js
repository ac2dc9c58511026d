// rollout() versus Python's mujoco.rollout, on the same states and controls: node bench/rollout.js
import { Data, Model, rollout } from 'mjgym';
import { getCpuCount } from '#lib/common/cpu-count.js';
import { getAssetPath } from '#lib/common/paths.js';
import { printComparison } from './support/table.js';
import { measureCallRate, runPythonPeer } from './support/timing.js';

/** [model, batch size, steps, threads, target ratio] */
const CASES = [
  ['hopper', 1, 1, 1, 2],
  ['hopper', 8, 2, getCpuCount(), 2],
  ['hopper', 64, 200, getCpuCount(), 1],
  ['humanoid', 8, 100, 1, 1],
];

const rows = [];
for (const [name, batchSize, steps, threads, target] of CASES) {
  const path = getAssetPath(`gymnasium/${name}.xml`);
  const model = Model.fromFile(path);
  const initialState = new Data(model).getState('fullphysics');
  const control = Float64Array.from(
    { length: batchSize * steps * model.nu },
    (_, index) => 0.4 * Math.sin(index),
  );
  const job = { path, batch_size: batchSize, steps, threads, seconds: 1 };
  rows.push({
    name: `${name}, ${batchSize} x ${steps} steps, threads: ${threads}`,
    ours: await measureCallRate(() => rollout(model, { initialState, control, steps, threads }), job),
    peer: 'mujoco.rollout',
    theirs: runPythonPeer('gymnasium', 'bench/rollout_peers.py', [job])[0],
    target,
  });
}
printComparison('Open-loop rollouts: calls per second', rows);
