import { join } from 'node:path';
import { loadEnvironment } from 'mjgym/agents';
import t from 'tap';
import { checkEvidence, readQuestions } from '#lib/agents/questions.js';

const loadQuestionEnvironment = (args) => loadEnvironment('kubernetes-code-search', args);

t.test('the arguments have their defaults, and invalid ones are named', async (t) => {
  t.has(loadQuestionEnvironment().settings, {
    ...{ max_turns: 20, bash_timeout: 30, bash_output_limit_chars: 5000, judge_model: 'gpt-4o-mini' },
    ...{
      judge_base_url: 'https://api.openai.com/v1',
      judge_api_key_var: 'OPENAI_API_KEY',
      sandbox: 'bubblewrap',
    },
  });
  t.has(loadQuestionEnvironment({ maxTurns: 3, bash_timeout: null }).settings, {
    max_turns: 3,
    bash_timeout: 30,
  });
  t.throws(() => loadQuestionEnvironment({ max_turn: 3 }), /Did you mean 'max_turns'/);
  t.throws(
    () => loadQuestionEnvironment({ bash_timeout: 0 }),
    /^bash_timeout must be a number > 0 and <= 3600; got 0/,
  );
  t.throws(() => loadQuestionEnvironment({ sandbox: 'none' }), /Unknown sandbox 'none'/);
  t.throws(() => loadQuestionEnvironment({ maxCommands: 0 }), /^maxCommands must be/);
  t.throws(() => loadEnvironment('kubernetes'), /Unknown environment/);
});

t.test('the set has the specified mix, and evidence for all that its answers cite', async (t) => {
  const { questions } = loadQuestionEnvironment();
  const countBy = (key, values) =>
    values.map((value) => questions.filter((item) => item[key] === value).length);
  t.equal(questions.length, 40);
  t.strictSame(
    countBy('category', ['troubleshooting', 'feature_extension', 'code_understanding', 'design_patterns']),
    [12, 10, 13, 5],
  );
  t.strictSame(countBy('difficulty', ['easy', 'medium', 'hard']), [3, 18, 19]);
  t.ok(questions.filter(({ evidence }) => evidence.length > 1).length > 20);
  for (const { id, answer, evidence } of questions) {
    const cited = new Set(answer.match(/[\w./-]+\.(go|proto)\b|(?<=`)\w+(?=`)/g));
    t.strictSame(
      [...cited].sort(),
      [...new Set(evidence.flatMap(({ path, symbols }) => [path, ...symbols]))].sort(),
      id,
    );
  }
});

t.test('question files with BOM, CRLF and invalid content', async (t) => {
  const line = '{"id": 7, "question": "Which?", "answer": 1.20, "difficulty": "Easy "}';
  const directory = t.testdir({
    'a.yaml':
      '\ufeffquestions:\r\n  - id: 7\r\n    question: Which?\r\n    answer: 1.20\r\n    difficulty: easy\r\n',
    'a.json': `[${line}]`,
    'a.JSONL': `\ufeff${line}\r\n\r\n`,
    'twice.jsonl': `${line}\n${line}`,
    'cut.jsonl': `${line}\n\n{"id": `,
    'short.yaml': '- id: a\n  question: b',
    'wide.json': Buffer.from(`[${line}]`, 'utf16le'),
    'later.yaml': `version: 2\nquestions: [${line}]`,
  });
  const loadQuestions = (name) => readQuestions(join(directory, name)).questions;
  const question = {
    id: '7',
    question: 'Which?',
    answer: '1.20',
    category: 'unlabelled',
    difficulty: 'easy',
    evidence: [],
  };
  for (const name of ['a.yaml', 'a.json', 'a.JSONL']) t.strictSame(loadQuestions(name), [question], name);
  t.throws(() => loadQuestions('twice.jsonl'), /'7' is used twice/);
  t.throws(() => loadQuestions('cut.jsonl'), /\(line 3: /);
  t.throws(() => loadQuestions('short.yaml'), /questions.0.answer/);
  t.throws(() => loadQuestions('wide.json'), /not UTF-8/);
  t.throws(() => loadQuestions('later.yaml'), /newer than mjgym/);
  t.throws(
    () => loadQuestionEnvironment({ questions_file: join(directory, 'a.json'), source_dir: directory }),
    /could read the reference answers/,
  );
});

t.test('null is a missing value, and never the text "null"', async (t) => {
  const directory = t.testdir({
    'answer.jsonl': '{"id": 1, "question": "Which?", "answer": null}',
    'answer.yaml': '- { id: 1, question: Which?, answer: ~ }',
    'optional.jsonl': '{"id": 1, "question": "Which?", "answer": "null", "category": null, "evidence": null}',
  });
  const loadQuestions = (name) => readQuestions(join(directory, name)).questions;
  t.throws(() => loadQuestions('answer.jsonl'), /line 1: answer: is missing or null/);
  t.throws(() => loadQuestions('answer.yaml'), /questions.0.answer: is missing or null/);
  t.has(loadQuestions('optional.jsonl'), [{ answer: 'null', category: 'unlabelled', evidence: [] }]);
});

t.test('a tree that lacks the evidence is refused', async (t) => {
  const tree = t.testdir({ 'a.go': 'func scheduleOne() {}' });
  const checkCitation = (path, symbol) =>
    checkEvidence(
      { repository: { name: 'r' }, questions: [{ id: 'q', evidence: [{ path, symbols: [symbol] }] }] },
      tree,
    );
  t.doesNotThrow(() => checkCitation('a.go', 'scheduleOne()'));
  t.throws(() => checkCitation('a.go', 'schedule'), /q: no schedule in a.go/);
  t.throws(() => checkCitation('b.go', 'scheduleOne'), /q: no b.go/);
});
