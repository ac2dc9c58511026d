import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { runScript } from '../support/process/script.js';

const PRELUDE = `import { Batch, Data, Model, Spec } from 'mjgym'; import { ARM, createBoxPileXml } from './test/support/fixtures/models.js';`;

/** Runs `source`, asserts exit status 0 and empty stderr, and returns its stdout. */
export function runWithBindings(t, source, options) {
  const { status, signal, stdout, stderr } = runScript(PRELUDE + source, options);
  t.same({ status, signal, stderr }, { status: 0, signal: null, stderr: '' });
  return stdout.trim();
}

/** Runs fuzz.js with each of `seeds`. The seed also selects the engine. */
export function runFuzzer(t, seeds, calls) {
  for (const seed of seeds) {
    const script = fileURLToPath(new URL('fuzz.js', import.meta.url));
    const { status, signal, stdout } = spawnSync(process.execPath, [script, seed, calls], {
      encoding: 'utf8',
    });
    t.same({ status, signal }, { status: 0, signal: null }, `seed ${seed}`);
    const { returned, threw } = JSON.parse(stdout.trim().split('\n').at(-1));
    t.ok(returned > calls / 2 && threw > calls / 10, 'it made both good and bad calls');
  }
}
