// Formats a command's result for the model.

import { redactText } from '../common/secrets.js';
import type { EnvironmentSettings } from './arguments.js';
import type { CommandResult } from './sandbox/sandbox.js';

const STOP_REASONS = {
  output: 'output limit exceeded',
  memory: 'memory limit exceeded',
  processes: 'process limit exceeded',
};

/** The first `limit` UTF-16 units, or one fewer where that would split a surrogate pair. */
function truncateText(text: string, limit: number): string {
  return text.slice(0, (text.codePointAt(limit - 1) ?? 0) > 0xffff ? limit - 1 : limit);
}

/** The limit applies to the output alone, so that notices are never truncated. */
export function formatCommandResult(
  { stdout, stderr, exitCode, stoppedAt }: CommandResult,
  { bash_output_limit_chars: limit, bash_timeout: seconds }: EnvironmentSettings,
): string {
  const streams = [stdout.replace(/\n$/, ''), stderr && `[stderr]\n${stderr.replace(/\n$/, '')}`];
  const output = redactText(streams.filter(Boolean).join('\n'));
  // A copy, because a slice would keep the whole output in memory for as long as the transcript.
  const visibleOutput = Buffer.from(truncateText(output, limit)).toString();
  const truncatedCount = output.length - visibleOutput.length;
  return [
    visibleOutput || (!stoppedAt && output === '' && '[no output]'),
    truncatedCount > 0 &&
      `[output truncated: ${stoppedAt === 'output' ? 'at least ' : ''}${truncatedCount} more characters]`,
    stoppedAt === 'time'
      ? `[timed out after ${seconds} s]`
      : stoppedAt && `[stopped: ${STOP_REASONS[stoppedAt]}]`,
    exitCode && `[exit code ${exitCode}]`,
  ]
    .filter(Boolean)
    .join('\n');
}
