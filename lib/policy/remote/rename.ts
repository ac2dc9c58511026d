import { createInvalidArgumentError, createUnknownNameError } from '../../common/errors.js';
import type { Descriptor, Feature } from '../../env/index.js';

/** From an env's key to the policy's. */
export type RenameMap = Readonly<Record<string, string>>;

/** An env's features, keyed by their names after `renameMap`. */
export function getRenamedFeatures(
  { features }: Descriptor,
  renameMap: RenameMap = {},
): Map<string, Feature> {
  const keys = features.map(({ name }) => name);
  const unknownKey = Object.keys(renameMap).find((key) => !keys.includes(key));
  if (unknownKey !== undefined) throw createUnknownNameError('key of --rename_map', unknownKey, keys);
  const renamed = new Map(features.map((feature) => [renameMap[feature.name] ?? feature.name, feature]));
  if (renamed.size < features.length)
    throw createInvalidArgumentError('--rename_map', 'free of two keys with one target', renameMap);
  return renamed;
}
