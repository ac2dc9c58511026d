// Builds each addon into prebuilds/<name>/prebuilds/<platform>-<arch>/, beside the libraries that it links.
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { getEngineDirectory, LOCK, PLATFORM, ROOT } from './paths.mjs';
import { hashFiles, listFiles, runStep, SetupError } from './steps.mjs';

async function prebuildAddon(python, name, variables) {
  const { default: prebuildify } = await import('prebuildify');
  const settings = Object.entries({ addon: name, ...variables }).map(([key, value]) => `-D${key}=${value}`);
  process.env.MJGYM_GYP = JSON.stringify({ python, settings });
  const out = join(ROOT, 'prebuilds', name);
  rmSync(join(out, 'prebuilds', PLATFORM), { recursive: true, force: true });
  await promisify(prebuildify)({
    cwd: ROOT,
    out,
    napi: true,
    targets: [process.versions.node],
    nodeGyp: 'node scripts/setup/node-gyp.mjs',
    shell: true,
  }).catch(() => {
    throw new SetupError(`Compiling ${name} failed; the compiler's messages are above.`);
  });
  const licenses = join(ROOT, 'vendor', name, 'licenses');
  if (existsSync(licenses)) cpSync(licenses, out, { recursive: true });
  cpSync(join(ROOT, 'vendor', name, 'lib'), join(out, 'prebuilds', PLATFORM), {
    recursive: true,
    dereference: true,
  });
}

export async function buildAddons(python, hasZenoh) {
  const buildAddon = (name, directories, variables) => {
    const inputs = [
      'binding.gyp',
      'scripts/setup/addons.mjs',
      'scripts/setup/sources.mjs',
      ...directories.flatMap(listFiles),
    ];
    const addon = `prebuilds/${name}/prebuilds/${PLATFORM}/mjgym.node`;
    const key = hashFiles(inputs) + JSON.stringify(LOCK.engines);
    return runStep(`build-${name}`, key, [addon], () => prebuildAddon(python, name, variables));
  };

  const selectedVersions = process.env.MJGYM_ENGINES?.split(',');
  for (const { version } of LOCK.engines.filter(
    (engine) => selectedVersions?.includes(engine.version) ?? true,
  )) {
    const directories = [
      'native/addon',
      'native/common',
      'native/engine',
      'native/render',
      `${getEngineDirectory(version)}/include/generated`,
    ];
    await buildAddon(`mujoco-${version}`, directories, { engine: version });
  }
  if (hasZenoh) await buildAddon('zenoh', ['native/common', 'native/zenoh', 'vendor/zenoh/include'], {});
}
