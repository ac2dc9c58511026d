// Runs the commands that generate the tables of docs/performance.md: `npm run bench -- [--write] [name ...]`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createUnknownNameError } from '#lib/common/errors.js';
import { fillBlock, listBlocks } from './bench/blocks.mjs';
import { ROOT } from './setup/paths.mjs';

const PAGE = join(ROOT, 'docs/performance.md');

/** Returns the script's stdout, or undefined if it failed. */
async function runScript(args) {
  const child = spawn(process.execPath, args, { cwd: ROOT, stdio: ['ignore', 'pipe', 'inherit'] });
  let stdout = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    stdout += text;
    process.stdout.write(text);
  });
  const [status] = await once(child, 'close');
  return status === 0 ? stdout : undefined;
}

const { values, positionals } = parseArgs({
  options: { write: { type: 'boolean' } },
  allowPositionals: true,
});
const blocks = listBlocks(readFileSync(PAGE, 'utf8'));
const unknownName = positionals.find((name) => !blocks.has(name));
if (unknownName !== undefined) {
  console.error(createUnknownNameError('measurement', unknownName, blocks.keys()).message);
  process.exit(1);
}

const outcomes = [];
for (const name of positionals.length > 0 ? positionals : blocks.keys()) {
  console.log(`\n# ${name}: node ${blocks.get(name)}`);
  const start = performance.now();
  const stdout = await runScript(blocks.get(name).split(' '));
  const seconds = Math.round((performance.now() - start) / 1000);
  outcomes.push(`${name}: ${stdout ? '' : 'FAILED after '}${seconds} s`);
  console.log(`\n${outcomes.at(-1)}`);
  if (!stdout) process.exitCode = 1;
  // The page is read again, since it may have been edited during a long run.
  else if (values.write) writeFileSync(PAGE, fillBlock(readFileSync(PAGE, 'utf8'), name, stdout, seconds));
}
if (outcomes.length > 1) console.log(`\n# Durations\n\n${outcomes.join('\n')}`);
