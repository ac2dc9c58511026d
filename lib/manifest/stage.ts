import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { MjgymError } from '../common/errors.js';
import { getPackagePath } from '../common/paths.js';

/** Runs a program with stdout redirected to stderr. `hint` is appended to the error message on failure. */
export async function runProgram(stage: string, program: string, args: string[], hint = ''): Promise<void> {
  const child = spawn(program, args, { stdio: ['ignore', 2, 2] });
  const [code, signal] = await once(child, 'exit').catch((error) => [error.code]);
  if (code !== 0)
    throw new MjgymError('BENCHMARK_FAILED', `The ${stage} failed (exit ${code ?? signal}).${hint}`);
}

/** Runs one of this package's commands. */
export function runStage(stage: string, script: string, flags: string[]): Promise<void> {
  return runProgram(stage, process.execPath, [getPackagePath('dist/cli', script), ...flags]);
}
