import { basename } from 'node:path';
import { createInvalidArgumentError } from '../common/errors.js';
import { getPathKind, hashDirectory, hashFiles, hashJson } from '../common/file-hashes.js';
import { hashModuleInputs, trackFileReads } from '../common/module-inputs.js';
import { getModuleOrigin, importDefault } from '../common/user-module.js';
import { isPolicy, type Policy } from './policy.js';
import { redactOptions } from './redact-options.js';
import { wrapPolicy } from './wrap.js';

/** Hashes each file or directory that a value of `options` names. Null for one that cannot be hashed. */
async function hashOptionPaths(
  value: unknown,
  name: string,
): Promise<[name: string, digest: string | null][]> {
  if (typeof value === 'object' && value !== null) {
    const entries = Object.entries(value).map(([key, child]) => hashOptionPaths(child, `${name}.${key}`));
    return (await Promise.all(entries)).flat();
  }
  const kind = typeof value === 'string' && getPathKind(value);
  if (!kind) return [];
  if (kind === 'file') return [[name, await hashFiles([value]).catch(() => null)]];
  const digests = await hashDirectory(value);
  return digests?.length === 0 ? [] : [[name, digests ? hashJson(digests) : null]];
}

/** Loads a module whose default export is a `Policy`, or a function from `options` to one. */
export async function loadPolicyModule(path: string, options: Record<string, unknown> = {}): Promise<Policy> {
  const sha256 = await hashFiles([path]);
  // Hashed before the module runs, so that its output files are not treated as inputs.
  const optionDigests = await hashOptionPaths(options, 'options');
  const exported = await importDefault('policy', path);
  const exportLabel = `The default export of ${path}`;
  if (typeof exported !== 'function' && Object.keys(options).length > 0)
    throw createInvalidArgumentError(exportLabel, 'a function, to be given options', exported);
  const readPaths = new Set(getModuleOrigin(exported)?.readPaths);
  const policy: Policy =
    typeof exported === 'function'
      ? await trackFileReads(readPaths, () => exported(options))
      : (exported as Policy);
  if (!isPolicy(policy))
    throw createInvalidArgumentError(
      exportLabel,
      'a policy like { infer(requests) {} } or { start: () => ({ act(step) {} }) }, or a function that returns one',
      policy,
    );

  const files = { ...(await hashModuleInputs(path, readPaths)), ...Object.fromEntries(optionDigests) };
  const isIdentified = policy.identity !== undefined || !Object.values(files).includes(null);
  // The directory is omitted, since it may differ between the machines of one evaluation.
  const identity = {
    type: 'module',
    module: basename(path),
    sha256,
    ...redactOptions(options, sha256),
    files,
    ...(!isIdentified && { id: null }),
  };
  return wrapPolicy(policy, { identity: { ...identity, ...policy.identity } });
}
