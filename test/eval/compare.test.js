import { join } from 'node:path';
import { compareRuns } from 'mjgym';
import t from 'tap';
import { renderComparisonPage } from '#lib/eval/report/compare-page.js';

const parseSuccesses = (text) => [...text].map((digit) => digit === '1');

/** An eval_info.json with the successes of each suite's one task. Without `firstSeed`, as LeRobot 0.6.1 writes it. */
function createEvalInfoJson(suites, { firstSeed, firstIndex = firstSeed - 1000, record } = {}) {
  const per_task = Object.entries(suites).map(([task_group, text]) => {
    const per_episode = parseSuccesses(text).map((success, index) => ({
      episode_ix: firstIndex + index,
      seed: firstSeed + index,
      success,
    }));
    return {
      task_group,
      task_id: 0,
      metrics: { successes: parseSuccesses(text), ...(firstSeed && { per_episode }) },
    };
  });
  const mjgym = record && {
    engine: '3.3.1',
    env: { type: 'x' },
    policy: { type: 'random' },
    conventions: { s: { fps: 20 } },
    tasks: [],
    errors: [],
    ...record,
  };
  return JSON.stringify({ per_task, overall: { avg: 'BARE' }, mjgym }).replace('"BARE"', '[NaN, -Infinity]');
}

const directory = t.testdir({
  old: { 'eval_info.json': `\uFEFF${createEvalInfoJson({ s: '1100000000', 'a "NaN" <b>': '10' })}` },
  'new.json': createEvalInfoJson({ 'a "NaN" <b>': '0', s: '0111111111' }, { firstSeed: 1001, record: {} }),
  'engine.json': createEvalInfoJson({ s: '11' }, { firstSeed: 1001, record: { engine: '3.4.0' } }),
  'fps.json': createEvalInfoJson(
    { s: '11' },
    { firstSeed: 1001, record: { conventions: { s: { fps: 10 } } } },
  ),
  'egl.json': createEvalInfoJson({ s: '11' }, { firstSeed: 1001, record: { renderer: 'egl' } }),
  'renamed.json': createEvalInfoJson({ other: '01' }, { firstSeed: 1001 }),
  'other-seed.json': createEvalInfoJson({ s: '0111111111' }, { firstSeed: 1005, firstIndex: 0, record: {} }),
  ...Object.fromEntries(
    ['a', 'b'].map((digest) => [
      `model-${digest}.json`,
      createEvalInfoJson(
        { s: '11' },
        { firstSeed: 1001, record: { env_identity: { tasks: { s_0: digest, [`${digest}_0`]: digest } } } },
      ),
    ]),
  ),
  'wrong.json': '{"per_task": 3}',
});
const compareFiles = (a, b, options) => compareRuns(join(directory, a), join(directory, b), options);

t.test('episodes pair by task, index and seed, not by position', async (t) => {
  const comparison = await compareFiles('old', 'new.json');
  t.match(comparison.overall, {
    n_pairs: 10,
    n_only_a: 1,
    n_only_b: 8,
    difference: 70,
    pc_success_a: 10,
    pc_success_b: 80,
  });
  t.ok(Math.abs(comparison.overall.p_value - 20 / 512) < 1e-15);
  t.match(comparison.per_task, [
    { task_group: 's', n_pairs: 9, episodes_only_a: [], episodes_only_b: [2, 3, 4, 5, 6, 7, 8, 9] },
    { task_group: 'a "NaN" <b>', n_pairs: 1 },
  ]);
  t.match(comparison.notes, [
    /A does not record its engine/,
    /start at 1000/,
    /of A .* no counterpart.*: 2/,
    /of B .*: 1/,
  ]);
  t.match(renderComparisonPage(comparison), 'a &#34;NaN&#34; &#60;b&#62;');
  t.equal((await compareFiles('old', 'other-seed.json', { seed: 1005 })).overall.n_pairs, 10);
});

t.test('equal seeds at different episode indices are not pairs', async (t) => {
  await t.rejects(compareFiles('new.json', 'other-seed.json'), {
    code: 'NO_PAIRS',
    message: /same --seed.*from episode 0 with seed 1005/s,
  });
});

t.test('other engines and conventions are refused unless forced', async (t) => {
  await t.rejects(compareFiles('new.json', 'engine.json'), /--force.*\n.*engine: '3.3.1' against '3.4.0'/);
  await t.rejects(compareFiles('new.json', 'fps.json'), /conventions.s.fps: 20 against 10/);
  await t.rejects(compareFiles('model-a.json', 'model-b.json'), /env_identity.tasks.s_0: 'a' against 'b'/);
  t.match((await compareFiles('new.json', 'engine.json', { force: true })).notes[0], /differ in engine/);
  t.match((await compareFiles('new.json', 'egl.json')).notes[0], /differ in renderer/);
});

t.test('runs without common episodes, and invalid files, are rejected with the cause', async (t) => {
  await t.rejects(compareFiles('egl.json', 'renamed.json'), /share no episode/);
  t.equal((await compareFiles('egl.json', 'renamed.json', { force: true })).overall.n_pairs, 2);
  await t.rejects(compareFiles('old', 'wrong.json'), /wrong.json is not an eval_info.json .*per_task/);
});
