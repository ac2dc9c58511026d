// A hosted VM for each rollout, which fetches the repository itself.

import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { z } from '#zod';
import { registerSecret } from '../../common/secrets.js';
import { checkCommit, getCheckoutCommands, type PinnedRevision } from '../source.js';
import { createPrimeApi, type PrimeApi, PrimeError } from './prime-api.js';
import type { Gateway } from './prime-command.js';
import { type CommandResult, MAX_OUTPUT_BYTES, type OpenSandbox, type Sandbox } from './sandbox.js';

const VM_SETTINGS = {
  vm: true,
  docker_image: 'buildpack-deps:bookworm-scm', // Debian with git
  cpu_cores: 1,
  memory_gb: 1,
  disk_size_gb: 5,
  gpu_count: 0,
  timeout_minutes: 60, // Prime stops the VM after this time, even if this process was killed
  labels: ['mjgym'],
};
const START_TIMEOUT_S = 120;
/** Prime converts a Docker image to a VM image on its first use. */
const IMAGE_BUILD_TIMEOUT_S = 3000;
const CHECKOUT_TIMEOUT_S = 600;
const PROBE_TIMEOUT_S = 10;
const TOKEN_EXPIRY_MARGIN_MS = 60_000;

const stateSchema = z.object({
  id: z.string(),
  status: z.string(),
  pendingImageBuildId: z.string().nullish(),
});
const accessSchema = z.object({
  gateway_url: z.string(),
  user_ns: z.string(),
  job_id: z.string(),
  token: z.string(),
  expires_at: z.string(),
});

function parseReply<Schema extends z.ZodType>(schema: Schema, reply: unknown): z.output<Schema> {
  const result = schema.safeParse(reply);
  if (result.success) return result.data;
  throw new PrimeError(`unexpected reply (${z.prettifyError(result.error)})`);
}

const quoteArgument = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** Caps both streams inside the VM, and keeps the command's exit code. */
function limitOutput(command: string): string {
  const head = `stdbuf -o0 head -c ${MAX_OUTPUT_BYTES}`;
  const status = 'exit $PIPESTATUS';
  const script = `{ { bash --norc -c -- "$1" 2>&3 3>&- 4>&- | ${head} >&4; ${status}; } 3>&1 | ${head} >&2; ${status}; } 4>&1`;
  return `bash --norc -c ${quoteArgument(script)} bash ${quoteArgument(command)}`;
}

/** A time with no zone is in UTC. */
function parseExpiry(time: string): number {
  return Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(time) ? time : `${time}Z`);
}

class PrimeSandbox implements Sandbox {
  #access: z.output<typeof accessSchema> | undefined;

  constructor(
    private readonly api: PrimeApi,
    private readonly id: string,
    private readonly root: string,
  ) {}

  async start(source: PinnedRevision, signal?: AbortSignal): Promise<void> {
    await this.#waitUntilReachable(signal);
    const git = getCheckoutCommands(source).map((args) => `git ${args.map(quoteArgument).join(' ')}`);
    const script = [`mkdir -p ${quoteArgument(this.root)}`, `cd ${quoteArgument(this.root)}`, ...git].join(
      ' && ',
    );
    const { exitCode, stdout, stderr } = await this.#execute(script, '/', CHECKOUT_TIMEOUT_S, signal);
    if (exitCode !== 0) throw new PrimeError(`it could not fetch ${source.url}: ${stderr || 'timed out'}`);
    checkCommit(source, stdout);
  }

  async run(command: string, timeoutS: number, signal?: AbortSignal): Promise<CommandResult> {
    const result = await this.#execute(limitOutput(command), this.root, timeoutS, signal);
    const isOverLimit = Buffer.byteLength(result.stdout + result.stderr) >= MAX_OUTPUT_BYTES;
    return isOverLimit ? { ...result, exitCode: null, stoppedAt: 'output' } : result;
  }

  async close(): Promise<void> {
    await this.api('DELETE', `/sandbox/${this.id}`).catch((error) => {
      if (error.status === 404) return;
      throw new PrimeError(
        `sandbox ${this.id} was not deleted, and runs for up to an hour. ${error.message}`,
      );
    });
  }

  /** Rejects with Prime's reason if the VM has stopped. */
  async #getState(): Promise<z.output<typeof stateSchema>> {
    const state = parseReply(stateSchema, await this.api('GET', `/sandbox/${this.id}`));
    if (['PENDING', 'PROVISIONING', 'RUNNING'].includes(state.status)) return state;
    const context = await this.api('GET', `/sandbox/${this.id}/error-context`).catch(() => ({}));
    throw new PrimeError(`its status is ${state.status}: ${JSON.stringify(context)}`);
  }

  async #waitUntilReachable(signal?: AbortSignal): Promise<void> {
    const buildDeadline = Date.now() + 1000 * IMAGE_BUILD_TIMEOUT_S;
    let deadline = Date.now() + 1000 * START_TIMEOUT_S;
    let previousStatus = '';
    for (let delayMs = 100; ; delayMs = Math.min(2 * delayMs, 2000)) {
      const { status, pendingImageBuildId } = await this.#getState();
      const isBuilding = status === 'PENDING' && pendingImageBuildId && Date.now() < buildDeadline;
      if (isBuilding || status !== previousStatus) deadline = Date.now() + 1000 * START_TIMEOUT_S;
      previousStatus = status;
      const probe =
        status === 'RUNNING' &&
        (await this.#execute('true', '/', PROBE_TIMEOUT_S, signal).catch((error) => {
          if (!(error instanceof PrimeError)) throw error;
        }));
      if (probe && probe.exitCode === 0) return;
      if (Date.now() > deadline)
        throw new PrimeError(`it ran no command within ${START_TIMEOUT_S} s (status ${status}).`);
      await setTimeout(delayMs, undefined, { signal });
    }
  }

  async #getGateway(shouldRenew: boolean): Promise<Gateway> {
    if (
      !this.#access ||
      shouldRenew ||
      parseExpiry(this.#access.expires_at) - Date.now() < TOKEN_EXPIRY_MARGIN_MS
    ) {
      this.#access = parseReply(accessSchema, await this.api('POST', `/sandbox/${this.id}/auth`));
      registerSecret(this.#access.token);
    }
    const { gateway_url, user_ns, job_id, token } = this.#access;
    return { baseUrl: `${gateway_url.replace(/\/$/, '')}/${user_ns}/${job_id}`, token };
  }

  async #execute(
    script: string,
    directory: string,
    timeoutS: number,
    signal?: AbortSignal,
  ): Promise<CommandResult> {
    // Imported here, since only this sandbox needs the protobuf and Connect packages.
    const { runPrimeCommand } = await import('./prime-command.js');
    const getGateway = (shouldRenew: boolean) => this.#getGateway(shouldRenew);
    // A stopped VM appears as an error or a timeout, so its status is checked in both cases.
    const result = await runPrimeCommand({ script, directory, timeoutS, signal, getGateway }).catch(
      async (error) => {
        if (error instanceof PrimeError) await this.#getState();
        throw error;
      },
    );
    if (result.stoppedAt === 'time') await this.#getState();
    return result;
  }
}

/** A failed deletion is reported to `onNotice`, and does not fail the rollout. */
export function preparePrime(
  source: PinnedRevision,
  root: string,
  onNotice: (message: string) => void,
): OpenSandbox {
  const api = createPrimeApi();
  return async (signal) => {
    signal?.throwIfAborted();
    const key = randomUUID();
    const team_id = process.env.PRIME_TEAM_ID || undefined;
    // This call is never aborted: without its reply there would be no id to delete.
    const created = await api('POST', '/sandbox', {
      ...VM_SETTINGS,
      name: `mjgym-${key}`,
      idempotency_key: key,
      team_id,
    });
    const sandbox = new PrimeSandbox(api, encodeURIComponent(parseReply(stateSchema, created).id), root);
    const closeSandbox = () => sandbox.close().catch((error) => onNotice(error.message));
    await sandbox.start(source, signal).catch(async (error) => {
      await closeSandbox();
      throw error;
    });
    return { run: (...args) => sandbox.run(...args), close: closeSandbox };
  };
}
