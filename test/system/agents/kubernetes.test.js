// End-to-end tests of the command, with the Kubernetes source tree and no sandbox mock.
import { EventEmitter, once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadEnvironment } from 'mjgym/agents';
import t from 'tap';
import { checkEvidence } from '#lib/agents/questions.js';
import { getKubernetesTree } from '../../support/fixtures/kubernetes.js';
import { startMjgym } from '../../support/process/cli.js';
import {
  createAnswerCall,
  createBashCall,
  createErrorResponse,
  createToolCall,
  getToolOutputs,
  judgeByFirstWord,
  startChatServer,
} from '../../support/servers/chat-server.js';

const KEYS = { OPENAI_API_KEY: 'sk-agent-0123456789', JUDGE_KEY: 'sk-judge-0123456789' };
const tree = getKubernetesTree();
const env = loadEnvironment('kubernetes-code-search');
const getQuestionIndex = (question) => env.questions.findIndex((item) => item.question === question);

function startEvalAgent(t, cwd, { endpoint, args }, flags, extraArgs = {}) {
  const input = JSON.stringify({ ...args, source_dir: tree, judge_api_key_var: 'JUDGE_KEY', ...extraArgs });
  const line = [
    'eval-agent',
    'kubernetes-code-search',
    '-m',
    endpoint.model,
    '-b',
    endpoint.baseUrl,
    '-k',
    'OPENAI_API_KEY',
    '-a',
    input,
  ];
  return startMjgym(t, [...line, ...flags], { cwd, env: KEYS });
}

function readRows(directory) {
  return readFileSync(join(directory, 'results.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

t.test('every cited path and symbol is in the tree', async (t) => {
  t.doesNotThrow(() => checkEvidence(env, tree));
  await t.rejects(
    loadEnvironment('kubernetes-code-search', {
      source_dir: join(tree, 'pkg'),
      judge_base_url: 'http://127.0.0.1:1',
    }).start({ model: 'm', baseUrl: 'http://127.0.0.1:1' }),
    { code: 'WRONG_SOURCE', message: /v1.20.2/ },
  );
});

t.test('every kind of rollout', async (t) => {
  const scripts = [
    [
      [createToolCall('get_environment_info', {})],
      [createBashCall('grep -rl calculateBackoffDuration pkg/scheduler')],
      [createAnswerCall('correct \x1b[2J<b>queue')],
    ],
    [
      [createBashCall('ls vendor/k8s.io/kubectl/pkg/cmd/cmd.go')],
      [createAnswerCall('partially_correct in kubectl')],
    ],
    [[createAnswerCall('incorrect')]],
    ['I would rather not.'],
    [[createBashCall('true')], [createBashCall('true')], [createBashCall('true')]],
    [[createToolCall('bash_tool', '{"command": ')], [createAnswerCall('correct')]],
    [[createBashCall('sleep 60'), createBashCall('sleep 60')], [createAnswerCall('correct')]],
    [
      [createBashCall('grep -r e .'), createBashCall('cat pkg/kubelet/kubelet.go')],
      [createAnswerCall('correct')],
    ],
    [[createBashCall('env; cat /proc/*/environ')], [createAnswerCall('correct after a limit')]],
    [[createAnswerCall('correct in an outage')]],
    [[createAnswerCall('nonsense')]],
  ];
  const limited = new Set();
  const limitOnce = (role) =>
    !limited.has(role) && limited.add(role) && createErrorResponse(429, 'Rate limit reached.');
  const server = await startChatServer(
    t,
    ({ question, turn }) =>
      (getQuestionIndex(question) === 8 && limitOnce('agent')) || scripts[getQuestionIndex(question)][turn],
    (data, { headers }) => {
      if (data.candidate_answer.endsWith('outage'))
        return createErrorResponse(503, `No service for ${headers.authorization}`);
      return (data.candidate_answer.endsWith('limit') && limitOnce('judge')) || judgeByFirstWord(data);
    },
  );
  const cwd = t.testdir();
  const flags = [
    '-n',
    '11',
    '-r',
    '1',
    '-s',
    '-t',
    '64',
    '-T',
    '1',
    '-S',
    '{"temperature": 0.5}',
    '--header',
    'X-Token: Header-Secret-1',
    '--header',
    'X-Team: 7',
  ];
  const { status, stdout, stderr } = await startEvalAgent(t, cwd, server, flags, {
    max_turns: 3,
    bash_timeout: 4,
  }).ended;
  t.equal(status, 2, stderr);
  const [, path] = /Results: (outputs\/evals\/kubernetes-code-search--org--agent\/[0-9a-f]{8})\//.exec(
    stdout,
  );
  const directory = join(cwd, path);
  const rows = readRows(directory);
  const outputs = rows.map((row) => getToolOutputs(row.completion));

  t.strictSame(
    rows.map((row) => row.reward),
    [1, 0.7, 0, 0, 0, 1, 1, 1, 1, null, null],
  );
  t.has(rows[0], { num_turns: 3, efficiency_metric: 1.2, task: 'default', answer: env.questions[0].answer });
  t.match(outputs[0], [
    /^Working directory: \/workspace\/kubernetes\n.*\nstaging\/\n/s,
    'pkg/scheduler/internal/queue/scheduling_queue.go',
  ]);
  t.equal(outputs[1][0], 'vendor/k8s.io/kubectl/pkg/cmd/cmd.go');
  t.strictSame(
    rows.slice(3, 5).map((row) => row.stop_condition),
    ['no_tool_call', 'max_turns'],
  );
  t.match(outputs[5][0], 'not a valid JSON object');
  t.match(outputs[6], [/^\[timed out after 4 s]$/, /already failed 1 time/]);
  t.match(outputs[7], [
    /truncated: at least \d+ more characters]\n\[stopped: output limit exceeded]$/,
    /^.{5000}\n\[output truncated: \d+ more characters]$/s,
  ]);
  t.notMatch(outputs[8][0], /KEY|redacted/);
  t.equal(limited.size, 2);
  t.match(rows.slice(9), [
    { error: { cause: 'judge', message: /503/ } },
    { error: { cause: 'judge', message: /not a verdict/ } },
  ]);
  t.equal(JSON.parse(rows[0].completion[0].tool_calls[0]).function.name, 'get_environment_info');

  const metadata = JSON.parse(readFileSync(join(directory, 'metadata.json'), 'utf8'));
  t.match(metadata, {
    env_id: 'kubernetes-code-search',
    num_examples: 11,
    date: /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/,
  });
  t.equal(metadata.avg_reward.toFixed(4), (5.7 / 9).toFixed(4));
  t.match(stdout, /Overall +9 +9 +2 +0.633 .*\ntroubleshooting +4 +4 +0 +0.750 .*\neasy +1 +1 +1 +0.700 /s);
  t.match(stderr, '2 of 11 rollouts ended in an error');
  t.notMatch(stdout, '\x1b');

  const [agent, judge] = ['org/agent', 'judge'].map((model) =>
    server.requests.find(({ body }) => body.model === model),
  );
  t.has(agent, {
    headers: { authorization: `Bearer ${KEYS.OPENAI_API_KEY}`, 'x-team': '7', 'x-token': 'Header-Secret-1' },
    body: { max_tokens: 64, temperature: 0.5 },
  });
  t.has(judge, {
    headers: { authorization: `Bearer ${KEYS.JUDGE_KEY}`, 'x-token': undefined },
    body: { temperature: 0 },
  });
  t.strictSame(readdirSync(directory), ['journal.jsonl', 'metadata.json', 'report.html', 'results.jsonl']);
  const files = readdirSync(directory).map((name) => readFileSync(join(directory, name), 'utf8'));
  t.notMatch([stdout, stderr, ...files].join(), /0123456789|Header-Secret/);
  t.match(files[2], '&#60;b&#62;queue');
});

t.test('32 rollouts run at once, and an interrupted run resumes', async (t) => {
  const events = new EventEmitter();
  const [allStarted, stalled] = [once(events, 'together'), once(events, 'stalled')];
  let [startedCount, gradedCount, isResumed] = [0, 0, false];
  const server = await startChatServer(
    t,
    async ({ question, turn }) => {
      if (turn > 0) return [createAnswerCall('correct')];
      if (++startedCount === 32) events.emit('together');
      await allStarted;
      return [
        createBashCall(getQuestionIndex(question) === 39 && !isResumed ? 'sleep 600' : 'head -1 go.mod'),
      ];
    },
    (data) => {
      if (++gradedCount === 39) events.emit('stalled');
      return judgeByFirstWord(data);
    },
  );
  const cwd = t.testdir();
  const flags = ['-n', '-1', '-r', '1', '--output-dir', 'out'];
  const first = startEvalAgent(t, cwd, server, flags);
  await Promise.race([stalled, first.ended]);
  first.child.kill('SIGINT');
  t.match(await first.ended, { status: 130, stderr: '--resume --output-dir=out' });

  isResumed = true;
  t.equal((await startEvalAgent(t, cwd, server, [...flags, '--resume']).ended).status, 0);
  t.strictSame(
    readRows(join(cwd, 'out')).map((row) => row.reward),
    Array(40).fill(1),
  );
  t.equal(startedCount, 41, 'only the unfinished rollout runs again');
});
