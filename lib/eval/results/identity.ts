// Decides whether two run records describe one evaluation: for `--resume`, `merge` and the queue.

import { isDeepStrictEqual } from 'node:util';
import { MjgymError } from '../../common/errors.js';
import { diffJson } from '../../common/json-diff.js';
import { digestSecrets } from '../../common/secrets.js';
import { getIntegration, registeredTypes } from '../../env/index.js';
import { toCamelCase } from '../../env/registry/options.js';
import type { Policy } from '../../policy/index.js';
import { redactOptions } from '../../policy/redact-options.js';
import type { RunRecord } from './run-record.js';

/** The label that asserts that the policy is the same as in an unlabeled run. */
const NO_LABEL = 'unlabelled';

type JsonMap = Record<string, unknown>;
type Identified = Pick<RunRecord, 'version' | 'env' | 'env_identity' | 'policy'>;

/** An `id` of null marks a policy that cannot be identified. */
export function getPolicyIdentity({ identity = {} }: Policy): RunRecord['policy'] {
  return Object.keys(identity).length > 0 ? digestSecrets(identity) : { id: null };
}

/**
 * Converts a stored record to the current form. Release 0.1.0 redacted fewer secrets, and none of an env's.
 */
export function redactRunRecord<Settings extends Identified>(record: Settings): Settings {
  const { env, policy } = record;
  const { options, options_scrypt, sha256 } = policy;
  const moduleOptions =
    typeof sha256 === 'string' && options !== undefined
      ? { ...redactOptions(options, sha256), ...(options_scrypt !== undefined && { options_scrypt }) }
      : {};
  return { ...record, env: digestSecrets(env), policy: digestSecrets({ ...policy, ...moduleOptions }) };
}

export function needsLabel({ policy }: Pick<RunRecord, 'policy'>): boolean {
  return policy.id === null;
}

export function describeMissingLabel(label = 'LABEL'): string {
  return `--policy.id=${label} (in a program, \`identity: { id: '${label}' }\` on the policy, or connectPolicy's \`id\`)`;
}

const isMap = (value: unknown): value is JsonMap => typeof value === 'object' && value !== null;

/**
 * Compares nested maps of hashes. If one map only adds entries, those are ignored: a worker hashes more
 * tasks than a job has, and a file that a policy writes does not exist before its first run.
 */
export function diffHashes(first: unknown, second: unknown, path: string): string[] {
  if (first === undefined || second === undefined) return [];
  if (!isMap(first) || !isMap(second) || Array.isArray(first)) return diffJson(first, second, path);
  const keys = Object.keys({ ...first, ...second });
  if (keys.length > Math.max(Object.keys(first).length, Object.keys(second).length))
    return diffJson(first, second, path);
  return keys.flatMap((key) => diffHashes(first[key], second[key], `${path}.${key}`));
}

/** Omits the options that have their default value and that `legacyEnv` predates. */
function omitNewDefaults(env: JsonMap, legacyEnv: JsonMap): JsonMap {
  const type = String(env.type);
  const { shape = {} } = (registeredTypes().includes(type) && getIntegration(type).options) || {};
  const isNewDefault = ([name, value]: [string, unknown]) =>
    !(name in legacyEnv) && isDeepStrictEqual(shape[toCamelCase(name)]?.safeParse(undefined).data, value);
  return Object.fromEntries(Object.entries(env).filter((entry) => !isNewDefault(entry)));
}

/** A record of release 0.1.0 has no `env_identity`, and is compared on the settings that it has. */
function getComparableSettings(record: Identified, other: Identified): JsonMap {
  const { env_identity: _, policy: fullPolicy, ...settings } = record;
  const { files: __, id, ...policy } = fullPolicy;
  const legacy = [record, other].find(({ env_identity }) => !env_identity);
  if (legacy) {
    const env = omitNewDefaults(record.env, legacy.env);
    return {
      ...settings,
      version: null,
      renderer_device: null,
      env,
      policy: { ...policy, id: 'id' in legacy.policy && id },
    };
  }
  // The label identifies an openpi server's weights, so that identical servers may share a run.
  if (policy.type === 'openpi') delete policy.endpoint;
  return { ...settings, policy: { ...policy, id: id ?? NO_LABEL } };
}

/** One line for each setting or hash in which the records differ. */
export function diffRunRecords<Settings extends Identified>(first: Settings, second: Settings): string[] {
  return [
    ...diffJson(getComparableSettings(first, second), getComparableSettings(second, first)),
    ...diffHashes(first.policy.files, second.policy.files, 'policy.files'),
    ...diffHashes(first.env_identity, second.env_identity, 'env_identity'),
  ];
}

/** Returns the differences that prevent resuming `saved` as `current`. Throws if only a label is missing. */
export function diffResumedRecords(saved: RunRecord, current: RunRecord): string[] {
  const differences = diffRunRecords(redactRunRecord(saved), current);
  const label = String(saved.policy.id ?? NO_LABEL);
  const isUnidentified = needsLabel(current) || (needsLabel(saved) && current.policy.id !== NO_LABEL);
  if (!saved.env_identity || !isUnidentified || differences.some((line) => !line.startsWith('policy.id:')))
    return differences;
  throw new MjgymError(
    'SETTINGS_DIFFER',
    `The policy cannot be identified, so resuming might mix two policies in one score. If it is the policy that began this run, give ${describeMissingLabel(label)}. Otherwise choose another output directory.`,
  );
}
