import { runLoader, type Source } from '../source.js';
import { SpecTree } from './tree.js';
import { replacePackageUris, resolvePackageMeshes } from './urdf-packages.js';

/** Parses MJCF or URDF into a native spec, which the caller owns. */
export function parseSource(source: Source): SpecTree {
  const { engine, files, path } = source;
  const urdf = source.isUrdf ? replacePackageUris(source.text as string) : undefined;
  const text = urdf?.text ?? source.text;
  return runLoader(source, () => {
    const tree = new SpecTree(engine, files, (owner) => engine.native.parseSpec(owner, path, text, files));
    if (urdf) resolvePackageMeshes(tree, urdf.uris, source.packageRoot);
    return tree;
  });
}
