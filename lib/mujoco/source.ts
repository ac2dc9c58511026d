// Reads a model's XML from a file or a string, in the form that the engine's parser takes.

import { Buffer } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { createInvalidArgumentError, MjgymError } from '../common/errors.js';
import {
  createCallbackSchema,
  createLazySchema,
  type OptionsInput,
  parseOptions,
} from '../common/options.js';
import { decodeText, XML_COMMENT_PATTERN } from '../common/text.js';
import { type Engine, type EngineVersion, loadEngine } from './engine.js';
import type { NativeFiles } from './native.js';

export const getLoadSchema = createLazySchema((z) =>
  z.strictObject({
    /** The MuJoCo version. The default is the newest. */
    engine: z.custom<EngineVersion | (string & {})>().optional(),
    /** In-memory files that the model names (meshes, textures, included XML), by file name. */
    assets: z
      .record(
        z.string(),
        z.custom<Uint8Array | string>(
          (value) => value instanceof Uint8Array || typeof value === 'string',
          'must be a Uint8Array or a string',
        ),
      )
      .optional(),
    /** For a URDF's `package://NAME/...` paths: the packages' parent directory, or each one's directory by name. */
    packageRoot: z.union([z.string(), z.record(z.string(), z.string())]).optional(),
    /** Gets the warnings of this load. By default they go to `process.emitWarning`. */
    onWarning: createCallbackSchema<(message: string) => void>().optional(),
  }),
);

/** Options for loading a model or a spec. */
export type LoadOptions = OptionsInput<typeof getLoadSchema>;

const MAX_XML_BYTES = 256 * 2 ** 20;
const MAX_BINARY_BYTES = 2 ** 31 - 1;

export interface Source {
  readonly engine: Engine;
  readonly files: NativeFiles;
  /** The name of the source in error messages. */
  readonly label: string;
  /** The file, if the engine can read it unmodified; otherwise the directory of its assets. */
  readonly path: string;
  readonly text?: string;
  /** If this is set, `text` is set too. */
  readonly isUrdf: boolean;
  readonly packageRoot: LoadOptions['packageRoot'];
  readonly onWarning: LoadOptions['onWarning'];
}

export function resolveEngine(options: LoadOptions): Engine {
  // Loading zod would double the start-up of a program that only loads a model.
  if (isDeepStrictEqual(options, {})) return loadEngine(undefined);
  return loadEngine(parseOptions('load', getLoadSchema, options).engine);
}

/** A model's XML source. */
export type ModelSource =
  { readonly path: string } | { readonly xml: string; readonly assets: LoadOptions['assets'] };

export function toNativeFiles(assets: LoadOptions['assets'] = {}): NativeFiles {
  return Object.entries(assets).map(([name, content]) => {
    if (typeof content === 'string') return [name, Buffer.from(content)];
    if (content instanceof Uint8Array) return [name, content];
    throw createInvalidArgumentError(`The asset '${name}'`, 'a Uint8Array or a string', content);
  });
}

export function resolvePath(file: string | URL): string {
  if (file instanceof URL) return fileURLToPath(file);
  if (typeof file !== 'string') throw createInvalidArgumentError('path', 'a string or a file URL', file);
  return resolve(file);
}

export function readBytes(path: string, limit = MAX_BINARY_BYTES): Buffer {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw new MjgymError('FILE_NOT_FOUND', `There is no file at ${path}. Check the path.`);
  if (stats.size > limit)
    throw new MjgymError('LIMIT', `${path} has ${stats.size} bytes; the limit is ${limit}.`);
  return readFileSync(path);
}

function createSource(label: string, path: string, options: LoadOptions): Source {
  return {
    engine: resolveEngine(options),
    files: toNativeFiles(options.assets),
    label,
    path,
    isUrdf: false,
    packageRoot: options.packageRoot,
    onWarning: options.onWarning,
  };
}

/** Whether the root element is `<robot>`. */
function isUrdf(xml: string): boolean {
  return /^robot$/i.test(/<([\w:]+)/.exec(xml.replace(/<!--[\s\S]*?(-->|$)/g, ''))?.[1] ?? '');
}

export function createStringSource(xml: string, options: LoadOptions): Source {
  if (typeof xml !== 'string') throw createInvalidArgumentError('xml', 'a string', xml);
  if (xml.length > MAX_XML_BYTES)
    throw new MjgymError('LIMIT', `The XML is over the limit of ${MAX_XML_BYTES} characters.`);
  return { ...createSource('the XML', '', options), text: xml, isUrdf: isUrdf(xml) };
}

export function readFileSource(path: string, options: LoadOptions): Source {
  const source = createSource(path, path, options);
  const bytes = readBytes(path, MAX_XML_BYTES);
  if (bytes.includes(0)) {
    throw new MjgymError(
      'BAD_MODEL',
      `${path} is not UTF-8 text. Save XML as UTF-8; a compiled model's name must end in .mjb.`,
    );
  }
  const text = decodeText(bytes, path, 'BAD_MODEL', { commentPattern: XML_COMMENT_PATTERN });
  return isUrdf(text) ? { ...source, path: dirname(path) + sep, text, isUrdf: true } : source;
}

/** Runs `load`, and prefixes a BAD_MODEL error with the source's `label`. */
export function runLoader<Result>(
  { engine, label, onWarning }: Pick<Source, 'engine' | 'label'> & Pick<LoadOptions, 'onWarning'>,
  load: () => Result,
): Result {
  try {
    return engine.runWithWarningHandler(onWarning, load);
  } catch (error) {
    if (!(error instanceof MjgymError) || error.code !== 'BAD_MODEL') throw error;
    throw new MjgymError('BAD_MODEL', `Cannot load ${label}: ${error.message}`);
  }
}
