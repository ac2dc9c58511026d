import { spawnSync } from 'node:child_process';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';

t.test('docs/api.md is current, and every public function and class has a doc comment', async (t) => {
  const checkArgs = [getPackagePath('scripts/api-reference.mjs'), '--check'];
  const { status, stderr } = spawnSync(process.execPath, checkArgs, { encoding: 'utf8' });
  t.strictSame({ status, stderr }, { status: 0, stderr: '' });
});
