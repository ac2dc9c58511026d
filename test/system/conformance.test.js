// Runs checkEnv, with cameras, on one task of every suite of every registered benchmark.
import { Benchmark, getIntegration, registeredTypes } from 'mjgym';
import t from 'tap';
import { checkTasks } from '#lib/env/check-env.js';
import { useLiberoAssets } from '../support/benchmarks/libero-assets.js';

await useLiberoAssets();
for (const type of registeredTypes()) {
  for (const task of getIntegration(type).suites) {
    await t.resolves(checkTasks([new Benchmark({ type, task }).find()], 3), `${type} ${task}`);
  }
}
