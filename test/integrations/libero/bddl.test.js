import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { parseProblem, readProblem } from '#lib/integrations/libero/bddl.js';
import { getSuiteTasks, STEP_LIMITS } from '#lib/integrations/libero/suites.js';

const TEXT = readFileSync(new URL('fixtures/custom_task.bddl', import.meta.url), 'utf8');
const parseText = (text) => parseProblem(text, 'task.bddl');

t.test("LIBERO's 130 files contain the goal predicates that a text search counts", async (t) => {
  const counts = {};
  const tasks = Object.keys(STEP_LIMITS).flatMap(getSuiteTasks);
  for (const { bddl } of tasks) {
    for (const { predicate } of readProblem(bddl).goal) counts[predicate] = (counts[predicate] ?? 0) + 1;
  }
  t.equal(tasks.length, 130);
  t.same(counts, { in: 63, on: 61, open: 7, close: 11, turnon: 8, turnoff: 1 });
});

t.test('a custom BDDL file is parsed', async (t) => {
  const { language, objects, surfaceRegions, placements, initialJointFacts } = parseText(TEXT);
  t.equal(language, 'put the butter in the open drawer');
  t.same(
    objects.map(({ name }) => name),
    ['butter_1', 'butter_2', 'milk_1', 'cream_cheese_1', 'wooden_cabinet_1'],
  );
  t.same(surfaceRegions[0].yaw, [3, Math.PI]);
  t.same(surfaceRegions[1].rectangles[2], { x: [0.1, 0.2], y: [-0.05, 0.05] });
  t.same(
    placements.map(({ line }) => line),
    [26, 27, 28, 29, 25],
    'stacked objects are sampled last',
  );
  t.match(initialJointFacts, [{ predicate: 'open', line: 30 }]);
  t.same(parseText(TEXT.replace('3.0 pi', '-np.pi/2 3*pi/4')).surfaceRegions[0].yaw, [
    -Math.PI / 2,
    (3 * Math.PI) / 4,
  ]);
});

t.test('each parse error is reported with its line', async (t) => {
  for (const [original, replacement, line, message] of [
    ['Kitchen_Tabletop', 'Kichen_Tabletop', 2, /Did you mean 'libero_kitchen_tabletop_manipulation'/],
    ['robosuite', 'igibson', 3, /Unknown domain/],
    ['(:language', '(:langauge', 4, /Did you mean ':language'/],
    ['(-0.01 -0.31 0.01 -0.29)', '(0.01 -0.31 -0.01 -0.29)', 8, /each min below its max/],
    ['-0.31 0.01 -0.29', '-0.31 0.01', 8, /Expected \(xmin ymin xmax ymax\)/],
    ['-0.31', '-0,31', 8, /"-0,31" is not a number/],
    ['3.0 pi', '3.0 1e999', 9, /not a number/],
    ['(:rgba', '(:color', 13, /Unknown region attribute/],
    [
      '(top_side (:target wooden_cabinet_1))',
      '(top_side (:target wooden_cabinet_1))(top_side (:target wooden_cabinet_1))',
      15,
      /declared twice/,
    ],
    ['(top_side (:target wooden_cabinet_1))', '(top_side)', 15, /no \(:target/],
    ['- wooden_cabinet)', '- wooden_cabinet', 16, /never closed\.$/],
    ['- wooden_cabinet)', '- wooden_cabinet; )', 16, /never closed.*starts a comment/],
    ['kitchen_table - kitchen_table', 'kitchen_table - table', 17, /Unknown fixture type 'table'/],
    ['- milk', '- mlik', 21, /Did you mean 'milk'/],
    ['    (On milk_1 kitchen_table_either_side)', '', 21, /milk_1 has no placement/],
    ['- cream_cheese)', ')', 22, /cream_cheese_1 has no type/],
    ['interest butter_1)', 'interest butter_1) (:objects)', 23, /already given on line 19/],
    ['interest butter_1)', 'interest butter_1))', 24, /a "\)" too many/],
    ['cream_cheese_1 butter_1', 'cream_cheese_1 cream_cheese_1', 25, /must be placed first/],
    ['cream_cheese_1 butter_1', 'cream_cheese_1 wooden_cabinet_1', 25, /name a region of/],
    ['On milk_1', 'On butter_1', 27, /another line places it too/],
    ['On milk_1', 'In milk_1', 27, /use On/],
    ['On milk_1', 'Under milk_1', 27, /Unknown predicate 'under'/],
    ['On milk_1', 'On milk_2', 27, /Did you mean 'milk_1'/],
    ['Open wooden_cabinet_1_top_region', 'Open milk_1', 30, /milk_1 cannot open/],
    ['In butter_1 wooden_cabinet_1_top_region', 'In butter_1', 32, /takes two names; got 1/],
    ['In butter_1 wooden_cabinet_1_top_region', 'In butter_1 milk_1', 32, /needs a region/],
    ['(In butter_1 wooden_cabinet_1_top_region)', '', 32, /goal is empty/],
    ['(And', '('.repeat(10_000), 32, /nest more than 32/],
    [TEXT, '', 1, /empty/],
  ]) {
    const error = t.throws(() => parseText(TEXT.replace(original, replacement)), {
      code: 'INVALID_BDDL',
      message,
    });
    t.match(error.message, new RegExp(`^task.bddl:${line}: `));
  }
});

t.test('any token mutation gives a parse error with a line, or none', async (t) => {
  const tokens = TEXT.split(/(?=[()\s])|(?<=[()\s])/);
  const indexArbitrary = fc.nat(tokens.length - 1);
  const property = fc.property(
    indexArbitrary,
    indexArbitrary,
    fc.boolean(),
    (tokenIndex, sourceIndex, isRemoved) => {
      try {
        parseText(tokens.with(tokenIndex, isRemoved ? '' : ` ${tokens[sourceIndex]} `).join(''));
      } catch (error) {
        if (!/^task.bddl:\d+: /.test(error.message)) throw error;
      }
    },
  );
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 1500 }));
});

t.test('BOM, line endings, letter case and encodings', async (t) => {
  const file = join(t.testdir(), 'task.bddl');
  const readAsJson = (content) => {
    writeFileSync(file, content);
    return JSON.stringify(readProblem(file));
  };
  const unmodifiedJson = readAsJson(TEXT);
  t.equal(readAsJson(`\ufeff${TEXT.replaceAll('\n', '\r\n')}`), unmodifiedJson);
  t.equal(readAsJson(TEXT.toUpperCase().replaceAll('\n', '\r').replaceAll('  ', '\t\u00a0')), unmodifiedJson);
  t.equal(
    readAsJson(Buffer.from(TEXT.replace('Not', 'Nöt'), 'latin1')),
    unmodifiedJson,
    'a comment may be in any encoding',
  );
  t.throws(() => readAsJson(Buffer.from(`\ufeff${TEXT}`, 'utf16le')), /is not UTF-8 text \(line 1\)/);
  t.throws(() => readAsJson(TEXT + ' '.repeat(2 ** 20)), /the limit is/);
  t.throws(() => readProblem(`${file}.absent`), /no BDDL file at/);
});
