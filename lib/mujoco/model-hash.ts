import { createHash } from 'node:crypto';
import { CORE } from './core.js';
import type { Model } from './model.js';
import { readSettings } from './settings.js';

/** The SHA-256 of a model's settings and arrays. It omits the assets' absolute paths, which an MJB includes. */
export function hashModel(model: Model): string {
  const hash = createHash('sha256').update(readSettings(model[CORE]));
  for (const { name } of model[CORE].engine.modelArrays.values()) {
    if (/^paths$|_pathadr$/.test(name)) continue;
    const array = model[name as 'qpos0'];
    hash.update(`${name} ${array.length}`).update(array);
  }
  return hash.digest('hex');
}
