// Checks the build tools other than Node, with an installation hint for each missing one.
import { spawnSync } from 'node:child_process';
import { SetupError } from './steps.mjs';

const commandSucceeds = (command, args, input) => spawnSync(command, args, { input }).status === 0;

const selectByPlatform = (linux, darwin, win32) => ({ darwin, win32 })[process.platform] ?? linux;

/** The command that starts Python 3. */
export function findPython() {
  const candidates = process.env.PYTHON ? [process.env.PYTHON] : ['python3', 'python'];
  const checkArguments = ['-c', 'import sys; sys.exit(sys.version_info < (3, 9))'];
  const python = candidates.find((command) => commandSucceeds(command, checkArguments));
  if (python) return python;
  throw new SetupError(
    `Python 3.9 or later was not found (tried ${candidates.join(', ')}); the build uses it to fetch MuJoCo. ` +
      `${selectByPlatform('Run `apt install python3 python3-pip`', 'Run `brew install python`', 'Install it from python.org')}, or set PYTHON to its path.`,
  );
}

export function requirePip(python) {
  if (commandSucceeds(python, ['-m', 'pip', '--version'])) return;
  throw new SetupError(
    `${python} has no pip, which the build uses to fetch MuJoCo. Run \`${python} -m ensurepip\` or \`apt install python3-pip\`.`,
  );
}

export function requireCompiler() {
  if (process.platform === 'win32') return; // node-gyp locates Visual Studio, and reports if it is missing
  const installHint = selectByPlatform('Run `apt install build-essential`', 'Run `xcode-select --install`');
  const [compiler, ...flags] = (process.env.CXX ?? selectByPlatform('g++', 'c++')).split(' ');
  if (!commandSucceeds(compiler, [...flags, '-std=c++20', '-E', '-x', 'c++', '-'], '#include <version>\n')) {
    throw new SetupError(`No C++20 compiler was found (tried ${compiler}). ${installHint}, or set CXX.`);
  }
  if (!commandSucceeds('make', ['--version'])) throw new SetupError(`make was not found. ${installHint}.`);
}
