// Tests API key routing and request contents. Every host is a loopback server.
import { loadEnvironment } from 'mjgym/agents';
import t from 'tap';
import { ChatClient } from '#lib/agents/chat.js';
import { startJsonServer } from '../support/servers/chat-server.js';

const RETRY = { retries: 2, baseDelay: 0.001 };
const REQUEST = { messages: [{ role: 'user', content: 'Hello' }] };
const REPLY = { json: { choices: [{ message: { content: 'Hello' } }] } };

async function startRecordingServer(t, respond = () => REPLY) {
  const requests = [];
  const origin = await startJsonServer(t, (request) => {
    requests.push(request);
    return respond(request);
  });
  return { baseUrl: `${origin}/v1`, requests };
}

const requestCompletion = (endpoint) =>
  new ChatClient('model', { model: 'm', ...endpoint }, RETRY).complete(REQUEST);

function setEnvironment(t, variables) {
  Object.assign(process.env, variables);
  t.teardown(() => {
    for (const name of Object.keys(variables)) delete process.env[name];
  });
}

t.test("OpenAI's variables go only to OPENAI_BASE_URL, unless the key is named for a host", async (t) => {
  const [home, otherHome] = [await startRecordingServer(t), await startRecordingServer(t)];
  setEnvironment(t, {
    OPENAI_BASE_URL: home.baseUrl,
    OPENAI_API_KEY: 'sk-Private-1',
    OPENAI_ADMIN_KEY: 'sk-Private-2',
    OPENAI_ORG_ID: 'org-Private',
    OPENAI_CUSTOM_HEADERS: 'X-Gateway-Key: Private-3',
  });
  await requestCompletion({});
  t.has(home.requests[0].headers, { authorization: 'Bearer sk-Private-1', 'x-gateway-key': 'Private-3' });
  await requestCompletion({ baseUrl: otherHome.baseUrl });
  t.notMatch(JSON.stringify(otherHome.requests), 'Private');
  await requestCompletion({ baseUrl: otherHome.baseUrl, apiKeyVar: 'OPENAI_API_KEY' });
  t.equal(otherHome.requests[1].headers.authorization, 'Bearer sk-Private-1');

  const getSettings = (args) => loadEnvironment('kubernetes-code-search', args).settings;
  t.has(getSettings({}), { judge_base_url: home.baseUrl, judge_api_key_var: 'OPENAI_API_KEY' });
  t.equal(getSettings({ judge_base_url: otherHome.baseUrl }).judge_api_key_var, undefined);
});

t.test('without OPENAI_BASE_URL, another host gets no key, and its 401 names the remedy', async (t) => {
  setEnvironment(t, { OPENAI_API_KEY: 'sk-Private-1' });
  const { baseUrl, requests } = await startRecordingServer(t, () => ({ status: 401 }));
  await t.rejects(requestCompletion({ baseUrl }), { code: 'REFUSED', message: /No key was sent.* with -k/ });
  t.notMatch(JSON.stringify(requests), 'Private');
});

t.test('insufficient_quota stops the run without a retry', async (t) => {
  const error = { message: 'You exceeded your current quota.', type: 'insufficient_quota' };
  const { baseUrl, requests } = await startRecordingServer(t, () => ({ status: 429, json: { error } }));
  await t.rejects(requestCompletion({ baseUrl }), { code: 'REFUSED', message: /quota.*needs credit/ });
  t.equal(requests.length, 1);
});

t.test('timeoutS limits each attempt', async (t) => {
  const { baseUrl } = await startRecordingServer(t, () => new Promise(() => {}));
  await t.rejects(requestCompletion({ baseUrl, timeoutS: 0.1 }), {
    code: 'ENDPOINT_FAILED',
    message: /no reply within 0.1 s.*--timeout_s/,
  });
});
