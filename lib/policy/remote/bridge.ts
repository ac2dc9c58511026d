// Starts python/mjgym_bridge for one checkpoint, in the user's own Python.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { delimiter, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { MjgymError } from '../../common/errors.js';
import { getPackagePath } from '../../common/paths.js';
import type { Policy } from '../policy.js';
import { wrapPolicy } from '../wrap.js';
import { createBridgePolicy } from './bridge-client.js';
import type { RenameMap } from './rename.js';
import { PolicySocket } from './socket.js';

export interface BridgeOptions {
  directory: string;
  /** A PyTorch device name. Default: `cpu`. */
  device?: string;
  /** Default: the checkpoint's saved one. */
  renameMap?: RenameMap;
  /** Fields of config.json. */
  overrides?: Readonly<Record<string, unknown>>;
  /** Default: `MJGYM_PYTHON`, else `python3`. */
  python?: string;
  /** Kills the process, even while it is starting. */
  signal?: AbortSignal;
}

const PYTHON_REMEDY = 'To use another Python, give --policy.python or set MJGYM_PYTHON.';

/** The weights load at `admit`. The Python process exits at `close`, or whenever this process exits. */
export async function startBridge(options: BridgeOptions): Promise<Policy> {
  const { directory, device = 'cpu', overrides = {}, signal } = options;
  signal?.throwIfAborted();
  const python = options.python ?? (process.env.MJGYM_PYTHON || 'python3');
  const apiKey = randomUUID(); // other local users can connect to loopback
  const flags = [`--device=${device}`, `--overrides=${JSON.stringify(overrides)}`, '--port=0', '--child'];
  const PYTHONPATH = [getPackagePath('python'), process.env.PYTHONPATH].filter(Boolean).join(delimiter);
  const child = spawn(python, ['-m', 'mjgym_bridge', ...flags, resolve(directory)], {
    // PYTHONSAFEPATH keeps files of the working directory, such as a checkpoint's, from being imported.
    env: { ...process.env, PYTHONPATH, PYTHONSAFEPATH: '1', MJGYM_POLICY_API_KEY: apiKey },
    stdio: ['pipe', 'pipe', 'inherit'],
    detached: true, // only the parent receives Ctrl-C
  });
  const exited = new Promise((resolveExit) => child.once('exit', resolveExit));
  const stopProcess = async () => {
    child.ref();
    child.stdin.destroy();
    child.kill('SIGKILL');
    await exited;
  };

  signal?.addEventListener('abort', () => child.kill('SIGKILL'));
  await once(child, 'spawn').catch((cause) => {
    throw new MjgymError(
      'NO_PYTHON',
      `This checkpoint runs in Python, but ${python} cannot be started (${cause.code}). Install Python 3.12 or later, then: pip install 'lerobot>=0.7.1,<0.8' 'websockets>=15' msgpack. ${PYTHON_REMEDY}`,
      { cause },
    );
  });

  try {
    let url: string | undefined;
    for await (const line of createInterface(child.stdout)) {
      const [, kind, text] = /^(Listening on|Error:) (.*)/.exec(line) ?? [];
      if (kind === 'Error:')
        throw new MjgymError('BRIDGE_FAILED', /pip install/.test(text) ? `${text}. ${PYTHON_REMEDY}` : text);
      url = text;
      if (url) break;
    }
    if (!url) {
      const status = (await exited) ?? child.signalCode;
      throw new MjgymError(
        'BRIDGE_FAILED',
        `${python} ended (${status}) before it served ${directory}. ${PYTHON_REMEDY}`,
      );
    }

    // No timeout: a large model on a CPU takes minutes, and a dead process closes the socket.
    const socket = new PolicySocket(url, { name: `LeRobot, in ${python},`, timeoutS: Infinity, apiKey });
    const { identity } = await socket.metadata;
    for (const handle of [child, child.stdin as Socket, child.stdout as Socket]) handle.unref();
    return wrapPolicy(createBridgePolicy(socket, options.renameMap), {
      identity: { runtime: 'lerobot', device, lerobot: (identity as Record<string, unknown>).lerobot },
      close: () => {
        socket.close();
        return stopProcess();
      },
    });
  } catch (error) {
    await stopProcess();
    signal?.throwIfAborted();
    throw error;
  }
}
