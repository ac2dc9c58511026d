import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Benchmark, evaluate, getIntegration, registeredTypes } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { checkTasks } from '#lib/env/check-env.js';
import { useLiberoAssets } from '../support/benchmarks/libero-assets.js';
import { runScript } from '../support/process/script.js';

t.test('the tasks of every registered benchmark conform', async (t) => {
  await useLiberoAssets();
  for (const type of registeredTypes()) {
    const { suites, options } = getIntegration(type);
    const obsType = options.shape.obsType.safeParse('state').data; // rendering is slow, and checked in the system tier
    const { tasks } = new Benchmark({ type, task: suites.join(), obsType });
    const distinct = [...new Map(tasks.map((task) => [task.name, task])).values()];
    // LIBERO's tasks share all their code, and each takes seconds to compile.
    const checked = distinct.filter((_, index) => type !== 'libero' || index % 13 === 0);
    await t.resolves(checkTasks(checked, 2), `${type}: ${checked.length} of ${distinct.length} tasks`);
  }
});

t.test('50 tasks at batch 10 peak within 1.5x of one', async (t) => {
  const measurePeakMiB = (task) => {
    const { stdout } = runScript(`import { getPeakRssMiB } from './test/support/process/memory.js';
      import { evaluate } from 'mjgym';
      await evaluate({ env: { type: 'metaworld', task: '${task}' }, policy: { start: ({ envs }) => ({ act: () => envs.expertActions() }) }, nEpisodes: 10, batchSize: 10, maxEpisodeSteps: 3 });
      console.log(getPeakRssMiB());`);
    return Number(stdout);
  };
  const [singleTaskMiB, allTasksMiB] = [measurePeakMiB('coffee-pull-v3'), measurePeakMiB('mt50')];
  t.ok(
    allTasksMiB < 1.5 * singleTaskMiB,
    `${allTasksMiB.toFixed(0)} MiB against ${singleTaskMiB.toFixed(0)} MiB`,
  );
});

t.test('the training example learns to swim', async (t) => {
  const file = join(t.testdir(), 'weights.json');
  execFileSync('npx', ['tsc', '--project', 'examples/train-linear'], { cwd: getPackagePath() });
  const { default: loadLinearPolicy } = await import('../../examples/train-linear/policy.js');
  execFileSync(process.execPath, [getPackagePath('examples/train-linear/train.js'), 'Swimmer-v5', '6', file]);
  const env = { type: 'gymnasium', task: 'Swimmer-v5' };
  const { overall } = await evaluate({ env, policy: loadLinearPolicy({ file }), nEpisodes: 10 });
  t.ok(overall.avg_sum_reward > 20, `a return of ${overall.avg_sum_reward}; random actions get about 2`);
});
