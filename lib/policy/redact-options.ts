import { scryptSync } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { redactSecrets } from '../common/secrets.js';

/**
 * Redacts a policy module's options for its identity. A redacted value may select the model, so it is
 * replaced by a slow hash.
 */
export function redactOptions(options: unknown, salt: string) {
  const redacted = redactSecrets(options);
  if (isDeepStrictEqual(redacted, options)) return { options };
  return { options: redacted, options_scrypt: scryptSync(JSON.stringify(options), salt, 16).toString('hex') };
}
