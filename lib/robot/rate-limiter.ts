import { setImmediate, setTimeout } from 'node:timers/promises';

/** Without `fps`, the event loop runs this often, so that signals are handled. */
const YIELD_INTERVAL_MS = 50;
/** The maximum lag behind real time that the loop catches up on. */
const MAX_LAG_MS = 100;

/** Returns a function to await after each step, which limits the loop to `fps` if that is given. */
export function createRateLimiter(fps: number | undefined): () => Promise<unknown> | undefined {
  let dueTime = performance.now();
  return () => {
    const now = performance.now();
    if (fps === undefined && now - dueTime < YIELD_INTERVAL_MS) return undefined;
    dueTime = fps === undefined ? now : Math.max(dueTime + 1000 / fps, now - MAX_LAG_MS);
    return dueTime > now ? setTimeout(dueTime - now) : setImmediate();
  };
}
