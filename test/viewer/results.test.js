import { once } from 'node:events';
import { utimesSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { viewResults } from '#lib/viewer/results.js';
import { runMjgym, startMjgym } from '../support/process/cli.js';
import { createBashCall } from '../support/servers/chat-server.js';

const MARKUP = '<img src=x>';
const row = {
  example_id: 0,
  prompt: [{ role: 'user', content: MARKUP }],
  completion: [
    {
      role: 'assistant',
      content: null,
      tool_calls: [JSON.stringify(createBashCall('echo as-string')), createBashCall(`echo ${MARKUP}`)],
    },
    { role: 'tool', content: MARKUP },
  ],
  ...{ reward: 0.7, answer: MARKUP, verdict: MARKUP, judge_reasoning: MARKUP, stop_condition: MARKUP },
  info: { id: MARKUP, category: MARKUP },
};
const run = {
  'results.jsonl': `${JSON.stringify(row)}\r\n{"cut`,
  'metadata.json': JSON.stringify({
    env_id: 'search',
    model: MARKUP,
    env_args: { a: MARKUP },
    avg_reward: 0.7,
  }),
};
const policy = {
  per_task: [{ task_group: MARKUP, task_id: 0, metrics: { successes: [true, true, false, true] } }],
};
const root = t.testdir({
  outside: run,
  shown: {
    'a & "b"': { ...run },
    robot: { 'eval_info.json': JSON.stringify(policy) },
    damaged: { ...run, 'metadata.json': '{' },
    link: t.fixture('symlink', '../outside'),
    linked: { ...run, 'results.jsonl': t.fixture('symlink', '../../outside/results.jsonl') },
    'notes.txt': 'private',
  },
});
const viewer = await viewResults(join(root, 'shown'));
t.teardown(viewer.close);

async function get(path, options, url = viewer.url) {
  const [response] = await once(request(url, { path, ...options }).end(), 'response');
  return { status: response.statusCode, body: await text(response) };
}

t.test('the list leads to each run, where everything is text', async (t) => {
  const list = (await get('/')).body;
  const links = [...list.matchAll(/href="([^"]+)"/g)].map(([, link]) => link);
  const [agent, corrupt, robot] = await Promise.all(links.map((link) => get(link)));
  t.equal(links.length, 3);
  t.match(list, /reward 0.700.*success 75.0%/s);
  t.match(agent.body, /unreadable lines.*>1<.*>echo as-string<.*>echo &#60;img src=x&#62;</s);
  t.match(corrupt, { status: 500, body: /metadata.json is not/ });
  t.match(robot.body, '<td>3/4</td><td>75.0%</td><td>30.1% to 95.4%</td>');
  for (const body of [list, agent.body, robot.body]) t.notMatch(body, '<img');
});

t.test('a benchmark with no notion of success is listed with no rate', async (t) => {
  const mjgym = { env: {}, policy: {}, tasks: [], errors: [], has_success: false };
  const run = () => ({ 'eval_info.json': JSON.stringify({ ...policy, mjgym }) });
  const { url, close } = await viewResults(t.testdir({ a: run(), b: run() }));
  t.teardown(close);
  const { body } = await get('/', {}, url);
  t.match(body, 'returns, in its report');
  t.notMatch(body, /success \d/);
});

t.test('the list gives the policy, benchmark and date, and no rate for a run with errors', async (t) => {
  const createRun = (successes, errors) => ({
    'eval_info.json': JSON.stringify({
      per_task: [{ task_group: 'push-v3', task_id: 0, metrics: { successes } }],
      mjgym: { tasks: [], errors, env: { type: 'metaworld' }, policy: { type: 'openpi', id: MARKUP } },
    }),
  });
  const directory = t.testdir({
    a: createRun([true], [{}, {}, {}]),
    b: createRun([true, true, false, true], []),
  });
  for (const name of ['a', 'b'])
    utimesSync(join(directory, name, 'eval_info.json'), 0, new Date(2026, 1, 3, 4, 5));
  const { url, close } = await viewResults(directory);
  t.teardown(close);
  const { body } = await get('/', {}, url);
  const common = ['&#60;img src=x&#62;', 'metaworld push-v3', '2026-02-03 04:05', '4'];
  t.strictSame(
    [...body.matchAll(/data-column="(?!Compare)[^"]+">(.*?)<\/td>/g)].map(([, text]) => text),
    [...common, 'incomplete: 25.0% to 100.0%', '', '3', ...common, 'success 75.0%', '30.1% to 95.4%', ''],
  );
});

t.test('nothing else is served', async (t) => {
  const paths = ['../outside', join(root, 'outside'), 'link', 'linked', '%00'].map(
    (path) => `/run?path=${path}`,
  );
  for (const path of [
    ...paths,
    '/compare?a=robot&b=../outside',
    '/notes.txt',
    '/../outside/results.jsonl',
    '//x',
    '/%',
  ])
    t.equal((await get(path)).status, 404, path);
  t.equal((await get('/', { method: 'POST' })).status, 405);
});

t.test('other hosts and origins are refused', async (t) => {
  t.match(viewer.url, /^http:\/\/127\.0\.0\.1:/);
  for (const headers of [
    { host: 'other.test' },
    { host: 'localhost.other.test' },
    { origin: 'http://other.test' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
  ])
    t.equal((await get('/', { headers })).status, 403, JSON.stringify(headers));
  t.equal(
    (await get('/', { headers: { host: 'localhost:9000', origin: 'http://localhost:9000' } })).status,
    200,
  );
});

t.test('the command shows a single run at once, and stops at Ctrl-C', async (t) => {
  const { child, ended } = startMjgym(t, ['view', join(root, 'outside')]);
  const [line] = await once(child.stdout, 'data');
  t.match((await get('/', {}, /http\S+/.exec(line)[0])).body, 'echo as-string');
  child.kill('SIGINT');
  t.equal((await ended).status, 0);
  t.match(runMjgym(['view', join(t.testdir({ 'report.html': '' }), 'report.html')]), {
    status: 1,
    stderr: /holds no finished run/,
  });
  await t.rejects(viewResults(root, Number(new URL(viewer.url).port)), /is in use/);
});
