// Runs model-runner.ts in a thread or child process, because ONNX Runtime blocks its calling thread.
import { fork } from 'node:child_process';
import type { EventEmitter } from 'node:events';
import { isMainThread, Worker } from 'node:worker_threads';
import { blockNativeCalls, createExitGuard, waitForExit } from './exit-guard.js';

const RUNNER = new URL('./model-runner.js', import.meta.url);
/** The runner must not inherit the parent's flags, such as --eval. */
const execArgv: string[] = [];

export interface ModelHost {
  /** Emits `message`, `error` and `exit`. */
  readonly events: EventEmitter;
  send(message: object, transfer?: ArrayBuffer[]): void;
  keepAlive(isReferenced: boolean): void;
  /** Makes a running inference fail as soon as possible. */
  interrupt(): void;
  /** Call it after `interrupt` and the last reply. */
  stop(): Promise<unknown>;
}

function startThread(): ModelHost {
  const guard = createExitGuard();
  const onExit = () => waitForExit(guard);
  process.on('exit', onExit);
  const thread = new Worker(RUNNER, { workerData: guard, execArgv });
  thread.on('exit', () => process.off('exit', onExit));
  return {
    events: thread,
    send: (message, transfer) => thread.postMessage(message, transfer),
    keepAlive: (isReferenced) => (isReferenced ? thread.ref() : thread.unref()),
    interrupt: () => blockNativeCalls(guard),
    stop: () => thread.terminate(),
  };
}

/** The child exits when its IPC channel closes, so it never outlives this process. */
function startChildProcess(): ModelHost {
  // Detached, so that only the parent receives Ctrl-C.
  const child = fork(RUNNER, { execArgv, serialization: 'advanced', detached: true });
  const exited = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  const keepAlive = (isReferenced: boolean) => {
    for (const handle of [child, child.channel]) isReferenced ? handle?.ref() : handle?.unref();
  };
  return {
    events: child,
    send: (message) => child.send(message),
    keepAlive,
    interrupt() {
      keepAlive(true);
      child.kill('SIGKILL');
    },
    stop() {
      keepAlive(true);
      return exited;
    },
  };
}

export function startModelHost(): ModelHost {
  // Otherwise ONNX Runtime stores a device id and sends telemetry. It ignores a worker's copy of process.env.
  process.env.ORT_DISABLE_TELEMETRY ||= '1';
  // Terminating a worker stops its own threads at once, with no `exit` event in which to wait for a guard.
  return isMainThread ? startThread() : startChildProcess();
}
