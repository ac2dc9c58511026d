import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { getPackagePath } from '#lib/common/paths.js';
import { readJournal } from '#lib/eval/results/journal.js';

export const MJGYM = getPackagePath('dist/cli/mjgym.js');

/** Runs the CLI to completion. `env` adds variables; the other options are spawnSync's. */
export function runMjgym(args, { env, ...options } = {}) {
  return spawnSync(process.execPath, [MJGYM, ...args], {
    encoding: 'utf8',
    env: { ...process.env, ...env },
    ...options,
  });
}

export function readEvalInfo(directory) {
  return JSON.parse(readFileSync(join(directory, 'eval_info.json'), 'utf8'));
}

/** Starts the CLI. `ended` resolves to the result of `runMjgym`. The process is killed when test `t` ends. */
export function startMjgym(t, args, { env, ...options } = {}) {
  const child = spawn(process.execPath, [MJGYM, ...args], { env: { ...process.env, ...env }, ...options });
  t.teardown(() => child.kill('SIGKILL'));
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]).then(
    ([[status, signal], stdout, stderr]) => ({ status, signal, stdout, stderr }),
  );
  return { child, ended };
}

/** Returns the complete entries in the journal of an output directory. */
export function readJournalEntries(directory) {
  const path = join(directory, 'journal.jsonl');
  return existsSync(path) ? readJournal(path, 'mjgym-eval').entries : [];
}

/** Waits until the journal in `directory` has `count` entries. */
export async function waitForJournalEntries(directory, count) {
  while (readJournalEntries(directory).length < count) await setTimeout(10);
}
