import t from 'tap';
import { runScript } from '../../support/process/script.js';

/** Returns a child process's memory in MiB: `resident` while the last task's envs are open, and `peak`. */
function measureMemory(task, numEnvs) {
  const { stdout, stderr } = runScript(`
    import { Benchmark, makeVec } from 'mjgym';
    import { getPeakRssMiB } from './test/support/process/memory.js';
    let resident;
    for (const { name } of new Benchmark({ type: 'metaworld', task: '${task}' }).tasks) {
      const envs = await makeVec({ type: 'metaworld', task: name, obsType: 'state', numEnvs: ${numEnvs} });
      await envs.reset({ seed: 0 });
      await envs.step(envs.expertActions());
      resident = process.memoryUsage.rss() / 2 ** 20;
      await envs.close();
    }
    console.log(JSON.stringify({ resident, peak: getPeakRssMiB() }));
  `);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}

const largest = measureMemory('hammer-v3', 10);

t.test('each additional env costs under 2 MiB', async (t) => {
  const item = (measureMemory('hammer-v3', 210).resident - largest.resident) / 200;
  t.ok(item < 2, `${item.toFixed(2)} MiB`);
});

t.test('50 tasks in turn peak within 1.5x of the largest alone', async (t) => {
  const ratio = measureMemory('mt50', 10).peak / largest.peak;
  t.ok(ratio < 1.5, `${ratio.toFixed(2)}x`);
});
