import { setTimeout } from 'node:timers/promises';

const MAX_DELAY_S = 120;

export interface RetryPolicy {
  retries: number;
  /** Seconds before the first retry. The delay doubles with each retry. */
  baseDelay: number;
  signal?: AbortSignal;
}

/** Whether a request that got this HTTP status, or none, may succeed later. */
export function isTransient(status: number | undefined): boolean {
  return status === undefined || status >= 500 || [408, 409, 429].includes(status);
}

/** `getMinDelay` returns an error's minimum retry delay in seconds, or undefined if it is not retryable. */
export async function withRetries<Result>(
  attempt: () => Promise<Result>,
  getMinDelay: (error: unknown) => number | undefined,
  { retries, baseDelay, signal }: RetryPolicy,
): Promise<Result> {
  for (let failureCount = 0; ; failureCount++) {
    try {
      return await attempt();
    } catch (error) {
      const minDelay = getMinDelay(error);
      if (minDelay === undefined || failureCount >= retries) throw error;
      // Jitter keeps rate-limited rollouts from retrying simultaneously.
      const seconds = Math.max(minDelay, baseDelay * 2 ** failureCount) * (1 + Math.random() / 4);
      await setTimeout(1000 * Math.min(seconds, MAX_DELAY_S), undefined, { signal });
    }
  }
}
