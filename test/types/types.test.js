// Compiles programs against the package's declarations, as a user's project does.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';

const FLAGS =
  '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target esnext --types node';

const files = readdirSync(import.meta.dirname).filter((name) => name.endsWith('.mts'));
const { status, stdout } = spawnSync(
  getPackagePath('node_modules/.bin/tsc'),
  [...FLAGS.split(' '), ...files],
  {
    cwd: import.meta.dirname,
    encoding: 'utf8',
  },
);
t.strictSame({ status, stdout }, { status: 0, stdout: '' }, files.join(', '));
