// Redacts credentials from options, URLs and error messages, since result files are shared.
import { createRequire } from 'node:module';

const REDACTED_VALUE = /^HIDDEN(-[0-9a-f]{16})?$/;
/**
 * Placeholder keys for local servers, such as EMPTY or not-needed. Redacting them would corrupt ordinary
 * text.
 */
const PLACEHOLDER = /^(.{0,5}|[a-z-]{0,12})$/;

// These match a name as lower-case words joined by `_`.
const SECRET_WORDS =
  /(^|_)(secrets?|passw(or)?ds?|passphrase|credentials?|cookies?|(api|access|private)_?keys?)(_|$)/;
const SECRET_SUFFIX = /(apikey|token|secret|password|authorization|(^|_)(auth|bearer|dsn|jwt|pass|pat|key))$/;
/** The name of a secret's location, or a `key` that indexes data, such as OpenVLA's `unnorm_key`. */
const PUBLIC_NAME =
  /_(var|env|name|file|path|dir)$|(^|_)((un)?norm|action|cache|camera|dataset|feature|image|input|instruction|language|obs|observation|output|prompt|reward|sort|state|stats|task|text|video)s?_key$/;

/** Secrets inside a string: a URL's user and query, a bearer token, and keys with a well-known prefix. */
const EMBEDDED_SECRETS = [
  /(?<=:\/\/)[^/\s]+(?=@)/g,
  /(?<=^\w{1,32}:\/\/[^?\s]{0,4096}\?)\S+/g,
  /(?<=\bBearer )[\w.~+/-]{8}\S*/g,
  /\b(sk-[\w-]{20,}|hf_[A-Za-z]{30,}|gh[pousr]_\w{30,}|AKIA[0-9A-Z]{16})/g,
];
const ASSIGNMENT = /(?<![\w.-])([\w.-]+)=([^\s&;]+)/g;

const knownSecrets = new Set<string>();
const digests = new Map<string, string>();

/** Whether an option, header or environment variable with this name contains a credential. */
export function isSecretName(name: string): boolean {
  const words = name
    .replace(/(?<=[a-z0-9])(?=[A-Z])/g, '_')
    .toLowerCase()
    .replace(/[^a-z]+/g, '_')
    .replace(/_$/, '');
  return (SECRET_WORDS.test(words) || SECRET_SUFFIX.test(words)) && !PUBLIC_NAME.test(words);
}

/** Makes `redactText` replace this value from now on. */
export function registerSecret(value: string): void {
  if (!PLACEHOLDER.test(value)) knownSecrets.add(value);
}

/** Registers the values of environment variables such as `HF_TOKEN`. */
export function registerEnvironmentSecrets(): void {
  for (const [name, value = ''] of Object.entries(process.env))
    if (isSecretName(name) && !value.startsWith('/')) registerSecret(value.trim());
}

/** Replaces every registered secret in free text, such as an error message or a model's reply. */
export function redactText(text: string): string {
  let redacted = text;
  for (const secret of knownSecrets) redacted = redacted.replaceAll(secret, '[redacted]');
  return redacted;
}

/** A copy of JSON data with `redactText` applied to every string, or only to those under the key `onlyKey`. */
export function redactStrings<Value>(value: Value, onlyKey?: string): Value {
  if (knownSecrets.size === 0) return value;
  return JSON.parse(JSON.stringify(value), (key, item) =>
    typeof item === 'string' && key === (onlyKey ?? key) ? redactText(item) : item,
  );
}

function replaceSecrets(
  value: unknown,
  name: string,
  isInSecret: boolean,
  mask: (secret: string) => string,
): unknown {
  const replaceSecret = (secret: string) => {
    if (REDACTED_VALUE.test(secret)) return secret;
    registerSecret(secret);
    return mask(secret);
  };
  const isSecret = isInSecret || isSecretName(name);
  // A numeric `eos_token` or `camera_key` is an id, but YAML reads a password of digits as a number too.
  if (typeof value === 'number')
    return isSecret && !/(token|key)$/i.test(name) ? replaceSecret(String(value)) : value;
  if (typeof value === 'string') {
    if (isSecret) return replaceSecret(value);
    return EMBEDDED_SECRETS.reduce((text, pattern) => text.replace(pattern, replaceSecret), value).replace(
      ASSIGNMENT,
      (match, key, secret) => (isSecretName(key) ? `${key}=${replaceSecret(secret)}` : match),
    );
  }
  if (Array.isArray(value)) {
    // In a list of command-line arguments, a value follows its flag.
    const getName = (previous: unknown) => (/^--[\w.-]+$/.test(String(previous)) ? String(previous) : name);
    return value.map((item, index) => replaceSecrets(item, getName(value[index - 1]), isSecret, mask));
  }
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if ('toJSON' in value) return replaceSecrets(JSON.parse(JSON.stringify(value)), name, isSecret, mask);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, replaceSecrets(item, key, isSecret, mask)]),
  );
}

/** A copy of options with `HIDDEN` for each credential. `name` is the option that `value` belongs to. */
export function redactSecrets<Value>(value: Value, name = ''): Value {
  return replaceSecrets(value, name, false, () => 'HIDDEN') as Value;
}

/**
 * As `redactSecrets`, for settings that are compared later. A hidden value may select a model or a scene, so it
 * becomes `HIDDEN-<slow hash>`. Applying it twice changes nothing.
 */
export function digestSecrets<Value>(value: Value): Value {
  return replaceSecrets(value, '', false, (secret) => {
    const { scryptSync } = createRequire(import.meta.url)('node:crypto') as typeof import('node:crypto');
    const digest = digests.get(secret) ?? scryptSync(secret, 'mjgym', 8).toString('hex');
    digests.set(secret, digest);
    return `HIDDEN-${digest}`;
  }) as Value;
}

/** Whether stored options had a credential removed, so that the user must supply it again. */
export function hasRedactedSecret(value: unknown): boolean {
  return /\bHIDDEN\b/.test(JSON.stringify(value) ?? '');
}
