// A scripted OpenAI-compatible endpoint on loopback, which acts as both the agent and the judge.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * Serves `handle({ method, url, headers, body })`, which returns `{ status, headers, json }`, until test `t`
 * ends.
 */
export async function startJsonServer(t, handle) {
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = JSON.parse((await text(request)) || '{}');
    const reply = await handle({ method, url, headers, body });
    response.writeHead(reply.status ?? 200, { 'content-type': 'application/json', ...reply.headers });
    response.end(JSON.stringify(reply.json ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export const createToolCall = (name, toolArguments) => ({
  type: 'function',
  function: {
    name,
    arguments: typeof toolArguments === 'string' ? toolArguments : JSON.stringify(toolArguments),
  },
});
export const createBashCall = (command) => createToolCall('bash_tool', { command });
export const createAnswerCall = (answer) => createToolCall('final_answer', { answer });
export const createErrorResponse = (status, message, headers) => ({
  status,
  headers,
  json: { error: { message } },
});
export const formatVerdict = (value) =>
  JSON.stringify({ reasoning: 'As the reference says.', verdict: value });

/** Returns the first word of `candidate_answer` as the verdict. */
export const judgeByFirstWord = ({ candidate_answer }) => formatVerdict(candidate_answer.split(' ')[0]);

/**
 * `agent({ question, turn, outputs })` and `judge(data)` each return text, a list of calls or a
 * `createErrorResponse`. Requests for the model `judge` are routed to `judge`.
 */
export async function startChatServer(t, agent, judge = judgeByFirstWord) {
  const requests = [];
  const origin = await startJsonServer(t, async (request) => {
    requests.push(request);
    const { model, messages } = request.body;
    const question = messages[1].content;
    const turn = messages.filter(({ role }) => role === 'assistant').length;
    const reply = await (model === 'judge'
      ? judge(JSON.parse(question), request)
      : agent({ question, turn, outputs: getToolOutputs(messages) }, request));
    if (reply.json) return reply;
    const message = Array.isArray(reply)
      ? {
          content: null,
          tool_calls: reply.map((toolCall, index) => ({ id: `call_${turn}_${index}`, ...toolCall })),
        }
      : { content: reply };
    return { json: { choices: [{ message }], usage: { prompt_tokens: 10, completion_tokens: 2 } } };
  });
  const baseUrl = `${origin}/v1`;
  return {
    requests,
    endpoint: { model: 'org/agent', baseUrl },
    args: { judge_model: 'judge', judge_base_url: baseUrl, base_delay: 0.001 },
  };
}

export function getToolOutputs(messages) {
  return messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
}
