// The local sandbox: a fresh set of Linux namespaces for each command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Readable } from 'node:stream';
import { MjgymError } from '../../common/errors.js';
import { type CommandResult, MAX_OUTPUT_BYTES, type OpenSandbox } from './sandbox.js';
import { findExceededLimit, MAX_PROCESSES } from './usage.js';

const PROCESS_BYTES = 512 * 2 ** 20;
const SCRATCH_BYTES = 64 * 2 ** 20;
const POLL_INTERVAL_MS = 50;
const PROBE_TIMEOUT_S = 30;
const STATUS_FD = 3;
/** Paths that may contain an application's keys, or this package's reference answers. */
const MASKED_PATHS = ['/usr/local', '/usr/src', '/usr/lib/node_modules'];

const splitArguments = (text: string) => text.trim().split(/\s+/);

function getSystemMounts(): string[] {
  const programs = ['/bin', '/lib', '/lib64', '/etc/alternatives'].filter(existsSync);
  return [
    ...splitArguments('--ro-bind /usr /usr'),
    ...programs.flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path],
    ),
    ...MASKED_PATHS.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory()).flatMap(
      (path) => splitArguments(`--tmpfs ${path} --remount-ro ${path}`),
    ),
  ];
}

function getSandboxArguments(tree: string, root: string): string[] {
  return [
    ...splitArguments(`--unshare-all --unshare-user --disable-userns --cap-drop ALL --uid 65534 --gid 65534
      --hostname sandbox --die-with-parent --new-session --json-status-fd ${STATUS_FD}
      --clearenv --setenv PATH /usr/bin:/bin --setenv HOME /tmp --setenv LANG C.UTF-8`),
    ...getSystemMounts(),
    ...splitArguments(
      `--proc /proc --remount-ro /proc --dev /dev --remount-ro /dev --size ${SCRATCH_BYTES} --tmpfs /tmp`,
    ),
    ...['--ro-bind', tree, root, '--remount-ro', '/', '--chdir', root],
    ...splitArguments(`prlimit --as=${PROCESS_BYTES} --nproc=${MAX_PROCESSES} --fsize=${SCRATCH_BYTES} --core=0
      bash --noprofile --norc -c --`),
  ];
}

async function runCommand(
  program: string,
  args: string[],
  seconds: number,
  signal?: AbortSignal,
): Promise<CommandResult> {
  signal?.throwIfAborted();
  // Despite --clearenv, bwrap's own environment can be read inside, from /proc/1/environ.
  const child = spawn(program, args, { env: {}, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
  const closed = once(child, 'close');
  let stoppedAt: CommandResult['stoppedAt'];
  let receivedBytes = 0;
  const [stdout, stderr, status] = [1, 2, STATUS_FD].map((fd) => {
    const chunks: Buffer[] = [];
    (child.stdio?.[fd] as Readable | undefined)?.on('data', (chunk: Buffer) => {
      if (fd === STATUS_FD || receivedBytes < MAX_OUTPUT_BYTES) chunks.push(chunk);
      receivedBytes += chunk.length;
      if (receivedBytes >= MAX_OUTPUT_BYTES) killSandbox('output');
    });
    return () => Buffer.concat(chunks).toString();
  });
  const getInitPid = () => Number(/"child-pid": (\d+)/.exec(status())?.[1]);

  function killSandbox(limit: typeof stoppedAt): void {
    if (child.exitCode !== null && limit !== 'output') return;
    stoppedAt ??= limit;
    // Killing the init process kills the sandbox. During start-up, killing bwrap alone does not.
    if (child.exitCode !== null || child.killed || !getInitPid()) return;
    try {
      process.kill(getInitPid(), 'SIGKILL');
    } catch {
      // The process has already exited.
    }
    child.kill('SIGKILL');
  }

  const deadline = setTimeout(() => killSandbox('time'), 1000 * seconds);
  const pollTimer = setInterval(() => {
    const limit = stoppedAt ?? (signal?.aborted ? 'time' : findExceededLimit(getInitPid()));
    if (limit) killSandbox(limit);
  }, POLL_INTERVAL_MS);
  try {
    await closed;
  } catch (error) {
    throw new MjgymError('SANDBOX_FAILED', `bubblewrap did not start: ${(error as Error).message}`);
  } finally {
    clearTimeout(deadline);
    clearInterval(pollTimer);
  }

  signal?.throwIfAborted();
  if (stoppedAt) return { stdout: stdout(), stderr: stderr(), exitCode: null, stoppedAt };
  // bwrap reports an exit code only if the command started.
  const [, exitCode] = /"exit-code": (\d+)/.exec(status()) ?? [];
  if (!exitCode)
    throw new MjgymError('SANDBOX_FAILED', stderr().trim() || `bubblewrap ended by ${child.signalCode}`);
  return { stdout: stdout(), stderr: stderr(), exitCode: Number(exitCode) };
}

function createUnavailableError(reason: string): MjgymError {
  return new MjgymError(
    'NO_SANDBOX',
    `No sandbox can start, so no command is run: ${reason}\nThe local sandbox needs Linux, bubblewrap 0.8 or ` +
      'later (apt install bubblewrap) and unprivileged user namespaces, which Ubuntu 24.04 and most containers ' +
      'restrict. The argument {"sandbox": "prime"} uses a hosted one.',
  );
}

/** Mounts `tree` read-only at `root`. Rejects with the reason if a probe command fails. */
export async function prepareBubblewrap(tree: string, root: string): Promise<OpenSandbox> {
  if (process.platform !== 'linux') throw createUnavailableError(`this is ${process.platform}.`);
  const directories = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const program = directories.map((directory) => join(directory, 'bwrap')).find(existsSync);
  if (!program) throw createUnavailableError('bwrap is not on PATH.');

  const args = getSandboxArguments(tree, root);
  const probe = await runCommand(program, [...args, 'ls'], PROBE_TIMEOUT_S).catch((error) => {
    throw createUnavailableError(error.message);
  });
  if (probe.exitCode !== 0)
    throw createUnavailableError(probe.stderr.trim() || 'the probe command timed out.');
  return async () => ({
    run: (command, seconds, signal) => runCommand(program, [...args, command], seconds, signal),
    close: async () => {},
  });
}
