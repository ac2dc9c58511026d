import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { Journal, readJournal } from '#lib/eval/results/journal.js';

const settings = { seed: 1, env: { task: 'a' } };
const openJournal = (path, changes) =>
  new Journal(path, { format: 'test', settings, resume: true, ...changes });
const entries = [{ n: 1 }, { n: 2, text: 'línea\n二' }, { n: 3 }];

function writeJournal(t) {
  const path = join(t.testdir(), 'deep', 'journal.jsonl');
  const journal = openJournal(path);
  for (const entry of entries) journal.append(entry);
  journal.close();
  return path;
}

t.test('a journal truncated at any byte keeps every complete entry and can be continued', async (t) => {
  const path = writeJournal(t);
  const fullContent = readFileSync(path);
  const invalid = [];
  for (let length = fullContent.indexOf('\n') + 1; length <= fullContent.length; length++) {
    writeFileSync(path, fullContent.subarray(0, length));
    const journal = openJournal(path);
    const keptCount = journal.entries.length;
    for (const entry of entries.slice(keptCount)) journal.append(entry);
    journal.close();
    const completeEntryCount = fullContent.subarray(0, length).filter((byte) => byte === 10).length - 1;
    if (keptCount !== completeEntryCount || !readFileSync(path).equals(fullContent)) invalid.push(length);
  }
  t.strictSame(invalid, []);
});

t.test('a rejected open leaves the file unchanged', async (t) => {
  const path = writeJournal(t);
  const before = readFileSync(path);
  t.throws(() => openJournal(path, { resume: false }), { code: 'RESULTS_EXIST' });
  t.throws(
    () => openJournal(path, { settings: { seed: 1, env: { task: 'b' } } }),
    /env.task: 'a' against 'b'/,
  );
  t.throws(() => openJournal(path, { format: 'other' }), /not an other journal/);
  t.strictSame(readFileSync(path), before);
  appendFileSync(path, 'garbage\n{"n":4}\n');
  t.throws(() => openJournal(path), /Line 5 of .* is corrupt/);
  writeFileSync(path, before.toString().replace('"version":1', '"version":2'));
  t.throws(() => openJournal(path), /version 2: upgrade/);
});

t.test('a BOM and CRLF change nothing', async (t) => {
  const path = writeJournal(t);
  writeFileSync(path, `\uFEFF${readFileSync(path, 'utf8').replaceAll('\n', '\r\n')}`);
  t.strictSame(readJournal(path, 'test').entries, entries);
});

t.test('one writer at a time, and a dead one holds nothing', async (t) => {
  const path = writeJournal(t);
  const journal = openJournal(path);
  t.throws(() => openJournal(path), { code: 'BUSY' });
  journal.close();
  writeFileSync(`${path}.lock`, `${process.ppid} ${hostname()}`);
  t.doesNotThrow(() => openJournal(path).close());
});
