// Builds a fresh clone. Each step is skipped while its inputs are unchanged.
// It runs before `npm install` has, so it and its static imports use Node's built-ins only.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './setup/paths.mjs';
import { hashFiles, listFiles, runCommand, runStep, SetupError } from './setup/steps.mjs';
import { findPython, requireCompiler } from './setup/tools.mjs';

async function installPackages() {
  // When run as the `prepare` script, npm has just installed the dependencies.
  const isPrepareScript = process.env.npm_lifecycle_event === 'prepare';
  await runStep('packages', hashFiles(['package-lock.json']), ['node_modules/typescript'], () => {
    if (isPrepareScript && existsSync(join(ROOT, 'node_modules/typescript'))) return;
    const npm = process.env.npm_execpath ? [process.execPath, process.env.npm_execpath] : ['npm'];
    runCommand([
      ...npm,
      'ci',
      '--include=dev',
      '--ignore-scripts',
      '--no-audit',
      '--no-fund',
      '--dry-run=false',
    ]);
  });
}

async function setUp() {
  const python = findPython();
  requireCompiler();
  await installPackages();

  const { fetchWheels } = await import('./setup/wheels.mjs');
  await fetchWheels(python);
  const { fetchZenoh } = await import('./setup/zenoh.mjs');
  const hasZenoh = await fetchZenoh(python);

  const { generate } = await import('./generate/index.mjs');
  await generate(python);
  const { embedShaders } = await import('./generate/shaders.mjs');
  embedShaders();

  const { buildAddons } = await import('./setup/addons.mjs');
  await buildAddons(python, hasZenoh);

  const projects = ['tsconfig.json', 'tsconfig.browser.json'];
  await runStep('typescript', hashFiles([...projects, ...listFiles('lib')]), ['dist/index.js'], () => {
    // tsc does not remove the output of deleted sources, which would be packed.
    rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
    for (const project of projects)
      runCommand([process.execPath, 'node_modules/typescript/bin/tsc', '-p', project]);
  });
}

try {
  await setUp();
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  console.error(`mjgym set-up: ${error.message}`);
  process.exitCode = 1;
}
