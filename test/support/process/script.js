import { spawnSync } from 'node:child_process';
import { getPackagePath } from '#lib/common/paths.js';

/** Runs an ES module in a child process that can import 'mjgym', and returns spawnSync's result. */
export function runScript(source, { flags = [], timeout = 240_000, env } = {}) {
  const args = [...flags, '--input-type=module', '--eval', source];
  return spawnSync(process.execPath, args, {
    cwd: getPackagePath(),
    encoding: 'utf8',
    timeout,
    env,
  });
}
