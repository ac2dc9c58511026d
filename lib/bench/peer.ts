// Measures the Python reference implementation with a script in python/peers.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { MjgymError } from '../common/errors.js';
import { getPackagePath } from '../common/paths.js';
import type { BenchmarkTask } from '../env/index.js';

const DURATION_S = 2;

const getPeerScriptPath = (type: string) => getPackagePath('python', 'peers', `${type}_env.py`);

export const hasPeer = (type: string) => existsSync(getPeerScriptPath(type));

/** Returns env steps per second of LeRobot's env, with one process per thread (its fastest configuration). */
export async function measurePeerThroughput(
  python: string,
  task: BenchmarkTask,
  { cameras, processes }: { cameras: boolean; processes: number },
): Promise<number> {
  const flags = {
    task: task.name,
    obs_type: cameras ? 'pixels_agent_pos' : 'state',
    vector: processes > 1 ? 'async' : 'none',
    num_envs: processes,
    seconds: DURATION_S,
  };
  const args = [
    getPeerScriptPath(task.benchmark.type),
    ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
  ];
  const getLastLine = (text: string) => text.trim().split('\n').at(-1) as string;
  try {
    const { stdout } = await promisify(execFile)(python, args, { env: { MUJOCO_GL: 'egl', ...process.env } });
    return JSON.parse(getLastLine(stdout)).steps_per_second;
  } catch (cause) {
    const { stderr, message } = cause as Error & { stderr?: string };
    throw new MjgymError(
      'PEER_FAILED',
      `${python} cannot run LeRobot's env: ${getLastLine(stderr || message)}`,
      { cause },
    );
  }
}
