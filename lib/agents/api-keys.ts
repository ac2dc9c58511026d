// Selects and reads API keys. A default key goes only to the service that it belongs to.
import { MjgymError } from '../common/errors.js';
import { registerSecret } from '../common/secrets.js';

export const OPENAI_URL = 'https://api.openai.com/v1';
export const OPENAI_KEY_VAR = 'OPENAI_API_KEY';

/** The service that `OPENAI_API_KEY` belongs to, as in OpenAI's SDKs. */
export function getDefaultBaseUrl(): string {
  return process.env.OPENAI_BASE_URL?.trim() || OPENAI_URL;
}

/** Whether two URLs have the same scheme, host and port. */
export function isSameOrigin(a: string, b: string): boolean {
  return URL.canParse(a) && URL.canParse(b) && new URL(a).origin === new URL(b).origin;
}

/** Returns the name of the default API key variable for `baseUrl`. */
export function getDefaultKeyVar(baseUrl: string): string | undefined {
  return isSameOrigin(baseUrl, getDefaultBaseUrl()) ? OPENAI_KEY_VAR : undefined;
}

/** The key in an environment variable, if it is set. `option` is the option that named the variable. */
export function readKey(variable: string, option: string): string | undefined {
  // The error omits `variable`, which in this case is usually the key itself.
  if (!/^[A-Za-z_]\w*$/.test(variable) || (/[a-z]\w{24}/.test(variable) && !(variable in process.env)))
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `${option} takes the name of an environment variable, not a key.`,
    );
  const key = process.env[variable]?.trim();
  if (key && /[^ -~]/.test(key))
    throw new MjgymError('NO_KEY', `${variable} contains a line break or a character that is not ASCII.`);
  if (key) registerSecret(key);
  return key || undefined;
}
