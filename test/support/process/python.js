// The Python reference implementations, in virtual environments outside the tree.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { getCachePath, getPackagePath } from '#lib/common/paths.js';

const UV = 'uv==0.14.0';
const PYTHON_VERSION = '3.12'; // the oldest version that LeRobot supports
const NO_DEPS = '# no-deps: '; // marks a requirement whose own version pins are overridden

const QUIET_OPTIONS = { stdio: ['ignore', 'ignore', 'inherit'], env: { ...process.env, UV_NATIVE_TLS: '1' } };

function runUv(...args) {
  const directory = getCachePath('venvs', UV);
  if (!existsSync(directory)) {
    // Install atomically, because two test files may run this concurrently.
    const stagingDirectory = `${directory}.${process.pid}`;
    execFileSync('python3', ['-m', 'pip', 'install', '-q', '--target', stagingDirectory, UV], QUIET_OPTIONS);
    try {
      renameSync(stagingDirectory, directory);
    } catch {
      rmSync(stagingDirectory, { recursive: true });
    }
  }
  execFileSync(join(directory, 'bin', 'uv'), ['--quiet', ...args], QUIET_OPTIONS);
}

// pyenv's interpreters are not on PATH. Without pyenv, uv finds or downloads one.
function findBasePython() {
  const versions = join(process.env.PYENV_ROOT ?? join(homedir(), '.pyenv'), 'versions');
  const version =
    existsSync(versions) && readdirSync(versions).find((name) => name.startsWith(`${PYTHON_VERSION}.`));
  return version ? join(versions, version, 'bin', 'python') : PYTHON_VERSION;
}

/** The interpreter of the environment that test/reference/requirements/<name>.txt describes. */
export function getPythonPath(name) {
  const requirements = getPackagePath('test/reference/requirements', `${name}.txt`);
  const text = readFileSync(requirements, 'utf8');
  const directory = getCachePath(
    'venvs',
    `${name}-${createHash('sha256').update(text).digest('hex').slice(0, 12)}`,
  );
  const interpreter = join(directory, 'bin', 'python');
  const readyMarker = join(directory, 'ready');
  if (existsSync(readyMarker)) return interpreter;

  // uv locks the environment, so two test files may run this concurrently.
  mkdirSync(directory, { recursive: true });
  runUv('venv', '--allow-existing', '--python', findBasePython(), directory);
  runUv('pip', 'install', '--python', interpreter, '--requirement', requirements);
  const noDepsLines = text.split('\n').filter((line) => line.startsWith(NO_DEPS));
  if (noDepsLines.length > 0) {
    runUv(
      'pip',
      'install',
      '--python',
      interpreter,
      '--no-deps',
      ...noDepsLines.map((line) => line.slice(NO_DEPS.length)),
    );
  }
  writeFileSync(readyMarker, '');
  return interpreter;
}

/**
 * Runs `script` in the environment `name` and returns its stdout. `options` are spawnSync's, such as `input`.
 */
export function runPython(name, script, args = [], options = {}) {
  const result = spawnSync(getPythonPath(name), [script, ...args.map(String)], {
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
    ...options,
    env: { ...process.env, MUJOCO_GL: 'egl', PYTHONDONTWRITEBYTECODE: '1', ...options.env },
  });
  if (result.status !== 0) throw new Error(`${script} failed:\n${result.error ?? result.stderr}`);
  return result.stdout;
}
