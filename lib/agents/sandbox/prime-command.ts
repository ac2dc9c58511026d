// One command in a Prime VM. Its output is a numbered stream, so a dropped connection resumes without a second run.
import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Code, ConnectError } from '@connectrpc/connect';
import { createConnectTransport } from '@connectrpc/connect-web';
import { fetchWithoutTimeout } from '../fetch.js';
import { COMMAND_SESSION, type CommandSessionEvent, KILL_CAUSE } from './command-session.js';
import { PrimeError } from './prime-api.js';
import type { CommandResult } from './sandbox.js';

const MAX_RECONNECTS = 8;
const RECONNECT_DELAY_MS = 250;
const MAX_RECONNECT_DELAY_MS = 2000;
/** Transport failures and rate limits. */
const RECONNECT_CODES = [Code.Internal, Code.Unavailable, Code.Unknown, Code.ResourceExhausted];

export interface Gateway {
  baseUrl: string;
  token: string;
}

export interface PrimeCommand {
  script: string;
  directory: string;
  timeoutS: number;
  signal: AbortSignal | undefined;
  /** `shouldRenew` is true after the gateway rejected the last token. */
  getGateway(shouldRenew: boolean): Promise<Gateway>;
}

/** The output received so far, checked for gaps across connections. */
class CommandOutput {
  sequence = 0n;
  /** The first start event. */
  start: CommandSessionEvent['start'];
  readonly #stdout: Uint8Array[] = [];
  readonly #stderr: Uint8Array[] = [];

  /** Returns the result once the process has exited. */
  addEvent({ start, data, end }: CommandSessionEvent): CommandResult | undefined {
    if (start && this.start && start.pid !== this.start.pid)
      throw new PrimeError('the command was restarted during a reconnection.');
    this.start ??= start;
    const isNumbered = this.start?.outputReplay;
    if (data && (!isNumbered || data.sequence > this.sequence)) {
      if (isNumbered && data.sequence !== ++this.sequence) throw createOutputLostError();
      this.#stdout.push(data.stdout);
      this.#stderr.push(data.stderr);
    }
    if (!end) return undefined;
    if (end.killCause === KILL_CAUSE.timeout) return this.createResult(null, 'time');
    if (end.killCause === KILL_CAUSE.outOfMemory) return this.createResult(null, 'memory');
    if (end.outputTruncated) return this.createResult(null, 'output');
    if (isNumbered && end.outputSequence !== this.sequence) throw createOutputLostError();
    return this.createResult(end.exitCode);
  }

  createResult(exitCode: number | null, stoppedAt?: CommandResult['stoppedAt']): CommandResult {
    const [stdout, stderr] = [this.#stdout, this.#stderr].map((chunks) => Buffer.concat(chunks).toString());
    return { stdout, stderr, exitCode, ...(stoppedAt && { stoppedAt }) };
  }
}

function createOutputLostError(): PrimeError {
  return new PrimeError("part of the command's output was lost.");
}

export async function runPrimeCommand(command: PrimeCommand): Promise<CommandResult> {
  const { script, directory, timeoutS, signal, getGateway } = command;
  const sessionUuid = randomUUID();
  const output = new CommandOutput();

  /** Start is idempotent by `sessionUuid`. The service kills the process at the call's deadline. */
  async function readStream({ baseUrl, token }: Gateway, timeoutMs: number) {
    const request = output.start
      ? { session: { sessionUuid }, afterSequence: output.sequence }
      : {
          command: { cmd: '/bin/bash', args: ['-c', script], cwd: directory },
          stdin: false,
          sessionUuid,
          afterSequence: 0n,
        };
    const transport = createConnectTransport({ baseUrl, useBinaryFormat: true, fetch: fetchWithoutTimeout });
    const { message: responses } = await transport.stream(
      COMMAND_SESSION.method[output.start ? 'connect' : 'start'],
      signal,
      timeoutMs,
      { authorization: `Bearer ${token}` },
      (async function* () {
        yield request;
      })(),
    );
    let result: CommandResult | undefined;
    try {
      // Reading to the end releases the connection and the deadline's timer.
      for await (const response of responses)
        result ??= output.addEvent((response as { event?: CommandSessionEvent }).event ?? {});
    } catch (error) {
      if (!result) throw error;
    }
    if (!result) throw new ConnectError('the stream ended without an exit code', Code.Unavailable);
    return result;
  }

  let gateway = await getGateway(false);
  let isRenewed = false;
  const deadline = performance.now() + 1000 * timeoutS;
  for (let reconnectCount = 0; performance.now() < deadline; reconnectCount++) {
    try {
      return await readStream(gateway, Math.ceil(deadline - performance.now()));
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof PrimeError) throw error;
      const { code, message } = ConnectError.from(error);
      if (code === Code.DeadlineExceeded) break;
      const shouldRenew: boolean = code === Code.Unauthenticated && !isRenewed;
      if (!shouldRenew && (!RECONNECT_CODES.includes(code) || reconnectCount >= MAX_RECONNECTS))
        throw new PrimeError(`the command failed (${message}).`);
      if (output.start?.outputReplay === false) throw createOutputLostError();
      isRenewed ||= shouldRenew;
      const delayMs = Math.min(RECONNECT_DELAY_MS * 2 ** reconnectCount, MAX_RECONNECT_DELAY_MS);
      if (!shouldRenew) await setTimeout(delayMs, undefined, { signal });
      gateway = await getGateway(shouldRenew);
      // An outage is the sandbox's failure, and must not be scored as the command's timeout.
      if (performance.now() >= deadline)
        throw new PrimeError(`the command's connection failed (${message}).`);
    }
  }
  return output.createResult(null, 'time');
}
