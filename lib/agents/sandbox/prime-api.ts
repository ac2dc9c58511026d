// Prime Intellect's REST API.

import { MjgymError } from '../../common/errors.js';
import { redactText } from '../../common/secrets.js';
import { readKey } from '../api-keys.js';
import { isTransient, withRetries } from '../retry.js';

const DEFAULT_HOST = 'https://api.primeintellect.ai';
const RETRY = { retries: 4, baseDelay: 0.25 };
const API_TIMEOUT_S = 30;
const HINTS_BY_STATUS: Record<number, string> = {
  401: 'Check PRIME_API_KEY.',
  402: 'The account needs credit.',
};

export class PrimeError extends MjgymError {
  /** `status` is absent if there was no response. */
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super('SANDBOX_FAILED', `Prime's sandbox failed: ${redactText(message).slice(0, 500)}`);
  }
}

async function sendRequest(url: string, method: string, token: string, body?: object): Promise<unknown> {
  const signal = AbortSignal.timeout(1000 * API_TIMEOUT_S);
  try {
    const response = await fetch(url, {
      method,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
      signal,
    });
    const text = await response.text();
    if (!response.ok)
      throw new PrimeError(`${method} ${url} returned ${response.status} ${text}`, response.status);
    return text ? JSON.parse(text) : {};
  } catch (error) {
    if (error instanceof PrimeError) throw error;
    const { cause, message } = error as Error;
    const reason = signal.aborted ? `no reply in ${API_TIMEOUT_S} s` : ((cause as Error)?.message ?? message);
    throw new PrimeError(`${method} ${url}: ${reason}`);
  }
}

export type PrimeApi = (method: string, path: string, body?: object) => Promise<unknown>;

export function createPrimeApi(): PrimeApi {
  const token = readKey('PRIME_API_KEY', 'sandbox');
  if (!token)
    throw new MjgymError('NO_KEY', "Prime's sandbox needs a key in PRIME_API_KEY, which is not set.");
  const { PRIME_API_BASE_URL, PRIME_BASE_URL } = process.env;
  const host = (PRIME_API_BASE_URL || PRIME_BASE_URL || DEFAULT_HOST).replace(/(\/api\/v1)?\/*$/, '');
  const getMinDelay = (error: unknown) => (isTransient((error as PrimeError).status) ? 0 : undefined);
  return (method, path, body) =>
    withRetries(() => sendRequest(`${host}/api/v1${path}`, method, token, body), getMinDelay, RETRY).catch(
      (error: PrimeError) => {
        const hint = HINTS_BY_STATUS[error.status ?? 0];
        throw hint ? new MjgymError('REFUSED', `${error.message} ${hint}`) : error;
      },
    );
}
