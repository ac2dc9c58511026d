// Runs ffmpeg as a child process. Callers use only options that ffmpeg 4.4 to 9 all accept.
import { type ChildProcess, spawn } from 'node:child_process';

/** After SIGKILL, the time to wait for the exit: a process that is blocked on a stalled disk cannot be killed. */
const KILL_TIMEOUT_MS = 500;
const MAX_STDERR_LENGTH = 4096;

export interface FfmpegProcess {
  readonly child: ChildProcess;
  /** Resolves when the process has exited: to its error, or to undefined after success. */
  readonly failure: Promise<Error | undefined>;
  /** Kills the process and settles pending writes. `failure` then resolves within `KILL_TIMEOUT_MS`. */
  kill(): void;
}

export function startFfmpeg(args: readonly string[]): FfmpegProcess {
  // Without -xerror, ffmpeg exits with 0 when a write fails at the end of the file.
  const child = spawn('ffmpeg', ['-loglevel', 'error', '-xerror', ...args], {
    env: { ...process.env, SVT_LOG: '1' },
    windowsHide: true,
  });
  let stderr = '';
  let settle: (error: Error | undefined) => void;
  const failure = new Promise<Error | undefined>((resolve) => {
    settle = resolve;
    child.on('error', resolve);
    child.on('close', (code, signal) =>
      resolve(code === 0 ? undefined : new Error(`ffmpeg failed: ${stderr.trim() || (signal ?? code)}`)),
    );
  });
  child.stderr?.on('data', (text) => (stderr = (stderr + text).slice(0, MAX_STDERR_LENGTH)));
  child.stdin?.on('error', () => {}); // EPIPE: the exit status reports the cause

  const killProcess = () => {
    // After a failed spawn the pid is unset, and kill() would signal an unrelated process.
    if (!child.pid) return;
    child.kill('SIGKILL');
    // If ffmpeg is a wrapper script, its children keep the pipes open and would delay the close event.
    for (const stream of child.stdio) stream?.destroy();
    setTimeout(() => {
      child.unref();
      settle(new Error('ffmpeg failed: SIGKILL'));
    }, KILL_TIMEOUT_MS).unref();
  };
  return { child, failure, kill: killProcess };
}

export const isFfmpegMissing = ({ code, path }: NodeJS.ErrnoException) =>
  code === 'ENOENT' && path === 'ffmpeg';
