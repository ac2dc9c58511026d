import { raceWithAbort } from '../common/abort.js';
import { MjgymError } from '../common/errors.js';

const NOTICE_DELAY_S = 30;

export interface WatchdogOptions {
  signal?: AbortSignal;
  onNotice?(message: string): void;
}

const stallHandlers = new Set<() => void>();

/** The event loop is empty, so no pending promise can settle, and Node would exit without a message. */
function onBeforeExit(): void {
  for (const onStall of stallHandlers) onStall();
}

/** Awaits the result of the policy's `method`. Rejects on abort or if it cannot settle, and reports a long wait. */
export function awaitPolicy<T>(
  method: string,
  result: T | Promise<T>,
  { signal, onNotice }: WatchdogOptions,
): T | Promise<T> {
  if (typeof (result as Promise<T>)?.then !== 'function') return result;
  return new Promise<T>((resolve, reject) => {
    const notice = `The policy's ${method}() has not returned after ${NOTICE_DELAY_S} s. Still waiting; Ctrl-C stops.`;
    const timer = onNotice && setTimeout(onNotice, 1000 * NOTICE_DELAY_S, notice).unref();
    const stopWatchdog = () => {
      clearTimeout(timer);
      if (stallHandlers.delete(onStall) && stallHandlers.size === 0) process.off('beforeExit', onBeforeExit);
    };
    const onStall = () => {
      stopWatchdog();
      const message = `The policy's ${method}() returned a promise that never settles: no timer, socket or other work is pending that could resolve it.`;
      reject(new MjgymError('POLICY_STALLED', message));
    };
    if (stallHandlers.add(onStall).size === 1) process.on('beforeExit', onBeforeExit);
    raceWithAbort(result, signal).finally(stopWatchdog).then(resolve, reject);
  });
}
