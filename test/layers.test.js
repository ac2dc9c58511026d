import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { listFiles } from '../scripts/setup/steps.mjs';
import { runScript } from './support/process/script.js';

/** Highest layer first, as in docs/architecture.md. */
const LAYERS = [
  'cli',
  'manifest',
  'viewer',
  'bench',
  'robot',
  'agents',
  'eval',
  'parity',
  'rollout',
  'policy',
  'dataset',
  'serve',
  'integrations',
  'env',
  'mujoco',
  'math',
  'wire',
  'media',
  'common',
];

/** Returns the source files that `text` imports, statically, dynamically or for types, relative to lib/. */
function listImports(path, text) {
  return [...text.matchAll(/(?:from |import\(?\s*)'(\.[^']+)\.js'/g)].map(([, target]) =>
    join(dirname(path), `${target}.ts`),
  );
}

/** Returns one cycle for each back edge of a depth-first search. `graph` maps a file to its imports. */
function findCycles(graph) {
  const cycles = [];
  const visited = new Set();
  const visit = (path, ancestors) => {
    if (ancestors.includes(path))
      cycles.push([...ancestors.slice(ancestors.indexOf(path)), path].join(' -> '));
    if (visited.has(path)) return;
    visited.add(path);
    for (const target of new Set(graph.get(path))) visit(target, [...ancestors, path]);
  };
  for (const path of graph.keys()) visit(path, []);
  return cycles;
}

const sources = readdirSync(getPackagePath('lib'), { recursive: true })
  .filter((path) => path.endsWith('.ts') && path.includes(sep))
  .map((path) => {
    const text = readFileSync(getPackagePath('lib', path), 'utf8');
    return { path, layer: path.split(sep)[0], text, imports: listImports(path, text) };
  });

t.test('imports point downwards', async (t) => {
  t.same(
    [...new Set(sources.map(({ layer }) => layer))].filter((layer) => !LAYERS.includes(layer)),
    [],
  );
  const upwardImports = sources.flatMap(({ path, layer, imports }) =>
    imports
      .filter(
        (target) =>
          target === 'index.ts' || LAYERS.slice(0, LAYERS.indexOf(layer)).includes(target.split(sep)[0]),
      )
      .map((target) => `${path} -> ${target}`),
  );
  t.same(upwardImports, []);
});

t.test('no files import each other in a cycle', async (t) => {
  t.same(findCycles(new Map(Object.entries({ a: ['b', 'c'], b: ['c'], c: ['b'] }))), ['b -> c -> b']);
  // A generated interface and the class that it extends must import each other.
  const handwritten = sources.filter(({ path }) => !path.includes('generated'));
  t.same(findCycles(new Map(handwritten.map(({ path, imports }) => [path, imports]))), []);
});

t.test('shared code names no benchmark', async (t) => {
  const names = readdirSync(getPackagePath('lib/integrations')).filter(
    (name) => !name.includes('.') && name !== 'model-file',
  );
  t.ok(names.includes('metaworld'));
  const namePattern = new RegExp(names.join('|'), 'i');
  // Excludes comments, and strings with a space (messages, examples): they do not affect control flow.
  const getCodeLines = (text) =>
    text
      .replace(/\/\*[\s\S]*?\*\/|\/\/.*|(['"])(?:\\.|(?!\1).)*\1|`[^`]*`/g, (token) =>
        token.includes(' ') ? '' : token,
      )
      .split('\n');
  const native = listFiles('native').map((path) => ({
    path,
    text: readFileSync(getPackagePath(path), 'utf8'),
  }));
  const shared = [...sources.filter(({ layer }) => layer !== 'integrations'), ...native];
  t.strictSame(
    shared.flatMap(({ path, text }) =>
      getCodeLines(text)
        .filter((line) => namePattern.test(line))
        .map((line) => `${path}: ${line.trim()}`),
    ),
    [],
  );
});

/** Returns the npm packages and shared libraries that the script `source` has loaded when it ends. */
function listLoadedFiles(source) {
  const { stdout, stderr } = runScript(`
    import { Session } from 'node:inspector';
    ${source};
    const session = new Session();
    const files = process.report.getReport().sharedObjects;
    session.connect();
    session.on('Debugger.scriptParsed', ({ params }) => files.push(params.url));
    session.post('Debugger.enable');
    console.log(JSON.stringify(files));`);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout).map((path) => path.replace(getPackagePath(), ''));
}

const OPTIONAL = /onnxruntime|bullmq|ioredis|openai|sharp|@mujoco|undici|prebuilds\/zenoh|libEGL/;

t.test('zod is imported as #zod, so that it is loaded once', async (t) => {
  t.strictSame(
    sources.filter(({ text }) => text.includes("from 'zod'")).map(({ path }) => path),
    [],
  );
});

t.test('importing the package loads no optional package and no native code', async (t) => {
  for (const entry of ['mjgym', 'mjgym/agents']) {
    const optionalFiles = listLoadedFiles(`await import('${entry}')`).filter(
      (path) => OPTIONAL.test(path) || /\.node$/.test(path),
    );
    t.strictSame(optionalFiles, [], entry);
  }
  // Loading zod would be half of the import time.
  t.notMatch(listLoadedFiles("await import('mjgym')").join(), 'node_modules/zod/');
});

t.test('nor does stepping an env with its camera load an optional one', async (t) => {
  const files = listLoadedFiles(`(await import('mjgym')).make({ type: 'aloha' }).reset()`);
  t.match(files.join(), /node_modules\/zod\//, 'the probe sees packages');
  t.match(files.join(), /libmujoco/, 'and libraries');
  t.strictSame(
    files.filter((path) => OPTIONAL.test(path)),
    [],
  );
});
