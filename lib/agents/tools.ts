import { z } from '#zod';
import { createUnknownNameError } from '../common/errors.js';
import type { EnvironmentSettings } from './arguments.js';
import type { ToolCall } from './chat.js';
import { formatCommandResult } from './command-text.js';
import type { Sandbox } from './sandbox/sandbox.js';

/** Linux limits one argument to 128 KiB, and quoting for a hosted sandbox increases the length. */
const MAX_COMMAND_BYTES = 30_000;
const LIST_DIRECTORIES = 'echo "Working directory: $PWD"; echo Directories:; ls -Ap | grep /$ || true';

const PARAMETERS = {
  get_environment_info: z.object({}).describe('Shows the working directory and the directories in it.'),
  bash_tool: z
    .object({
      command: z
        .string()
        .refine((text) => !text.includes('\0'), 'it holds a NUL character')
        .refine(
          (text) => Buffer.byteLength(text) <= MAX_COMMAND_BYTES,
          `it is over ${MAX_COMMAND_BYTES} bytes`,
        )
        .describe('The command, such as grep, find, cat, head, tail, ls or wc.'),
    })
    .describe('Runs a bash command at the root of the source tree, and returns its output.'),
  final_answer: z
    .object({ answer: z.string().describe('The whole answer, naming the files and functions that matter.') })
    .describe('Submits your answer for grading, and ends the task.'),
};

/** The tool definitions, in OpenAI's Chat Completions format. */
export const TOOLS = Object.entries(PARAMETERS).map(([name, schema]) => {
  const { $schema: _, description, ...parameters } = z.toJSONSchema(schema);
  return {
    type: 'function',
    function: { name, description, parameters: { required: [], ...parameters }, strict: true },
  };
});

/** A call's arguments, or undefined if they are not a JSON object. Some servers send nothing for `{}`. */
export function readArguments(text: string): Record<string, unknown> | undefined {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text.trim() || '{}'));
  } catch {
    return undefined;
  }
}

/** The tools of one rollout. An invalid call returns an error as text; only a sandbox failure rejects. */
export class ToolExecutor {
  commandCount = 0;
  answer: string | undefined;
  readonly #failureCounts = new Map<string, number>();

  constructor(
    private readonly sandbox: Sandbox,
    private readonly settings: EnvironmentSettings,
    private readonly signal?: AbortSignal,
  ) {}

  async call({ function: { name, arguments: text } }: ToolCall): Promise<string> {
    if (this.answer !== undefined) return 'Not run: the final answer has been given.';
    if (!Object.hasOwn(PARAMETERS, name))
      return `Error: ${createUnknownNameError('tool', name, Object.keys(PARAMETERS)).message}`;
    const input = readArguments(text);
    if (!input) return `Error: the arguments of ${name} are not a valid JSON object. Call it again.`;
    const { data, error } = PARAMETERS[name as keyof typeof PARAMETERS].safeParse(input);
    if (error)
      return `Error: bad argument ${error.issues[0].path.join('.')} of ${name}: ${error.issues[0].message}.`;

    const { command, answer } = data as { command?: string; answer?: string };
    if (command !== undefined) return this.#runBash(command);
    if (answer === undefined) return formatCommandResult(await this.#run(LIST_DIRECTORIES), this.settings);
    this.answer = answer;
    return 'Answer submitted.';
  }

  #run(command: string) {
    return this.sandbox.run(command, this.settings.bash_timeout, this.signal);
  }

  async #runBash(command: string): Promise<string> {
    if (this.commandCount === this.settings.max_commands)
      return `Error: all ${this.commandCount} commands are used. Call final_answer.`;
    this.commandCount++;
    const result = await this.#run(command);
    const failureCount = this.#failureCounts.get(command.trim()) ?? 0;
    if (result.exitCode !== 0) this.#failureCounts.set(command.trim(), failureCount + 1);
    const times = failureCount === 1 ? '1 time' : `${failureCount} times`;
    const warning =
      failureCount > 0 ? `\n[warning: this command has already failed ${times}; try something else]` : '';
    return formatCommandResult(result, this.settings) + warning;
  }
}
