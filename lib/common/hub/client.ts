// HTTP requests to the Hugging Face Hub, with the proxies, timeouts and retry policy of huggingface_hub.
import { setTimeout as sleep } from 'node:timers/promises';
import { EnvHttpProxyAgent, fetch, type Response } from 'undici';
import { z } from '#zod';
import { getErrorMessage } from '../errors.js';
import { VERSION } from '../paths.js';
import type { Repository, Tree } from './cache.js';
import { getEndpoint, getProxyUrl, getTimeoutMs, getToken } from './settings.js';

const MAX_RETRIES = 5;
const BASE_DELAY_SECONDS = 1;
const MAX_DELAY_SECONDS = 8;
/** The Hub's rate limit windows are 5 minutes. A longer Retry-After is reported as an error. */
const MAX_RETRY_AFTER_SECONDS = 900;
const RETRIED_STATUSES = [408, 429, 500, 502, 503, 504];
const DROPPED_CONNECTION =
  /^(ECONNRESET|EPIPE|UND_ERR_(SOCKET|(HEADERS|BODY)_TIMEOUT|RES_CONTENT_LENGTH_MISMATCH))$/;
const FAILED_CONNECTION =
  /^(ECONNREFUSED|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;

const createHashSchema = (length: number) => z.string().regex(new RegExp(`^[0-9a-f]{${length}}$`));
const fileSchema = z.object({
  path: z.string(),
  size: z.int().min(0),
  oid: createHashSchema(40),
  lfs: z.object({ oid: createHashSchema(64), size: z.int().min(0) }).nullish(),
  xetHash: z.string().nullish(),
});

/** From the RateLimit header if the quota is exhausted, or else from Retry-After. */
function parseRetryAfterSeconds({ status, headers }: Response): number | undefined {
  const resetSeconds =
    status === 429 && headers.get('ratelimit')?.match(/;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)/)?.[1];
  const text = resetSeconds || headers.get('retry-after') || '';
  const seconds = /^\d+$/.test(text) ? Number(text) : Math.ceil((Date.parse(text) - Date.now()) / 1000);
  return seconds >= 0 ? seconds : undefined;
}

export class HttpStatusError extends Error {
  readonly status: number;
  /** The Hub's X-Error-Code, such as `RevisionNotFound`. */
  readonly hubCode: string | null;
  readonly retryAfterSeconds: number | undefined;

  constructor(response: Response) {
    const retryAfterSeconds = parseRetryAfterSeconds(response);
    const retryAfter = retryAfterSeconds === undefined ? '' : `, retry after ${retryAfterSeconds} s`;
    super(
      `HTTP ${response.status} ${response.headers.get('x-error-message') ?? response.statusText}${retryAfter}`,
    );
    this.status = response.status;
    this.hubCode = response.headers.get('x-error-code');
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** The message of a failed request: fetch puts the reason at the end of the `cause` chain. */
export function describeRequestError(error: unknown): string {
  let cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
  while (cause?.cause) cause = cause.cause as NodeJS.ErrnoException;
  return cause ? `${getErrorMessage(error)}: ${cause.message || cause.code}` : getErrorMessage(error);
}

function createDispatcher(timeoutMs: number): EnvHttpProxyAgent {
  const proxyUrl = getProxyUrl();
  return new EnvHttpProxyAgent({
    httpProxy: proxyUrl,
    httpsProxy: proxyUrl,
    proxyTunnel: false, // only https uses CONNECT
    connectTimeout: timeoutMs,
    headersTimeout: timeoutMs,
    bodyTimeout: timeoutMs,
  });
}

export class HubClient {
  readonly #repository: Repository;
  readonly #endpoint = getEndpoint();
  readonly #token = getToken();
  readonly #metadataDispatcher = createDispatcher(getTimeoutMs('HF_HUB_ETAG_TIMEOUT'));
  readonly #fileDispatcher = createDispatcher(getTimeoutMs('HF_HUB_DOWNLOAD_TIMEOUT'));
  readonly #closed = new AbortController();
  /** Until the Hub has responded once, a failure to connect is not retried: the machine is probably offline. */
  #hasResponded = false;

  constructor(repository: Repository) {
    this.#repository = repository;
  }

  /** The commit that the repository's revision refers to. */
  async fetchCommit(): Promise<string> {
    const url = this.#getApiUrl(`revision/${encodeURIComponent(this.#repository.revision)}`);
    const response = await this.#request(url, this.#metadataDispatcher);
    return z.object({ sha: createHashSchema(40) }).parse(await response.json()).sha;
  }

  async fetchTree(commit: string, retryOptions: { maxRetries?: number }): Promise<Tree> {
    const tree: Tree = Object.create(null);
    for (let url = this.#getApiUrl(`tree/${commit}?recursive=true`); ; ) {
      const { items, link } = await this.retry(async () => {
        const response = await this.#request(url, this.#metadataDispatcher);
        return { items: await response.json(), link: response.headers.get('link') };
      }, retryOptions);
      for (const item of z.array(z.looseObject({ type: z.string() })).parse(items)) {
        if (item.type !== 'file') continue;
        const { path, size, oid, lfs, xetHash } = fileSchema.parse(item);
        tree[path] = {
          size,
          blob_id: oid,
          ...(lfs && { lfs_sha256: lfs.oid, lfs_size: lfs.size }),
          ...(xetHash && { xet_hash: xetHash }),
        };
      }
      const nextUrl = link?.match(/<([^>]+)>\s*;\s*rel="?next/)?.[1];
      if (!nextUrl) return tree;
      url = new URL(nextUrl, url).href;
    }
  }

  /** Requests a file from byte `offset`. The status is 200, not 206, if the server ignores the range. */
  fetchFile(commit: string, path: string, offset: number): Promise<Response> {
    const { type, name } = this.#repository;
    const encodedPath = path.split('/').map(encodeURIComponent).join('/');
    const url = `${this.#endpoint}/${type === 'model' ? '' : `${type}s/`}${name}/resolve/${commit}/${encodedPath}`;
    return this.#request(url, this.#fileDispatcher, offset > 0 ? { range: `bytes=${offset}-` } : {});
  }

  /** Repeats `attempt` after transient errors. The retry count resets whenever `getProgress` has increased. */
  async retry<Result>(
    attempt: () => Promise<Result>,
    { maxRetries = MAX_RETRIES, getProgress = (): number => 0 } = {},
  ): Promise<Result> {
    let [retryCount, maxProgress] = [0, getProgress()];
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (getProgress() > maxProgress) [retryCount, maxProgress] = [0, getProgress()];
        if (retryCount >= maxRetries || !this.#isTransient(error)) throw error;
        const { retryAfterSeconds } = error as Partial<HttpStatusError>;
        const delaySeconds =
          retryAfterSeconds === undefined
            ? Math.min(BASE_DELAY_SECONDS * 2 ** retryCount, MAX_DELAY_SECONDS)
            : retryAfterSeconds + 1;
        retryCount++;
        console.error(
          `${this.#repository.name}: ${describeRequestError(error)}. Retry ${retryCount} of ${maxRetries} in ${delaySeconds} s.`,
        );
        await sleep(1000 * delaySeconds, undefined, { signal: AbortSignal.any([this.#closed.signal]) });
      }
    }
  }

  /** Cancels requests and retries that are in progress. */
  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([this.#metadataDispatcher.destroy(), this.#fileDispatcher.destroy()]);
  }

  #isTransient(error: unknown): boolean {
    if (error instanceof HttpStatusError)
      return (
        RETRIED_STATUSES.includes(error.status) && (error.retryAfterSeconds ?? 0) <= MAX_RETRY_AFTER_SECONDS
      );
    const code = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code ?? '';
    return DROPPED_CONNECTION.test(code) || (this.#hasResponded && FAILED_CONNECTION.test(code));
  }

  #getApiUrl(path: string): string {
    return `${this.#endpoint}/api/${this.#repository.type}s/${this.#repository.name}/${path}`;
  }

  async #request(url: string, dispatcher: EnvHttpProxyAgent, extraHeaders = {}): Promise<Response> {
    // A pagination link may name another origin. On a cross-origin redirect, fetch itself drops the header.
    const sendsToken = this.#token && new URL(url).origin === new URL(this.#endpoint).origin;
    const headers = {
      'user-agent': `mjgym/${VERSION}`,
      ...(sendsToken && { authorization: `Bearer ${this.#token}` }),
      ...extraHeaders,
    };
    const response = await fetch(url, { dispatcher, headers });
    this.#hasResponded = true;
    if (response.ok) return response;
    await response.body?.cancel();
    throw new HttpStatusError(response);
  }
}
