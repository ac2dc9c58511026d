// Tests the headless-gl example with the packed tarball. Compiling gl takes two minutes, so it is cached.
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import t from 'tap';
import { getCachePath, getPackagePath } from '#lib/common/paths.js';

const exampleDirectory = getPackagePath('examples/gl-texture');
const { dependencies } = JSON.parse(readFileSync(join(exampleDirectory, 'package.json'), 'utf8'));
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('npm_'))),
  // Downloads only the package: no prebuilt binary and no Node headers.
  npm_config_build_from_source: 'true',
  npm_config_nodedir: resolve(process.execPath, '../..'),
};
const runNpm = (cwd, ...args) =>
  execFileSync('npm', args, { cwd, env, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 });

const glBuildDirectory = getCachePath('test', `gl-${dependencies.gl}-node-${process.versions.modules}`);
if (!existsSync(join(glBuildDirectory, 'node_modules/gl/build/Release/webgl.node'))) {
  rmSync(glBuildDirectory, { recursive: true, force: true });
  mkdirSync(glBuildDirectory, { recursive: true });
  writeFileSync(join(glBuildDirectory, 'package.json'), '{}');
  runNpm(glBuildDirectory, 'install', '--no-audit', `gl@${dependencies.gl}`);
}

// The example's directory is inside a project that has both packages.
const project = mkdtempSync(join(tmpdir(), 'mjgym-gl-'));
t.teardown(() => rmSync(project, { recursive: true }));
writeFileSync(join(project, 'package.json'), '{}');
const tarball = runNpm(getPackagePath(), 'pack', '--pack-destination', project).trim().split('\n').at(-1);
runNpm(project, 'install', '--no-audit', `./${tarball}`);
symlinkSync(join(glBuildDirectory, 'node_modules/gl'), join(project, 'node_modules/gl'));
const exampleCopy = join(project, 'example');
cpSync(exampleDirectory, exampleCopy, { recursive: true });

t.match(runNpm(exampleCopy, 'start'), /The marker is at the top left/);

const main = join(exampleCopy, 'main.js');
writeFileSync(main, readFileSync(main, 'utf8').replace('vec2(0.5, -0.5)', 'vec2(0.5, 0.5)'));
t.throws(() => runNpm(exampleCopy, 'start'), /AssertionError/, 'an upside-down texture is noticed');
