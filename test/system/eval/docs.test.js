import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { testPage } from '../../support/process/docs.js';
import { startRedis } from '../../support/servers/redis.js';

testPage('docs/scaling.md', async (page, t) => {
  page.write('run.yaml', 'env: { type: gymnasium, task: InvertedPendulum-v5 }\npolicy: { type: random }\n');
  await page.run(
    '#SBATCH',
    (code) => `for SLURM_ARRAY_TASK_ID in 0 1; do\n${code.replace('/20', '/2')}\ndone`,
  );
  await page.run('mjgym merge');
  t.ok(existsSync(join(page.cwd, 'out/all/report.html')));

  const { url } = await startRedis(t);
  const [evaluator, worker] = page
    .take('mjgym worker')
    .replaceAll('redis://redis.internal:6379', url)
    .split('\n');
  page.start(worker);
  await page.shell(evaluator);
  t.ok(existsSync(join(page.cwd, 'out/eval_info.json')));
});
