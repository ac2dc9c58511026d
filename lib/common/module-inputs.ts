// Finds the files that a user's module depends on: those that it imports, and those that it reads.
import fs from 'node:fs';
import { createRequire, isBuiltin, syncBuiltinESMExports } from 'node:module';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type FileHashes, getPathKind, hashFilesByName } from './file-hashes.js';
import { getPackagePath } from './paths.js';

/** Matches a superset of the specifiers of `import`, `export from`, `import()` and `require()`. */
const SPECIFIER_PATTERN = /\b(?:from|import|require)\s*(?:\(\s*)?(['"`])([^'"`\n]+)\1/g;
/** Native libraries open weights without `node:fs`, so string literals with these extensions count too. */
const WEIGHTS_PATTERN =
  /(['"`])([^'"`\n]+\.(?:onnx|ort|safetensors|pth?|ckpt|np[yz]|gguf|tflite|bin|wasm))\1/g;
const SCRIPT_PATTERN = /\.[cm]?[jt]s$/;
const PACKAGE_NAME_PATTERN = /^(?:@[^/]+\/)?[\w][^/:]*(?=\/|$)/;
const SYSTEM_PATH_PATTERN = /^\/(?:proc|sys|dev|etc|run)\//;

const READ_FUNCTIONS = [
  [fs, ['open', 'openSync', 'readFile', 'readFileSync']],
  [fs.promises, ['open', 'readFile']],
] as [object, string[]][] as [Record<string, (...args: unknown[]) => unknown>, string[]][];

const activeTrackers = new Set<Set<string>>();
let restoreFunctions: (() => void)[] = [];

const isInstalled = (path: string) => path.split(sep).includes('node_modules');

/** Excludes mjgym's files, which its version covers, and hidden files such as .env, which hold credentials. */
function isUserFile(path: string): boolean {
  const isPackaged = ['dist', 'prebuilds', 'assets', 'package.json'].some((name) =>
    (path + sep).startsWith(getPackagePath(name) + sep),
  );
  const isExcluded = isPackaged || SYSTEM_PATH_PATTERN.test(path) || basename(path).startsWith('.');
  return !isExcluded && getPathKind(path) === 'file';
}

function recordRead(functionName: string, [file, flags]: unknown[]): void {
  const isReadOnly =
    !functionName.startsWith('open') || typeof flags === 'function' || (flags ?? 'r') === 'r';
  const path = file instanceof URL && file.protocol === 'file:' ? fileURLToPath(file) : file;
  if (!isReadOnly || typeof path !== 'string' || isInstalled(resolve(path))) return;
  for (const paths of activeTrackers) paths.add(resolve(path));
}

/** Runs `action`, and adds to `paths` each file that is read through `node:fs` until it settles. */
export async function trackFileReads<Result>(
  paths: Set<string>,
  action: () => Result | Promise<Result>,
): Promise<Result> {
  if (activeTrackers.size === 0) {
    restoreFunctions = READ_FUNCTIONS.flatMap(([owner, names]) =>
      names.map((name) => {
        const original = owner[name];
        owner[name] = new Proxy(original, {
          apply(target, receiver, args) {
            recordRead(name, args);
            return Reflect.apply(target, receiver, args);
          },
        });
        return () => void Reflect.set(owner, name, original);
      }),
    );
    syncBuiltinESMExports();
  }
  activeTrackers.add(paths);
  try {
    return await action();
  } finally {
    activeTrackers.delete(paths);
    if (activeTrackers.size === 0) {
      for (const restore of restoreFunctions) restore();
      syncBuiltinESMExports();
    }
  }
}

/** Adds `path` and its transitive imports to `files`, and each installed package's version to `versions`. */
function collectImports(path: string, files: Set<string>, versions: FileHashes): void {
  if (files.has(path)) return;
  files.add(path);
  if (!SCRIPT_PATTERN.test(path)) return;
  const source = fs.readFileSync(path, 'utf8');
  const { resolve: resolveSpecifier } = createRequire(path);
  for (const [, , literal] of source.matchAll(WEIGHTS_PATTERN))
    files.add(resolve(dirname(path), literal)).add(resolve(literal));
  for (const [, , specifier] of source.matchAll(SPECIFIER_PATTERN)) {
    const packageName = PACKAGE_NAME_PATTERN.exec(specifier)?.[0];
    if (isBuiltin(specifier) || packageName === 'mjgym') continue;
    const manifest = (packageName ? (resolveSpecifier.paths(specifier) ?? []) : [])
      .map((directory) => join(directory, packageName as string, 'package.json'))
      .find(fs.existsSync);
    if (manifest) versions[`package ${packageName}`] = String(createRequire(path)(manifest).version);
    let target: string;
    try {
      target = resolveSpecifier(specifier.startsWith('file:') ? fileURLToPath(specifier) : specifier);
    } catch {
      continue; // not an import after all, or a package that has no `require` entry
    }
    // A linked package resolves to a path outside node_modules, and is hashed like the user's other files.
    if (!(manifest && isInstalled(target)) && isUserFile(target)) collectImports(target, files, versions);
  }
}

/** Hashes `readPaths`, and the module at `modulePath` with everything that it imports. */
export async function hashModuleInputs(
  modulePath: string | undefined,
  readPaths: Iterable<string>,
): Promise<FileHashes> {
  const [files, versions] = [new Set<string>(), {}];
  if (modulePath !== undefined) collectImports(fs.realpathSync(modulePath), files, versions);
  const paths = [...files, ...readPaths].filter(isUserFile).map((path) => fs.realpathSync(path));
  return { ...(await hashFilesByName(paths)), ...versions };
}
