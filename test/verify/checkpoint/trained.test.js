// Trains the state recipe with the real lerobot-train, and evaluates it in mjgym and in lerobot-eval.
import { execFileSync } from 'node:child_process';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { PYTHON_ENV } from '../../support/fixtures/exported-checkpoints.js';
import { getPythonPath } from '../../support/process/python.js';

const directory = t.testdir();
// One thread, because PyTorch's threads busy-wait when other tests share the cores.
const env = {
  ...process.env,
  ...PYTHON_ENV,
  OMP_NUM_THREADS: '1',
  MJGYM_PYTHON: getPythonPath('lerobot-0.7'),
};
const runShellScript = (script) =>
  execFileSync(process.execPath, [getPackagePath('examples/train-act', script), 'state', directory], {
    env,
    stdio: 'pipe',
    maxBuffer: 2 ** 26,
  });

runShellScript('train.js');
const report = JSON.parse(runShellScript('compare.js'));
t.comment(JSON.stringify(report));
t.equal(report.episodes, 100);
t.ok(report.pc_success.mjgym >= 20, 'the policy has learned');
t.ok(report.action_differences.same_observations.max < 1e-4, "its actions are PyTorch's");
t.ok(report.pc_success.p_value > 0.05, 'the rates agree within sampling error');
t.ok(report.same_outcome >= 90, 'and so do most episodes');
