// The environment variables of huggingface_hub, with its precedence and defaults.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { INT_MAX } from '../errors.js';

const DEFAULT_TIMEOUT_SECONDS = 10;

const isTrue = (value = '') => /^(1|on|yes|true)$/i.test(value);

/** Expands `~` and `$NAME`, which a Dockerfile or a .env file leaves in the value. */
function expandPath(path: string): string {
  const expandVariable = (text: string, name?: string, bracedName?: string) =>
    process.env[name ?? bracedName ?? ''] ?? text;
  return resolve(path.replace(/^~(?=$|[/\\])/, homedir).replace(/\$(\w+)|\$\{(\w+)\}/g, expandVariable));
}

export function getHfHome(): string {
  const { HF_HOME, XDG_CACHE_HOME } = process.env;
  return expandPath(HF_HOME || join(XDG_CACHE_HOME || '~/.cache', 'huggingface'));
}

/** huggingface_hub's cache. If only `MJGYM_CACHE` is set, downloads stay under it. */
export function getHubCacheDirectory(): string {
  const { HF_HUB_CACHE, HUGGINGFACE_HUB_CACHE, HF_HOME, MJGYM_CACHE } = process.env;
  return expandPath(
    HF_HUB_CACHE || HUGGINGFACE_HUB_CACHE || join((!HF_HOME && MJGYM_CACHE) || getHfHome(), 'hub'),
  );
}

export function getEndpoint(): string {
  return process.env.HF_ENDPOINT?.replace(/\/+$/, '') || 'https://huggingface.co';
}

/** `HF_TOKEN`, or else the token that `hf auth login` stored. */
export function getToken(): string | undefined {
  const { HF_TOKEN, HUGGING_FACE_HUB_TOKEN, HF_TOKEN_PATH, HF_HUB_DISABLE_IMPLICIT_TOKEN } = process.env;
  if (isTrue(HF_HUB_DISABLE_IMPLICIT_TOKEN)) return undefined;
  const cleanToken = (text = '') => text.replace(/[\r\n]/g, '').trim() || undefined;
  const path = HF_TOKEN_PATH ? expandPath(HF_TOKEN_PATH) : join(getHfHome(), 'token');
  return (
    cleanToken(HF_TOKEN || HUGGING_FACE_HUB_TOKEN) ??
    (existsSync(path) ? cleanToken(readFileSync(path, 'utf8')) : undefined)
  );
}

/** Whether requests are forbidden, so that only cached files are used. */
export function isOffline(): boolean {
  return isTrue(process.env.HF_HUB_OFFLINE || process.env.TRANSFORMERS_OFFLINE);
}

export function getTimeoutMs(variable: 'HF_HUB_ETAG_TIMEOUT' | 'HF_HUB_DOWNLOAD_TIMEOUT'): number {
  const seconds = Number(process.env[variable]);
  return Math.min(Math.ceil(1000 * (seconds > 0 ? seconds : DEFAULT_TIMEOUT_SECONDS)), INT_MAX);
}

/** The proxy for the endpoint's scheme, or '' for none. Lower-case variables take precedence. */
export function getProxyUrl(): string {
  const scheme = getEndpoint().split(':')[0].toLowerCase();
  const names = [`${scheme}_proxy`, 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);
  const proxy = names.map((name) => process.env[name]).find(Boolean) ?? '';
  return proxy === '' || proxy.includes('://') ? proxy : `http://${proxy}`;
}
