import fc from 'fast-check';
import t from 'tap';
import { digestSecrets, isSecretName, redactSecrets, redactText } from '#lib/common/secrets.js';

t.test('names of credentials, in any case style', async (t) => {
  const secretNames = `api_key apiKey APIKEY X-Api-Key secret_key aws_secret_access_key AWS_ACCESS_KEY_ID hf_token
    accessToken client_secret db_password PGPASSWORD passwd passphrase private_key wandb_key key Authorization auth
    Cookie credentials SENTRY_DSN token2`;
  const publicNames = `max_tokens tokenizer unnorm_key image_key judge_api_key_var password_file keyframe monkey
    author task bypass observation.images.key rename_map`;
  t.strictSame(
    secretNames.split(/\s+/).filter((name) => !isSecretName(name)),
    [],
  );
  t.strictSame(publicNames.split(/\s+/).filter(isSecretName), []);
});

t.test('secrets are hidden in nested values, URLs and argument lists', async (t) => {
  const options = {
    credentials: { user: 'me', pin: 1234 },
    password: 123456,
    eos_token: 2,
    use_auth_token: true,
    url: new URL('https://me:pw@example.com/a?sig=abc'),
    args: ['--api-key', 'abc', '--token=abc', '--seed', '1'],
    database: 'host=db;password=abc;port=1',
    note: `use sk-${'a1'.repeat(12)}`,
  };
  t.strictSame(redactSecrets(options), {
    credentials: { user: 'HIDDEN', pin: 'HIDDEN' },
    password: 'HIDDEN',
    eos_token: 2,
    use_auth_token: true,
    url: 'https://HIDDEN@example.com/a?HIDDEN',
    args: ['--api-key', 'HIDDEN', '--token=HIDDEN', '--seed', '1'],
    database: 'host=db;password=HIDDEN;port=1',
    note: 'use HIDDEN',
  });
});

t.test('a digest distinguishes secrets, and a hidden value is then redacted from text', async (t) => {
  const [first, second] = ['Secret-One', 'Secret-Two'].map((token) => digestSecrets({ token }));
  t.match(first.token, /^HIDDEN-[0-9a-f]{16}$/);
  t.not(first.token, second.token);
  t.strictSame(digestSecrets(first), first);
  t.equal(redactText('401 for Secret-One'), '401 for [redacted]');
});

t.test('redaction is idempotent, and handles long strings', async (t) => {
  const text = fc.array(fc.constantFrom('a', '://', '@', '?', '=', 'token', ' ', '/', 'Bearer ', '12345678'));
  const property = fc.property(text, (parts) => {
    const redacted = redactSecrets(parts.join(''));
    return redactSecrets(redacted) === redacted;
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 2000 }));
  for (const unit of ['a', 'a://', 'a=', '?']) t.type(redactSecrets(unit.repeat(200_000)), 'string');
});
