import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { getErrorMessage, MjgymError } from './errors.js';

export interface ModuleOrigin {
  readonly path: string;
  /** The files that were read during the module's import. */
  readonly readPaths: Set<string>;
}

const origins = new WeakMap<object, ModuleOrigin>();

/** Defined for a value that `importDefault` returned. */
export function getModuleOrigin(exported: unknown): ModuleOrigin | undefined {
  return origins.get(exported as object);
}

/** Imports the default export of `path`. `kind` labels it in errors, as in "the policy module". */
export async function importDefault(kind: string, path: string): Promise<unknown> {
  const { trackFileReads } = await import('./module-inputs.js');
  const origin = { path: resolve(path), readPaths: new Set<string>() };
  try {
    const { default: exported } = await trackFileReads(
      origin.readPaths,
      () => import(pathToFileURL(origin.path).href),
    );
    // A module is evaluated only once, so a second import reads nothing.
    if (Object(exported) === exported && !origins.has(exported)) origins.set(exported, origin);
    return exported;
  } catch (cause) {
    throw new MjgymError(
      'MODULE_FAILED',
      `Cannot load the ${kind} module ${path}: ${getErrorMessage(cause)}`,
      {
        cause,
      },
    );
  }
}
