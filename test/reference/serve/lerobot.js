// Runs LeRobot with the mjgym plugin installed.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { dirname, join } from 'node:path';
import { getPackagePath } from '#lib/common/paths.js';
import { getPythonPath } from '../../support/process/python.js';
import { runProgram } from '../../support/servers/env-server.js';

/**
 * Installs python/ into `directory` with pip, and returns the environment variables that make it importable.
 */
export function installPlugin(directory) {
  const site = join(directory, 'site');
  const flags = ['--quiet', '--no-deps', '--ignore-requires-python', '--root-user-action=ignore'];
  execFileSync('python3', ['-m', 'pip', 'install', ...flags, '--target', site, getPackagePath('python')]);
  return { PYTHONPATH: site };
}

// Without cached bytecode, each import of torch takes several times as long.
export function createPythonEnv(extraVariables) {
  return {
    ...process.env,
    MUJOCO_GL: 'egl',
    HF_HUB_OFFLINE: '1',
    PYTHONDONTWRITEBYTECODE: '',
    ...extraVariables,
  };
}

/** Returns the path of the executable `name` of a LeRobot `release`, such as `lerobot-eval`. */
export function getLerobotBinPath(release, name) {
  return join(dirname(getPythonPath(`lerobot-${release}`)), name);
}

/** Runs the executable `name` of a LeRobot `release`, and returns its stdout. */
export async function runLerobot(release, name, args, env) {
  const { code, stdout, stderr } = await runProgram(getLerobotBinPath(release, name), args, {
    env: createPythonEnv(env),
  });
  if (code !== 0) throw new Error(`${name} failed (${code}):\n${stderr.slice(-4000)}`);
  return stdout;
}

/** Runs a script in this directory, and returns the JSON on its last line. */
export async function runScript(release, script, input, env) {
  const args = [getPackagePath('test/reference/serve', script), JSON.stringify(input)];
  return JSON.parse((await runLerobot(release, 'python', args, env)).trim().split('\n').at(-1));
}

export function computeSha256(...arrays) {
  return arrays.reduce((hash, array) => hash.update(array), createHash('sha256')).digest('hex');
}
