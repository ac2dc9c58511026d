import { execFileSync } from 'node:child_process';
import { appendFileSync, copyFileSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate, getIntegration } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';

t.test('a LIBERO run resumes with a copy of the assets, but not with an edited asset or task', async (t) => {
  const root = t.testdir();
  const [assets, task] = [join(root, 'assets'), join(root, 'task.bddl')];
  execFileSync('cp', ['-rs', realpathSync(useLiberoAssets()), assets]);
  copyFileSync(getPackagePath('test/integrations/libero/fixtures/custom_task.bddl'), task);
  const options = {
    policy: 'zero',
    nEpisodes: 1,
    maxEpisodeSteps: 1,
    outputDir: join(root, 'out'),
    resume: true,
  };
  const resumeEvaluation = () => evaluate({ env: { type: 'libero', task, obsType: 'state' }, ...options });
  await resumeEvaluation();
  process.env.MJGYM_LIBERO_ASSETS = assets;
  await t.resolves(resumeEvaluation());

  const files = getIntegration('libero').listTaskFiles(task, 0, {});
  const findAsset = (pattern) => files.findLast((path) => path.startsWith(assets) && pattern.test(path));
  for (const path of [task, ...[/\.xml$/, /\.png$/, /\.(obj|stl|msh)$/].map(findAsset)]) {
    // The copy consists of links, which must be replaced before editing.
    const backup = join(root, 'backup');
    copyFileSync(path, backup);
    rmSync(path);
    copyFileSync(backup, path);
    appendFileSync(path, '\n');
    await t.rejects(resumeEvaluation(), { code: 'SETTINGS_DIFFER', message: /env_identity.tasks/ }, path);
    copyFileSync(backup, path);
  }
  await t.resolves(resumeEvaluation());
});
