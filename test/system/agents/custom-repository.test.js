// Tests a user's repository and questions, fetched into the cache or by Prime's sandbox.

import { execFileSync } from 'node:child_process';
import { readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { evaluateAgent, loadEnvironment } from 'mjgym/agents';
import t from 'tap';
import { startMjgym } from '../../support/process/cli.js';
import {
  createAnswerCall,
  createBashCall,
  getToolOutputs,
  startChatServer,
} from '../../support/servers/chat-server.js';
import { startPrimeServer } from '../../support/servers/prime-server.js';

const root = t.testdir({ origin: { 'main.go': 'func main() {}\n' } });
const origin = join(root, 'origin');
process.env.MJGYM_CACHE = join(root, 'cache');
process.env.OPENAI_API_KEY = 'sk-agent-0123456789';
const runGit = (line) =>
  execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...line.split(' ')], {
    cwd: origin,
    encoding: 'utf8',
  });
for (const line of [
  'init -q',
  'add .',
  'commit -qm first',
  'tag -am v1 v1',
  'commit --allow-empty -qm second',
])
  runGit(line);
const commit = runGit('rev-parse HEAD~1').trim();

function writeQuestionsFile(changes) {
  const path = join(root, 'questions.json');
  const repository = { name: 'toy', url: `file://${origin}`, ref: 'v1', commit, ...changes };
  writeFileSync(
    path,
    JSON.stringify({ repository, questions: [{ id: 'main', question: 'Where?', answer: 'main.go' }] }),
  );
  return path;
}

async function runEvaluation(t, commands, { repository, args, ...options } = {}) {
  const server = await startChatServer(t, ({ turn }) =>
    turn === 0 ? commands.map(createBashCall) : [createAnswerCall('correct')],
  );
  const env = loadEnvironment('kubernetes-code-search', {
    ...server.args,
    questions_file: writeQuestionsFile(repository),
    ...args,
  });
  const { rows } = await evaluateAgent({ env, ...server.endpoint, rolloutsPerExample: 1, ...options });
  return { rows, ...rows[0], outputs: getToolOutputs(rows[0].completion) };
}

const evaluateOnPrime = (t, commands, options) =>
  runEvaluation(t, commands, { args: { sandbox: 'prime', bash_timeout: 2 }, ...options });
const isCommand = ({ body }, word) => body.command?.args[1].includes(word);

t.test('the source is fetched once, and kept only if it is the right commit', async (t) => {
  await t.rejects(runEvaluation(t, [], { repository: { commit: '0'.repeat(40) } }), { code: 'WRONG_SOURCE' });
  await t.rejects(runEvaluation(t, [], { repository: { ref: 'v9' } }), {
    code: 'NO_SOURCE',
    message: /v9.*source_dir/s,
  });
  t.strictSame(readdirSync(join(root, 'cache/sources')), []);
  const row = await runEvaluation(t, ['pwd; cat main.go']);
  t.equal(row.outputs[0], '/workspace/toy\nfunc main() {}');
  t.notMatch(row.prompt[0].content, /kubernetes/i);
  renameSync(origin, `${origin}-away`);
  t.teardown(() => renameSync(`${origin}-away`, origin));
  t.equal((await runEvaluation(t, ['ls'])).outputs[0], 'main.go');
});

t.test('a key in the source tree does not reach the transcript', async (t) => {
  const source_dir = t.testdir({ '.env': `KEY=${process.env.OPENAI_API_KEY}\n` });
  t.equal((await runEvaluation(t, ['cat .env'], { args: { source_dir } })).outputs[0], 'KEY=[redacted]');
  await t.rejects(
    runEvaluation(t, [], { args: { source_dir }, outputDir: join(source_dir, 'a/b') }),
    /inside source_dir/,
  );
});

t.test("an endpoint's alias", async (t) => {
  const server = await startChatServer(t, () => 'No.');
  const cwd = t.testdir({
    'models.yaml': `mine: { model: real, url: "${server.endpoint.baseUrl}", key: MY_KEY }`,
  });
  const args = JSON.stringify({ ...server.args, questions_file: writeQuestionsFile() });
  const line = ['eval-agent', 'kubernetes-code-search', '-e', 'models.yaml', '-m', 'mine', '-a', args];
  t.match(await startMjgym(t, line, { cwd, env: { MY_KEY: 'k' } }).ended, {
    status: 0,
    stdout: 'Nothing was saved',
  });
  t.has(server.requests[2], { headers: { authorization: 'Bearer k' }, body: { model: 'real' } });
  t.strictSame(readdirSync(cwd), ['models.yaml']);
});

t.test('Prime runs commands as the local sandbox does, and gets no key but its own', async (t) => {
  const commands = ["cat main.go; echo 'it'\\''s' >&2; exit 3", 'yes', 'yes >&2', 'echo early; sleep 4'];
  const prime = await startPrimeServer(t, t.testdir());
  const { outputs, rows } = await evaluateOnPrime(t, commands, { rolloutsPerExample: 2 });
  const local = await runEvaluation(t, commands, { args: { bash_timeout: 2 } });
  const omitCounts = (texts) => texts.map((text) => text.replace(/at least \d+/, ''));
  t.equal(outputs[0], "func main() {}\n[stderr]\nit's\n[exit code 3]");
  t.strictSame(omitCounts(outputs), omitCounts(local.outputs));
  t.strictSame(
    rows.map((row) => row.reward),
    [1, 1],
  );
  t.strictSame(prime.listDeleted(), [true, true]);
  t.notMatch(
    inspect(
      prime.requests.map(({ headers, body }) => [headers, body]),
      { depth: 4 },
    ),
    process.env.OPENAI_API_KEY,
  );
  t.notMatch(
    inspect(
      prime.requests.map(({ body }) => body),
      { depth: 4 },
    ),
    process.env.PRIME_API_KEY,
  );
});

t.test('Prime: an expired token, a gateway outage and a busy API are retried', async (t) => {
  const faults = { exec: [401, 502, 429], DELETE: [503] };
  const prime = await startPrimeServer(t, t.testdir(), (request) => {
    const status = faults[isCommand(request, 'main.go') ? 'exec' : request.method]?.shift();
    return status && { status };
  });
  t.equal((await evaluateOnPrime(t, ['ls main.go'])).outputs[0], 'main.go');
  t.equal(prime.requests.filter(({ url }) => url.endsWith('/auth')).length, 2);
  t.strictSame(prime.listDeleted(), [true]);
});

t.test('Prime: lost output is an error, not a shorter result', async (t) => {
  await startPrimeServer(t, t.testdir(), (request) => isCommand(request, 'main.go') && { skipSequence: 1n });
  t.match(await evaluateOnPrime(t, ['ls main.go']), {
    reward: null,
    error: { cause: 'sandbox', message: /output was lost/ },
  });
});

t.test('Prime: a sandbox is deleted when it dies, fetches the wrong commit or is interrupted', async (t) => {
  const controller = new AbortController();
  let stopAtCreation = false;
  const prime = await startPrimeServer(t, t.testdir(), (request, vm) => {
    if (isCommand(request, 'fatal')) Object.assign(vm, { status: 'ERROR', errorType: 'OOM_KILLED' });
    if (stopAtCreation) controller.abort();
  });
  t.match(await evaluateOnPrime(t, ['fatal']), {
    reward: null,
    error: { cause: 'sandbox', message: /ERROR.*OOM_KILLED/ },
  });
  await t.rejects(evaluateOnPrime(t, [], { repository: { commit: '0'.repeat(40) } }), {
    code: 'WRONG_SOURCE',
  });
  stopAtCreation = true;
  await t.rejects(evaluateOnPrime(t, ['ls'], { signal: controller.signal }), { name: 'AbortError' });
  t.strictSame(prime.listDeleted(), [true, true, true]);
});

t.test('Prime: refusals are explained, and a failed deletion is reported', async (t) => {
  await startPrimeServer(t, t.testdir(), ({ method }) => method === 'DELETE' && { status: 403 });
  const notices = [];
  t.equal((await evaluateOnPrime(t, ['ls'], { onNotice: (message) => notices.push(message) })).reward, 1);
  t.match(notices, [/was not deleted/]);
  process.env.PRIME_API_KEY = 'wrong';
  await t.rejects(evaluateOnPrime(t, []), { code: 'REFUSED', message: /Check PRIME_API_KEY/ });
  process.env.PRIME_API_KEY = '';
  await t.rejects(evaluateOnPrime(t, []), { code: 'NO_KEY' });
});
