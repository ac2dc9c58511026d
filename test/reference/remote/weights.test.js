import { execFileSync } from 'node:child_process';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { getScriptPath, PYTHON } from './support.js';

t.setTimeout(600_000);

t.test('a policy runs only if each weight came from the file', async (t) => {
  const env = { ...process.env, PYTHONPATH: getPackagePath('python') };
  const stdout = execFileSync(PYTHON, [getScriptPath('weights.py'), t.testdir()], { env, stdio: 'pipe' });
  const { whole, ...others } = JSON.parse(stdout);
  t.same(whole, { isLoaded: true, warnings: [] });
  t.match(others, {
    tied: { isLoaded: true },
    spare: { isLoaded: true, warnings: [/Unexpected.*model.c.weight/] },
    missing: /stay random: model.b.weight\./,
    bothTied: /stay random: model.a.weight, model.tied.weight\./,
    misshapen: /did not load the weights.*size mismatch/s,
    cut: /did not load the weights/,
  });
});
