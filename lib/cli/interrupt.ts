import { constants } from 'node:os';
import { onFirstEngine } from '../mujoco/engine.js';
import type { Native } from '../mujoco/native.js';

/** The grace period after an interrupt for `policy.close()` and any remaining timers or sockets. */
const EXIT_TIMEOUT_MS = 500;

/**
 * Calls `run` with a signal that SIGINT and SIGTERM abort. On abort, prints `abortMessage` and returns 128
 * plus the signal number. A second signal kills the process, and so does a blocked event loop.
 */
export async function runInterruptible(
  run: (signal: AbortSignal) => Promise<number>,
  abortMessage: string,
): Promise<number> {
  const controller = new AbortController();
  const signalNames = ['SIGINT', 'SIGTERM'] as const;
  let watchdog: Native | undefined;
  const removeListeners = () => signalNames.map((name) => process.off(name, onSignal));
  const onSignal = (name: NodeJS.Signals) => {
    removeListeners();
    watchdog?.acknowledgeSignal();
    controller.abort(128 + constants.signals[name]);
  };
  for (const name of signalNames) process.on(name, onSignal);
  onFirstEngine(({ native }) => {
    watchdog = native;
    native.armSignalWatchdog();
  });
  let status: number | undefined;
  try {
    status = await run(controller.signal);
    return status;
  } catch (error) {
    if (!controller.signal.aborted) throw error;
    console.error(abortMessage);
    return controller.signal.reason;
  } finally {
    removeListeners();
    const exitProcess = () => process.exit(status ?? controller.signal.reason);
    if (controller.signal.aborted) setTimeout(exitProcess, EXIT_TIMEOUT_MS).unref();
  }
}
