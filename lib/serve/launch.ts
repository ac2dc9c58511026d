// `mjgym serve` as a child process on a free loopback port.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { MjgymError } from '../common/errors.js';
import { getPackagePath } from '../common/paths.js';

const STOP_TIMEOUT_MS = 15_000;
const MAX_LOG_LENGTH = 8192;

export async function findFreeEndpoint(): Promise<string> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return `tcp/127.0.0.1:${port}`;
}

export class ServerProcess {
  /** The tail of its stderr. */
  log = '';
  readonly #exit: Promise<number | string>;

  private constructor(
    readonly endpoint: string,
    readonly child: ChildProcess,
  ) {
    child.stderr?.setEncoding('utf8').on('data', (text) => {
      this.log = (this.log + text).slice(-MAX_LOG_LENGTH);
    });
    this.#exit = once(child, 'close').then(([code, signal]) => code ?? signal);
  }

  /**
   * Resolves when the server is listening. Overrides its network settings; it exits when this process does.
   */
  static async start(flags: readonly string[]): Promise<ServerProcess> {
    const endpoint = await findFreeEndpoint();
    const networkFlag = `--zenoh={mode: peer, listen_endpoints: [${endpoint}], connect_endpoints: [], config_file: null}`;
    const command = [getPackagePath('dist/cli/mjgym.js'), 'serve', ...flags, networkFlag, '--attached'];
    const server = new ServerProcess(
      endpoint,
      spawn(process.execPath, command, { stdio: ['pipe', 'ignore', 'pipe'] }),
    );
    const isServing = new Promise<boolean>((resolve) => {
      server.child.stderr?.on('data', () => server.log.includes(` on ${endpoint}\n`) && resolve(true));
      server.#exit.then(
        () => resolve(false),
        () => resolve(false),
      );
    });
    if (await isServing) return server;
    throw new MjgymError(
      'NO_SERVER',
      `The env server ended (${await server.#exit}) before it served:\n${server.log.trim()}`,
    );
  }

  /** Sends SIGTERM, then SIGKILL after a timeout. Resolves to the exit code or the terminating signal. */
  async stop(): Promise<number | string> {
    this.child.kill('SIGTERM');
    const timer = setTimeout(() => this.child.kill('SIGKILL'), STOP_TIMEOUT_MS);
    return this.#exit.finally(() => clearTimeout(timer));
  }
}
