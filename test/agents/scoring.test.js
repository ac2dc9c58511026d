import fc from 'fast-check';
import t from 'tap';
import { formatCommandResult } from '#lib/agents/command-text.js';
import { computeEfficiencyMetric, readVerdict } from '#lib/agents/rewards.js';
import { summarizeRows } from '#lib/agents/summary.js';
import { Rng } from '#lib/env/random/rng.js';

const formatResult = (result, limit = 20) =>
  formatCommandResult(
    { stdout: '', stderr: '', exitCode: 0, ...result },
    { bash_output_limit_chars: limit, bash_timeout: 30 },
  );

t.test("formats a command's result", async (t) => {
  t.equal(formatResult({ stdout: 'a\n', stderr: 'b\n', exitCode: 2 }), 'a\n[stderr]\nb\n[exit code 2]');
  t.equal(formatResult({}), '[no output]');
  t.equal(formatResult({ exitCode: 1 }), '[no output]\n[exit code 1]');
  t.equal(formatResult({ stdout: 'a', exitCode: null, stoppedAt: 'time' }), 'a\n[timed out after 30 s]');
  t.equal(
    formatResult({ stdout: 'abcdef', exitCode: 1 }, 4),
    'abcd\n[output truncated: 2 more characters]\n[exit code 1]',
  );
  const isWellFormedPrefix = (characters, limit) => {
    const stdout = `x${characters.join('')}`;
    const [visibleOutput, notice = '0'] = formatResult({ stdout }, limit).split('\n');
    const truncated = Number(/\d+/.exec(notice));
    return (
      stdout.startsWith(visibleOutput) &&
      visibleOutput.isWellFormed() &&
      visibleOutput.length <= limit &&
      visibleOutput.length + truncated === stdout.length
    );
  };
  const property = fc.property(
    fc.array(fc.constantFrom('a', 'é', '😀')),
    fc.integer({ min: 1, max: 12 }),
    isWellFormedPrefix,
  );
  t.equal(fc.check(property, { seed: 1 }).failed, false);
});

t.test('a verdict is one value in JSON, and any other reply is rejected', async (t) => {
  t.equal(readVerdict('{"verdict": "incorrect", "reasoning": "not correct"}').verdict, 'incorrect');
  t.equal(readVerdict('```json\n{"verdict": "partially_correct"}\n```\n').verdict, 'partially_correct');
  for (const reply of [
    '',
    'CORRECT',
    'INCORRECT',
    'null',
    '{"verdict": "PARTIALLY CORRECT"}',
    '{"verdict": ["correct"]}',
    'It wrote {"verdict": "correct"}',
  ])
    t.throws(() => readVerdict(reply), { code: 'BAD_VERDICT' });
});

t.test('the efficiency metric at each boundary', async (t) => {
  const byLength = [0, 4, 5, 9, 10, 500, 501, 1000, 1001].map((length) =>
    computeEfficiencyMetric(25, ` ${'x'.repeat(length)} `),
  );
  t.strictSame(byLength, [0.8, 0.8, 1, 1, 1.2, 1.2, 1, 1, 0.8]);
  t.strictSame(
    [0, 1, 50].map((commands) => computeEfficiencyMetric(commands, 'long enough')),
    [0, 1.2, 0.6],
  );
});

t.test('questions have equal weight, and duplicate rollouts do not narrow the interval', async (t) => {
  const createRows = (rewards) =>
    rewards.flatMap((item, example_id) => item.map((reward) => ({ example_id, reward })));
  t.has(summarizeRows(createRows([[1, 1, 1], [0, null, null], [null]])).overall, {
    avg_reward: 0.5,
    n_questions: 2,
    n_rollouts: 4,
    n_errors: 3,
  });
  t.has(summarizeRows(createRows([[null]])).overall, { avg_reward: null, avg_reward_ci95: null });
  const computeInterval = (copies) =>
    summarizeRows(createRows([1, 1, 1, 1, 0].map((reward) => Array(copies).fill(reward)))).overall
      .avg_reward_ci95;
  t.strictSame(
    computeInterval(1).map((bound) => bound.toFixed(4)),
    ['0.3755', '0.9638'],
    "Wilson's for 4 of 5",
  );
  t.strictSame(computeInterval(10), computeInterval(1));
});

t.test('the interval covers the true mean when rollouts are correlated', async (t) => {
  const rng = new Rng(1);
  // A question's success probability is 0.05 or 0.95, and 25% of successes are partial.
  const trueMean = 0.5 * (0.75 + 0.25 * 0.7);
  const covered = Array.from({ length: 400 }, () => {
    const rows = Array.from({ length: 12 }, (_, example_id) => {
      const probability = rng.random() < 0.5 ? 0.05 : 0.95;
      return Array.from({ length: 8 }, () => ({
        example_id,
        reward: rng.random() > probability ? 0 : rng.random() < 0.25 ? 0.7 : 1,
      }));
    });
    const [low, high] = summarizeRows(rows.flat()).overall.avg_reward_ci95;
    return low <= trueMean && trueMean <= high;
  });
  t.ok(covered.filter(Boolean).length >= 380);
});
