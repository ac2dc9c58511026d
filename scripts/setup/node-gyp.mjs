// The node-gyp command for prebuildify. The default would `rebuild` against downloaded headers; this builds
// incrementally against those of the running Node.
import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { NODE_PREFIX } from './paths.mjs';
import { runCommand, SetupError } from './steps.mjs';

const { python, settings } = JSON.parse(process.env.MJGYM_GYP);
const gyp = [process.execPath, 'node_modules/node-gyp/bin/node-gyp.js', '--loglevel=error'];

try {
  // Node for Windows comes without headers, so there node-gyp downloads them.
  const headers = process.platform === 'win32' ? [] : [`--nodedir=${NODE_PREFIX}`];
  if (headers.length > 0 && !existsSync(join(NODE_PREFIX, 'include/node/node_api.h'))) {
    throw new SetupError(
      `Node's headers are not in ${NODE_PREFIX}/include/node. Install them (libnode-dev), or use Node from nodejs.org.`,
    );
  }
  runCommand([...gyp, 'configure', ...headers, `--python=${python}`, '--', ...settings]);
  runCommand([...gyp, 'build', `--jobs=${availableParallelism()}`], {
    env: { ...process.env, MAKEFLAGS: '--silent' },
  });
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
