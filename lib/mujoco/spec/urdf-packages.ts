// Resolves the `package://NAME/PATH` meshes of a URDF to files on disk.
//
// Older engines drop a mesh's directory and merge meshes whose names then match. So each URI is replaced by a
// unique placeholder before parsing, and the meshes that the parser kept are resolved afterwards.
import { existsSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { MjgymError } from '../../common/errors.js';
import type { MjSpec, MjsGeom, MjsMesh } from '../generated/spec.js';
import { embedFile, listElements } from './element.js';
import { defineFields } from './fields.js';
import type { SpecTree } from './tree.js';

export type PackageRoot = string | Record<string, string>;

const XML_ENTITIES: Record<string, string> = { amp: '&', apos: "'", gt: '>', lt: '<', quot: '"' };

/** Returns the XML with placeholders, and each placeholder's URI. */
export function replacePackageUris(xml: string): { text: string; uris: Map<string, string> } {
  const uris = new Map<string, string>();
  const placeholders = new Map<string, string>();
  const text = xml.replace(/<mesh\s[^<>]*>/g, (tag) =>
    tag.replace(/(\sfilename\s*=\s*)(["'])(package:\/\/.*?)\2/, (_, attribute, quote, uri) => {
      // One URI at two scales is two meshes.
      const key = `${uri} ${/\sscale\s*=\s*["']([^"']*)/.exec(tag)?.[1] ?? ''}`;
      const placeholder = placeholders.get(key) ?? `mjgym-package-mesh-${placeholders.size}`;
      placeholders.set(key, placeholder);
      uris.set(
        placeholder,
        uri.replace(/&(\w+);/g, (entity: string, name: string) => XML_ENTITIES[name] ?? entity),
      );
      return `${attribute}${quote}${placeholder}${quote}`;
    }),
  );
  return { text, uris };
}

function resolveUri(tree: SpecTree, spec: MjSpec, uri: string, packageRoot: PackageRoot | undefined): string {
  const [name, ...segments] = uri.slice('package://'.length).split('/');
  const directory = typeof packageRoot === 'string' ? resolve(packageRoot, name) : packageRoot?.[name];
  const path = typeof directory === 'string' ? resolve(directory, ...segments) : undefined;
  if (path !== undefined && existsSync(path)) return tree.hasFile(path) ? embedFile(tree, path) : path;

  // With `strippath`, the engine looks for the bare file name in `assets` and in `meshdir`.
  const fileName = posix.basename(uri);
  const meshDirectory = resolve(spec.modelfiledir, spec.compiler.meshdir ?? spec.meshdir ?? '');
  if (spec.strippath && (tree.hasFile(fileName) || existsSync(resolve(meshDirectory, fileName))))
    return fileName;
  const hint = path === undefined ? 'Give' : `It is not at ${path}; check`;
  throw new MjgymError('FILE_NOT_FOUND', `Cannot find ${uri}. ${hint} the option packageRoot.`);
}

/** Sets the file and the name of each placeholder mesh in a parsed URDF. */
export function resolvePackageMeshes(
  tree: SpecTree,
  uris: Map<string, string>,
  packageRoot?: PackageRoot,
): void {
  const spec = {} as MjSpec;
  defineFields(spec, tree, 'mjSpec', () => tree.getAddress(), 'spec');
  const meshes = listElements(tree, 'mesh') as MjsMesh[];
  const usedNames = new Set(meshes.map(({ name }) => name));
  const newNames = new Map<string, string>();
  for (const mesh of meshes) {
    const uri = uris.get(mesh.file);
    if (uri === undefined) continue;
    mesh.file = resolveUri(tree, spec, uri, packageRoot);
    const stem = posix.parse(uri).name;
    let name = stem;
    for (let suffix = 1; usedNames.has(name); suffix++) name = `${stem}${suffix}`;
    usedNames.add(name);
    newNames.set(mesh.name, name);
    mesh.name = name;
  }
  for (const geom of listElements(tree, 'geom') as MjsGeom[])
    geom.meshname = newNames.get(geom.meshname) ?? geom.meshname;
  // The parser has already stripped the other paths. Compiling must keep these, and those of attached specs.
  spec.strippath = false;
}
