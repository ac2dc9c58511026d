// Builds targets of CMakeLists.txt with cmake-js, and prints the build directory.
//   node scripts/cmake.mjs [--sanitize=address,undefined] [target ...]
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { NODE_PREFIX, ROOT } from './setup/paths.mjs';
import { runCommand } from './setup/steps.mjs';

const { values, positionals } = parseArgs({
  options: { sanitize: { type: 'string', default: '' } },
  allowPositionals: true,
});
const directory = join(ROOT, 'build', `cmake-${values.sanitize.replaceAll(',', '-') || 'release'}`);
const runCmakeJs = (...args) =>
  runCommand(
    [
      process.execPath,
      'node_modules/cmake-js/bin/cmake-js',
      ...args,
      `--out=${directory}`,
      '--log-level=warn',
    ],
    {
      env: { ...process.env, npm_config_nodedir: NODE_PREFIX },
    },
  );

// Always reconfigure, because CMake reads the source list only then.
runCmakeJs(
  'configure',
  `--CDMJGYM_SANITIZE=${values.sanitize}`,
  `--CDCMAKE_JS_INC=${join(NODE_PREFIX, 'include/node')}`,
);
for (const target of positionals)
  runCmakeJs('build', `--target=${target}`, `--parallel=${availableParallelism()}`);
console.log(directory);
