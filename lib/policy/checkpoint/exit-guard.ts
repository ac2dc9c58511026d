// Stopping a thread while it is inside ONNX Runtime aborts the process, and process.exit() stops every thread.

const BUSY = 0;
const EXITING = 1;

/** The BUSY and EXITING flags, shared by a worker thread and its parent. */
export type ExitGuard = Int32Array;

export const createExitGuard = (): ExitGuard => new Int32Array(new SharedArrayBuffer(8));

/** Called in the worker, around each native call. Throws once the parent is exiting. */
export async function runGuarded<T>(guard: ExitGuard, call: () => Promise<T>): Promise<T> {
  Atomics.store(guard, BUSY, 1);
  try {
    if (Atomics.load(guard, EXITING)) throw new Error('the policy is closed or the process is exiting');
    return await call();
  } finally {
    Atomics.store(guard, BUSY, 0);
    Atomics.notify(guard, BUSY);
  }
}

/** Called in the parent: makes the worker's next `runGuarded` throw. */
export function blockNativeCalls(guard: ExitGuard): void {
  Atomics.store(guard, EXITING, 1);
}

/** Called in the parent: blocks until the worker is outside ONNX Runtime. */
export function waitForExit(guard: ExitGuard): void {
  blockNativeCalls(guard);
  while (Atomics.load(guard, BUSY)) Atomics.wait(guard, BUSY, 1);
}
