// One conversation between the model and the tools.
import { MjgymError } from '../common/errors.js';
import type { EnvironmentSettings } from './arguments.js';
import type { ChatClient, Message, Reply } from './chat.js';
import type { OpenSandbox, Sandbox } from './sandbox/sandbox.js';
import { readArguments, TOOLS, ToolExecutor } from './tools.js';

export type StopCondition =
  'final_answer' | 'no_tool_call' | 'max_tokens' | 'max_turns' | 'context_overflow' | 'error';

/** An infrastructure failure. The rollout then has no score. */
export interface RolloutError {
  cause: 'model' | 'sandbox' | 'judge';
  message: string;
}

/** A stored format, so the keys are in snake_case. */
export interface Transcript {
  completion: Message[];
  final_answer: string | null;
  stop_condition: StopCondition;
  num_turns: number;
  num_commands: number;
  token_usage: { input_tokens: number; output_tokens: number };
  generation_ms: number;
  error?: RolloutError;
}

export function createSystemPrompt(title: string, root: string, settings: EnvironmentSettings): string {
  const { max_turns, max_commands, bash_timeout, bash_output_limit_chars } = settings;
  return [
    `You analyse the source code of ${title}, to answer a newcomer's question. The source is in ${root}, where every command starts.`,
    'Call get_environment_info first to get your bearings. Then search and read the code with bash_tool.',
    `A command may run for ${bash_timeout} seconds, and you see the first ${bash_output_limit_chars} characters of its output.`,
    max_turns > 0 && `You have ${max_turns} replies in all, and each must call a tool.`,
    max_commands && `You may run ${max_commands} commands.`,
    'Finish by calling final_answer, naming the files and functions that support your answer. Without that call your score is 0.',
  ]
    .filter(Boolean)
    .join('\n');
}

/** Some servers parse the calls in the history, and reject the whole request if one is malformed. */
function sanitizeToolCalls(message: Reply['originalMessage']): object {
  const tool_calls = message.tool_calls?.map((call) => {
    const text = call.function.arguments;
    return text.trim() && readArguments(text)
      ? call
      : { ...call, function: { ...call.function, arguments: '{}' } };
  });
  return { ...message, tool_calls };
}

/** The error to record for a failure of one rollout. Any other error is rethrown and ends the run. */
export function toRolloutError(error: unknown, cause: RolloutError['cause']): RolloutError {
  const code = error instanceof MjgymError ? error.code : '';
  if (!['SANDBOX_FAILED', 'ENDPOINT_FAILED', 'CONTEXT_OVERFLOW', 'BAD_VERDICT'].includes(code)) throw error;
  return { cause: code === 'SANDBOX_FAILED' ? 'sandbox' : cause, message: (error as Error).message };
}

export async function runRollout(
  {
    chat,
    prompt,
    open,
    settings,
  }: { chat: ChatClient; prompt: Message[]; open: OpenSandbox; settings: EnvironmentSettings },
  signal?: AbortSignal,
): Promise<Transcript> {
  const startTime = performance.now();
  const completion: Message[] = [];
  const usage = { input_tokens: 0, output_tokens: 0 };
  let turns = 0;

  async function runConversation(tools: ToolExecutor): Promise<StopCondition> {
    const messages: object[] = [...prompt];
    while (settings.max_turns <= 0 || turns < settings.max_turns) {
      const reply = await chat.complete({ messages, tools: TOOLS }, signal);
      turns++;
      usage.input_tokens += reply.inputTokens;
      usage.output_tokens += reply.outputTokens;
      completion.push(reply.message);
      messages.push(sanitizeToolCalls(reply.originalMessage));
      if (!reply.message.tool_calls) return reply.isTruncated ? 'max_tokens' : 'no_tool_call';
      for (const call of reply.message.tool_calls) {
        const output: Message = { role: 'tool', tool_call_id: call.id, content: await tools.call(call) };
        completion.push(output);
        messages.push(output);
      }
      if (tools.answer !== undefined) return 'final_answer';
    }
    return 'max_turns';
  }

  let sandbox: Sandbox | undefined;
  let tools: ToolExecutor | undefined;
  let end: Pick<Transcript, 'stop_condition' | 'error'>;
  try {
    sandbox = await open(signal);
    tools = new ToolExecutor(sandbox, settings, signal);
    end = { stop_condition: await runConversation(tools) };
  } catch (error) {
    // A context overflow before the first reply is a configuration error, not an agent failure.
    const isOverflow = error instanceof MjgymError && error.code === 'CONTEXT_OVERFLOW' && turns > 0;
    end = isOverflow
      ? { stop_condition: 'context_overflow' }
      : { stop_condition: 'error', error: toRolloutError(error, 'model') };
  } finally {
    await sandbox?.close();
  }
  return {
    completion,
    final_answer: tools?.answer ?? null,
    num_turns: turns,
    num_commands: tools?.commandCount ?? 0,
    token_usage: usage,
    generation_ms: performance.now() - startTime,
    ...end,
  };
}
