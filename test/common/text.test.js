import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { Model } from 'mjgym';
import t from 'tap';
import { readQuestions } from '#lib/agents/questions.js';
import { readMetadata, readRun } from '#lib/agents/saved-run.js';
import { readConfigFile } from '#lib/cli/flags.js';
import { decodeText, XML_COMMENT_PATTERN } from '#lib/common/text.js';
import { readInfo } from '#lib/dataset/metadata.js';
import { readJournal } from '#lib/eval/results/journal.js';
import { readResults } from '#lib/eval/results/read-results.js';
import { readProblem } from '#lib/integrations/libero/bddl.js';
import { computeImageTag } from '#lib/manifest/image-tag.js';
import { readJson } from '#lib/policy/checkpoint/files.js';

const decodeBytes = (bytes, options) => decodeText(bytes, 'file.txt', 'INVALID_ARGUMENT', options);

t.test('UTF-8 round-trips, with or without a BOM', async (t) => {
  const texts = fc.string({ unit: 'binary' }).filter((text) => !/\0|^\ufeff/.test(text));
  const roundTrips = (text) =>
    [text, `\ufeff${text}`].every((saved) => decodeBytes(Buffer.from(saved)) === text);
  t.doesNotThrow(() => fc.assert(fc.property(texts, roundTrips), { seed: 1 }));
});

t.test('only comments may be in another 8-bit encoding', async (t) => {
  const decodeXml = (text) =>
    decodeBytes(Buffer.from(text, 'latin1'), { commentPattern: XML_COMMENT_PATTERN });
  t.match(decodeXml('<!-- a\n© -->\n<a name="b"/>'), '<a name="b"/>');
  t.throws(() => decodeXml('<!-- a\n© -->\n<a name="é"/>'), { message: 'not UTF-8 text (line 3)' });
});

const READERS = [
  ['config.yaml', 'INVALID_YAML', (path) => readConfigFile(path)],
  ['questions.jsonl', 'BAD_QUESTIONS', (path) => readQuestions(path)],
  ['metadata.json', 'BAD_RESULTS', (path) => readMetadata(dirname(path))],
  ['results.jsonl', 'BAD_RESULTS', (path) => readRun(dirname(path))],
  ['eval_info.json', 'BAD_RESULTS', (path) => readResults(path, 0)],
  ['journal.jsonl', 'BAD_JOURNAL', (path) => readJournal(path, 'mjgym-eval')],
  ['meta/info.json', 'INVALID_DATASET', (path) => readInfo(dirname(dirname(path)))],
  ['config.json', 'BAD_CHECKPOINT', (path) => readJson(path)],
  ['task.bddl', 'INVALID_BDDL', (path) => readProblem(path)],
  ['Dockerfile', 'INVALID_ARGUMENT', (path) => computeImageTag(dirname(path), 'Dockerfile')],
];

for (const [name, code, readFile] of READERS) {
  t.test(`${name} in Latin-1 or UTF-16 is rejected by name`, async (t) => {
    const path = join(t.testdir(), name);
    mkdirSync(dirname(path), { recursive: true });
    for (const encoding of ['latin1', 'utf16le']) {
      writeFileSync(path, '\n{"name": "café"}\n', encoding);
      await t.rejects(async () => readFile(path), { code, message: `${path} is not UTF-8 text (line 2)` });
    }
  });
}

t.test('a model may have Latin-1 comments, but no Latin-1 names, even in an included file', async (t) => {
  const toLatin1 = (xml) => Buffer.from(`<mujoco>${xml}</mujoco>`, 'latin1');
  const directory = t.testdir({
    'comment.xml': toLatin1('<!-- © --><worldbody><body name="a"/></worldbody>'),
    'name.xml': toLatin1('<worldbody><body name="é"/></worldbody>'),
    'outer.xml': toLatin1('<include file="name.xml"/>'),
  });
  const loadModel = (name) => Model.fromFile(join(directory, name));
  t.equal(loadModel('comment.xml').id('body', 'a'), 1);
  t.throws(() => loadModel('name.xml'), {
    code: 'BAD_MODEL',
    message: 'name.xml is not UTF-8 text (line 1)',
  });
  t.throws(() => loadModel('outer.xml'), { code: 'BAD_MODEL', message: /outer.xml includes .* not UTF-8/ });
});
