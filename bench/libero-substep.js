// The CPU time of a LIBERO substep over that of a bare mj_step from the same state with the same controls:
//   node bench/libero-substep.js [--checkout=<built checkout of another commit>]
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import { runScript, SCRIPTS } from '../test/support/benchmarks/libero-scripts.js';
import { printTable } from './support/table.js';

const TARGET_RATIO = 1.25;
const RANDOM_STEP_COUNT = 60;

const { checkout } = parseArgs({ options: { checkout: { type: 'string' } } }).values;
// One process cannot load the engines of two checkouts.
const mjgym = await import(checkout ? pathToFileURL(join(checkout, 'dist/index.js')) : 'mjgym');

function measureCpuTime(action) {
  const start = process.cpuUsage();
  action();
  const { user, system } = process.cpuUsage(start);
  return user + system;
}

/** Runs `play`, and times each run of the controller's substeps beside a replay of its controls. */
function measureRatio(play) {
  const { prototype } = mjgym.OperationalSpaceController;
  const { record } = prototype;
  const totals = { substeps: 0, bare: 0 };
  prototype.record = function (work, substepCount) {
    const { data } = this;
    const runSubsteps = (count) => record.call(this, new mjgym.Work(data), count).run(1);
    const [state, controllerState] = [data.getState(), this.state.slice()];
    const controls = Array.from({ length: substepCount }, () => {
      runSubsteps(1);
      return data.ctrl.slice();
    });
    data.setState(state);
    totals.bare += measureCpuTime(() => {
      for (const control of controls) {
        data.ctrl.set(control);
        data.step();
      }
    });
    data.setState(state);
    this.state.set(controllerState);
    totals.substeps += measureCpuTime(() => runSubsteps(substepCount));
    return work;
  };
  play();
  prototype.record = record;
  return totals.substeps / totals.bare;
}

function playRandomActions(env) {
  const rng = new mjgym.Rng(0);
  for (let step = 0; step < RANDOM_STEP_COUNT; step++)
    env.step(Float32Array.from({ length: 7 }, () => rng.uniform(-1, 1)));
}

useLiberoAssets();
const rows = SCRIPTS.slice(0, 4).map((script) => {
  const env = mjgym.make({ type: 'libero', task: script.suite, taskId: script.taskId, obsType: 'state' });
  env.reset({ seed: 0 });
  const ratios = [() => playRandomActions(env), () => runScript(env, script)].map(measureRatio);
  env.close();
  const formatRatio = (ratio) => `${ratio.toFixed(2)}x${ratio > TARGET_RATIO ? ' (short)' : ''}`;
  return [`${script.suite} ${script.taskId}`, ...ratios.map(formatRatio)];
});
printTable(
  `A LIBERO substep over a bare mj_step (at most ${TARGET_RATIO}x)`,
  ['Task', 'Random actions', 'Scripted pick and place'],
  rows,
);
