// A conversation as labelled blocks of plain text, for the terminal and for pages.
import { readArguments } from './tools.js';

interface DisplayMessage {
  role: string;
  content: string;
  tool_calls?: { function: { name: string; arguments: string } }[] | null;
}

export interface Block {
  kind: 'message' | 'call' | 'output';
  label: string;
  text: string;
}

/** A single string argument is shown without its JSON. Anything else is shown verbatim. */
function formatCallArguments(text: string): string {
  const input = readArguments(text);
  const values = Object.values(input ?? {});
  if (input && values.length === 0) return '';
  return values.length === 1 && typeof values[0] === 'string' ? values[0] : text;
}

export function toTranscriptBlocks(messages: readonly DisplayMessage[]): Block[] {
  return messages.flatMap(({ role, content, tool_calls }): Block[] => {
    if (role === 'tool') return [{ kind: 'output', label: 'output', text: content }];
    const calls = (tool_calls ?? []).map(
      ({ function: call }): Block => ({
        kind: 'call',
        label: call.name,
        text: formatCallArguments(call.arguments),
      }),
    );
    return content || calls.length === 0
      ? [{ kind: 'message', label: role, text: content }, ...calls]
      : calls;
  });
}
