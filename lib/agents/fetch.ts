import type { Agent } from 'undici';

let dispatcher: Agent | undefined;

/** `fetch` without its fixed 300 s idle timeout. Callers pass a signal with their timeout. */
export const fetchWithoutTimeout = (async (url: string, init: object) => {
  const { Agent, fetch } = await import('undici');
  dispatcher ??= new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  return fetch(url, { ...init, dispatcher });
}) as unknown as typeof fetch;
